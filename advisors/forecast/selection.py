"""The burn-through paper's choice of inputs: three rankings, each with forward selection.

The paper shuffles its folds. These are in time order, since a shuffled row has its own
neighbours in training.
"""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE
from sklearn.linear_model import lasso_path
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

from sinterwise.advisors.forecast.curves import Curve
from sinterwise.arrays import Floats, Ints

RFE_METHOD = "recursive elimination"
STABILITY_DRAWS = 50

NEGLIGIBLE_R2 = 0.005
"""As in the paper, a curve is cut where more inputs add no more than this."""


def time_folds(rows: int) -> TimeSeriesSplit:
    return TimeSeriesSplit(n_splits=3, gap=min(30, rows // 20))


def rankings(x: Floats, y: Floats, seed: int) -> dict[str, Ints]:
    """By method, the columns of `x`, best first."""
    forest = RandomForestRegressor(40, max_features=0.3, min_samples_leaf=5, random_state=seed)
    worth = {
        RFE_METHOD: _elimination(x, y, seed),
        "stability selection": _stability(x, y, seed),
        "random forest": forest.fit(x, y).feature_importances_,
    }
    return {method: np.argsort(-scores, kind="stable") for method, scores in worth.items()}


def curve(
    target: str,
    method: str,
    ranked: Sequence[str],
    x: Floats,
    y: Floats,
    counts: Sequence[int],
    seed: int,
) -> Curve:
    """`x` has a column for each of `ranked`."""
    tried = tuple(sorted({min(count, len(ranked)) for count in counts}))
    r2 = [cross_val_score(_quick(seed), x[:, :n], y, cv=time_folds(len(y))).mean() for n in tried]
    return Curve(target, method, tuple(ranked), tried, tuple(map(float, r2)))


def best_inputs(curves: Sequence[Curve]) -> tuple[str, ...]:
    """The fewest inputs that come within `NEGLIGIBLE_R2` of the highest point of any curve."""
    enough = max(max(c.r2) for c in curves) - NEGLIGIBLE_R2
    good = [
        c.ranked[:n] for c in curves for n, r2 in zip(c.counts, c.r2, strict=True) if r2 >= enough
    ]
    return min(good, key=len)


def _quick(seed: int) -> GradientBoostingRegressor:
    """Selection takes hundreds of fits, so its GBDT is far smaller than the final one."""
    return GradientBoostingRegressor(
        n_estimators=15, learning_rate=0.2, min_samples_leaf=6, max_features=0.5, random_state=seed
    )


def _elimination(x: Floats, y: Floats, seed: int) -> Floats:
    if x.shape[1] == 1:
        return np.ones(1)
    step = max(1, x.shape[1] // 12)
    return np.asarray(-RFE(_quick(seed), n_features_to_select=1, step=step).fit(x, y).ranking_)


def _stability(x: Floats, y: Floats, seed: int) -> Floats:
    """How often a lasso keeps each input, on halves of the rows with inputs weakened at random."""
    random = np.random.default_rng(seed)
    y = y - y.mean()
    alphas = max(np.abs(x.T @ y).max() / len(y), 1e-9) * np.geomspace(0.5, 0.02, 8)
    kept = np.zeros(x.shape[1])
    for _ in range(STABILITY_DRAWS):
        rows = random.permutation(len(y))[: len(y) // 2]
        weakened = x[rows] * random.choice((0.5, 1.0), x.shape[1])
        with warnings.catch_warnings():
            # Only which weights are zero matters, and that settles long before their values.
            warnings.simplefilter("ignore", ConvergenceWarning)
            kept += np.count_nonzero(lasso_path(weakened, y[rows], alphas=alphas)[1], axis=1)
    return kept
