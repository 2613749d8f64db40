"""Asking for a change and editing it: the same for pages, the API and automatic approval."""

from django.db import IntegrityError, transaction

from capacity.accounts import audit
from capacity.accounts.models import Role, User
from capacity.errors import ConflictError, NotAllowedError, UserError
from capacity.fleet.models import Workload
from capacity.recommendations.models import WorkloadSettings
from enforcement.changes import checks
from enforcement.changes.lapsing import locked_pending
from enforcement.changes.models import OPEN_STATES, Approval, Change
from enforcement.changes.numbers import NAMES, Numbers, check_bounds, described, differing
from enforcement.changes.offers import acceptable_advice, with_boost
from enforcement.changes.routes import driver_of


def open_change(workload: Workload) -> Change | None:
    return Change.objects.filter(workload=workload, state__in=OPEN_STATES).first()


def proposed(workload: Workload, route: str, numbers: Numbers, *, startup_aware: bool = False) -> dict[str, float]:
    """The numbers as a change would hold them. Raises UserError where there can be no such change."""
    driver = driver_of(route)
    if reason := driver.why_unavailable(workload):
        raise UserError(reason)
    if foreign := [*(numbers.keys() - driver.settable), *(["startup_aware"] * (startup_aware and route != "live"))]:
        raise UserError(f"The {route} route cannot set {', '.join(foreign)}. It sets {', '.join(driver.settable)}.")
    check_bounds(numbers)
    current = driver.current(workload)
    numbers = driver.normalised(workload, with_boost(workload, numbers, current) if startup_aware else numbers)
    if not (changed := differing(numbers, current)):
        raise UserError(f"It has that already. {described(numbers)}." if numbers else "Give at least one number.")
    return changed


def request_change(
    user: User | None,
    workload: Workload,
    route: str,
    numbers: Numbers,
    *,
    startup_aware: bool = False,
    note: str = "",
    override: str = "",
) -> Change:
    """With no user, Trimtab asks."""
    numbers = proposed(workload, route, numbers, startup_aware=startup_aware)
    fields = _fields(user, workload, route, numbers, override)
    try:
        with transaction.atomic():
            change = Change.objects.create(workload=workload, route=route, requester=user, note=note, **fields)
            _add_bound_setters(change)
            _record(user or audit.TRIMTAB, "change.requested", change)
    except IntegrityError:
        raise ConflictError(f"Only one change to a workload can be open, and {open_change(workload)} is.") from None
    return change


def edit(
    user: User,
    change: Change,
    numbers: Numbers,
    *,
    as_approver: bool,
    revision: int | None = None,
    startup_aware: bool = False,
    override: str = "",
) -> None:
    """These numbers replace all of its own, and its approvals are void. An approved one is pending again."""
    if not as_approver and user != change.requester:
        raise NotAllowedError(f"Only its requester or someone with the {Role.APPROVER} role can edit this.")
    workload = change.workload
    numbers = proposed(workload, change.route, numbers, startup_aware=startup_aware)
    fields = _fields(user, workload, change.route, numbers, override)
    with locked_pending(change, revision, or_approved=True):
        if change.author and not fields["from_advice"]:
            change.earlier_authors.add(change.author)
        voided, _ = Approval.objects.filter(change=change).delete()
        undecided = {"state": "pending", "decider": None, "decided_at": None, "reason": "", "downtime_accepted": False}
        change.store(**dict.fromkeys(NAMES) | fields | undecided, revision=change.revision + 1)
        _add_bound_setters(change)
        _record(user, "change.edited", change, approvals_voided=voided)


def _fields(user: User | None, workload: Workload, route: str, numbers: Numbers, override: str) -> dict[str, object]:
    driver = driver_of(route)
    basis, before = dict(driver.basis(workload)), dict(driver.current(workload))
    risks = [concern.needed_bytes for concern in checks.concerns(workload, route, numbers) if concern.overridable]
    override = override.strip() if risks else ""
    unedited = numbers.items() <= acceptable_advice(workload, route).items() and not override
    return {
        **numbers,
        "before": before,
        "ledger": basis,
        "author": WorkloadSettings.of(workload).bound_setter(numbers) if unedited else user,
        "from_advice": unedited,
        "override": override,
        "overridden_bytes": max(risks) if override else None,
    }


def _add_bound_setters(change: Change) -> None:
    """Each number of the advice may lie on another person's bound."""
    if change.from_advice and change.author:
        settings = WorkloadSettings.of(change.workload)
        setters = (settings.bound_setter({name: value}) for name, value in change.numbers.items())
        change.earlier_authors.add(*filter(None, setters))


def _record(actor: audit.Actor, action: str, change: Change, **more: object) -> None:
    before = {name: change.before[name] for name in change.numbers if name in change.before}
    words = {"note": change.note, "override": change.override, "author": str(change.author or audit.TRIMTAB)}
    audit.record(actor, action, change, route=change.route, **change.numbers, before=before, **words, **more)
