from datetime import UTC, date, datetime, time
from typing import Any

from django import forms
from django.utils import timezone

from capacity.fleet.forms import MemoryField
from capacity.fleet.models import Environment
from capacity.recommendations.models import WorkloadSettings
from capacity.units import HOUR


class EnvironmentForm(forms.ModelForm[Environment]):
    class Meta:
        model = Environment
        fields = ["policy", "oversubscription", "mhz_per_core"]
        labels = {"mhz_per_core": "MHz per core"}


def _cores(label: str) -> forms.FloatField:
    return forms.FloatField(label=f"{label}, in cores", required=False, min_value=0.001)


class WorkloadSettingsForm(forms.Form):
    startup_seconds = forms.IntegerField(
        label="Startup length, in seconds",
        required=False,
        min_value=0,
        max_value=HOUR,
        help_text="Leave it empty to have it learned. 0 counts all use as steady.",
    )
    memory_floor_bytes = MemoryField(label="Memory floor", required=False)
    memory_ceiling_bytes = MemoryField(label="Memory ceiling", required=False)
    cpu_floor_cores = _cores("CPU floor")
    cpu_ceiling_cores = _cores("CPU ceiling")
    snoozed_until = forms.DateField(
        label="Snooze until",
        required=False,
        widget=forms.DateInput({"type": "date"}),
        help_text="Leaves it out of the savings until that day (UTC). Advice to grow still shows.",
    )
    excluded = forms.BooleanField(required=False)

    @staticmethod
    def initial_for(settings: WorkloadSettings) -> dict[str, Any]:
        until = settings.snoozed_until if settings.is_snoozed else None
        return vars(settings) | {"snoozed_until": until and until.date()}

    def clean_snoozed_until(self) -> datetime | None:
        day: date | None = self.cleaned_data["snoozed_until"]
        if day and day <= timezone.now().date():
            raise forms.ValidationError("Choose a day after today.")
        return datetime.combine(day, time(), UTC) if day else None
