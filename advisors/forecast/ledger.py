"""Forecasts beside what then happened, and what that says of each candidate."""

from typing import NamedTuple

import numpy as np

from sinterwise.advisors.forecast.candidates import AFTER_A_MOVE, PRIOR, paces, weigh
from sinterwise.advisors.forecast.model import Predictions
from sinterwise.advisors.forecast.said import LAST, MODEL, NAIVE, ROWS
from sinterwise.advisors.weighing import Standing, learn
from sinterwise.arrays import Flags, Floats, Ints
from sinterwise.kernels import kernel

LATELY_ROWS = 360
"""The model's record against the naive forecast fades over this many rows."""

JUDGED_AFTER_ROWS = 150
"""Errors come in long runs, so over fewer rows a good model often loses to the naive forecast."""

SCORED, RATIO, STRETCH = range(NAIVE + 1, NAIVE + 4)
"""The rows of `scores`, after the fading sums of squared errors of MODEL and NAIVE.

They are the fading count of outcomes; the model's sum over the naive one; and how much wider than
in training the errors have lately been.
"""


class Schedule(NamedTuple):
    """When the outcomes of a forecaster's outputs come, and what each counts for."""

    periods: int
    """In the longest lead."""
    leads_ms: Ints
    paces: Floats

    @classmethod
    def of(cls, leads_ms: Ints, period_ms: int) -> "Schedule":
        return cls(int(leads_ms.max()) // period_ms, leads_ms, paces(leads_ms, period_ms))


class ForecastLedger(NamedTuple):
    """Recent forecasts that wait for their outcomes, and the scores of earlier ones."""

    said_ms: Ints
    said: Floats
    moved_ms: int
    """The candidates' forecasts from before this time are of another operating point."""
    scores: Floats
    """A column for each output."""
    standing: Standing

    @classmethod
    def empty(cls, error_sizes: Floats) -> "ForecastLedger":
        scores, said = np.zeros((STRETCH + 1, len(error_sizes))), (0, ROWS, len(error_sizes))
        scores[RATIO], scores[STRETCH] = np.nan, 1
        standing = Standing.start(error_sizes, len(PRIOR))
        return cls(np.empty(0, np.int64), np.empty(said), -(2**60), scores, standing)

    def entered(
        self, time_ms: Ints, actual: Floats, new: Predictions, prior: Floats, schedule: Schedule
    ) -> tuple["ForecastLedger", Ints, Floats]:
        """For each row: weigh its candidates, and score what was said of it against its `actual`
        BTP and BTT. The new ledger ends with these rows, which `conclude` has yet to complete.

        With it come two values for each row and output. One is where the forecast of that row
        stands, counted from the end, or else 0. The other is the RATIO before that row.
        """
        periods, leads_ms, paces = schedule
        said_ms = np.concatenate((self.said_ms[-periods:], time_ms))
        said, scores = np.concatenate((self.said[-periods:], new.said)), self.scores.copy()
        losses, usual, evidence = map(np.ndarray.copy, self.standing)
        due = np.zeros((len(time_ms), len(leads_ms)), np.int64)
        ratios = np.empty(due.shape)
        moved_ms = _enter(
            *(said_ms, said, self.moved_ms, scores, losses, usual, evidence),
            *(actual, new.moved, prior, leads_ms, paces, due, ratios),
        )
        standing = Standing(losses, usual, evidence)
        return ForecastLedger(said_ms, said, moved_ms, scores, standing), due, ratios


@kernel
def _enter(
    said_ms: Ints,
    said: Floats,
    moved_ms: int,
    scores: Floats,
    losses: Floats,
    usual: Floats,
    evidence: Floats,
    actual: Floats,
    moved: Flags,
    prior: Floats,
    leads_ms: Ints,
    paces: Floats,
    due: Ints,
    ratios: Floats,
) -> int:
    each = np.empty(len(prior))
    for i in range(len(due)):
        now = len(said) - len(due) + i
        if moved[i]:
            moved_ms = said_ms[now]
            for output in range(len(losses)):
                for k in range(len(prior)):
                    losses[output, k] = AFTER_A_MOVE[k]
        weigh(said[now], prior, losses)
        for output in range(len(leads_ms)):
            ratios[i, output] = scores[RATIO, output]
            then, then_ms, value = now, said_ms[now] - leads_ms[output], actual[i, output % 2]
            while then > 0 and said_ms[then] > then_ms:
                then -= 1
            if said_ms[then] != then_ms:
                continue
            due[i, output] = then - len(said)
            for k in range(len(each)):
                each[k] = said[then, LAST + k, output] if then_ms >= moved_ms else np.nan
            blended, fade, rate = said[then, MODEL, output], paces[output, 0], paces[output, 1]
            learn(losses, usual, evidence, output, each, blended, value, fade, rate)
            for row in range(SCORED + 1):
                added = 1.0 if row == SCORED else (said[then, row, output] - value) ** 2
                scores[row, output] = scores[row, output] * (1 - 1 / LATELY_ROWS) + added
            if scores[SCORED, output] > JUDGED_AFTER_ROWS:
                scores[RATIO, output] = scores[MODEL, output] / (scores[NAIVE, output] + 1e-12)
    return moved_ms
