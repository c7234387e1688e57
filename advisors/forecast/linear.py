"""The ridge regression that boosting starts from, and that goes on learning in service."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.forecast.outcomes import lead_ms, outcomes
from sinterwise.arrays import Floats

CHANGE_LIMIT = 4.0
"""In usual sizes. A peak that hops to another box for a minute must not teach more than this."""

REFIT_ROWS = 30
RECENT_ROWS = 3000
"""Rows seen in service fade over this many, and training counts as no more than this many."""


class Lesson(NamedTuple):
    """A row whose outcomes are still to come."""

    time_ms: int
    features: Floats
    base: Floats
    actual: Floats


class Adaptation(NamedTuple):
    """What the regression has learnt since training."""

    weights: Floats
    gram: Floats
    moments: Floats
    """Sums over recent rows: of features by features, and of features by the trained errors."""
    lessons: tuple[Lesson, ...]


class Filling(NamedTuple):
    """How to do without some features."""

    matrix: Floats
    """From a row with zeros in the gaps, to the likeliest values of the missing features."""
    variance: Floats
    """What not knowing them adds to the variance of each output."""


@dataclass(frozen=True, eq=False)
class Linear:
    """From features to outputs, each a change from its slow average, in units of `sizes`."""

    weights: Floats
    sizes: Floats
    covariance: Floats
    penalties: Floats
    rows: int

    def start(self) -> Adaptation:
        return Adaptation(self.weights, np.zeros((1, 1)), np.zeros((1, 1)), ())

    def filled(self, features: Floats) -> tuple[Floats, Floats]:
        """Rows that all lack the same features, with those estimated from the others.

        This gives the forecast that a regression on the others alone would give.
        """
        missing = np.isnan(features)
        matrix, variance = self._filling(missing[0].tobytes())
        features = np.where(missing, 0.0, features)
        return features + features @ matrix, variance

    @cached_property
    def _filling(self) -> Callable[[bytes], Filling]:
        precision = np.linalg.inv(self.covariance + np.diag(self.penalties / self.rows + 1e-3))

        @lru_cache(maxsize=32)
        def filling(mask: bytes) -> Filling:
            missing = np.frombuffer(mask, np.bool_)
            doubt = np.linalg.inv(precision[np.ix_(missing, missing)])
            matrix = np.zeros_like(precision)
            matrix[:, missing] = -precision[:, missing] @ doubt
            weights = self.weights[missing]
            return Filling(matrix, np.sum(weights * (doubt @ weights), axis=0))

        return filling

    def learn(
        self, old: Adaptation, lesson: Lesson, horizons_s: tuple[int, ...], period_s: int
    ) -> Adaptation:
        """Keep the lesson, and refit whenever enough lessons have had all of their outcomes."""
        lessons = (*old.lessons, lesson)
        ripe_ms = lesson.time_ms - lead_ms(horizons_s[-1], period_s)
        if len(lessons) < REFIT_ROWS or lessons[REFIT_ROWS - 1].time_ms > ripe_ms:
            return Adaptation(old.weights, old.gram, old.moments, lessons)

        time_ms, features, base, actual = map(np.array, zip(*lessons, strict=True))
        features, base = features[:REFIT_ROWS], base[:REFIT_ROWS]
        later = outcomes(time_ms[:REFIT_ROWS], time_ms, actual, horizons_s, period_s)
        changes = limited((later - np.tile(base, len(horizons_s))) / self.sizes)
        # An outcome lost to a gap is taken to be as forecast, which moves no weight.
        changes = np.where(np.isnan(changes), features @ old.weights, changes)
        fade = 1 - REFIT_ROWS / RECENT_ROWS
        gram = fade * old.gram + features.T @ features
        moments = fade * old.moments + features.T @ (changes - features @ self.weights)
        weights = self.weights + np.linalg.solve(self._prior + gram, moments)
        return Adaptation(weights, gram, moments, lessons[REFIT_ROWS:])

    @cached_property
    def _prior(self) -> Floats:
        return self.covariance * min(self.rows, RECENT_ROWS) + np.diag(self.penalties)


def limited(changes: Floats) -> Floats:
    return np.clip(changes, -CHANGE_LIMIT, CHANGE_LIMIT)
