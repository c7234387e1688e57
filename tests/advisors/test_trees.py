from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)

from sinterwise.advisors.tree_export import export_trees
from sinterwise.advisors.trees import Trees

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.normal(300, 40, (300, 4)).round(1)
TARGET = np.sin(ROWS[:, 0] / 20) + ROWS[:, 2] / 40 + RANDOM.normal(0, 0.1, 300)


@pytest.fixture(scope="module")
def estimators():
    return [
        GradientBoostingRegressor(n_estimators=12, max_depth=4, random_state=0).fit(ROWS, TARGET),
        HistGradientBoostingRegressor(max_iter=12).fit(ROWS, TARGET),
        RandomForestRegressor(5, random_state=0).fit(ROWS, TARGET),
    ]


def test_joined_ensembles_answer_as_scikit_learn_does(estimators):
    trees = Trees.join([export_trees(estimator, ROWS) for estimator in estimators])
    rows = np.random.default_rng(1).normal(300, 60, (500, 4))
    expected = np.column_stack([estimator.predict(rows) for estimator in estimators])
    np.testing.assert_allclose(trees.predict(rows), expected, rtol=1e-12)
    np.testing.assert_allclose(trees.predict(rows[7]), expected[7], rtol=1e-12)


def test_inputs_on_and_beside_each_threshold_go_the_same_way(estimators):
    for estimator in estimators:
        trees = export_trees(estimator, ROWS)
        edges = trees.threshold[np.isfinite(trees.threshold)]
        near = np.concatenate([edges, np.nextafter(edges, np.inf), edges.round(2)])
        rows = np.random.default_rng(2).choice(near, (20_000, 4))
        np.testing.assert_allclose(trees.predict(rows)[:, 0], estimator.predict(rows), rtol=1e-12)


def test_an_ensemble_can_read_its_inputs_from_a_wider_row(estimators):
    trees = export_trees(estimators[0], ROWS, columns=[5, 0, 3, 1], width=6)
    wide = np.zeros((len(ROWS), 6))
    wide[:, [5, 0, 3, 1]] = ROWS
    np.testing.assert_allclose(trees.predict(wide)[:, 0], estimators[0].predict(ROWS))


def test_a_missing_input_gives_no_number_and_an_infinite_one_stays_in_range(estimators):
    trees = export_trees(estimators[2], ROWS)
    missing, infinite = trees.predict(np.array([[300, np.nan, 300, 300], [np.inf] * 4]))[:, 0]
    assert np.isnan(missing)
    assert TARGET.min() <= infinite <= TARGET.max()


def test_a_constant_target_gives_trees_that_are_single_leaves():
    estimator = HistGradientBoostingRegressor(max_iter=2).fit(ROWS, np.full(len(ROWS), 7.0))
    assert export_trees(estimator, ROWS).predict(ROWS[0]) == pytest.approx([7.0])


def test_an_export_that_disagrees_with_its_estimator_is_refused():
    estimator = HistGradientBoostingRegressor(loss="poisson", max_iter=3).fit(ROWS, TARGET)
    with pytest.raises(RuntimeError, match="disagrees with scikit-learn"):
        export_trees(estimator, ROWS)


def test_damaged_arrays_and_short_rows_never_reach_the_walk(estimators):
    trees = export_trees(estimators[0], ROWS)
    with pytest.raises(ValueError, match="do not describe trees"):
        replace(trees, left=trees.left + 1)
    with pytest.raises(ValueError, match="read 4 inputs, not 3"):
        trees.predict(ROWS[0, :3])
