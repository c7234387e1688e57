"""The ridge regression that boosting starts from, and that goes on learning in service."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.forecast.features import SLOW
from sinterwise.advisors.forecast.outcomes import lead_ms, outcomes
from sinterwise.arrays import Floats, Ints
from sinterwise.kernels import kernel

REFIT_ROWS = 30
RECENT_ROWS = 3000
"""Rows seen in service fade over this many, and training counts as no more than this many."""

_NO_TIMES = np.empty(0, np.int64)


class Lessons(NamedTuple):
    """Rows that the regression will learn from, once their outcomes are known."""

    time_ms: Ints
    features: Floats
    levels: Floats
    """Those of `Followed`, which hold both the base of a row and the outcome of others."""

    def part(self, rows: slice) -> "Lessons":
        return Lessons(self.time_ms[rows], self.features[rows], self.levels[rows])


class Adaptation(NamedTuple):
    """What the regression has learnt since training."""

    weights: Floats
    """A column for each output; then the same of a regression on the rows seen in service alone,
    which is NaN until there are some."""
    gram: Floats
    moments: Floats
    """Sums over recent rows: of features by features, and of features by the trained errors."""
    lessons: tuple[Lessons, ...] = ()
    waiting_ms: Ints = _NO_TIMES
    """The times of all `lessons`."""

    def for_answers(self) -> "Adaptation":
        """For a row that is not remembered, and so needs no refit."""
        return Adaptation(self.weights, self.gram, self.moments)


@dataclass(frozen=True, eq=False)
class Linear:
    """From features to outputs, each a change from its slow average, in units of `sizes`."""

    weights: Floats
    sizes: Floats
    reach: Floats
    """For each output, the largest error that is learnt from in full."""
    covariance: Floats
    penalties: Floats
    rows: int

    def start(self) -> Adaptation:
        weights = np.hstack([self.weights, self.weights * np.nan])
        return Adaptation(weights, np.zeros((1, 1)), np.zeros((1, 1)))

    def apply(self, features: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row with its missing features filled in, and then an output for each of `weights`.

        The outputs are what a regression on the other features alone would give. With each row
        comes the variance that not knowing the missing ones adds to each output.
        """
        rows = np.zeros((len(features), sum(weights.shape)))
        variances, stop = np.empty((len(features), len(self.sizes))), 0
        for mask, alike in groupby(map(np.ndarray.tobytes, np.isnan(features))):
            start, stop = stop, stop + len([*alike])
            matrix, variances[start:stop] = self._filling(mask)
            _apply(features[start:stop], matrix, weights, rows[start:stop])
        return rows, variances

    @cached_property
    def _filling(self) -> Callable[[bytes], tuple[Floats, Floats]]:
        """For a mask of missing features: the matrix that gives them, and that variance."""
        precision = np.linalg.inv(self.covariance + np.diag(self.penalties / self.rows))

        @lru_cache(maxsize=64)
        def filling(mask: bytes) -> tuple[Floats, Floats]:
            missing = np.frombuffer(mask, np.bool_)
            doubt = np.linalg.inv(precision[missing][:, missing])
            weights = self.weights[missing]
            variance = np.sum(weights * (doubt @ weights), axis=0) * self.sizes**2
            return -precision[:, missing] @ doubt, variance

        return filling

    def follow(
        self, learnt: Adaptation, new: Lessons, horizons_s: tuple[int, ...], period_s: int
    ) -> tuple[Adaptation, Floats, Floats]:
        """`apply` to the rows in turn, with a refit whenever enough lessons have had all of their
        outcomes."""
        rows, variances = self.apply(new.features, learnt.weights)
        filled = Lessons(new.time_ms, rows[:, : len(self.weights)], new.levels)
        times_ms = np.concatenate((learnt.waiting_ms, new.time_ms))
        lead, done = lead_ms(horizons_s[-1], period_s), 0
        while done < len(rows) and len(times_ms) >= REFIT_ROWS:
            ripe = max(int(new.time_ms.searchsorted(times_ms.item(REFIT_ROWS - 1) + lead)), done)
            if ripe == len(rows):
                break
            learnt = self._refit(learnt, filled.part(slice(done, ripe + 1)), horizons_s, period_s)
            times_ms, done = times_ms[REFIT_ROWS:], ripe + 1
            rows[done:], _ = self.apply(filled.features[done:], learnt.weights)
        weights, gram, moments, lessons, _ = learnt
        rest = filled.part(slice(done, None)) if done else filled
        return Adaptation(weights, gram, moments, (*lessons, rest), times_ms), rows, variances

    def _refit(
        self, old: Adaptation, new: Lessons, horizons_s: tuple[int, ...], period_s: int
    ) -> Adaptation:
        lessons = Lessons._make(map(np.concatenate, zip(*old.lessons, new, strict=True)))
        time_ms, features, levels = lessons.part(slice(REFIT_ROWS))
        later = outcomes(time_ms, lessons.time_ms, lessons.levels[:, 0], horizons_s, period_s)
        changes = (later - np.tile(levels[:, SLOW + 1], len(horizons_s))) / self.sizes
        changes = tempered(changes, features @ old.weights[:, : len(self.sizes)], self.reach)
        fade = 1 - REFIT_ROWS / RECENT_ROWS
        gram = features.T @ features
        gram += fade * old.gram
        moments = fade * old.moments + features.T @ (changes - features @ self.weights)
        weights = self.weights + np.linalg.solve(self._prior + gram, moments)
        own = np.linalg.solve(np.diag(self.penalties) + gram, moments + gram @ self.weights)
        left = lessons.part(slice(REFIT_ROWS, None))
        return Adaptation(np.hstack([weights, own]), gram, moments, (left,))

    @cached_property
    def _prior(self) -> Floats:
        return self.covariance * min(self.rows, RECENT_ROWS) + np.diag(self.penalties)


def tempered(changes: Floats, expected: Floats, reach: Floats) -> Floats:
    """The outcomes, capped at `reach` from what was expected. One that is missing because of a gap
    counts as what was expected."""
    return expected + np.nan_to_num(np.clip(changes - expected, -reach, reach))


@kernel
def _apply(features: Floats, matrix: Floats, weights: Floats, rows: Floats) -> None:
    # A call with one sample lacks most features, and NumPy would take ten steps over this.
    count, outputs = weights.shape
    for i in range(len(features)):
        guesses, guessed = np.zeros(matrix.shape[1]), 0
        for feature in range(count):
            value = features[i, feature]
            if not np.isnan(value):
                for missing in range(len(guesses)):
                    guesses[missing] += value * matrix[feature, missing]
        for feature in range(count):
            value = features[i, feature]
            if np.isnan(value):
                value, guessed = guesses[guessed], guessed + 1
            rows[i, feature] = value
            for output in range(outputs):
                rows[i, count + output] += value * weights[feature, output]
