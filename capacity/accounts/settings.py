from collections.abc import Mapping

from django.core.exceptions import ValidationError
from django.db.models import Model

from capacity.errors import UserError


def assign(row: Model, values: Mapping[str, object]) -> dict[str, object]:
    """Sets and checks a row of settings, without saving it. Gives the values that differ, for the audit log."""
    changed = {name: value for name, value in values.items() if getattr(row, name) != value}
    for name, value in changed.items():
        setattr(row, name, value)
    try:
        row.clean_fields()
    except ValidationError as error:
        faults = (f"{name}: {' '.join(messages)}" for name, messages in error.message_dict.items())
        raise UserError(" ".join(faults)) from None
    return changed
