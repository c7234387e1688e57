"""Weigh one target's candidates on its newest results, and combine them into one estimate.

The candidates are levels of several speeds; each of those with a regression on the change in the
inputs, which learns in service, and with half of that; each with the change in an outside estimate;
and the stack. All is worked out again from the results that stand, so one that is corrected or
withdrawn leaves no trace.
"""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.quality.level import TRENDS, LabSeries, Levels
from sinterwise.advisors.quality.model import COVERAGE, Advisor
from sinterwise.advisors.quality.record import LabRecord
from sinterwise.advisors.quality.screening import believed, fenced, fences, largest_step
from sinterwise.advisors.weighing import Pace, Replayed, replay_outcomes, shares_of
from sinterwise.arrays import Floats, Ints, Records, float_fields
from sinterwise.kernels import kernel
from sinterwise.plant.lab import LabSettings

HALF_LIVES = (0.01, 1.0, 2.0, 4.0, 8.0, 16.0, 128.0, math.inf)
"""In sampling intervals. The first gives the last result, and the last the median of training."""

PACE = Pace(fade=0.9, rate=2.0)
LEADER_PRIOR, LEVELS_PRIOR, OTHER_PRIOR = 0.7, 0.28, 0.12

GROUPS = 4
"""The groups that have a candidate for each half-life: the level alone, with the regression, with
half of the regression, and with the change in the outside estimate."""

PENALTY_SAMPLES = 20.0
"""A regression starts as if it had seen this many samples that show no effect."""

NORMAL_BOUND, BOUND_SAMPLES = 1.645, 20
"""90% of normally distributed errors lie within this many standard deviations. That assumption has
the weight of `BOUND_SAMPLES` samples."""

TERM = float_fields("low", "high", "slope", "offset", "gain", "bias")
"""For an input x between `low` and `high`: the stack reads `x * slope + offset`, and the other
candidates together add `x * gain + bias` to the estimate."""


class Outlook(NamedTuple):
    """All that an estimate needs of the lab's results. It changes only when one is released."""

    base: float
    """The estimate, before the `terms` and the stack's answer are added."""
    terms: Records
    """For each input, then the outside estimate, and then the `TRENDS`."""
    stack_share: float
    level_share: float
    stack_level: float
    """What the stack's answer is a change from."""
    guess: float
    """The blend of the levels alone."""
    half_width: float
    """Of the 90% interval, with every input known and the last result of the usual age."""
    sampled_ms: int | None
    """When the sample of the newest believed result was taken."""
    doubted: bool
    """The newest result looks mistyped, and is set aside until more confirm it."""


def weigh(advisor: Advisor, ledger: LabRecord, lab: LabSettings, transport_ms: int) -> Outlook:
    results, habits = ledger.newest(), advisor.habits
    found = believed(results, advisor.name, habits, lab)
    series = LabSeries.of(results, found, habits, transport_ms)
    low, high = fences(made := np.column_stack([results.inputs, results.notes["outside"]]))
    made = fenced(made, low, high)
    outside, past = len(advisor.inputs), slice(-1)

    every = series.at_speeds([*HALF_LIVES, habits.half_life], made)
    speeds, own = every.speed(slice(-1)), every.speed(-1)
    level, changes = speeds.value, speeds.part(past).changes(made[:, np.newaxis])
    # The median of training says nothing of another grade, which has its own mean instead.
    level[np.append(found.grades, 0)[own.newest] == 0, -1] = habits.typical
    # Where the lab lags by several samples, their errors are correlated, so each counts for less.
    alike, errors = series.lag + 1, found.values[:, np.newaxis] - level[past]
    # No input explains a jump that no change of ore can cause, so it teaches nothing.
    errors[np.abs(errors) > largest_step(advisor.name, habits, lab)] = 0.0
    fitted, weights = _regress(changes, errors, series.order, series.known, PENALTY_SAMPLES * alike)
    stacked = _stack_answers(advisor, results, own.part(past), made)
    added = 0.0, fitted, fitted / 2, changes[:, :, outside]
    said = np.column_stack([*(level[past] + each for each in added), stacked])
    # Before the first result there is only the typical value, whose error says nothing of later.
    said[own.newest[past] < 0] = np.nan

    prior = _prior(advisor, has_outside=own.slopes[-1, outside] > 0)
    error_size = advisor.widths.stack / NORMAL_BOUND
    pace = Pace(PACE.fade ** (1 / alike), PACE.rate / alike)
    replayed = replay_outcomes(
        prior, said, found.values, series.order, series.known, error_size, pace
    )
    losses = replayed.standing.losses
    shares = shares_of(prior, losses, np.zeros_like(losses))[0]
    groups, stack_share = shares[:-1].reshape(GROUPS, -1), shares.item(-1)
    alone, regressed, halved, shifted = groups
    weights *= (regressed + halved / 2)[:, np.newaxis]
    weights[:, outside] += shifted

    terms = np.zeros(outside + 1 + TRENDS, TERM)
    terms["low"][:-TRENDS], terms["high"][:-TRENDS] = low, high
    slopes, offsets = every.slopes[-1], np.hstack([every.offsets[-1], every.trends[-1]])
    terms["slope"][:-TRENDS], terms["offset"] = slopes[-1], offsets[-1]
    terms["gain"][:-TRENDS] = (slopes[:-1] * weights[:, :-TRENDS]).sum(axis=0)
    terms["bias"] = (offsets[:-1] * weights).sum(axis=0)
    stack_level = own.value.item(-1) if advisor.relative else 0.0
    levels_only = shares_of(np.ones(len(alone)), losses[:, : len(alone)].copy(), level[-1:].copy())
    newest = own.newest.item(-1)
    return Outlook(
        base=float(groups.sum(axis=0) @ level[-1] + stack_share * stack_level),
        terms=terms,
        stack_share=stack_share,
        level_share=float(alone.sum()),
        stack_level=stack_level,
        guess=float(levels_only[0] @ level[-1]),
        half_width=_half_width(replayed, np.where(np.isnan(found.values), np.nan, results.values)),
        sampled_ms=results.sampled_ms.item(newest) if newest >= 0 else None,
        doubted=newest < len(results.values) - 1,
    )


def _prior(advisor: Advisor, *, has_outside: bool) -> Floats:
    """The first weights. The stack leads if it clearly did best in training; else one level
    does."""
    prior = np.zeros(GROUPS * len(HALF_LIVES) + 1)
    prior[-1] = (LEADER_PRIOR if advisor.stack_won else OTHER_PRIOR) if advisor.stack else 0.0
    # The paper's recipe is for comparison, so its stack answers alone, as published.
    if advisor.relative or advisor.stack is None:
        alone, regressed, halved, shifted = prior[:-1].reshape(GROUPS, -1)
        alone[:] = LEVELS_PRIOR / len(HALF_LIVES)
        regressed[:] = (LEADER_PRIOR / 2 if advisor.stack_won else OTHER_PRIOR) / len(HALF_LIVES)
        halved[:] = regressed
        shifted[:] = has_outside * LEADER_PRIOR / len(HALF_LIVES)
        best = min(bisect_left(HALF_LIVES, advisor.level_half_life), len(HALF_LIVES) - 1)
        alone[best] += OTHER_PRIOR if advisor.stack_won else LEADER_PRIOR
    return prior


def _stack_answers(advisor: Advisor, results: LabRecord, levels: Levels, made: Floats) -> Floats:
    """For the samples made in the normal state. Those of training have their held-out answers."""
    answers, trained = np.full(len(made), np.nan), advisor.results
    if advisor.stack is None or not len(trained.sampled_ms):
        return answers
    place = np.minimum(trained.sampled_ms.searchsorted(results.sampled_ms), len(trained.values) - 1)
    seen = trained.sampled_ms[place] == results.sampled_ms
    answers[seen] = trained.held_out[place[seen]]
    new = (results.sampled_ms > trained.sampled_ms[-1]) & (results.notes["normal"] == 1)
    if new.any():
        rows = levels.changes(made) if advisor.relative else made
        rows = np.delete(rows[new], len(advisor.inputs), axis=1)
        answers[new] = (
            advisor.stack.answer(rows)[0][:, 0, -1] + advisor.relative * levels.value[new]
        )
    return answers


def _half_width(replayed: Replayed, actual: Floats) -> float:
    """The recent size of the errors, times the multiple of it that has covered nine in ten."""
    sizes = np.abs(actual - replayed.blends) / np.sqrt(replayed.usual)
    sizes = np.sort(sizes[~np.isnan(sizes)])
    bound = sizes[min(int(COVERAGE * (len(sizes) + 1)), len(sizes) - 1)] if len(sizes) else 0.0
    bound = (len(sizes) * bound + BOUND_SAMPLES * NORMAL_BOUND) / (len(sizes) + BOUND_SAMPLES)
    return float(bound * math.sqrt(replayed.standing.usual.item()))


@kernel
def _regress(
    changes: Floats, errors: Floats, order: Ints, known: Ints, penalty: float
) -> tuple[Floats, Floats]:
    """For each speed of level, a ridge regression of its errors on the changes: what it said of
    each sample from the results that were out by then, and its weights now."""
    count, speeds, width = changes.shape
    fitted, weights, x = np.zeros((count, speeds)), np.zeros((speeds, width)), np.empty(width)
    for speed in range(speeds):
        gram, moments, w, taken = np.zeros((width, width)), np.zeros(width), weights[speed], 0
        for row in range(count + 1):
            # The first result has no level to be a change from.
            for place in range(max(taken, 1), known[row]):
                k = order[place]
                for i in range(width):
                    x[i] = 0.0 if np.isnan(changes[k, speed, i]) else changes[k, speed, i]
                for i in range(width):
                    moments[i] += x[i] * errors[k, speed]
                    for j in range(width):
                        gram[i, j] += x[i] * x[j]
            sweeps, taken = 2 * (known[row] > taken), known[row]
            # The weights move little from one result to the next: two sweeps of Gauss-Seidel do.
            for sweep in range(sweeps * width):
                i = sweep % width
                rest = moments[i] + gram[i, i] * w[i]
                for j in range(width):
                    rest -= gram[i, j] * w[j]
                w[i] = rest / (gram[i, i] * (1 + penalty / (taken + 1)) + 1e-18)
            for i in range(width if row < count else 0):
                if not np.isnan(changes[row, speed, i]):
                    fitted[row, speed] += w[i] * changes[row, speed, i]
    return fitted, weights
