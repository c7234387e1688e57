"""What the feeders are set to, from readings that are noisy and now and then wrong."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sinterwise.arrays import Floats

STEADY_MIN, NOISE_ROWS, NOISE_MULTIPLE = 20, 30, 4.0
"""A reading is averaged over this long, until it leaves the average by many times its noise."""

SLOWEST_CONFIRMED_MIN = 15
"""With longer periods, a change counts at once: the next reading would come too late."""

IDLE_SHARE = 0.2
"""Below this share of their usual total, the feeders count as standing."""


class Steadied(NamedTuple):
    """One reading with its noise averaged out."""

    before: float
    last: float
    steady: float
    noise: float
    rows: int


class Dosing(NamedTuple):
    """The feeders' settings, as shares: all feeders follow the strand's output together."""

    readings: tuple[Steadied, ...] = ()
    """Each feeder's share of the total, each other input, and last the total."""
    feeders: int = 0
    shares: Floats = np.empty(0)
    """The steady value of each reading but the last."""

    @property
    def total(self) -> float:
        return self.readings[-1].steady

    @property
    def inputs(self) -> Floats:
        """In the units of their signals."""
        inputs = self.shares.copy()
        inputs[: self.feeders] *= self.total
        return inputs

    def is_idle(self, values: Sequence[float], fresh: Floats) -> bool:
        """Whether the feeders of `fresh` material stand. Return fines alone make no sinter."""
        rates = values[: self.feeders]
        total = max(self.total if self.readings else 0.0, sum(rates))
        return self.feeders > 0 and float(fresh @ rates) <= IDLE_SHARE * total

    def taking(self, values: Sequence[float], period_min: float) -> "Dosing":
        """Take in a row in which every input is known, and the feeders run."""
        rates = [max(rate, 0.0) for rate in values[: self.feeders]]
        total = sum(rates)
        new = [*(rate / total for rate in rates), *values[self.feeders :], total]
        if not self.readings or period_min > SLOWEST_CONFIRMED_MIN:
            readings = tuple(Steadied(v, v, v, 0.0, 1) for v in new)
        else:
            most = math.ceil(STEADY_MIN / period_min)
            readings = tuple(map(_taken, self.readings, new, [most] * len(new)))
        return Dosing(readings, self.feeders, np.array([it.steady for it in readings[:-1]]))


def _taken(reading: Steadied, value: float, most_rows: int) -> Steadied:
    before, last, steady, noise, rows = reading
    middle = sorted((before, last, value))[1]  # So that no single reading counts.
    loud = NOISE_MULTIPLE * noise
    rows = 1 if abs(middle - steady) > loud else min(rows + 1, most_rows)
    # Limit how far one row can raise the noise, so that a move is not taken for noise.
    noise += (min(abs(value - last), loud + 0.005 * abs(steady)) / 2 - noise) / NOISE_ROWS
    return Steadied(last, value, steady + (middle - steady) / rows, noise, rows)
