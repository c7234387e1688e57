"""Train a forecaster: what both recipes share, from the horizons to the intervals."""

from hashlib import sha256

import numpy as np

from sinterwise.advisors.forecast.boosting import fit_booster
from sinterwise.advisors.forecast.examples import LEAST_EXAMPLES, Examples, gather, measured
from sinterwise.advisors.forecast.features import TARGETS
from sinterwise.advisors.forecast.intervals import COVERAGE
from sinterwise.advisors.forecast.model import Errors, Forecaster
from sinterwise.advisors.forecast.outcomes import HORIZONS_S, outcomes
from sinterwise.advisors.forecast.paper import fit_paper
from sinterwise.advisors.table import Table
from sinterwise.arrays import Floats
from sinterwise.plant.settings.strand import Strand
from sinterwise.progress import Progress, silent

ERROR_SAMPLES = 200


def fit_forecaster(
    table: Table,
    strand: Strand,
    *,
    recipe: str = "default",
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Forecaster | None, list[str]]:
    """Whatever the history allows, and notes on what was left out and why."""
    horizons_s, notes = trainable_horizons(table, strand.period_s)
    if not horizons_s:
        return None, notes
    examples, left_out = gather(table, strand, horizons_s)
    notes += [f"The forecasts leave out {', '.join(v)}: {why}." for why, v in left_out.items()]

    booster = paper = None
    if recipe == "paper":
        paper, held_out, found = fit_paper(examples, strand, seed, progress)
        features, spreads = examples.features.only(np.arange(0)), np.ones(1)
        notes += found
    else:
        features, booster, held_out, spreads = fit_booster(examples, seed, progress)
    return Forecaster(
        fingerprint=sha256(held_out.tobytes()).hexdigest()[:16],
        trained_from_ms=int(table.time_ms[0]),
        trained_to_ms=int(table.time_ms[-1]),
        horizons_s=horizons_s,
        features=features,
        errors=_errors(examples, held_out, spreads),
        booster=booster,
        paper=paper,
    ), notes


def trainable_horizons(table: Table, period_s: int) -> tuple[tuple[int, ...], list[str]]:
    """The horizons that have enough examples, and a note on each reason why others have not."""
    actual = measured(table)
    usable_ms = table.time_ms[~np.isnan(actual[:, 0])]
    if not len(usable_ms):
        return (), ["No forecasts: the history has no BTP and BTT from a running strand."]
    trainable, skipped = [], dict[str, list[str]]()
    for horizon_s in HORIZONS_S:
        later = outcomes(usable_ms, table.time_ms, actual, (horizon_s,), period_s)
        if horizon_s < period_s:
            why = f"the strand has only one row every {period_s / 60:g} minutes"
        elif np.count_nonzero(~np.isnan(later[:, 0])) < LEAST_EXAMPLES:
            why = (
                f"fewer than {LEAST_EXAMPLES} rows of the history have a known outcome that far "
                "on, outside stops and the restarts after them"
            )
        else:
            trainable.append(horizon_s)
            continue
        skipped.setdefault(why, []).append(str(horizon_s // 60))
    notes = [f"No forecasts at {', '.join(m)} minutes: {why}." for why, m in skipped.items()]
    return tuple(trainable), notes


def _errors(examples: Examples, held_out: Floats, spreads: Floats) -> Errors:
    errors = examples.later - held_out
    sizes = np.sqrt(np.nanmean(errors**2, axis=0)) + 1e-6
    scaled = errors / sizes / spreads
    tail = (1 - COVERAGE) / 2
    low, high = np.nanquantile(scaled, (tail, 1 - tail), axis=0)
    # An interval always has its forecast inside it, however lopsided a short history was.
    bounds = np.column_stack([np.minimum(low, -0.5), np.maximum(high, 0.5)])
    samples = []
    for pairs in np.hsplit(scaled, len(examples.horizons_s)):
        pairs = pairs[~np.isnan(pairs[:, 0])]
        # Pick evenly by the rank of the BTP error, so that rare large errors keep their true share.
        ranks = ((np.arange(ERROR_SAMPLES) + 0.5) * len(pairs) / ERROR_SAMPLES).astype(int)
        samples += [*pairs[np.argsort(pairs[:, 0], kind="stable")[ranks]].T]
    # A history only a few horizons long has not yet shown how far the strand can stray.
    shares = np.repeat(examples.horizons_s, len(TARGETS)) / len(errors) / examples.features.period_s
    return Errors(sizes * (1 + 3 * shares), np.array(samples), bounds)
