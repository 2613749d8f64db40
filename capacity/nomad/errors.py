"""What can go wrong with a call to Nomad. No message holds a secret."""

import re

from capacity.errors import UserError

# The first whose method and path match names what the token lacks.
_CAPABILITIES = [
    (r"POST /v1/job/.+/plan", "the namespace capability plan-job"),
    (
        r"POST /v1/jobs?(/.+)?",
        "the namespace capability register-job, and for a job with volumes the right to mount them",
    ),
    (r"POST /v1/deployment/.+", "the namespace capability submit-job"),
    (r"GET /v1/jobs", "the namespace capability list-jobs"),
    (r"GET /v1/(job/|allocation|deployment|evaluation|client/allocation/).*", "the namespace capability read-job"),
    (r"GET /v1/node/pool.*", 'node_pool "*" { policy = "read" }'),
    (r"GET /v1/(node|client/).*", 'node { policy = "read" }'),
    (r"POST /v1/(node|client)/.+", 'node { policy = "write" }'),
    (r"GET /v1/operator/.+", 'operator { policy = "read" }'),
    (r"POST /v1/operator/.+", 'operator { policy = "write" }'),
]


class NomadError(UserError):
    pass


class UnreachableError(NomadError):
    """No answer came, so a write may have been made all the same, unless `never_sent`."""

    def __init__(self, message: str, never_sent: bool = False) -> None:
        super().__init__(message)
        self.never_sent = never_sent


class DeniedError(NomadError):
    pass


class NotFoundError(NomadError):
    pass


class StaleIndexError(NomadError):
    """Check-and-set found that the job had moved, and nothing was written."""


class RefusedError(NomadError):
    """Any other error. Nomad answers 500 both for an invalid job and for a fault of its own."""


def error_for(call: str, status: int, text: str) -> NomadError:
    """`call` is a method and a path."""
    if re.search(r"ACL token (not found|expired)", text):
        return DeniedError("Nomad does not know the token in NOMAD_TOKEN, or it has expired.")
    if status == 401:
        return DeniedError(f"A proxy in front of Nomad denied {call}. Check NOMAD_HTTP_AUTH.")
    if status == 403 or text.endswith("Permission denied"):
        needed = next((name for pattern, name in _CAPABILITIES if re.fullmatch(pattern, call)), "more rights")
        return DeniedError(f"Nomad denied {call}. The token in NOMAD_TOKEN must be valid and have {needed}.")
    if status == 404:
        return NotFoundError(f"Nomad found nothing at {call}: {text}")
    if "Enforcing job modify index" in text:
        return StaleIndexError(f"The job has changed in Nomad meanwhile: {text}")
    if status in (429, 502, 503, 504) or re.search(r"No cluster leader|No path to region|leadership lost", text):
        return UnreachableError(f"Nomad could not answer {call} ({status}): {text}")
    return RefusedError(f"Nomad answered {call} with {status}: {text}")
