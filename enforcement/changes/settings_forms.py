import re
from typing import Any

from django import forms

from capacity.protocol import MAX_REASON_LENGTH
from capacity.units import DAY, HOUR, MINUTE
from enforcement.changes.forms import reason_field
from enforcement.changes.models import Brakes, Rules

_SECONDS = {"d": DAY, "h": HOUR, "min": MINUTE, "s": 1}


class SecondsField(forms.Field):
    def __init__(self, least: int, most: int, **options: Any) -> None:
        super().__init__(**options)
        self.least, self.most = least, most

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, int):
            return value
        unit = next(unit for unit, size in _SECONDS.items() if unit == "s" or (value > size and not value % size))
        return f"{value // _SECONDS[unit]}{unit}"

    def to_python(self, value: str | None) -> int:
        if not (match := re.fullmatch(r"(\d{1,9}) ?(d|h|min|s)", (value or "").strip().lower())):
            raise forms.ValidationError("Write it like 30s, 5min, 24h or 2d.")
        if not self.least <= (seconds := int(match[1]) * _SECONDS[match[2]]) <= self.most:
            span = " and ".join(map(self.prepare_value, (self.least, self.most)))
            raise forms.ValidationError(f"It must lie between {span}.")
        return seconds


class RulesForm(forms.ModelForm[Rules]):
    approvers_needed = forms.TypedChoiceField(choices=[(1, "One"), (2, "Two")], coerce=int)
    windows = forms.CharField(
        label="Maintenance windows",
        required=False,
        max_length=MAX_REASON_LENGTH,
        widget=forms.Textarea({"rows": 3}),
        help_text="One on each line, like Mon-Fri 22:00-06:00 or Sat,Sun. With none, rollouts run at any time.",
    )
    wave_seconds = SecondsField(
        0, HOUR, label="Pause between waves", help_text="Of a live change that lowers a number."
    )
    watch_seconds = SecondsField(1, 14 * DAY, label="Watch length", help_text="Harm within it rolls a change back.")

    class Meta:
        model = Rules
        fields = [field.name for field in Rules._meta.fields if not field.unique]
        labels = {
            "automatic_shrink_percent": "Lower by at most, in %",
            "automatic_grow_percent": "Raise by at most, in %",
            "automatic_per_day": "Changes a day at most",
        }
        help_texts = {"time_zone": "Of the windows, like Europe/Berlin."}


class FreezeForm(forms.Form):
    frozen = forms.BooleanField(required=False)
    freeze_reason = reason_field("Reason", "Every page shows it.")


class CapForm(forms.ModelForm[Brakes]):
    class Meta:
        model = Brakes
        fields = ["concurrent_rollouts"]
        labels = {"concurrent_rollouts": "Rollouts at a time"}
