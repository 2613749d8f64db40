"""A unit's properties, through `systemctl`.

They are set with --runtime, which lasts through restarts and reloads and leaves /etc alone. After a reboot a hold
sets them again. Each leaves a drop-in that would hide later edits of the unit's file, so an undo removes that too.
"""

import errno
import re
import signal
import subprocess
from collections.abc import Iterable
from pathlib import Path

from enforcement.agent.orders.amounts import CAP, MEMORY, PROTECTION, WEIGHT
from enforcement.agent.orders.managers.base import Manager, RefusedError, Runs, Settings
from enforcement.agent.orders.managers.v2 import fitted_minimum
from enforcement.agent.source import GoneError

TIMEOUT_SECONDS = 20
_PROPERTIES = {MEMORY: "MemoryMax", PROTECTION: "MemoryLow", WEIGHT: "CPUWeight", CAP: "CPUQuota"}
_SHOWN = "LoadState,ControlGroup,DropInPaths,MemoryMax,MemoryLimit,MemoryLow,MemoryMin,CPUWeight,CPUQuotaPerSecUSec"
_DROP_IN = " drop-in"  # after a property's name: "yes" while the file of set-property --runtime for it exists
_RUNTIME_FOLDERS = ("/run/systemd/system.control", "/run/systemd/transient")
_LASTING_FOLDER = "/etc/systemd/system.control"
_MICROSECONDS = {"us": 1, "ms": 1e3, "s": 1e6, "min": 6e7}


class Unit(Manager):
    kind = "systemd"

    def __init__(self, name: str) -> None:
        self.name = name
        self.cgroup_path = ""
        self._drop_ins: list[Path] = []

    def read(self) -> Settings:
        shown = self._show(_SHOWN)
        self.cgroup_path = shown["ControlGroup"]
        self._drop_ins = [path for path in map(Path, _paths(shown["DropInPaths"])) if path.exists()]
        settings = {name: shown.get(name, "0") for name in ("MemoryMax", "MemoryLow", "MemoryMin")}
        settings["CPUWeight"] = shown["CPUWeight"].replace("[not set]", "")
        settings["CPUQuota"] = _percent(shown["CPUQuotaPerSecUSec"])
        drop_ins = {name + _DROP_IN: "yes" if self._set_in(_RUNTIME_FOLDERS, name) else "" for name in settings}
        return settings | drop_ins | {"MemoryLimit": shown.get("MemoryLimit", "")}

    def plan(self, field: str, amount: float, current: Settings) -> Settings:
        name = _PROPERTIES[field]
        self._check_that_it_lasts(name)
        if field == MEMORY:
            settings = {name: str(amount or "infinity"), **fitted_minimum("MemoryMin", amount, current)}
        else:
            settings = {name: (f"{amount * 100:g}%" if amount else "") if field == CAP else str(amount)}
        return settings | {each + _DROP_IN: "yes" for each in settings if not self._is_set_for_good(each)}

    def write(self, settings: Settings) -> None:
        properties = [name for name in settings if not name.endswith(_DROP_IN)]
        lasting = [name for name in properties if self._is_set_for_good(name)]
        for options, names in ([], lasting), (["--runtime"], [name for name in properties if name not in lasting]):
            if names:
                _systemctl("set-property", *options, "--", self.name, *(f"{name}={settings[name]}" for name in names))
        for name in settings.keys() - properties:
            for path in [] if settings[name] else self._set_in(_RUNTIME_FOLDERS, name.removesuffix(_DROP_IN)):
                path.unlink(missing_ok=True)

    def limit_bytes(self, settings: Settings) -> int | None:
        return next((int(settings[name]) for name in ("MemoryMax", "MemoryLimit") if settings[name].isdigit()), None)

    def runs(self) -> Runs:
        shown = self._show("LoadState,NRestarts,Result,ExecMainStatus")
        was_killed = shown.get("Result") == "oom-kill" or shown.get("ExecMainStatus") == str(signal.SIGKILL.value)
        return Runs(int(shown.get("NRestarts", 0)), was_killed)

    def _show(self, properties: str) -> dict[str, str]:
        lines = _systemctl("show", "--all", f"--property={properties}", "--", self.name).splitlines()
        shown = {name: value for name, _, value in (line.partition("=") for line in lines)}
        if shown.get("LoadState", "not-found") == "not-found":
            raise GoneError
        return shown

    def _set_in(self, folders: Iterable[str], name: str) -> list[Path]:
        """Not from what systemd shows, which leaves out a drop-in while one of the same name hides it."""
        paths = (Path(folder, f"{self.name}.d", f"50-{name}.conf") for folder in folders)
        return [path for path in paths if path.exists()]

    def _is_set_for_good(self, name: str) -> bool:
        """What someone has set without --runtime would win over it at the next reload."""
        return bool(self._set_in([_LASTING_FOLDER], name))

    def _check_that_it_lasts(self, name: str) -> None:
        """systemd reads drop-ins in the order of their names, whatever their folder."""
        for path in self._drop_ins:
            if path.name > f"50-{name}.conf" and re.search(rf"(?m)^\s*{name}\s*=", path.read_text(errors="replace")):
                raise RefusedError(
                    f"{path} sets {name}, and would take the change back at systemd's next reload. "
                    f"Change it there, or rename the file to 10-{path.name}."
                )


def _paths(shown: str) -> list[str]:
    """A path with a backslash, as in an escaped unit name, is shown in quotes."""
    return [re.sub(r"\\(.)", r"\1", word[1:-1]) if word.startswith('"') else word for word in shown.split()]


def _percent(time_per_second: str) -> str:
    parts = re.findall(r"([\d.]+)(us|ms|s|min)", time_per_second)
    return f"{round(sum(float(number) * _MICROSECONDS[unit] for number, unit in parts) / 1e4, 2):g}%" if parts else ""


def _systemctl(*arguments: str) -> str:
    command = ["systemctl", "--no-ask-password", *arguments]
    try:
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise OSError(errno.ETIMEDOUT, f"systemd did not answer within {TIMEOUT_SECONDS} s") from None
    except OSError as error:
        raise OSError(error.errno, f"Cannot run systemctl: {error.strerror}") from error
    if result.returncode:
        raise OSError(errno.EIO, f"systemctl failed: {result.stderr.strip().rstrip('.')}")
    return result.stdout
