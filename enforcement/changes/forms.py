import hashlib
import re
from collections.abc import Sequence

from django import forms

from capacity.errors import UserError
from capacity.protocol import MAX_REASON_LENGTH
from capacity.units import MIB, parse_bytes
from enforcement.changes.checks import Concern


def reason_field(label: str, help_text: str = "", *, required: bool = False) -> forms.CharField:
    box = forms.Textarea({"rows": 2})
    return forms.CharField(
        label=label, help_text=help_text, max_length=MAX_REASON_LENGTH, required=required, widget=box
    )


class ChangeForm(forms.Form):
    limit = forms.CharField(
        label="New memory limit",
        help_text="With a unit, like 512MiB or 1.5GiB.",
        max_length=40,
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}),
    )
    note = reason_field("Note (optional)")
    override = reason_field("Override", "Say why this limit is wanted despite the risk. The approver will read it.")

    def clean_limit(self) -> int:
        text = self.cleaned_data["limit"]
        if re.fullmatch(r"[\d.]+", text):
            raise forms.ValidationError(f"Add a unit: {text}MiB or {text}GiB?")
        if re.fullmatch(r"[\d.]+ ?[kmgt]", text, re.IGNORECASE):  # binary to Docker and systemd, decimal elsewhere
            raise forms.ValidationError(f"Tools differ on what that means: {text.upper()}iB or {text.upper()}B?")
        try:
            return parse_bytes(text)
        except UserError as error:
            raise forms.ValidationError(str(error)) from None


class RejectionForm(forms.Form):
    reason = reason_field("Reason", required=True)
    reason.error_messages["required"] = "Give a reason."


def as_typed(limit_bytes: int) -> str:
    """Exactly, so that advice that passes through the form is still unedited."""
    return f"{limit_bytes}B" if limit_bytes % MIB else f"{limit_bytes // MIB}MiB"


def fingerprint(limit_bytes: int, concerns: Sequence[Concern]) -> str:
    """A form carries this to show what its sender has read. Figures are left out, since they move with each report."""
    wording = [re.sub(r"\d[\d,.]* [KMGT]iB", "", concern.message) for concern in concerns]
    return hashlib.sha256(repr((limit_bytes, wording)).encode()).hexdigest()
