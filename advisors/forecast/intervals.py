"""The interval around each forecast, and the probability of each state."""

import math

import numpy as np

from sinterwise.advisors.forecast.said import FINAL, LOWER, SPREAD, UPPER
from sinterwise.arrays import Floats, Ints
from sinterwise.kernels import kernel

COVERAGE = 0.9

STRETCH_RATE = 0.03
"""A miss widens an interval by nine tenths of this share, and a hit narrows it by one tenth.

So the intervals settle where one in ten is missed, whatever the errors do (adaptive conformal
inference). A faster rate would overshoot, since misses come in runs and are known only later.
"""

LEAST_STRETCH, MOST_STRETCH = 0.2, 30.0

UNSEEN = 0.2
"""Each state counts as if this many past errors had led to it, so that none is ever certain."""


@kernel
def conclude(
    said: Floats,
    due: Ints,
    actual: Floats,
    stretch: Floats,
    ruled: Floats,
    bounds: Floats,
    highest: Floats,
    samples: Floats,
    btp_edges_m: Floats,
    btt_edges_c: Floats,
    states: Ints,
    chances: Floats,
) -> None:
    """Complete the newest of `said`, count their `chances` from zero, and update `stretch`.

    For each of those rows and each horizon, `ruled` has the final BTP and BTT, and a factor on the
    width of their intervals. A probability is the share of past errors that would take the forecast
    into that state's cells. BTP and BTT err together, and a peak strays much further late than
    early, so the errors are used as they came, in pairs.
    """
    cells = np.empty((2, samples.shape[1]), np.int64)
    for i in range(len(due)):
        now = len(said) - len(due) + i
        for output in range(len(stretch)):
            horizon, target = output // 2, output % 2
            final, widen = ruled[i, horizon, target], ruled[i, horizon, 2]
            final = final if abs(final) < np.inf else np.nan
            spread = said[now, SPREAD, output] * stretch[output]
            spread *= widen if 0 < widen < np.inf else 1.0
            lower, upper = final + spread * bounds[output, 0], final + spread * bounds[output, 1]
            most = highest[target]
            said[now, FINAL, output] = final
            said[now, LOWER, output] = 0.0 if lower < 0 <= final else lower
            said[now, UPPER, output] = most if upper > most >= final else upper

            then, value = due[i, output], actual[i, target]
            if then and not np.isnan(said[then, FINAL, output]):
                covered = said[then, LOWER, output] <= value <= said[then, UPPER, output]
                stretched = stretch[output] * math.exp(STRETCH_RATE * (COVERAGE - covered))
                stretch[output] = min(max(stretched, LEAST_STRETCH), MOST_STRETCH)

            for sample in range(samples.shape[1]):
                cells[target, sample] = 0
            for edge in btt_edges_c if target else btp_edges_m:
                crossed_at = (edge - final) / spread
                for sample in range(samples.shape[1]):
                    cells[target, sample] += samples[output, sample] > crossed_at
            if not target:
                continue
            known = 0
            for sample in range(samples.shape[1]):
                state = states[cells[0, sample], cells[1, sample]]
                if state >= 0:
                    chances[i, horizon, state] += 1
                    known += 1
            for state in range(3):
                share = (chances[i, horizon, state] + UNSEEN) / (known + 3 * UNSEEN)
                chances[i, horizon, state] = share if known else np.nan
