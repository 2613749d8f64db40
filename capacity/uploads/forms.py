from django import forms

from capacity.protocol import MAX_NAME_LENGTH
from capacity.units import format_bytes
from capacity.uploads.storage import MAX_BYTES, MAX_COLUMNS_LENGTH

_EXAMPLE = "time=Timestamp\nworkload=namespace/job/task\nmemory_bytes=Memory usage [KB]:KiB"


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Usage file",
        max_length=MAX_NAME_LENGTH,
        help_text=f"CSV or Parquet, up to {format_bytes(MAX_BYTES)}.",
    )
    ending_now = forms.BooleanField(
        label="Shift it to end now",
        required=False,
        help_text="For trying an old trace. Its use then counts as recent, and can justify a shrink.",
    )
    columns = forms.CharField(
        label="Column mappings",
        required=False,
        max_length=MAX_COLUMNS_LENGTH,
        widget=forms.Textarea({"rows": 5, "placeholder": _EXAMPLE, "spellcheck": "false", "autocapitalize": "off"}),
        help_text="Only for another tool's file. One a line, as COLUMN=HEADER or COLUMN=HEADER:UNIT.",
    )
    mhz_per_core = forms.FloatField(label="MHz of one core", required=False, help_text="Only if CPU is mapped in MHz.")
