"""A trained forecaster, as plain arrays.

Its outputs are BTP and BTT at the first horizon, then at the next, and so on.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.forecast.features import EMIT, SLOW, TARGETS, FeatureSet, Trace
from sinterwise.advisors.forecast.linear import Adaptation, Lessons, Linear
from sinterwise.advisors.forecast.said import GBDT, LAST, ONLINE, ROWS, SPREAD
from sinterwise.advisors.trees import Trees
from sinterwise.arrays import Flags, Floats, Ints, SmallFloats
from sinterwise.kernels import kernel

COLD_WIDENING = 0.6
"""With no recent history, errors are larger by this share, because the plant may have drifted."""

LEAST_SPREAD = 0.5
"""The expected error is never less than this share of the usual error."""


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
    """A row for each output, in units of the expected error at that time. BTP and BTT go in
    pairs."""
    bounds: Floats
    """For each output, the 5% and 95% quantiles in those units."""


class Predictions(NamedTuple):
    """The model's output, before it is weighed and the rules judge it. Each has an entry a row."""

    said: Floats
    """The candidates and the expected error (SPREAD). The ledger fills in the rest."""
    averages: Floats
    """The slow averages of BTP and BTT."""
    novelty: Floats
    moved: Flags


@dataclass(frozen=True, eq=False)
class Forecaster:
    """A trained model of BTP and BTT at each horizon."""

    fingerprint: str
    """Identifies this forecaster, so that what was learnt for another one is not reused."""
    trained_to_ms: int
    horizons_s: tuple[int, ...]
    features: FeatureSet
    errors: Errors
    booster: Booster | None = None
    paper: PaperTrees | None = None
    """Exactly one of these two is given."""
    trained_from_ms: int = 0

    def predict(
        self,
        trace: Trace,
        adaptation: Adaptation | None,
        time_ms: Ints,
        rows: Floats,
        columns: Ints,
        slopes: SmallFloats | None = None,
    ) -> tuple[Trace, Adaptation | None, Predictions]:
        """`columns` says where `features.inputs` stand in the rows, which must hold BTP and BTT."""
        emit = np.frombuffer(bytearray([EMIT]) * len(rows), np.uint8)
        trace, followed = self.features.follow(trace, time_ms, rows, columns, emit, slopes)
        features, levels, novelty, warmth, moved = followed
        said = np.empty((len(rows), ROWS, len(self.errors.sizes)))
        if self.booster and adaptation:
            linear, trees = self.booster.linear, self.booster.trees
            adaptation, inputs, variances = linear.follow(
                adaptation,
                Lessons(time_ms, features, levels),
                self.horizons_s,
                self.features.period_s,
            )
            boosted, sizes = trees.predict(inputs[:, : trees.width]), linear.sizes
        else:
            inputs = boosted = np.ones((len(rows), 2 * len(self.errors.sizes)))
            variances, sizes = inputs * 0, self.errors.sizes * np.nan
        _say(levels, warmth, inputs, boosted, sizes, variances, self.errors.sizes, said)
        if self.paper:
            said[:, GBDT] = self.paper.predict(rows[:, columns[:-1]])
        return trace, adaptation, Predictions(said, levels[:, SLOW + 1], novelty, moved)

    def no_prediction(self) -> Predictions:
        """For a row without BTP and BTT. A rule may still give a value, which needs an interval."""
        said = np.full((1, ROWS, len(self.errors.sizes)), np.nan)
        said[0, SPREAD] = self.errors.sizes * (1 + COLD_WIDENING)
        averages = np.full((1, len(TARGETS)), np.nan)
        return Predictions(said, averages, averages[:, 0], np.zeros(1, np.bool_))


@kernel
def _say(
    levels: Floats,
    warmth: Floats,
    inputs: Floats,
    boosted: Floats,
    sizes: Floats,
    variances: Floats,
    error_sizes: Floats,
    said: Floats,
) -> None:
    """Fills in `said`. Each row of `inputs` ends with the outputs of both regressions."""
    outputs = len(sizes)
    for i in range(len(said)):
        cold = 1 + COLD_WIDENING * (1 - warmth[i]) ** 2
        for output in range(outputs):
            base, size = levels[i, SLOW + 1, output % 2], sizes[output]
            change = inputs[i, output - 2 * outputs] + boosted[i, output]
            said[i, GBDT, output] = base + change * size
            said[i, ONLINE, output] = base + inputs[i, output - outputs] * size
            for level in range(levels.shape[1]):
                said[i, LAST + level, output] = levels[i, level, output % 2]
            spread = error_sizes[output] * cold * max(boosted[i, outputs + output], LEAST_SPREAD)
            said[i, SPREAD, output] = math.sqrt(spread**2 + variances[i, output])
