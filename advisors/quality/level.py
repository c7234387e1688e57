"""The recent level of one target's lab results, and of the process that made them.

An advisor estimates the change from this level, out of how the process has changed since.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.quality.record import LabRecord
from sinterwise.advisors.quality.screening import Believed, Habits
from sinterwise.arrays import Floats, Ints
from sinterwise.kernels import kernel

SLOW_INTERVALS = 32

TRENDS = 2
"""Two more inputs from the lab: how far the last result, and a slow level, are from the level."""


class Levels(NamedTuple):
    """Each array has a row for each sample, as of when its estimate was due, and one for now.

    Those of `LabSeries.at_speeds` have a second axis, for the half-life."""

    value: Floats
    """The level. With no believed result, it is the target's typical value."""
    newest: Ints
    """The place of the newest believed result, or -1."""
    slopes: Floats
    offsets: Floats
    """An input's change is `input * slope + offset`. A result whose inputs are unknown counts as
    made like the present, and adds no change."""
    trends: Floats

    def part(self, which: slice | Ints) -> "Levels":
        return Levels._make(column[which] for column in self)

    def speed(self, which: slice | int) -> "Levels":
        return Levels._make(column[:, which] for column in self)

    def changes(self, inputs: Floats) -> Floats:
        """Each input minus its value for the level's samples, and then the `TRENDS`."""
        return np.concatenate([inputs * self.slopes + self.offsets, self.trends], axis=-1)


class LabSeries(NamedTuple):
    """One target's valid results in order of sample, and the order of their release."""

    times: Floats
    """In sampling intervals."""
    values: Floats
    grades: Ints
    order: Ints
    known: Ints
    """When the estimate of sample k was due, the believed results `order[:known[k]]` were out."""
    typical: float

    @classmethod
    def of(
        cls, results: LabRecord, found: Believed, habits: Habits, transport_ms: int
    ) -> "LabSeries":
        order = np.argsort(results.released_ms, kind="stable")
        order = order[~np.isnan(found.values[order])]
        due_ms = results.sampled_ms - max(transport_ms, 1)
        known = np.append(np.searchsorted(results.released_ms[order], due_ms, "right"), len(order))
        times = results.sampled_ms / habits.interval_ms
        return cls(times, found.values, found.grades, order, known, habits.typical)

    @property
    def lag(self) -> float:
        """How many earlier results are usually still to come when an estimate is due."""
        waited = np.cumsum(~np.isnan(self.values)) - 1 - self.known[:-1]
        return max(float(np.median(waited)), 0.0) if len(waited) else 0.0

    def levels(self, half_life: float, inputs: Floats | None = None) -> Levels:
        """`inputs` has a row for each result."""
        return self.at_speeds([half_life], inputs).speed(0)

    def at_speeds(self, half_lives: Sequence[float], inputs: Floats | None = None) -> Levels:
        inputs = np.empty((len(self.values), 0)) if inputs is None else np.ascontiguousarray(inputs)
        shape, width = (len(self.known), len(half_lives)), inputs.shape[1]
        levels = Levels(
            np.full(shape, self.typical),
            np.full(shape, -1),
            *(np.zeros((*shape, columns)) for columns in (width, width, TRENDS)),
        )
        # Each grade has its own fading sums, so that a return finds the old level as it was left.
        sums = np.zeros((self.grades.max(initial=0) + 1, len(half_lives) + 1, 2, width + 1))
        speeds = np.array([*half_lives, SLOW_INTERVALS], float)
        _follow(*self[:-1], inputs, speeds, sums, np.full(len(sums), -1e18), *levels)
        return levels


@kernel
def _follow(
    times: Floats,
    values: Floats,
    grades: Ints,
    order: Ints,
    known: Ints,
    inputs: Floats,
    half_lives: Floats,
    sums: Floats,
    latest: Floats,
    level: Floats,
    newests: Ints,
    slopes: Floats,
    offsets: Floats,
    trends: Floats,
) -> None:
    """`sums` has, by grade and half-life, the weight and the total of each input and the result."""
    width, slow, newest, taken = inputs.shape[1], len(half_lives) - 1, -1, 0
    for row in range(len(known)):
        for place in range(taken, known[row]):
            k = order[place]
            g, newest = grades[k], max(newest, k)
            passed, late = max(times[k] - latest[g], 0.0), max(latest[g] - times[k], 0.0)
            latest[g] = max(latest[g], times[k])
            for s in range(len(half_lives)):
                fade = np.exp2(-passed / half_lives[s])
                added = np.exp2(-late / half_lives[s]) if late else 1.0
                for j in range(width + 1):
                    value = inputs[k, j] if j < width else values[k]
                    sums[g, s, 0, j] *= fade
                    sums[g, s, 1, j] *= fade
                    if not np.isnan(value):
                        sums[g, s, 0, j] += added
                        sums[g, s, 1, j] += added * value
        taken = known[row]
        for s in range(slow if newest >= 0 else 0):
            g = grades[newest]
            weight = sums[g, s, 0, width]
            level[row, s], newests[row, s] = sums[g, s, 1, width] / weight, newest
            trends[row, s, 0] = values[newest] - level[row, s]
            trends[row, s, 1] = sums[g, slow, 1, width] / sums[g, slow, 0, width] - level[row, s]
            for j in range(width):
                slopes[row, s, j] = sums[g, s, 0, j] / weight
                offsets[row, s, j] = -sums[g, s, 1, j] / weight
