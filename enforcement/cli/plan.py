"""Work out a capacity plan and save it, or show saved ones. A plan moves nothing.

    trimtab plan                                   nodes and cost today, and what could be drained
    trimtab plan --environment qa --recommendations --factor 2
    trimtab plan --growth 30 --shape small:8:32GiB:140 --shape large:32:128GiB:520
    trimtab plan --new-job 6:0.5:2GiB              six allocations of 0.5 cores and 2 GiB
    nomad job run -output api.hcl | trimtab plan --job-file -
    trimtab plan --show 3 4                        side by side

With --server or TRIMTAB_SERVER it asks that server. Without, it uses this machine's data folder.
Exit status: 0 if everything fits, 4 if not, 1 on bad input, 5 after --timeout, 6 if the server is out of reach.
"""

import argparse
import json
import os
from collections.abc import Callable

from capacity.errors import UserError
from capacity.units import parse_typed_bytes
from enforcement.cli import showing
from enforcement.cli.plans import report
from enforcement.cli.plans.stores import LocalPlans, RemotePlans
from enforcement.cli.remote import Json, Server
from enforcement.cli.running import Exit, add_common, positive, run_exiting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--environment", metavar="NAME", help="default: the whole fleet")
    add("--name", default="", help="to save it under")
    add("--show", type=positive, nargs="+", metavar="ID", help="saved plans, in place of a new one")
    add("--list", action="store_true", help="the latest saved plans")
    add("--timeout", type=positive, default=900, metavar="SECONDS", help="to wait for a server; default: %(default)s")
    add = parser.add_argument_group("what it supposes").add_argument
    add("--recommendations", action="store_true", help="every ask is as advised")
    add("--factor", type=float, metavar="X", help="nodes offer X times their CPU and memory")
    add("--cpu-factor", type=float, metavar="X")
    add("--memory-factor", type=float, metavar="X")
    add("--growth", type=_percent, default=0, metavar="PERCENT", help="more replicas")
    add("--shape", action="append", default=[], metavar="NAME:CORES:MEMORY[:PRICE]", help="other nodes; repeat it")
    new_job = parser.add_mutually_exclusive_group().add_argument
    new_job("--new-job", metavar="COUNT:CORES:MEMORY", help="does it fit?")
    new_job("--job-file", type=argparse.FileType("rb"), metavar="FILE", help="the same of a job in Nomad's JSON, or -")
    add("--algorithm", choices=["binpack", "spread"], help="default: the cluster's")
    add("--spare", type=int, default=1, metavar="N", help="nodes that can still be lost after draining; default: 1")
    add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    run_exiting(lambda: _plan(arguments))


def _plan(arguments: argparse.Namespace) -> Exit:
    scenario = _scenario(arguments)
    is_remote = arguments.server or os.environ.get("TRIMTAB_SERVER")
    store = RemotePlans(Server(arguments)) if is_remote else LocalPlans()
    if arguments.list:
        showing.answer(arguments, plans := store.latest(), report.side_by_side(plans))
        return Exit.OK
    if arguments.show:
        plans = [store.get(pk) for pk in arguments.show]
    else:
        wanted = {"name": arguments.name, "environment": arguments.environment, "scenario": scenario}
        plans = [store.work_out(wanted, arguments.timeout)]
    if len(plans) > 1:
        showing.answer(arguments, plans, report.side_by_side(plans))
        return Exit.OK
    [plan] = plans
    if plan["state"] == "failed":
        raise UserError(plan["summary"])
    showing.answer(arguments, plan, report.lines_of(plan))
    return Exit.TIMED_OUT if plan["state"] != "done" else Exit.OK if plan["fits"] else Exit.NOT_IN_FORCE


def _scenario(arguments: argparse.Namespace) -> Json:
    new_job = None
    if arguments.new_job:
        new_job = _fields(arguments.new_job, "6:0.5:2GiB", count=int, cpu_cores=float, memory_bytes=parse_typed_bytes)
    elif arguments.job_file:
        new_job = {"spec": _job(arguments.job_file.read())}
    scenario = {
        "recommendations": arguments.recommendations,
        "cpu_factor": arguments.factor if arguments.cpu_factor is None else arguments.cpu_factor,
        "memory_factor": arguments.factor if arguments.memory_factor is None else arguments.memory_factor,
        "growth_percent": arguments.growth,
        "shapes": [_shape(text) for text in arguments.shape],
        "new_job": new_job,
        "algorithm": arguments.algorithm,
        "spare_nodes": arguments.spare,
    }
    try:
        json.dumps(scenario, allow_nan=False)
    except ValueError:
        raise UserError("Each factor, price and amount must be a finite number.") from None
    return scenario


def _shape(text: str) -> Json:
    price = {"monthly_price": float} if text.count(":") > 2 else {}
    return _fields(text, "large:32:128GiB:520", name=str, cpu_cores=int, memory_bytes=parse_typed_bytes, **price)


def _fields(text: str, example: str, **parsers: Callable[[str], object]) -> Json:
    try:
        return {name: parse(part) for (name, parse), part in zip(parsers.items(), text.split(":"), strict=True)}
    except ValueError:
        raise UserError(f"Cannot read {text!r}. Write it like {example}.") from None


def _job(content: bytes) -> object:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"The job file is not JSON ({error}). `nomad job run -output FILE` turns HCL into it."
        ) from None


def _percent(text: str) -> float:
    return float(text.removesuffix("%"))
