import numpy as np
import pytest

from sinterwise.advisors.forecast import paper
from sinterwise.advisors.forecast.cleaning import clean, screened
from sinterwise.advisors.forecast.curves import Curve
from sinterwise.advisors.forecast.examples import gather
from sinterwise.advisors.forecast.fitting import fit_forecaster
from sinterwise.advisors.forecast.linear import Linear
from sinterwise.advisors.forecast.model import Forecaster
from sinterwise.advisors.forecast.selection import best_inputs, rankings
from sinterwise.plant.settings.strand import Strand
from sinterwise.store.packing import pack, unpack
from tests.forecasts import table_of, wandering

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("rows", "period_s", "horizons_min", "note"),
    [
        (10, 60, (), "at 5, 10, 15, 30 minutes: fewer than 20 rows"),
        (32, 60, (5, 10), "at 15, 30 minutes: fewer than 20 rows"),
        (60, 600, (10, 15, 30), "at 5 minutes: the strand has only one row every 10 minutes"),
        (500, 3600, (), "at 5, 10, 15, 30 minutes: the strand has only one row every 60"),
    ],
)
def test_horizons_that_cannot_be_trained_are_skipped_with_the_reason(
    rows, period_s, horizons_min, note
):
    table = table_of(period_s, **wandering(rows))
    model, notes = fit_forecaster(table, Strand(period_s=period_s))
    assert tuple(s // 60 for s in (model.horizons_s if model else ())) == horizons_min
    assert note in notes[0]


def test_a_history_without_btp_says_so():
    model, notes = fit_forecaster(table_of(speed=np.full(100, 2)), Strand())
    assert model is None
    assert notes == ["No forecasts: the history has no BTP and BTT from a running strand."]


def test_useless_signals_are_named_and_constant_targets_do_no_harm():
    rare = np.where(np.arange(26) < 3, np.arange(26), np.nan)
    steady = {"btp_m": 72, "btt_c": 340, "speed": 2}
    table = table_of(**{name: np.full(26, v) for name, v in steady.items()}, damper=rare)
    model, notes = fit_forecaster(table, Strand())
    assert "The forecasts leave out speed: constant." in notes
    assert "The forecasts leave out damper: mostly missing." in notes
    assert np.isfinite(model.errors.bounds).all()
    assert np.isfinite(model.booster.linear.weights).all()


def test_the_seed_decides_the_model_and_it_survives_storage():
    table, strand = table_of(1800, **wandering(150)), Strand(period_s=1800)
    first, again, other = (pack(fit_forecaster(table, strand, seed=s)[0]) for s in (1, 1, 2))
    assert first == again != other
    assert pack(unpack(first, Forecaster)) == first


def test_a_missing_feature_gives_the_regression_on_the_others():
    x = RANDOM.normal(size=(500, 4)) @ RANDOM.normal(size=(4, 4))
    y, penalties = x @ RANDOM.normal(size=(4, 2)), np.full(4, 10.0)

    def ridge(x):
        return np.linalg.solve(x.T @ x + 10 * np.eye(x.shape[1]), x.T @ y)

    linear = Linear(ridge(x), np.ones(2), np.ones(2), x.T @ x / 500, penalties, 500)
    rows, variance = linear.apply(x * [1, np.nan, 1, np.nan], linear.weights)
    np.testing.assert_allclose(rows[:, 4:], x[:, ::2] @ ridge(x[:, ::2]), atol=1e-9)
    np.testing.assert_allclose(variance[0], np.var(rows[:, 4:] - y, axis=0), rtol=0.3)


def test_table_1_filters_the_papers_strand_alone_and_repeats_go_everywhere():
    columns = wandering(50) | {"speed": np.linspace(1.5, 2.4, 50), "fan_flow": np.arange(50.0)}
    columns["speed"][7] = 2.6
    for values in columns.values():
        values[21] = values[20]
    for strand, dropped in ((Strand(), {7, 21}), (Strand(boxes="26x3"), {21})):
        cleaned = clean(gather(table_of(**columns), strand, (300,))[0], strand)
        assert set(range(50)) - set(cleaned.kept) == dropped
        np.testing.assert_allclose(cleaned.scores[cleaned.kept].std(axis=0, ddof=1), 1)
        assert any("fan_flow is not used" in n for n in cleaned.notes) == (7 in dropped)


def test_a_history_of_nothing_but_repeats_keeps_its_rows():
    table = table_of(btp_m=np.full(30, 72), btt_c=np.full(30, 340))
    cleaned = clean(gather(table, Strand(), (300,))[0], Strand())
    assert len(cleaned.kept) == 30
    assert not cleaned.scores.any()


def test_pearson_screening_drops_only_weak_signals_that_are_not_the_machines_own():
    x = RANDOM.normal(size=(300, 5))
    names = ("btp_m", "btt_c", "box03_temp_a", "coke_rate", "moisture")
    assert screened(names, x, x[:, 4] + x[:, 0]) == [2, 4]
    assert screened(names[:2], x[:, :2], x[:, 0]) == [0, 1]


def test_each_ranking_finds_the_inputs_that_matter():
    x = RANDOM.normal(size=(200, 6))
    ranked = rankings(x, 2 * x[:, 4] - x[:, 1], seed=0)
    assert [set(order[:2]) for order in ranked.values()] == [{1, 4}] * 3


def test_the_fewest_inputs_near_the_top_of_any_curve_are_chosen():
    curves = [
        Curve("btp_m", "one", ("a", "b", "c"), (1, 2, 3), (0.2, 0.5, 0.62)),
        Curve("btp_m", "two", ("c", "a", "b"), (1, 2, 3), (0.3, 0.618, 0.61)),
    ]
    assert best_inputs(curves) == ("c", "a")


def test_the_papers_recipe_selects_tunes_and_forecasts(monkeypatch):
    monkeypatch.setattr(paper, "_steps", lambda *_: [{"n_estimators": [1, 25]}])
    damper = RANDOM.uniform(50, 90, 400)
    before = np.roll(damper, 1)
    noise = RANDOM.uniform(1.5, 2.4, 400)
    table = table_of(1800, btp_m=before, btt_c=5 * before, damper=damper, speed=noise)
    model, notes = fit_forecaster(table, Strand(period_s=1800), recipe="paper")
    assert (
        "For btp_m the paper's recipe chose damper; with n_estimators 25, max_depth 13" in notes[2]
    )
    readings = np.array([np.nan, np.nan, 65, 2.0])
    np.testing.assert_allclose(model.paper.predict(readings), [65, 325], rtol=0.05)


def test_each_step_of_the_grid_search_starts_from_the_best_so_far():
    best = paper.TABLE_2["btt_c"] | {"max_features": 9}
    steps = paper._steps(best, 9)
    assert next(steps) == {"n_estimators": [100, 150, 200, 460]}
    best["n_estimators"] = 150
    *middle, last = steps
    assert [list(grid) for grid in middle] == [
        ["max_depth", "min_samples_split"],
        ["min_samples_split", "min_samples_leaf"],
        ["max_features"],
    ]
    assert last[-1] == {"learning_rate": [0.05], "n_estimators": [300]}
