"""Between a change's cores and bytes and a task's MHz and MiB."""

import math
from typing import NamedTuple, Self

from capacity.cluster.models import JobTask
from capacity.errors import UserError
from capacity.nomad.resizing import NO_LIMIT, Sizes
from capacity.recommendations.models import Recommendation
from capacity.units import MIB, format_bytes, rounded_up
from enforcement.changes.numbers import Numbers, is_same

LEAST_MIB = 10
# Nomad's launcher runs inside the task's limit with these drivers, and takes up to 22 MiB.
LEAST_LIMIT_MIB = {"exec": 32, "java": 32}


class Ask(NamedTuple):
    """A task's sizes, and what gives them their meaning."""

    sizes: Sizes
    mhz_per_core: float | None
    oversubscribed: bool
    driver: str
    has_secrets: bool = False

    @classmethod
    def of(cls, task: JobTask) -> Self:
        sizes = Sizes(task.cpu_mhz, task.cores, task.memory_mib, task.memory_max_mib)
        return cls(sizes, task.mhz_per_core, task.oversubscribed, task.driver, task.secrets_mib > 0)

    def numbers(self, sizes: Sizes) -> dict[str, float | None]:
        """Without oversubscription there is one memory number. With it there are two, even if `memory_max` is unset."""
        cores = sizes.cores or (sizes.cpu_mhz / self.mhz_per_core if self.mhz_per_core else None)
        numbers: dict[str, float | None] = {"cpu_cores": cores, "memory_bytes": sizes.memory_mib * MIB}
        if self.oversubscribed:
            numbers["memory_max_bytes"] = self.limit_bytes(sizes)
        return numbers

    def limit_bytes(self, sizes: Sizes) -> int | None:
        limit = sizes.hard_limit_mib(self.oversubscribed)
        return limit and limit * MIB

    def sized(self, numbers: Numbers) -> Sizes:
        sizes = self._with_cpu(numbers["cpu_cores"]) if "cpu_cores" in numbers else self.sizes
        memory = _mib(numbers["memory_bytes"]) if "memory_bytes" in numbers else sizes.memory_mib
        return sizes._replace(memory_mib=memory, memory_max_mib=self._max_mib(memory, numbers.get("memory_max_bytes")))

    def normalised(self, numbers: Numbers) -> dict[str, float]:
        self._check_settable(numbers)
        sizes = self.sized(numbers)
        self._check_memory(sizes)
        names = {*numbers, "memory_max_bytes"} if self.limit_bytes(sizes) != self.limit_bytes(self.sizes) else numbers
        return {name: value for name, value in self.numbers(sizes).items() if name in names and value}

    def advised(self, advice: Recommendation, *, cpu_is_capped: bool) -> dict[str, float]:
        cores = advice.cpu_limit_cores if cpu_is_capped else advice.cpu_cores
        numbers = {"cpu_cores": cores} if cores and (self.sizes.cores or self.mhz_per_core) else {}
        return self.normalised(numbers | self._advised_memory(advice))

    def _advised_memory(self, advice: Recommendation) -> dict[str, float]:
        """Advice with no limit of its own is a hard limit, and says nothing of the reservation."""
        if not advice.hard_limit_bytes:
            return {}
        limit = max(_mib(advice.hard_limit_bytes), self._least_limit_mib())
        reservation = limit
        if self.oversubscribed and advice.memory_max_bytes and advice.memory_bytes:
            reservation = max(_mib(advice.memory_bytes), LEAST_MIB)
        elif self.oversubscribed and self.sizes.memory_max_mib:
            reservation = self.sizes.memory_mib
        if not self.oversubscribed:
            return {"memory_bytes": limit * MIB}
        return {"memory_bytes": min(reservation, limit) * MIB, "memory_max_bytes": limit * MIB}

    def _max_mib(self, memory_mib: int, limit_bytes: float | None) -> int:
        """A limit that is not given stays. Nomad rejects one below `memory`, even where it would ignore it."""
        old = self.sizes.memory_max_mib
        if not limit_bytes and (old == NO_LIMIT or not (old or self.oversubscribed)):
            return old
        limit = _mib(limit_bytes) if limit_bytes else max(old or self.sizes.memory_mib, memory_mib)
        return limit if old or limit != memory_mib or self.has_secrets else 0  # see `limits.why_starved`

    def _with_cpu(self, cores: float) -> Sizes:
        if is_same("cpu_cores", self.numbers(self.sizes)["cpu_cores"], cores):
            return self.sizes
        if self.sizes.cores:
            return self.sizes._replace(cores=_whole(cores))
        return self.sizes._replace(cpu_mhz=_whole(cores * (self.mhz_per_core or 0)))

    def _check_settable(self, numbers: Numbers) -> None:
        if "cpu_cores" in numbers and not (self.sizes.cores or self.mhz_per_core):
            raise UserError("Cores cannot be turned into MHz, since no node that could run this task is known.")
        if "memory_max_bytes" in numbers and not self.oversubscribed:
            raise UserError(
                "Nomad has not confirmed that memory oversubscription is on, so a separate limit would have no "
                "effect. Set the memory reservation, which is then the hard limit."
            )

    def _check_memory(self, sizes: Sizes) -> None:
        if sizes.memory_mib < LEAST_MIB:
            raise UserError(f"Nomad takes no less than {LEAST_MIB} MiB of memory.")
        if NO_LIMIT != sizes.memory_max_mib != 0 and sizes.memory_max_mib < sizes.memory_mib:
            limit, reservation = format_bytes(sizes.memory_max_mib * MIB), format_bytes(sizes.memory_mib * MIB)
            raise UserError(f"The memory limit, {limit}, cannot be below the reservation, {reservation}.")
        if (sizes.hard_limit_mib(self.oversubscribed) or math.inf) < (least := self._least_limit_mib()):
            raise UserError(f"Nomad's {self.driver} driver may fail to start a task with less than {least} MiB.")

    def _least_limit_mib(self) -> int:
        """A lower one that it already has may stay."""
        least = LEAST_LIMIT_MIB.get(self.driver, LEAST_MIB)
        return min(least, self.sizes.hard_limit_mib(self.oversubscribed) or least)


def _mib(amount_bytes: float) -> int:
    return _whole(amount_bytes / MIB)


def _whole(amount: float) -> int:
    return max(1, rounded_up(amount))
