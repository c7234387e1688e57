"""Arithmetic in which a missing number (NaN) makes the result missing."""

import math
import operator
from collections.abc import Callable

from sinterwise.rules.engine.expressions import Operator


def divide(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else math.nan


def least(*numbers: float) -> float:
    return math.nan if any(map(math.isnan, numbers)) else min(numbers)


def greatest(*numbers: float) -> float:
    return math.nan if any(map(math.isnan, numbers)) else max(numbers)


OPERATIONS: dict[Operator, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": divide,
    "abs": abs,
    "min": least,
    "max": greatest,
}
