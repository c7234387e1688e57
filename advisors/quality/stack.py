"""A fitted stack as plain arrays: five learners under a linear model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.trees import Trees
from sinterwise.arrays import Floats
from sinterwise.kernels import kernel

LEARNERS = ("svr", "random_forest", "gbdt", "neural_network", "linear")

KNOTS = np.arange(-4.0, 5.0)
"""The z-scores at which each input's effect is tabulated."""


class Scaler(NamedTuple):
    """Box-plot fences, and z-scores of what lies within them."""

    low: Floats
    high: Floats
    centre: Floats
    scale: Floats

    def scores(self, rows: Floats) -> Floats:
        """An outlier stands on its fence, and a missing input at the centre."""
        return _scores(np.ascontiguousarray(rows), *self)


class Smooth(NamedTuple):
    """The learners that are not trees: an RBF expansion, one hidden ReLU layer, and a plane."""

    centres: Floats
    """A row for each input and a column for each centre, as in `hidden`."""
    gamma: float
    duals: Floats
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    slopes: Floats
    intercepts: Floats
    """Of the SVR, the network and the plane."""
    on_plane: bool
    """The other four learners learnt what the plane leaves, and so start from its answer."""


@dataclass(frozen=True, eq=False)
class Stack:
    scaler: Scaler
    trees: Trees
    """The random forest and the GBDT."""
    smooth: Smooth
    weights: Floats
    """Of each of `LEARNERS`."""
    intercept: float
    target_centre: float
    target_scale: float
    """The learners and their linear model answer in z-scores of the target."""
    effects: Floats
    """For each input and each of `KNOTS`: how far it moves the answer from the centre's, on
    average over the training samples."""

    def __post_init__(self) -> None:
        # The kernels check no index, so arrays from a damaged file must never reach them.
        s, width = self.smooth, self.trees.width
        if not (
            {len(row) for row in (*self.scaler, s.slopes)} == {width}
            and s.centres.shape == (width, len(s.duals))
            and s.hidden.shape == (width, len(s.output)) == (width, len(s.hidden_bias))
            and self.effects.shape == (width, len(KNOTS))
            and (len(self.trees), len(s.intercepts), len(self.weights)) == (2, 3, len(LEARNERS))
        ):
            raise ValueError("these arrays do not describe a stack")

    def answer(self, rows: Floats) -> tuple[Floats, Floats]:
        """For each row: each of `LEARNERS`' answers and then the stack's; each input's effect."""
        if rows.shape[1] != self.trees.width:
            raise ValueError(f"the stack reads {self.trees.width} inputs, not {rows.shape[1]}")
        scores = self.scaler.scores(rows)
        return _answer(
            scores,
            self.trees.predict(scores),
            *self.smooth,
            self.weights,
            self.intercept,
            self.target_centre,
            self.target_scale,
            self.effects,
        )


@kernel
def _scores(rows: Floats, low: Floats, high: Floats, centre: Floats, scale: Floats) -> Floats:
    scores = np.empty(rows.shape)
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            fenced = min(max(rows[i, j], low[j]), high[j])
            scores[i, j] = 0.0 if np.isnan(rows[i, j]) else (fenced - centre[j]) / scale[j]
    return scores


@kernel
def _answer(
    scores: Floats,
    tree_sums: Floats,
    centres: Floats,
    gamma: float,
    duals: Floats,
    hidden: Floats,
    hidden_bias: Floats,
    output: Floats,
    slopes: Floats,
    intercepts: Floats,
    on_plane: bool,
    weights: Floats,
    intercept: float,
    target_centre: float,
    target_scale: float,
    curves: Floats,
) -> tuple[Floats, Floats]:
    # One call for all that is not a tree: on one row, NumPy's calls cost more than their work.
    answers, effects = np.empty((len(scores), len(weights) + 1)), np.empty(scores.shape)
    distances, units = np.empty(len(duals)), np.empty(len(output))
    last_knot = curves.shape[1] - 1
    for i in range(len(scores)):
        svr, network, plane = intercepts[0], intercepts[1], intercepts[2]
        distances.fill(0.0)
        units.fill(0.0)
        for j in range(scores.shape[1]):
            score = scores[i, j]
            plane += slopes[j] * score
            for k in range(len(duals)):
                distances[k] += (score - centres[j, k]) * (score - centres[j, k])
            for k in range(len(output)):
                units[k] += score * hidden[j, k]
            place = min(max(score + last_knot / 2, 0.0), last_knot - 1e-9)
            knot = int(place)
            rise = curves[j, knot + 1] - curves[j, knot]
            effects[i, j] = curves[j, knot] + (place - knot) * rise
        for k in range(len(duals)):
            svr += duals[k] * np.exp(-gamma * distances[k])
        for k in range(len(output)):
            network += output[k] * max(units[k] + hidden_bias[k], 0.0)

        stacked = intercept
        for k, score in enumerate((svr, tree_sums[i, 0], tree_sums[i, 1], network, plane)):
            whole = score + plane if on_plane and k < len(weights) - 1 else score
            answers[i, k] = target_centre + target_scale * whole
            stacked += weights[k] * score
        answers[i, len(weights)] = target_centre + target_scale * stacked
    return answers, effects
