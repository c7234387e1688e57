"""From scikit-learn's fitted tree ensembles to `Trees`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)

from sinterwise.advisors.trees import LANES, Trees
from sinterwise.arrays import Flags, Floats, Ints

CHECKED_ROWS = 256


class _Tree(NamedTuple):
    """One tree as scikit-learn numbers it. A row goes right where it is above the threshold."""

    leaf: Flags
    feature: Ints
    threshold: Floats
    left: Ints
    right: Ints
    value: Floats
    depth: int


def export_trees(
    estimator: Any, rows: Floats, *, columns: Sequence[int] | None = None, width: int = 0
) -> Trees:
    """The estimator as one ensemble, checked against its own answers on some of `rows`.

    `rows` are inputs as the estimator takes them. Where it is to read a wider row of `width`
    inputs, `columns` says where each of its own stands in that row.
    """
    base, trees = _read(estimator)
    trees[0] = trees[0]._replace(value=trees[0].value + base)
    exported = _flatten(trees, rows.shape[1])
    # The export reads private attributes, which a new scikit-learn may change without notice.
    some = np.nan_to_num(rows[:: max(1, len(rows) // CHECKED_ROWS)])
    expected = estimator.predict(some)
    tolerance = 1e-9 * np.abs(expected).max()
    if not np.allclose(exported.predict(some)[:, 0], expected, rtol=0, atol=tolerance):
        raise RuntimeError(
            f"the exported {type(estimator).__name__} disagrees with scikit-learn; "
            "install the version of scikit-learn that constraints.txt names"
        )
    if columns is None:
        return exported
    return replace(exported, width=width, feature=np.array(columns, np.uint32)[exported.feature])


def _read(estimator: Any) -> tuple[float, list[_Tree]]:
    """The constant that the estimator starts from, and its trees, scaled so that they add up."""
    if isinstance(estimator, HistGradientBoostingRegressor):
        trees = [_histogram_tree(predictor.nodes) for (predictor,) in estimator._predictors]
        return estimator._baseline_prediction.item(), trees
    if isinstance(estimator, GradientBoostingRegressor):
        trees = [_classic_tree(e.tree_, estimator.learning_rate) for (e,) in estimator.estimators_]
        return estimator.init_.constant_.item(), trees
    if isinstance(estimator, RandomForestRegressor):
        share = 1 / len(estimator.estimators_)
        return 0.0, [_classic_tree(e.tree_, share) for e in estimator.estimators_]
    raise TypeError(f"a {type(estimator).__name__} cannot be exported as trees")


def _histogram_tree(nodes: Any) -> _Tree:
    return _Tree(
        nodes["is_leaf"].astype(bool),
        nodes["feature_idx"],
        nodes["num_threshold"],
        nodes["left"],
        nodes["right"],
        nodes["value"],
        int(nodes["depth"].max()),
    )


def _classic_tree(tree: Any, scale: float) -> _Tree:
    return _Tree(
        tree.children_left < 0,
        tree.feature,
        _widen(tree.threshold),
        tree.children_left,
        tree.children_right,
        tree.value[:, 0, 0] * scale,
        tree.max_depth,
    )


def _widen(threshold: Floats) -> Floats:
    """The largest input that goes left in a classic tree, which first rounds inputs to float32."""
    near = threshold.astype(np.float32)
    below = np.where(near > threshold, np.nextafter(near, np.float32(-np.inf)), near)
    tie = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(tie.astype(np.float32) == below, tie, np.nextafter(tie, -np.inf))


def _flatten(trees: Sequence[_Tree], width: int) -> Trees:
    """Number the nodes anew, so that each node's children stand side by side."""
    zero = np.zeros(1, np.int64)
    stump = _Tree(zero == 0, zero, np.zeros(1), zero, zero, np.zeros(1), 0)
    trees = sorted([*trees, *[stump] * (-len(trees) % LANES)], key=lambda tree: tree.depth)
    roots = np.cumsum([0, *(len(tree.leaf) for tree in trees)])
    feature, left = np.empty((2, roots[-1]), np.uint32)
    threshold, value = np.empty((2, roots[-1]))
    for root, tree in zip(roots, trees, strict=False):
        splits = ~tree.leaf
        order = np.append(0, np.column_stack([tree.left[splits], tree.right[splits]]))
        place = root + np.argsort(order)
        feature[place] = np.where(splits, tree.feature, 0)
        threshold[place] = np.where(splits, tree.threshold, np.inf)
        left[place] = np.where(splits, place[tree.left], place)
        value[place] = np.where(splits, 0.0, tree.value)
    return Trees(
        width=width,
        feature=feature,
        threshold=threshold,
        left=left,
        value=value,
        roots=roots[:-1].astype(np.uint32).reshape(-1, LANES),
        depths=np.array([tree.depth for tree in trees[LANES - 1 :: LANES]], np.int64),
        starts=np.array([0, len(trees) // LANES], np.int64),
    )
