"""The quality advisors of a strand, as they are stored and as they answer."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.quality.level import LAB_INPUTS, Habits, Ledger, Level
from sinterwise.advisors.quality.stack import Stack
from sinterwise.advisors.quality.windows import Input
from sinterwise.arrays import Floats

_NOTHING = np.empty(0)


class Widths(NamedTuple):
    """Half the width of a 90% interval, with the lab at its usual scatter."""

    stack: float
    level: float
    """For the level alone, and so for a stack that has none of its inputs."""
    ages_ms: Floats
    by_age: Floats
    """For the level alone, as its newest result ages past the first of `ages_ms`."""


class Guess(NamedTuple):
    value: float
    half_width: float
    effects: Floats
    """How far each of the advisor's `input_names` moved the value. Empty without a stack."""
    learners: Floats
    """What each of the stack's learners would have said alone, less the level if relative."""

    @property
    def interval(self) -> tuple[float, float, float]:
        """The value, and the two ends of its 90% interval."""
        return self.value, self.value - self.half_width, self.value + self.half_width


@dataclass(frozen=True, eq=False)
class Advisor:
    """Estimates one lab target."""

    name: str
    inputs: tuple[Input, ...]
    habits: Habits
    relative: bool
    """The stack works on changes from the lab level. The paper's works on the raw values."""
    stack: Stack | None
    """None where it did not beat the lab level."""
    widths: Widths
    ledger: Ledger
    """The last results of training, which a strand starts from until the lab reports again."""

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        return (*(signal for signal, _ in self.inputs), *(LAB_INPUTS if self.relative else ()))

    def guess(self, inputs: Floats, level: Level, for_ms: int) -> Guess:
        """The lab's result for the sample at `for_ms`, which the process `inputs` is making."""
        widths = self.widths
        if not self.relative and self.stack:
            answers, effects = self.stack.answer(inputs[None])
            width = math.sqrt(self._variance(np.count_nonzero(inputs == inputs)))
            return Guess(float(answers[0, -1]), width, effects[0], answers[0, :-1])

        age_ms = math.inf if level.sampled_ms is None else for_ms - level.sampled_ms
        late = age_ms > widths.ages_ms[0]
        aged = np.interp(age_ms, widths.ages_ms, widths.by_age) if late else widths.level
        if self.stack is None:
            return Guess(level.value, float(aged * level.scatter), _NOTHING, _NOTHING)

        changes = level.changes(inputs)
        if late:
            changes[len(inputs) :] *= widths.ages_ms[0] / age_ms
        answers, effects = self.stack.answer(changes[None])
        variance = self._variance(level.slopes @ (inputs == inputs)) + aged**2 - widths.level**2
        width = math.sqrt(variance) * level.scatter
        return Guess(level.value + float(answers[0, -1]), width, effects[0], answers[0, :-1])

    def _variance(self, inputs_known: float) -> float:
        """The stack's gain over the level counts only for the share of its inputs that it has."""
        share = inputs_known / len(self.inputs) if self.inputs else 1.0
        return share * self.widths.stack**2 + (1 - share) * self.widths.level**2


@dataclass(frozen=True, eq=False)
class QualityModel:
    advisors: tuple[Advisor, ...]
    signals: tuple[str, ...]
    """The measured signals that the advisors' inputs are made from."""
    summed: tuple[str, ...]
    period_s: int
    transport_ms: int

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(advisor.name for advisor in self.advisors)


NO_MODEL = QualityModel((), (), (), period_s=60, transport_ms=0)
