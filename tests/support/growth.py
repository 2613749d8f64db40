"""Made-up daily peaks, whose future is known."""

from datetime import date

import numpy as np

from capacity.packing.forecast import forecast

TODAY = date(2027, 3, 1)
WEEK = np.array([4, 6, 5, 4, 1, -9, -11])


def true_peaks(days, growth=0):
    """Around 100 on day 0, which is today."""
    return 100 + growth * days + WEEK[days % 7]


def noisy_peaks(seed, count, growth=0, noise=3):
    days = np.arange(-count, 0)
    return true_peaks(days, growth) + np.random.default_rng(seed).normal(0, noise, count)


def true_days_left(growth, capacity):
    return int(np.argmax(true_peaks(np.arange(1000), growth) > capacity))


def forecast_of(peaks, capacity=140, measure="used", **more):
    return forecast("cpu", measure, np.array(peaks, float), TODAY, capacity, **more)


def days_until(day):
    return np.inf if day is None else (date.fromisoformat(day) - TODAY).days
