from dataclasses import dataclass


@dataclass(frozen=True)
class Concern:
    """Something that speaks against a change. One that does not block is a warning."""

    message: str
    blocks: bool = False
    overridable: bool = False  # in writing, by the person who asks
    bars_approval: bool = False  # the others may pass before the rollout, which looks again
    needed_bytes: int = 0  # what the limit fails to cover
