import hashlib
import re
from collections.abc import Sequence

from django import forms

from capacity.fleet.forms import MemoryField
from capacity.protocol import MAX_REASON_LENGTH
from enforcement.changes.concern import Concern


def reason_field(label: str, help_text: str = "", *, required: bool = False) -> forms.CharField:
    box = forms.Textarea({"rows": 2})
    return forms.CharField(
        label=label, help_text=help_text, max_length=MAX_REASON_LENGTH, required=required, widget=box
    )


class ChangeForm(forms.Form):
    limit = MemoryField(label="New memory limit")
    note = reason_field("Note (optional)")
    override = reason_field("Override", "Say why this limit is wanted despite the risk. The approver will read it.")


class RejectionForm(forms.Form):
    reason = reason_field("Reason", required=True)
    reason.error_messages["required"] = "Give a reason."


def fingerprint(limit_bytes: int, concerns: Sequence[Concern]) -> str:
    """A form carries this to show what its sender has read. Figures are left out, since they move with each report."""
    wording = [re.sub(r"\d[\d,.]* [KMGT]iB", "", concern.message) for concern in concerns]
    return hashlib.sha256(repr((limit_bytes, wording)).encode()).hexdigest()
