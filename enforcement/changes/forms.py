import hashlib
import math
import re
from collections.abc import Mapping
from typing import Any

from django import forms

from capacity.fleet.forms import MemoryField, as_typed
from capacity.protocol import MAX_REASON_LENGTH
from enforcement.changes.models import Route
from enforcement.changes.numbers import NAMES, Numbers, in_words
from enforcement.changes.offers import advice_of
from enforcement.changes.presentation import mhz_of
from enforcement.changes.proposals import Proposal
from enforcement.changes.routes import driver_of
from enforcement.changes.routes.job.converting import Ask


def reason_field(label: str, help_text: str = "", *, required: bool = False) -> forms.CharField:
    box = forms.Textarea({"rows": 2})
    return forms.CharField(
        label=label,
        help_text=help_text,
        max_length=MAX_REASON_LENGTH,
        required=required,
        widget=box,
        error_messages={"required": "Give a reason."},
    )


class CoresField(forms.Field):
    """For a Nomad task that asks in MHz, those may be typed too."""

    widget = MemoryField.widget

    def __init__(self, ask: Ask | None, **options: Any) -> None:
        super().__init__(**options)
        self.mhz_per_core = ask.mhz_per_core if ask and not ask.sizes.cores else None

    def to_python(self, value: str | None) -> float | None:
        if not (text := (value or "").strip().lower()):
            return None
        match = re.fullmatch(r"(\d{1,9}(?:\.\d*)?|\.\d+) ?(mhz|cores?)?", text)
        if not match or (match[2] == "mhz" and not self.mhz_per_core):
            raise forms.ValidationError(f"Write it in cores, like 0.5{', or like 500MHz' * bool(self.mhz_per_core)}.")
        if not match[2] and self.mhz_per_core:
            raise forms.ValidationError(f"Add a unit: {text}MHz or {text} cores?")
        return float(match[1]) / ((self.mhz_per_core or math.nan) if match[2] == "mhz" else 1)


class ChangeForm(forms.Form):
    """Has a field for each number that the advice's route can set."""

    startup_aware = forms.BooleanField(required=False)
    note = reason_field("Note (optional)")
    override = reason_field("Override", "Say why this is wanted despite the risk. The approver will read it.")
    revision = forms.IntegerField(required=False, min_value=1, widget=forms.HiddenInput)

    def __init__(self, advice: Proposal, data: Mapping[str, Any] | None, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=initial)
        self.advice, ask = advice, advice.ask
        has_one_limit = ask and not ask.oversubscribed
        self.names = [
            name for name in driver_of(advice.route).settable if not (has_one_limit and name == "memory_max_bytes")
        ]
        for name in self.names:
            self.fields[name] = self._field(name)
        learned = advice_of(advice.workload)
        self.startup = learned.startup if learned and advice.route == Route.LIVE else None

    @property
    def numbers(self) -> dict[str, float]:
        return {name: self.cleaned_data[name] for name in self.names if self.cleaned_data[name] is not None}

    @property
    def groups(self) -> dict[str, list[forms.BoundField]]:
        resources = ("cpu", "memory", "startup")
        return {each: [self[name] for name in self.names if NAMES[name].resource == each] for each in resources}

    @property
    def has_boost(self) -> bool:
        return any(field.value() for field in self.groups["startup"])

    def _field(self, name: str) -> forms.Field:
        meaning = NAMES[name]
        if meaning.unit == "bytes":
            field: forms.Field = MemoryField(label=meaning.label, required=False)
        elif meaning.unit == "cores":
            field = CoresField(self.advice.ask, label=meaning.label, required=False)
        else:
            field = forms.IntegerField(
                label=meaning.label + ", in seconds" * (meaning.unit == "seconds"), required=False
            )
        now = " or ".join(self._in_words(name, value) for value in self.advice.current.get(name, []))
        advised = self._in_words(name, self.advice.numbers[name]) if name in self.advice.numbers else ""
        field.help_text = " ".join(filter(None, [now and f"Now: {now}.", advised and f"Advised: {advised}."]))
        return field

    def _in_words(self, name: str, value: float | None) -> str:
        mhz = mhz_of(self.advice.ask, value) if name == "cpu_cores" else None
        return f"{mhz:,} MHz ({in_words(name, value)})" if mhz else in_words(name, value)


def typed(numbers: Numbers, ask: Ask | None) -> dict[str, str]:
    """Exactly, so that advice passes through the form unedited."""

    def text(unit: str, value: float) -> str:
        if unit == "cores" and (mhz := mhz_of(ask, value)):
            return f"{mhz}MHz"
        return as_typed(int(value)) if unit == "bytes" else f"{value:.10g}"

    return {name: text(NAMES[name].unit, value) for name, value in numbers.items()}


class RejectionForm(forms.Form):
    reason = reason_field("Reason", required=True)


class UndoForm(forms.Form):
    reason = reason_field("Why (optional)")


class ApprovalForm(forms.Form):
    revision = forms.IntegerField(required=False, min_value=1)
    disruption = forms.CharField(required=False)


def fingerprint(draft: Proposal) -> str:
    """A form carries this to show what its sender has read. Figures are left out, since they move with each report."""
    wording = [re.sub(r"\d[\d,.]* [KMGT]iB", "", concern.message) for concern in draft.concerns]
    return hashlib.sha256(repr((sorted(draft.numbers.items()), draft.disruption.name, wording)).encode()).hexdigest()
