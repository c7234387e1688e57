"""Random processes in time. Each gives the same values however its time is cut into calls."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from sinterwise.arrays import Floats
from sinterwise.kernels import kernel


class Wander:
    """Independent series of unit variance, each of which forgets at its own time constant."""

    def __init__(self, rng: Generator, time_constants_min: Sequence[float], tick_s: float) -> None:
        self._rng = rng
        self._keep = np.exp(-tick_s / 60 / np.array(time_constants_min))
        self._fresh = np.sqrt(1 - self._keep**2)
        self._last = rng.standard_normal(len(time_constants_min))

    def next(self, ticks: int) -> Floats:
        """As ticks × series."""
        series = self._rng.standard_normal((ticks, len(self._keep)))
        _remember(series, self._keep, self._fresh, self._last)
        return series


@kernel
def _remember(series: Floats, keep: Floats, fresh: Floats, last: Floats) -> None:
    for tick in range(len(series)):
        for j in range(len(last)):
            last[j] = series[tick, j] = keep[j] * last[j] + fresh[j] * series[tick, j]


class Spells:
    """A value that holds for a spell and then changes. `spells` gives (hours, value) for ever."""

    def __init__(self, spells: Iterator[tuple[float, float]]) -> None:
        self._spells = spells
        self._ends_h = [0.0]
        self._values = [0.0]

    def at(self, hours: Floats) -> Floats:
        """The value at each of these times, which rise from call to call."""
        while self._ends_h[-1] <= hours[-1]:
            lasts_h, value = next(self._spells)
            self._ends_h.append(self._ends_h[-1] + lasts_h)
            self._values.append(value)
        over = bisect_right(self._ends_h, hours[0])
        del self._ends_h[:over], self._values[:over]
        return np.array(self._values)[np.searchsorted(self._ends_h, hours, side="right")]


def levels(rng: Generator, every_h: float) -> Iterator[tuple[float, float]]:
    """A level of unit variance that steps to a new value at random times."""
    while True:
        yield rng.exponential(every_h), rng.standard_normal()


def events(
    rng: Generator, every_h: float, lasts_h: tuple[float, float], kinds: int = 1
) -> Iterator[tuple[float, float]]:
    """0 between events, and during one its kind, from 1 to `kinds`."""
    while True:
        yield rng.uniform(0.25, 1.75) * every_h, 0
        yield rng.uniform(*lasts_h), int(rng.integers(kinds)) + 1
