from django.conf import settings

from capacity.nomad.client import NomadClient


def is_configured() -> bool:
    return bool(settings.NOMAD.get("NOMAD_ADDR"))


def nomad() -> NomadClient | None:
    """A new client, for the caller to close. Raises `NomadError` for a setting that cannot be used."""
    return NomadClient(settings.NOMAD) if is_configured() else None
