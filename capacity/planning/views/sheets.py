"""A plan's long lists, whole."""

from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe
from msgspec.structs import astuple

from capacity.accounts.access import requires
from capacity.accounts.models import Role
from capacity.packing.results import Result
from capacity.planning.models import Plan, State
from capacity.planning.node_map import Tile, tiles_of
from capacity.sheets import write_csv

_AMOUNTS = ["physical", "schedulable", "asked", "mean", "peak"]
_NODE_COLUMNS = [
    *("when", "node", "datacenter", "marks", "allocations"),
    *(f"{amount}_{resource}" for amount in _AMOUNTS for resource in ("cpu_cores", "memory_bytes")),
    *("memory_overflow_minutes", "cpu_contention_minutes"),
]


@requires(Role.VIEWER)
@require_safe
def nodes(request: HttpRequest, pk: int) -> HttpResponse:
    sides = zip(("before", "after"), tiles_of(_result(pk)), strict=True)
    rows = (_node_row(when, tile) for when, tiles in sides for tile in tiles)
    return _sheet(f"plan-{pk}-nodes.csv", _NODE_COLUMNS, rows)


@requires(Role.VIEWER)
@require_safe
def moves(request: HttpRequest, pk: int) -> HttpResponse:
    result = _result(pk)
    lists = {"drain": result.draining.moves, "balance": result.balance.moves}
    rows = ((purpose, *astuple(move)) for purpose, each in lists.items() for move in each)
    return _sheet(f"plan-{pk}-moves.csv", ["purpose", "group", "from_node", "to_node"], rows)


def _result(pk: int) -> Result:
    result = get_object_or_404(Plan, pk=pk, state=State.DONE).result
    assert result
    return result


def _node_row(when: str, tile: Tile) -> list[object]:
    node, risk = tile.node, tile.node.risk
    row: list[object] = [when, node.name, node.datacenter, " ".join(tile.marks), node.allocations]
    row += [*astuple(node.physical), *astuple(node.schedulable), *astuple(node.asked)]
    if risk:
        row += [*astuple(risk.used), *astuple(risk.peak), risk.memory_overflow_minutes, risk.cpu_contention_minutes]
    return row + [None] * (len(_NODE_COLUMNS) - len(row))


def _sheet(name: str, header: list[str], rows: Iterable[Iterable[object]]) -> HttpResponse:
    response = HttpResponse(content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = f'attachment; filename="{name}"'
    write_csv(response, header, rows)
    return response
