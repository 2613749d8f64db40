"""Synthetic workloads, in MiB and minutes."""

from dataclasses import replace

import numpy as np

from capacity.sizing.advice import Context
from capacity.sizing.advise import advise
from capacity.sizing.digest import Digest, digest_days
from capacity.sizing.samples import Run, Samples, merge
from capacity.units import MIB

HOUR, DAY = 60, 1440
NOW = 1_798_416_000  # a Monday, 00:00 UTC


class Fleet:
    """A curve is a number, or a function of age and of minutes ago. A seed adds noise and a scale."""

    def __init__(self, seed=None):
        self.random = np.random.default_rng(seed)
        self.noisy = seed is not None
        self.scale = self.random.uniform(0.8, 1.6) if self.noisy else 1
        self.count = 0

    def run(self, began, ended=0, *, cpu=0.3, memory=500, ask=8192, step=1, killed=False, columns=None, **identity):
        """One instance that ran from `began` until `ended` minutes ago."""
        seconds_ago = np.arange(round(60 * began), round(60 * ended), -round(60 * step))
        ago, rows = seconds_ago / 60, len(seconds_ago)

        def sample(curve, noise):
            level = curve(began - ago, ago) if callable(curve) else curve
            return self.scale * level * self.random.uniform(1 - noise * self.noisy, 1, rows)

        values = {}
        if cpu is not None:
            values |= {"cpu_cores": sample(cpu, 0.2), "cpu_ask_cores": np.full(rows, 4.0 * self.scale)}
        if memory is not None:
            values["memory_peak_bytes"] = sample(memory, 0.04) * MIB
        if ask is not None:
            values["memory_ask_bytes"] = values["memory_limit_bytes"] = np.full(rows, ask * self.scale * MIB // 1)
        if killed:
            values["oom_kills"] = (np.arange(rows) == rows - 1).astype(float)
        for name, curve in (columns or {}).items():
            values[name] = np.full(rows, curve(began - ago, ago) if callable(curve) else curve, float)
        self.count += 1
        run = Run(**{"key": f"i{self.count}", "started_at": NOW - int(seconds_ago[0]), **identity})
        return Samples([run], np.zeros(rows, np.int64), NOW - seconds_ago, np.full(rows, round(60 * step)), values)

    def runs(self, every, lasting, days=15, **shape):
        starts = range(round(days * DAY), 0, -every)
        return merge([self.run(began, max(0, began - lasting), **shape) for began in starts])


def starting(minutes, at_start, later):
    return lambda age, ago: np.where(age < minutes, at_start, later)


def stored(*parts):
    """Digests as history gives them back."""
    return [Digest.from_bytes(digest.to_bytes()) for digest in digest_days(merge(parts).rounded()).values()]


def advice_for(*parts, **context):
    return advise(stored(*parts), Context(**{"now": NOW, **context}))


def codes(advice):
    return {finding.code for finding in advice.findings}


def message(advice, code):
    return next(finding.message for finding in advice.findings if finding.code == code)


def applied(advice):
    """The ask after the advice has been taken."""
    changes = {
        "cpu_cores": advice.cpu_cores,
        "cpu_limit_cores": advice.cpu_limit_cores,
        "memory_bytes": advice.memory_bytes,
        "memory_limit_bytes": advice.memory_max_bytes or advice.memory_bytes,
    }
    return replace(advice.ask, **{name: amount for name, amount in changes.items() if amount is not None})
