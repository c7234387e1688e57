"""A trained forecaster, as plain arrays.

Its outputs are BTP and BTT at the first horizon, then at the next, and so on.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.forecast.features import EMIT, SLOW, TARGETS, FeatureSet, Trace
from sinterwise.advisors.forecast.linear import Adaptation, Lesson, Linear
from sinterwise.advisors.trees import Trees
from sinterwise.arrays import Floats, Ints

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
    """Errors of all outputs together, each in units of the spread expected at the time."""
    bounds: Floats
    """For each output, the 5% and 95% quantiles in those units."""


class Prediction(NamedTuple):
    """The lists have an entry for each output."""

    values: list[float]
    naive: list[float]
    spreads: Floats
    """The size of error to expect."""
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
    """For each output, which of `Followed.levels`, flattened, was the best naive forecast."""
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
        spreads = self.errors.sizes * (1 + COLD_WIDENING * (1 - warmth.item()) ** 2)
        lesson = None
        if self.booster and adaptation:
            linear, outputs = self.booster.linear, len(spreads)
            changes = features[0] @ adaptation.weights
            if math.isnan(changes[0]):
                features, variance = linear.filled(features)
                changes = features[0] @ adaptation.weights
                spreads = np.sqrt(spreads**2 + variance * linear.sizes**2)
            boosted = self.booster.trees.predict(np.concatenate((features[0], changes)))
            values = levels.take(self._slow_levels) + (changes + boosted[:outputs]) * linear.sizes
            spreads *= np.maximum(boosted[outputs:], LEAST_SPREAD)
            lesson = Lesson(time_ms, features[0], levels[0, SLOW + 1], levels[0, 0])
        elif self.paper:
            values = self.paper.predict(row[columns[:-1]])
        naive, averages = levels.take(self.naive_levels).tolist(), levels[0, SLOW + 1].tolist()
        return trace, Prediction(values.tolist(), naive, spreads, averages, novelty.item(), lesson)

    @cached_property
    def _slow_levels(self) -> Ints:
        return (SLOW + 1) * len(TARGETS) + np.tile(range(len(TARGETS)), len(self.horizons_s))
