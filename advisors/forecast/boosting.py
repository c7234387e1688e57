"""Fit the default recipe: a ridge regression, then gradient-boosted trees on what it leaves."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from sinterwise.advisors.forecast.examples import Examples, thinned, usual_size
from sinterwise.advisors.forecast.features import FeatureSet
from sinterwise.advisors.forecast.linear import Linear, limited
from sinterwise.advisors.forecast.model import LEAST_SPREAD, Booster
from sinterwise.advisors.tree_export import export_trees
from sinterwise.advisors.trees import Trees
from sinterwise.arrays import Floats, Ints
from sinterwise.progress import Progress

FOLDS = 6
GAP_MS = 45 * 60_000
"""Rows this close to a held-out block share its outcomes, so they are left out with it."""

PENALTIES = (30.0, 100.0, 300.0, 1000.0, 3000.0)
MOST_FEATURES = 160
"""Keeps the cost of a live row, and of its memory, the same on a plant with hundreds of tags."""

TREE_INPUTS = 40
CHECK_SHARE = 0.3
"""The newest rows, on which the trees must show what their corrections are worth."""

USUAL_TRUST, TRUST_ROWS = 0.3, 1000
"""The share of the trees' correction that is used, until about this many rows say otherwise."""


class Boosted(NamedTuple):
    features: FeatureSet
    booster: Booster
    held_out: Floats
    """For each example, the outputs of a fit that did not see it."""
    spreads: Floats
    """The size of error to expect of each, as a share of the usual."""


def fit_booster(examples: Examples, seed: int, progress: Progress) -> Boosted:
    changes = examples.later - examples.base
    sizes = np.array([usual_size(column) for column in changes.T])
    changes /= sizes
    x, time_ms = examples.followed.features, examples.time_ms

    linear, _ = _fit_linear(np.nan_to_num(x), changes, time_ms, examples.priors, sizes)
    kept = _strongest(linear.weights, linear.covariance, MOST_FEATURES)
    x, priors = x[:, kept], examples.priors[kept]
    linear, _ = _fit_linear(np.nan_to_num(x), changes, time_ms, priors, sizes)
    _fill(x, linear)
    linear, held_out = _fit_linear(x, changes, time_ms, priors, sizes)

    # The trees learn from held-out linear outputs, which err as the live ones will.
    rows = np.hstack([x, held_out])
    outputs = np.arange(x.shape[1], rows.shape[1])
    corrections, spreads = [], []
    for output in range(len(sizes)):
        progress("Training forecasts", output / len(sizes))
        error = changes[:, output] - held_out[:, output]
        inputs = _strongest(linear.weights[:, [output]], linear.covariance, TREE_INPUTS)
        correction, gained = _correction(rows, np.append(inputs, outputs), error, time_ms, seed)
        corrections.append(correction)
        spreads.append(_spread(rows, outputs, np.abs(error - gained), seed))
        held_out[:, output] += gained
    progress("Training forecasts", 1)

    return Boosted(
        examples.features.only(kept),
        Booster(linear, Trees.join(corrections + spreads)),
        examples.base + held_out * sizes,
        np.maximum(Trees.join(spreads).predict(rows), LEAST_SPREAD),
    )


def _fit_linear(
    x: Floats, changes: Floats, time_ms: Ints, priors: Floats, sizes: Floats
) -> tuple[Linear, Floats]:
    """With the penalty that does best on held-out blocks of time; and its outputs on those."""
    y = np.nan_to_num(limited(changes))
    known = ~np.isnan(changes)
    # An unknown outcome counts as no change, which would shrink the weights by its share.
    y /= known.mean(axis=0)
    gram, moments = x.T @ x, x.T @ y
    held_out = np.empty((len(PENALTIES), *y.shape))
    for block, near in _blocks(time_ms):
        others = gram - x[near].T @ x[near], moments - x[near].T @ y[near]
        for i, penalty in enumerate(PENALTIES):
            weights = np.linalg.solve(others[0] + np.diag(penalty / priors**2), others[1])
            held_out[i, block] = x[block] @ weights
    losses = np.log(np.nanmean((held_out - limited(changes)) ** 2, axis=1) + 1e-12).sum(axis=1)
    best = int(losses.argmin())
    penalties = PENALTIES[best] / priors**2
    weights = np.linalg.solve(gram + np.diag(penalties), moments)
    return Linear(weights, sizes, gram / len(x), penalties, len(x)), held_out[best]


def _blocks(time_ms: Ints) -> Iterator[tuple[slice, slice]]:
    """Each block of rows, and the same with the rows too near it to learn from."""
    gap_ms = min(GAP_MS, int(time_ms[-1] - time_ms[0]) // (2 * FOLDS))
    for rows in np.array_split(np.arange(len(time_ms)), FOLDS):
        near = np.searchsorted(time_ms, (time_ms[rows[0]] - gap_ms, time_ms[rows[-1]] + gap_ms + 1))
        yield slice(rows[0], rows[-1] + 1), slice(*near)


def _strongest(weights: Floats, covariance: Floats, count: int) -> Ints:
    strength = np.sum(weights**2, axis=1) * np.diag(covariance)
    return np.sort(np.argsort(-strength, kind="stable")[:count])


def _fill(x: Floats, linear: Linear) -> None:
    """Estimate what is missing, as the live step does."""
    alike: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(np.isnan(x).any(axis=1)):
        alike.setdefault(np.isnan(x[row]).tobytes(), []).append(row)
    for rows in alike.values():
        x[rows], _ = linear.filled(x[rows])


def _correction(
    rows: Floats, columns: Ints, error: Floats, time_ms: Ints, seed: int
) -> tuple[Trees, Floats]:
    """Trees for the linear error, scaled to what they earn; and their held-out corrections."""
    known = np.flatnonzero(~np.isnan(error))
    x, y = rows[:, columns], np.clip(error, -6, 6)
    checked = known[int((1 - CHECK_SHARE) * len(known)) :]
    earlier = known[time_ms[known] < time_ms[checked[0]] - GAP_MS]
    size = {"max_iter": 50, "max_depth": 3} if len(known) < 10_000 else LARGE
    gained, trust = np.zeros(len(error)), USUAL_TRUST
    if len(earlier) > 100:
        said = gained[checked] = _boost(x[earlier], y[earlier], seed, **size).predict(x[checked])
        earned = np.clip(said @ y[checked] / (said @ said + 1e-12), 0, 1)
        trust += (earned - trust) * len(checked) / (len(checked) + TRUST_ROWS)
    estimator = _boost(x[known], y[known], seed, **size)
    trees = export_trees(estimator, x, columns=columns.tolist(), width=rows.shape[1])
    return replace(trees, value=trees.value * trust), gained * trust


LARGE = {"max_iter": 120, "max_depth": 5, "learning_rate": 0.07}


def _spread(rows: Floats, columns: Ints, miss: Floats, seed: int) -> Trees:
    """Trees for the size of the error, from where the linear forecasts are heading."""
    known = thinned(np.flatnonzero(~np.isnan(miss)), 20_000)
    x, y = rows[known][:, columns], np.minimum(miss[known], 6 * miss[known].mean()) + 1e-9
    leaf = max(100, len(y) // 100)
    estimator = _boost(
        x, y / y.mean(), seed, max_iter=12, max_depth=2, learning_rate=0.1, leaf=leaf
    )
    return export_trees(estimator, x, columns=columns.tolist(), width=rows.shape[1])


def _boost(
    x: Floats, y: Floats, seed: int, leaf: float = 20, **settings: float
) -> HistGradientBoostingRegressor:
    return HistGradientBoostingRegressor(
        **{"learning_rate": 0.04} | settings,
        min_samples_leaf=leaf,
        max_features=0.3,
        max_bins=32,
        early_stopping=False,
        random_state=seed,
    ).fit(x, y)
