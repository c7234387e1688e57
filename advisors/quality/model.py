"""The quality advisors of a strand, as they are stored."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.quality.level import LAB_INPUTS, Habits, Ledger
from sinterwise.advisors.quality.stack import Stacks
from sinterwise.advisors.quality.windows import Input


class Widths(NamedTuple):
    """Half the width of a 90% interval, with the lab at its usual scatter."""

    stack: float
    level: float
    """For the level alone, and so for a stack that has none of its inputs."""
    ages_ms: tuple[float, ...] = ()
    by_age: tuple[float, ...] = ()
    """For the level alone, as its newest result ages. The first age is the usual one."""

    def half_width(self, inputs_known: float, age_ms: float) -> float:
        """The stack's gain over the level counts only for the share of its inputs that it has."""
        variance = self.level**2
        if self.ages_ms and age_ms > self.ages_ms[0]:
            variance = np.interp(age_ms, self.ages_ms, self.by_age) ** 2
        return math.sqrt(variance - inputs_known * (self.level**2 - self.stack**2))


@dataclass(frozen=True, eq=False)
class Advisor:
    """Estimates one lab target."""

    name: str
    inputs: tuple[Input, ...]
    habits: Habits
    relative: bool
    """The stack works on changes from the lab level. The paper's works on the raw values."""
    stack: Stacks | None
    """None where it did not beat the lab level; then there are no inputs either."""
    widths: Widths
    ledger: Ledger
    """The last results of training, which a strand starts from until the lab reports again."""

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """What each column of the stack's row is made from."""
        lab = LAB_INPUTS if self.relative and self.stack else ()
        return (*(signal for signal, _ in self.inputs), *lab)

    @cached_property
    def causes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.columns))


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
