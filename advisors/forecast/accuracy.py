"""The live scores of the forecasts of the last day, kept as sums for each hour.

They are those of `advisors/scoring.py`, which would need every row of the day in memory.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.forecast.ledger import ForecastLedger
from sinterwise.advisors.forecast.said import FINAL, LOWER, UPPER
from sinterwise.advisors.scoring import GUESS_HALF_LIVES, Tally, add_to_guesses
from sinterwise.arrays import Floats, Ints
from sinterwise.kernels import kernel

HOUR_MS, HOURS = 3_600_000, 24

GUESSES = len(GUESS_HALF_LIVES)
FIRST_MS, LAST_MS, SCORED, ANSWERED, COVERED, ERROR = range(6)
"""The first columns of an hour's sums. Then come the squared errors with each guess in place of
the withheld answers, and those of each guess alone."""
GUESS_ERROR = ERROR + GUESSES


class DayScores(NamedTuple):
    """The running sums from which the last day's live accuracy is calculated."""

    latest_ms: int
    averages: Floats
    """For BTP and BTT, the sums behind the simple guesses."""
    guesses: Floats
    """The simple guesses of the latest rows."""
    hours: tuple[tuple[int, Floats], ...]
    """The number of each hour in which outcomes came, and a row of sums for each output."""

    @classmethod
    def empty(cls) -> "DayScores":
        return cls(0, np.zeros((2, 2, GUESSES)), np.zeros((0, 2, GUESSES)), ())

    def entered(self, ledger: ForecastLedger, due: Ints, actual: Floats) -> "DayScores":
        """The rows that the ledger has just entered. They must lie in one hour."""
        time_ms, hours = ledger.said_ms.item(-1), self.hours
        hour = time_ms // HOUR_MS
        if hours and hours[-1][0] == hour:
            hours, sums = hours[:-1], hours[-1][1].copy()
        else:
            hours = tuple(each for each in hours if each[0] > hour - HOURS)
            sums = np.zeros((due.shape[1], GUESS_ERROR + GUESSES))
        averages, room = self.averages.copy(), np.empty((len(due), 2, GUESSES))
        guesses = np.concatenate((self.guesses, room))[-len(ledger.said) :]
        _score(sums, averages, guesses, self.latest_ms, ledger.said_ms, ledger.said, due, actual)
        return DayScores(time_ms, averages, guesses, (*hours, (hour, sums)))

    def tallies(self) -> Iterator[tuple[int, Tally, tuple[int, int]]]:
        """For each output that has any: its number, its tally, and when its answers were given."""
        if not self.hours:
            return
        for output, hours in enumerate(np.stack([sums for _, sums in self.hours], axis=1)):
            if len(hours := hours[hours[:, SCORED] > 0]):
                total = hours.sum(axis=0)
                best = int(total[GUESS_ERROR:].argmin())
                scored, answered, covered = map(int, total[SCORED:ERROR])
                errors = total.item(ERROR + best), total.item(GUESS_ERROR + best)
                span_ms = int(hours[0, FIRST_MS]), int(hours[-1, LAST_MS])
                yield output, Tally(scored, answered, covered, *errors), span_ms


@kernel
def _score(
    sums: Floats,
    averages: Floats,
    guesses: Floats,
    latest_ms: int,
    said_ms: Ints,
    said: Floats,
    due: Ints,
    actual: Floats,
) -> None:
    for i in range(len(due)):
        now = i - len(due)
        for target in range(2):
            add_to_guesses(averages[target], (said_ms[now] - latest_ms) / 60_000, actual[i, target])
            for speed in range(GUESSES):
                guesses[now, target, speed] = (
                    averages[target, 0, speed] / averages[target, 1, speed]
                )
        latest_ms = said_ms[now]
        for output in range(len(sums)):
            then = due[i, output]
            if not 0 < -then <= len(guesses):
                continue
            row, value, final = sums[output], actual[i, output % 2], said[then, FINAL, output]
            row[FIRST_MS], row[LAST_MS] = row[FIRST_MS] or said_ms[then], said_ms[then]
            row[SCORED] += 1
            row[ANSWERED] += not np.isnan(final)
            row[COVERED] += said[then, LOWER, output] <= value <= said[then, UPPER, output]
            for speed in range(GUESSES):
                guess = guesses[then, output % 2, speed]
                row[ERROR + speed] += ((guess if np.isnan(final) else final) - value) ** 2
                row[GUESS_ERROR + speed] += (guess - value) ** 2
