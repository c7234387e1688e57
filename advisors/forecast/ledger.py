"""Forecasts beside what then happened: the running scores, and intervals that follow them."""

import math
from typing import NamedTuple

import numpy as np

from sinterwise.arrays import Floats, Ints
from sinterwise.kernels import kernel

COVERAGE = 0.9

LATELY_ROWS = 360
"""Scores fade over this many rows."""

STRETCH_RATE = 0.03
"""A miss widens an interval by nine tenths of this share, and a hit narrows it by one tenth.

So the intervals settle where one in ten is missed, whatever the errors do (adaptive conformal
inference). A faster rate would overshoot, since misses come in runs and are known only later.
"""

LEAST_STRETCH, MOST_STRETCH = 0.2, 30.0

MODEL, NAIVE, FINAL, LOWER, UPPER, SPREAD = range(6)
"""The columns of what was said of each output. The first three are also those of `Ledger.sums`."""

COVERED, SCORED = 3, 4


class Ledger(NamedTuple):
    said_ms: Ints
    said: Floats
    """A ring of the latest rows: what was said then of each output."""
    sums: Floats
    """For each output, fading sums: of three squared errors, of hits, and of rows."""
    stretch: Floats
    """For each output, how much wider than in training its errors have lately been."""

    @classmethod
    def empty(cls, leads_ms: Ints, period_ms: int) -> "Ledger":
        rows, outputs = leads_ms.max() // period_ms + 1, len(leads_ms)
        said = np.full((rows, outputs, SPREAD + 1), np.nan)
        return cls(np.zeros(rows, np.int64), said, np.zeros((outputs, 5)), np.ones(outputs))

    def entered(
        self, time_ms: int, actual: Floats, said: Floats, leads_ms: Ints, period_ms: int
    ) -> "Ledger":
        """Score what was said of `time_ms` against its BTP and BTT, and note what is said now."""
        new = Ledger(self.said_ms.copy(), self.said.copy(), self.sums.copy(), self.stretch.copy())
        _enter(*new, time_ms, actual, said, leads_ms, period_ms)
        return new


@kernel
def _enter(
    said_ms: Ints,
    ring: Floats,
    sums: Floats,
    stretch: Floats,
    time_ms: int,
    actual: Floats,
    said: Floats,
    leads_ms: Ints,
    period_ms: int,
) -> None:
    now = time_ms // period_ms % len(ring)
    said_ms[now] = time_ms
    for output in range(len(leads_ms)):
        for column in range(SPREAD + 1):
            ring[now, output, column] = said[output, column]
        then_ms = time_ms - leads_ms[output]
        then = then_ms // period_ms % len(ring)
        was, value = ring[then, output], actual[output % len(actual)]
        if said_ms[then] != then_ms or np.isnan(was[MODEL] + was[FINAL] + value):
            continue
        covered = was[LOWER] <= value <= was[UPPER]
        for column in range(SCORED + 1):
            sums[output, column] *= 1 - 1 / LATELY_ROWS
        for column in range(FINAL + 1):
            sums[output, column] += (was[column] - value) ** 2
        sums[output, COVERED] += covered
        sums[output, SCORED] += 1
        stretched = stretch[output] * math.exp(STRETCH_RATE * (COVERAGE - covered))
        stretch[output] = min(max(stretched, LEAST_STRETCH), MOST_STRETCH)


@kernel
def state_shares(
    said: Floats, samples: Floats, btp_edges_m: Floats, btt_edges_c: Floats, states: Ints
) -> Floats:
    """For each horizon, the share of past errors that would take its forecast into each state.

    BTP and BTT err together, and late peaks stray much further than early ones, so the errors are
    used as they came, in pairs. The shares are NaN where no error leads to a known state.
    """
    shares = np.zeros((len(said) // 2, 3))
    for horizon in range(len(shares)):
        btp, btt, known = 2 * horizon, 2 * horizon + 1, 0
        for sample in range(len(samples)):
            btp_m = said[btp, FINAL] + said[btp, SPREAD] * samples[sample, btp]
            btt_c = said[btt, FINAL] + said[btt, SPREAD] * samples[sample, btt]
            i = j = 0
            for edge in range(len(btp_edges_m)):
                i += btp_m > btp_edges_m[edge]
            for edge in range(len(btt_edges_c)):
                j += btt_c > btt_edges_c[edge]
            if states[i, j] >= 0:
                shares[horizon, states[i, j]] += 1
                known += 1
        for state in range(3):
            shares[horizon, state] /= known
    return shares
