"""The commands that change something."""

import argparse
from typing import NamedTuple

from capacity.errors import UserError
from enforcement.cli import showing
from enforcement.cli.numbers import numbers_in, part_of
from enforcement.cli.remote import Json, Server
from enforcement.cli.running import Exit, confirm, positive, waited

IN_FORCE = ("watching", "done")


class Reference(NamedTuple):
    change: int
    revision: int | None


def reference(text: str) -> Reference:
    change, at, revision = text.partition("@")
    return Reference(positive(change), positive(revision) if at else None)


def request(server: Server, arguments: argparse.Namespace) -> Exit:
    ids = [server.workload_id(word, arguments.environment) for word in arguments.workloads]
    numbers, boosted = numbers_in(arguments), arguments.startup_aware
    if len(ids) > 1:
        if numbers or boosted or arguments.route or arguments.override:
            raise UserError("Several workloads take their advice as it is. Ask for anything else one at a time.")
        action, items = "accept" if arguments.approve else "request", [{"workload": pk} for pk in ids]
        return _select(server, arguments, action, items, only=arguments.only, reason=arguments.note)
    wanted = {"route": arguments.route, "only": arguments.only, "startup_aware": boosted, **numbers}
    draft = server.post("changes/preview/", workload=ids[0], **wanted)
    if arguments.preview:
        showing.answer(arguments, draft, showing.effect(draft))
        return Exit.OK
    is_blocked = any(each["blocks"] for each in draft["concerns"])
    if is_blocked or (arguments.approve and (not numbers or draft["concerns"] or _has_downtime(draft))):
        confirm(arguments, showing.effect(draft), "Request and approve it?" if arguments.approve else "Request it?")
    words = {"note": arguments.note, "override": arguments.override}
    change = server.post("changes/", workload=ids[0], route=draft["route"], **draft["numbers"], **words)
    if arguments.approve:
        showing.tell(f"Requested as change {change['id']}.")
        change = server.post(f"changes/{change['id']}/approve/", revision=change["revision"])
    return _finish(server, arguments, change)


def edit(server: Server, arguments: argparse.Namespace) -> Exit:
    """The API replaces all numbers, so those that are not named are sent again."""
    pk, revision = arguments.change
    change = server.get(f"changes/{pk}/")
    numbers = part_of({line["name"]: change[line["name"]] for line in change["lines"]}, arguments.only)
    edited = server.post(
        f"changes/{pk}/edit/",
        **numbers | numbers_in(arguments),
        revision=revision or change["revision"],
        startup_aware=arguments.startup_aware,
        override=arguments.override,
    )
    showing.answer(arguments, edited, showing.change_in_full(edited))
    return Exit.OK


def approve(server: Server, arguments: argparse.Namespace) -> Exit:
    if len(arguments.changes) > 1:
        return _select(server, arguments, "approve", _items(arguments.changes))
    [(pk, revision)] = arguments.changes
    change = server.get(f"changes/{pk}/")
    if arguments.preview:
        showing.answer(arguments, change, showing.change_in_full(change))
        return Exit.OK
    if change["state"] == "pending" and _has_downtime(change):
        confirm(arguments, showing.change_in_full(change), "Approve it, with downtime?")
    if change["state"] == "pending" and change["revision"] > 1 and not revision:
        showing.tell(*showing.change_in_full(change))
        raise UserError(f"Its numbers have been edited. To approve those above, name it {pk}@{change['revision']}.")
    return _finish(server, arguments, server.post(f"changes/{pk}/approve/", revision=revision))


def reject(server: Server, arguments: argparse.Namespace) -> Exit:
    return _carry_out(server, arguments, "reject", _items(arguments.changes), reason=arguments.reason)


def dismiss(server: Server, arguments: argparse.Namespace) -> Exit:
    items = [{"workload": server.workload_id(word, arguments.environment)} for word in arguments.workloads]
    return _carry_out(server, arguments, "reject", items, reason=arguments.reason, days=arguments.days)


def undo(server: Server, arguments: argparse.Namespace) -> Exit:
    path = f"changes/{arguments.change.change}/undo/"
    if not arguments.preview:
        return _finish(server, arguments, server.post(path, reason=arguments.reason), ("rolled_back",))
    preview = server.get(path)
    fits = [] if preview["concerns"] else ["The old numbers still fit."]
    showing.answer(arguments, preview, [preview["obstacle"]] if preview["obstacle"] else showing.effect(preview) + fits)
    return Exit.REFUSED if preview["obstacle"] else Exit.OK


def _has_downtime(proposal: Json) -> bool:
    return bool(proposal["disruption"]["code"] == "downtime")


def _items(references: list[Reference]) -> list[Json]:
    return [{name: value for name, value in each._asdict().items() if value} for each in references]


def _finish(server: Server, arguments: argparse.Namespace, change: Json, wanted: tuple[str, ...] = IN_FORCE) -> Exit:
    code = Exit.OK
    if arguments.wait:
        latest, code = waited(server, [change["id"]], arguments.timeout, wanted)
        change = next(iter(latest), change)
    showing.answer(arguments, change, showing.change_in_full(change))
    return code


def _select(server: Server, arguments: argparse.Namespace, action: str, items: list[Json], **options: object) -> Exit:
    previews = server.post(f"queue/{action}/", items=items, preview=True, **options)["results"]
    lines, passed = showing.results(previews, in_full=True), sum(each["ok"] for each in previews)
    if arguments.preview or not passed:
        showing.answer(arguments, previews, lines)
        return _exit_of(previews)
    confirm(arguments, lines, f"{action.capitalize()} {passed} of {len(items)}?")
    # With --yes nothing was shown, so an edited change must have been named by its revision.
    seen = [
        item if arguments.yes and "change" in item else each["entry"]["item"]
        for item, each in zip(items, previews, strict=True)
        if each["ok"]
    ]
    return _carry_out(server, arguments, action, seen, [each for each in previews if not each["ok"]], **options)


def _carry_out(
    server: Server,
    arguments: argparse.Namespace,
    action: str,
    items: list[Json],
    left_out: list[Json] | None = None,
    **options: object,
) -> Exit:
    results = [*server.post(f"queue/{action}/", items=items, **options)["results"], *(left_out or [])]
    showing.answer(arguments, results, showing.results(results, in_full=action != "reject" and arguments.yes))
    ids = [each["entry"]["change"] for each in results if each["ok"]]
    code = waited(server, ids, arguments.timeout, IN_FORCE)[1] if action != "reject" and arguments.wait else Exit.OK
    return code or _exit_of(results)


def _exit_of(results: list[Json]) -> Exit:
    passed = sum(each["ok"] for each in results)
    return Exit.OK if passed == len(results) else Exit.PARTLY if passed else Exit.REFUSED
