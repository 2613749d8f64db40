"""Daily values carried forward: a level, a weekly cycle and noise, with a trend or a change only on good evidence.

Each model is fitted by generalised least squares, so missing days need no filling in. The cycle and a wandering level
are covariances, which shrinks them to what the data supports. The model with the best penalised likelihood wins.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from capacity.sizing.samples import Floats, Ints

Change = Literal["step", "bend"]

# Variances, as multiples of the noise's.
CYCLES = (0, 0.25, 1, 5, 50, 2500)
WANDERINGS = (0, 0.2, 2, 100)
# In twice the log-likelihood. A trend needs about three standard errors, and a change more, as every day is tried.
TREND_PENALTY, CHANGE_PENALTY, WANDERING_PENALTY = 9, 15, 5
DAYS_AROUND_BEND = 10
# Beyond the first, a day does not move the line. Up to the second, it still widens the interval.
OUTLIER_DEVIATIONS, FREAK_DEVIATIONS = 3, 10
UNSEEN_WANDERING = 0.1  # for each day ahead: a few weeks cannot rule out a slow drift
# From 64 on, OpenBLAS starts threads, which on a busy machine take ten times as long.
MOST_DAYS = 63
DEVIATIONS_PER_MEDIAN = 1.4826
NORMAL_95TH = 1.6449
NO_NOISE = 1e-10  # a sum of squares, where the highest value is 1


class Projection(NamedTuple):
    expected: Floats
    low: Floats  # a 90% interval
    high: Floats
    growth_per_day: float


@dataclass(frozen=True)
class _Model:
    cycle: float
    wandering: float
    has_trend: bool = False
    change: Change | None = None
    changed_on: int = 0

    def covariance(self, days: Ints, others: Ints) -> Floats:
        """Without the noise."""
        same_weekday = (days[:, None] - others) % 7 == 0
        covariance: Floats = self.cycle * same_weekday + self.wandering * np.minimum.outer(days, others).astype(float)
        return covariance

    def terms(self, days: Ints) -> Floats:
        trend = [days] if self.has_trend else []
        change = [_after(self.change, days, np.array([self.changed_on]))[:, 0]] if self.change else []
        return np.column_stack([np.ones(len(days)), *trend, *change])


class _Fit:
    def __init__(self, model: _Model, days: Ints, values: Floats) -> None:
        self.model, self.days, self.terms = model, days, model.terms(days)
        self.precision = np.linalg.inv(model.covariance(days, days) + np.eye(len(days)))
        self.doubt = np.linalg.inv(self.terms.T @ self.precision @ self.terms)  # the coefficients' covariance
        self.coefficients = self.doubt @ self.terms.T @ self.precision @ values
        self.residuals = values - self.terms @ self.coefficients

    def outlying(self, deviations: float) -> Floats:
        """By how much each day lies beyond the usual distance from what the other days say of it."""
        surprise = self.precision @ self.residuals / self.precision.diagonal()
        middle = np.median(surprise)
        usual = deviations * DEVIATIONS_PER_MEDIAN * np.median(abs(surprise - middle))
        beyond: Floats = surprise - np.clip(surprise, middle - usual, middle + usual)
        return beyond

    def predict(self, ahead: Ints, outlying: Floats) -> tuple[Floats, Floats]:
        """The expected values, and half the width of their intervals."""
        shared = self.model.covariance(ahead, self.days)
        weights, terms = shared @ self.precision, self.model.terms(ahead)
        unexplained = terms - weights @ self.terms
        variance = 1 + self.model.cycle + self.model.wandering * ahead - (weights * shared).sum(axis=1)
        variance += (unexplained @ self.doubt * unexplained).sum(axis=1)
        variance += UNSEEN_WANDERING * (ahead - self.days[-1])
        freedom = len(self.days) - len(self.coefficients)
        misses = self.residuals + outlying
        noise = misses @ self.precision @ misses / freedom
        freedom -= round(6 * self.model.cycle / (self.model.cycle + 7 / len(self.days)))  # what the weekdays took
        students_95th = NORMAL_95TH + (NORMAL_95TH**3 + NORMAL_95TH) / (4 * max(freedom, 1))
        return terms @ self.coefficients + weights @ self.residuals, students_95th * np.sqrt(abs(noise * variance))

    def growth_per_day(self) -> float:
        return float(np.diff(self.model.terms(self.days[-1] + np.arange(2)) @ self.coefficients)[0])


def project(past: Floats, count: int, days_to_confirm_step: int) -> Projection:
    """For the `count` days after `past`, in which NaN is unmeasured."""
    days = np.flatnonzero(~np.isnan(past))[-MOST_DAYS:]
    scale = float(past[days].max()) or 1
    values = past[days] / scale
    # One freak day would otherwise tilt the trend, and come back every week.
    rough = _Fit(_best(days, values, days_to_confirm_step), days, values)
    outlying = rough.outlying(OUTLIER_DEVIATIONS)
    values -= outlying
    fit = _Fit(_best(days, values, days_to_confirm_step), days, values)
    expected, margin = fit.predict(len(past) + np.arange(count), outlying - rough.outlying(FREAK_DEVIATIONS))
    expected, low, high = (np.maximum(each, 0) * scale for each in (expected, expected - margin, expected + margin))
    return Projection(expected, low, high, fit.growth_per_day() * scale)


def _best(days: Ints, values: Floats, days_to_confirm_step: int) -> _Model:
    dates: dict[Change, Ints] = {
        "step": days[2 : len(days) - days_to_confirm_step + 1],
        "bend": days[DAYS_AROUND_BEND:-DAYS_AROUND_BEND],
    }
    plain_models = (_Model(cycle, wandering) for cycle, wandering in product(CYCLES, WANDERINGS))
    scored = (each for plain in plain_models for each in _variants(plain, days, values, dates))
    return min(scored, key=lambda each: each[0])[1]


def _variants(plain: _Model, days: Ints, values: Floats, dates: dict[Change, Ints]) -> Iterator[tuple[float, _Model]]:
    """With and without a trend, and with each kind of change on its likeliest day. A lower score is better."""
    whiten = np.linalg.inv(np.linalg.cholesky(plain.covariance(days, days) + np.eye(len(days))))
    penalty = np.log((whiten.sum(axis=1) ** 2).sum()) - 2 * np.log(whiten.diagonal()).sum()
    penalty += WANDERING_PENALTY * bool(plain.wandering)

    def score(squares: float, more_penalty: float) -> float:
        return float((len(days) - 1) * np.log(max(squares, NO_NOISE)) + penalty + more_penalty)

    for has_trend in (False, True):
        model = _Model(plain.cycle, plain.wandering, has_trend)
        basis = np.linalg.qr(whiten @ model.terms(days))[0]
        to_residuals = whiten - basis @ (basis.T @ whiten)
        residuals = to_residuals @ values
        squares = residuals @ residuals
        yield score(squares, TREND_PENALTY * has_trend), model
        for change, candidates in dates.items():
            if len(candidates):
                columns = to_residuals @ _after(change, days, candidates)
                explained = (residuals @ columns) ** 2 / (columns**2).sum(axis=0)
                changed = _Model(plain.cycle, plain.wandering, has_trend, change, candidates[explained.argmax()])
                yield score(squares - explained.max(), TREND_PENALTY * has_trend + CHANGE_PENALTY), changed


def _after(change: Change, days: Ints, dates: Ints) -> Floats:
    """A column for each date."""
    since = (days[:, None] - dates).astype(float)
    return (since >= 0).astype(float) if change == "step" else np.maximum(since, 0)
