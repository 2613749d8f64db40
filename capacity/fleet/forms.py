from typing import Any

from django import forms

from capacity.errors import UserError
from capacity.units import MIB, parse_typed_bytes


def as_typed(amount_bytes: int) -> str:
    """Exactly, so that an amount passes through a form unchanged."""
    return f"{amount_bytes}B" if amount_bytes % MIB else f"{amount_bytes // MIB}MiB"


class MemoryField(forms.Field):
    """Bytes, typed with a unit that cannot be mistaken."""

    widget = forms.TextInput({"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false", "maxlength": 40})

    def __init__(self, **options: Any) -> None:
        super().__init__(help_text="With a unit, like 512MiB or 1.5GiB.", **options)

    def prepare_value(self, value: Any) -> Any:
        return as_typed(value) if isinstance(value, int) else value

    def to_python(self, value: str | None) -> int | None:
        if not (text := (value or "").strip()):
            return None
        try:
            return parse_typed_bytes(text)
        except UserError as error:
            raise forms.ValidationError(str(error)) from None
