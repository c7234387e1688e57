"""The typed trees that conditions and numbers become. Every later stage reads these.

A condition is true, false or unknown. Two nodes are equal when they mean the same, however they
were typed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

Operator = Literal["+", "-", "*", "/", "abs", "min", "max"]
Relation = Literal["<", "<=", "==", "!=", ">=", ">"]


@dataclass(frozen=True)
class _Node:
    text: str = field(default="", compare=False, kw_only=True)
    """As the expert typed it."""


@dataclass(frozen=True)
class Constant(_Node):
    """A number, a threshold, or arithmetic on those."""

    value: float
    thresholds: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Reading(_Node):
    name: str


@dataclass(frozen=True)
class Arithmetic(_Node):
    operator: Operator
    parts: tuple["Number", ...]


@dataclass(frozen=True)
class Comparison(_Node):
    relation: Relation
    parts: tuple["Number", "Number"]


@dataclass(frozen=True)
class Is(_Node):
    """A flag or a choice has this value."""

    name: str
    value: str | bool


@dataclass(frozen=True)
class Missing(_Node):
    """Never unknown itself."""

    name: str


@dataclass(frozen=True)
class Not(_Node):
    parts: tuple["Condition"]


@dataclass(frozen=True)
class And(_Node):
    """True when it has no parts."""

    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class Or(_Node):
    """False when it has no parts."""

    parts: tuple["Condition", ...]


Number = Constant | Reading | Arithmetic
Condition = Comparison | Is | Missing | Not | And | Or
Expression = Number | Condition


def walk(expression: Expression) -> Iterator[Expression]:
    yield expression
    for part in getattr(expression, "parts", ()):
        yield from walk(part)


def names_in(*expressions: Expression) -> frozenset[str]:
    """The variables that the expressions read."""
    return frozenset(
        node.name
        for expression in expressions
        for node in walk(expression)
        if isinstance(node, Reading | Is | Missing)
    )
