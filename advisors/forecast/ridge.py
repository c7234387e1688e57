"""Fit the linear forecast that boosting starts from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.forecast.examples import Examples, usual_size
from sinterwise.advisors.forecast.features import FeatureSet
from sinterwise.advisors.forecast.linear import Linear, tempered
from sinterwise.arrays import Floats, Ints

FOLDS = 6
GAP_MS = 45 * 60_000
"""Rows this close to a held-out block share its outcomes, so they are left out with it."""

PENALTIES = (30.0, 100.0, 300.0, 1000.0, 3000.0, 10_000.0)

ALIKE_MS = 30 * 60_000
"""Errors last about this long, so a history holds far fewer independent ones than rows."""

MOST_FEATURES = 176
"""Keeps the cost of a live row, and of its memory, the same on a plant with hundreds of tags."""

REACH = 2.0
"""Errors are capped at this many usual errors, so a peak that jumps for a minute matters little."""


class RidgeFit(NamedTuple):
    features: FeatureSet
    linear: Linear
    x: Floats
    """The features of each example, with the missing ones estimated."""
    changes: Floats
    held_out: Floats
    """The true outputs, and what a fit that did not see the example predicted for them."""


def fit_ridge(examples: Examples) -> RidgeFit:
    """Fits three times: to choose the features, to fill gaps and cap outliers, and the final
    fit."""
    changes = examples.later - examples.base
    sizes = np.array([usual_size(column) for column in changes.T])
    changes /= sizes
    x, y = examples.followed.features, tempered(changes, np.zeros(1), np.full(1, 2 * REACH))
    penalties = np.concatenate([penalty / examples.priors**2 for penalty in PENALTIES])

    def fit(x: Floats, y: Floats, penalties: Floats) -> tuple[Linear, Floats]:
        x = np.nan_to_num(x)
        weights, typical, held_out = _average_fits(x, y, examples.time_ms, penalties)
        reach = REACH * np.array([usual_size(column) for column in (changes - held_out).T])
        return Linear(weights, sizes, reach, x.T @ x / len(x), typical, len(x)), held_out

    linear, _ = fit(x, y, penalties)
    kept = strongest(linear.weights, linear.covariance, MOST_FEATURES)
    x, penalties = x[:, kept], penalties[:, kept]
    linear, held_out = fit(x, y, penalties)
    gaps = np.isnan(x).any(axis=1)  # They are estimated as in a live step.
    x[gaps] = linear.apply(x[gaps], linear.weights)[0][:, : x.shape[1]]
    linear, held_out = fit(x, tempered(changes, held_out, linear.reach), penalties)
    return RidgeFit(examples.features.only(kept), linear, x, changes, held_out)


def strongest(weights: Floats, covariance: Floats, count: int) -> Ints:
    """The features that move the outputs most."""
    strength = np.sum(weights**2, axis=1) * np.diag(covariance)
    return np.sort(np.argsort(-strength, kind="stable")[:count])


def _average_fits(
    x: Floats, y: Floats, time_ms: Ints, penalties: Floats
) -> tuple[Floats, Floats, Floats]:
    """Weights, their typical penalties, and outputs on held-out blocks of time.

    Each output averages the fits under all rows of `penalties`, by how well they did on the
    blocks. Picking the best one would follow the luck of a short history.
    """

    def solve(gram: Floats, moments: Floats) -> Floats:
        return np.array([np.linalg.solve(gram + np.diag(each), moments) for each in penalties])

    gram, moments = x.T @ x, x.T @ y
    held_out = np.empty((len(penalties), *y.shape))
    for block, near in _blocks(time_ms):
        left_out = x[near].T
        held_out[:, block] = x[block] @ solve(
            gram - left_out @ x[near], moments - left_out @ y[near]
        )
    losses = np.log(np.mean((held_out - y) ** 2, axis=1) + 1e-12)
    independent = len(np.unique(time_ms // ALIKE_MS))
    shares = np.exp(-independent * (losses - losses.min(axis=0)))
    shares = (shares / shares.sum(axis=0))[:, np.newaxis]
    typical = np.exp(shares.mean(axis=(1, 2)) @ np.log(penalties))
    return np.sum(shares * solve(gram, moments), axis=0), typical, np.sum(shares * held_out, axis=0)


def _blocks(time_ms: Ints) -> Iterator[tuple[slice, slice]]:
    """Each block of rows, and the same with the rows too near it to learn from."""
    gap_ms = min(GAP_MS, int(time_ms[-1] - time_ms[0]) // FOLDS)
    for rows in np.array_split(np.arange(len(time_ms)), FOLDS):
        near = np.searchsorted(time_ms, (time_ms[rows[0]] - gap_ms, time_ms[rows[-1]] + gap_ms + 1))
        yield slice(rows[0], rows[-1] + 1), slice(*near)
