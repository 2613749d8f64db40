from typing import Any

from django import forms

from capacity.history.chart import RANGES

YEAR_2100 = 4_102_444_800


class WindowForm(forms.Form):
    """A named range, or a zoom in Unix seconds, or neither."""

    range = forms.ChoiceField(choices=[(name, name) for name in RANGES], required=False)
    start = forms.IntegerField(min_value=0, max_value=YEAR_2100, required=False)
    end = forms.IntegerField(min_value=0, max_value=YEAR_2100, required=False)

    def clean(self) -> dict[str, Any]:
        start, end = self.cleaned_data.get("start"), self.cleaned_data.get("end")
        if (start, end) != (None, None) and (start is None or end is None or start >= end):
            raise forms.ValidationError("A zoom needs a start and a later end.")
        return self.cleaned_data
