"""Who may hold rollouts back, and an environment's rules in a sentence."""

from collections.abc import Mapping

from capacity.accounts.models import Role, User
from capacity.errors import NotAllowedError, UserError
from enforcement.changes.models import Brakes, Rules
from enforcement.changes.rules import set_brakes


def configure_brakes(user: User, values: Mapping[str, object], *, as_admin: bool) -> Brakes:
    if "concurrent_rollouts" in values and not as_admin:
        raise NotAllowedError(f"Setting the cap needs the {Role.ADMIN} role.")
    if values.get("frozen") and not values.get("freeze_reason"):
        raise UserError("Say why rollouts are frozen. Everyone will read it.")
    return set_brakes(user, values)


def automatic_in_words(rules: Rules) -> str:
    opening = (
        "Trimtab approves" if rules.automatic else "Automatic approval is off. If it were on, Trimtab would approve"
    )
    restarts = "also with a rolling restart, but never with downtime" if rules.automatic_restarts else "with no restart"
    return (
        f"{opening} up to {rules.automatic_per_day} changes a day that lower a number by at most "
        f"{rules.automatic_shrink_percent}% or raise it by at most {rules.automatic_grow_percent}%, {restarts}, "
        "where six days of history stand behind the advice and nothing speaks against them."
    )
