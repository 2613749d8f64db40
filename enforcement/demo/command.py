"""Run Trimtab on a simulated fleet: three environments, 60 nodes, 300 workloads and 30 days of history.

    trimtab demo --port 8001

It starts afresh each time, in the folder `demo` inside the data folder, and touches no real site or node.
"""

import argparse
import os
import shutil
from pathlib import Path

from capacity.errors import UserError
from capacity.project.data_dir import data_dir, held
from capacity.project.supervisor.address import Address, add_address_arguments
from capacity.project.supervisor.child import Program, python_module
from capacity.project.supervisor.serve import serve

REAL_SITE_SETTINGS = ["DATABASE_URL", "REDIS_URL", "TRIMTAB_PUBLIC_URL", "TRIMTAB_SECRET_KEY"]
MARKER = "simulated"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_address_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    address = Address.from_arguments(arguments)
    for name in REAL_SITE_SETTINGS:
        os.environ.pop(name, None)
    os.environ |= {"TRIMTAB_DATA_DIR": str(data_dir() / "demo"), "TRIMTAB_SIMULATED": "1"}
    _empty(data_dir())
    serve(address, seed=_seed, companion=_simulated_nodes)


def _empty(folder: Path) -> None:
    if any(folder.iterdir()) and not (folder / MARKER).exists():
        raise UserError(f"{folder} holds something other than a demo. Move it, or set another TRIMTAB_DATA_DIR.")
    (folder / MARKER).touch()
    with held(folder):
        for path in folder.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name != MARKER and path.suffix != ".lock":
                path.unlink()


def _seed() -> None:
    from enforcement.demo.seed import seed

    print("Simulating 30 days of a fleet…", flush=True)
    seed()


def _simulated_nodes(url: str) -> Program:
    return Program("simulated fleet", python_module("enforcement.demo.nodes", url, str(data_dir())))
