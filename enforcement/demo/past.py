"""A simulated fleet's thirty days, at the steps that keep seeding quick."""

from collections.abc import Iterable

import numpy as np

from capacity.fleet.asks import asks_of
from capacity.history.batches import HOST, run_of
from capacity.sizing.samples import Floats, Ints, Samples, merge
from capacity.units import DAY, MINUTE
from enforcement.demo.fleet import HISTORY_SECONDS, Machine
from enforcement.demo.service import Service

STARTING_SECONDS, STARTING_STEP = 10 * MINUTE, 15
OLD_STEP, RECENT_STEP = 15 * MINUTE, 5 * MINUTE
RECENT_SECONDS = 2 * DAY


def clock(epoch: int) -> Ints:
    """When rows begin, apart from those of a start."""
    recent = (epoch - RECENT_SECONDS) // OLD_STEP * OLD_STEP
    first = (epoch - HISTORY_SECONDS) // OLD_STEP * OLD_STEP
    return np.concatenate([np.arange(first, recent, OLD_STEP), np.arange(recent, epoch, RECENT_STEP)])


def replica_history(service: Service, replica: int, epoch: int, random: np.random.Generator) -> Samples:
    starts = np.array(service.starts(replica, epoch - 1))
    ends = np.minimum(starts + service.end_of(0), epoch)
    early = (starts[:, None] + np.arange(0, STARTING_SECONDS + 1, STARTING_STEP)).ravel()
    time = np.union1d(early, clock(epoch))
    run = np.searchsorted(starts, time, "right") - 1
    alive = (run >= 0) & (time < ends[run])
    time, run = time[alive], run[alive]
    seconds = np.minimum(np.append(time[1:], epoch), ends[run]) - time
    asks = {name: np.full(len(time), amount) for name, amount in asks_of(service.limits).items() if amount}
    values = service.use(replica, time, time - starts[run], seconds, random) | asks
    runs = [run_of(service.nodes[replica], service.task(replica, start)) for start in starts.tolist()]
    return Samples(runs, run, time, seconds, values)


def host_history(machine: Machine, epoch: int, hosted: Iterable[Samples]) -> Samples:
    time = clock(epoch)
    seconds = np.diff(time, append=epoch)

    def total(name: str) -> Floats:
        amounts = np.zeros(len(time))
        for samples in hosted:
            slot = np.searchsorted(time, samples.time, "right") - 1
            amounts += np.bincount(slot, samples.values[name] * samples.seconds, len(time))
        return amounts / seconds

    cpu, memory = total("cpu_cores") + machine.system_cores, total("memory_mean_bytes") + machine.system_bytes
    values = {"cpu_cores": cpu, "memory_mean_bytes": memory, "memory_peak_bytes": memory}
    return merge([Samples([run_of(machine.name, HOST)], np.zeros(len(time), np.int64), time, seconds, values)])
