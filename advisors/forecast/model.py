"""A trained forecaster, as plain arrays.

Its outputs are BTP and BTT at the first horizon, then at the next, and so on.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.forecast.features import EMIT, SLOW, TARGETS, FeatureSet, Trace
from sinterwise.advisors.forecast.linear import Adaptation, Lesson, Linear
from sinterwise.advisors.forecast.said import MODEL, NAIVE, SPREAD
from sinterwise.advisors.trees import Trees
from sinterwise.arrays import Floats, Ints
from sinterwise.kernels import kernel

COLD_WIDENING = 0.6
"""With nothing remembered the plant may have drifted anywhere, so errors are this much larger."""

LEAST_SPREAD = 0.5
"""No moment is trusted to have errors below this share of the usual ones."""

_ONE_ROW = np.array([EMIT], np.uint8)


@dataclass(frozen=True, eq=False)
class Booster:
    """The default recipe: gradient-boosted trees that start from a linear forecast."""

    linear: Linear
    trees: Trees
    """They read the features and the linear outputs. For each output, one ensemble corrects it;
    then for each, one gives the size of its error as a share of the usual."""


@dataclass(frozen=True, eq=False)
class PaperTrees:
    """The paper's recipe: trees from the z-scores of the present readings to each output."""

    mean: Floats
    deviation: Floats
    trees: Trees

    def predict(self, readings: Floats) -> Floats:
        scores = (readings - self.mean) / self.deviation
        return self.trees.predict(np.where(np.isnan(scores), 0.0, scores))


@dataclass(frozen=True, eq=False)
class Errors:
    """How wrong the forecasts were on rows held out of training."""

    sizes: Floats
    """The root mean square of each output's error."""
    samples: Floats
    """A row for each output, in units of the spread expected then. BTP and BTT go in pairs."""
    bounds: Floats
    """For each output, the 5% and 95% quantiles in those units."""


class Prediction(NamedTuple):
    said: Floats
    """Its rows MODEL, NAIVE and SPREAD; the others are for `conclude` to fill in."""
    averages: list[float]
    """The slow averages of BTP and BTT."""
    novelty: float
    lesson: Lesson | None


@dataclass(frozen=True, eq=False)
class Forecaster:
    fingerprint: str
    """Tells whether what a memory has learnt was learnt for this forecaster."""
    trained_to_ms: int
    horizons_s: tuple[int, ...]
    features: FeatureSet
    naive_levels: Ints
    """For each output, which of `Followed.levels` was the best naive forecast."""
    errors: Errors
    booster: Booster | None = None
    paper: PaperTrees | None = None
    """Exactly one of these two is given."""

    def predict(
        self, trace: Trace, adaptation: Adaptation | None, time_ms: int, row: Floats, columns: Ints
    ) -> tuple[Trace, Prediction]:
        """`columns` says where `features.inputs` stand in the row, which must hold BTP and BTT."""
        trace, (features, levels, novelty, warmth) = self.features.follow(
            trace, np.array([time_ms]), row[np.newaxis], columns, _ONE_ROW
        )
        if self.booster and adaptation:
            linear = self.booster.linear
            extended, variance = linear.apply(features, adaptation.weights)
            inputs, sizes = extended[0], linear.sizes
            boosted = self.booster.trees.predict(inputs)
            lesson = Lesson(time_ms, inputs[: -len(sizes)], levels[0])
        else:
            inputs = variance = sizes = np.zeros(len(self.naive_levels))
            boosted, lesson = np.ones(2 * len(sizes)), None
        said = _say(
            levels, warmth, inputs, boosted, sizes, variance, self.naive_levels, self.errors.sizes
        )
        if self.paper:
            said[MODEL] = self.paper.predict(row[columns[:-1]])
        return trace, Prediction(said, levels[0, SLOW + 1].tolist(), novelty.item(), lesson)

    def no_prediction(self) -> Prediction:
        """For a row without BTP and BTT. A rule may still give a value, which needs an interval."""
        said = np.full((SPREAD + 1, len(self.naive_levels)), np.nan)
        said[SPREAD] = self.errors.sizes * (1 + COLD_WIDENING)
        return Prediction(said, [math.nan] * len(TARGETS), math.nan, None)


@kernel
def _say(
    levels: Floats,
    warmth: Floats,
    inputs: Floats,
    boosted: Floats,
    sizes: Floats,
    variance: Floats,
    naive_levels: Ints,
    error_sizes: Floats,
) -> Floats:
    # A dozen NumPy steps on eight numbers would cost more than the trees do.
    outputs = len(sizes)
    said = np.empty((SPREAD + 1, outputs))
    cold = 1 + COLD_WIDENING * (1 - warmth[0]) ** 2
    for output in range(outputs):
        change = inputs[len(inputs) - outputs + output] + boosted[output]
        said[MODEL, output] = levels[0, SLOW + 1, output % 2] + change * sizes[output]
        said[NAIVE, output] = levels[0, naive_levels[output], output % 2]
        spread = error_sizes[output] * cold * max(boosted[outputs + output], LEAST_SPREAD)
        said[SPREAD, output] = math.sqrt(spread**2 + variance[output])
    return said
