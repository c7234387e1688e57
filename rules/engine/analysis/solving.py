"""Questions to z3, within a time limit, and answers as readings that a person can follow."""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import z3

from sinterwise.rules.engine.analysis.symbolic import (
    Formula,
    Layer,
    Term,
    Unknowns,
    all_of,
    exactly,
    term_of,
)
from sinterwise.rules.engine.cuts import comparisons, flips
from sinterwise.rules.engine.expressions import (
    Comparison,
    Condition,
    Constant,
    Is,
    Missing,
    Number,
    names_in,
    walk,
)
from sinterwise.rules.engine.model import Rule
from sinterwise.rules.engine.variables import Value, Variable, show

QUESTIONS_IN_BUDGET = 4
"""One hard question may take only this part of the time, so that the others are still asked."""

_OPPOSITES = {"<": ">=", "<=": ">", "==": "!=", "!=": "==", ">=": "<", ">": "<="}
_MOST_BORDERS = 40


class UndecidedError(Exception):
    """The solver ran out of time, or gave up."""


class Budget:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._ends = time.monotonic() + seconds

    def next_ms(self) -> int:
        left_s = min(self._ends - time.monotonic(), self._seconds / QUESTIONS_IN_BUDGET)
        if left_s <= 0:
            raise UndecidedError
        return max(1, round(left_s * 1000))


class Witness(NamedTuple):
    given: dict[str, Value]
    """The inputs that are known. Every other one is missing."""
    on: frozenset[Rule]
    solution: Any

    def meets(self, formula: Formula) -> bool:
        return bool(z3.is_true(self.solution.eval(formula, model_completion=True)))


class Region(NamedTuple):
    text: str
    formula: Formula


class Solver:
    def __init__(self, unknowns: Unknowns, budget: Budget, rules: Iterable[Rule]) -> None:
        """Examples are picked near the borders that `rules` draw."""
        self._unknowns, self._budget = unknowns, budget
        self._solver = z3.Solver()
        self._limits = 0
        self._cuts: dict[str, set[float]] = {}
        for comparison in comparisons(part for rule in rules for part in rule.conditions):
            for name in names_in(comparison):
                self._cuts.setdefault(name, set()).update(flips(comparison) or ())

    def possible(self, *formulas: Formula) -> bool:
        # An input and its limits come to be when a formula first reads it.
        self._solver.add(self._unknowns.limits[self._limits :])
        self._limits = len(self._unknowns.limits)
        self._solver.set(timeout=self._budget.next_ms())
        answer = self._solver.check(*formulas)
        if answer == z3.unknown:
            raise UndecidedError
        return bool(answer == z3.sat)

    def solution(self, *formulas: Formula) -> Witness | None:
        """Any readings that meet the formulas."""
        if not self.possible(*formulas):
            return None
        witness = Witness({}, frozenset(), self._solver.model())
        given = {
            name: _value(variable, witness, term)
            for name, (variable, term) in self._unknowns.inputs.items()
            if witness.meets(term.known)
        }
        on = frozenset(rule for rule, on in self._unknowns.timers.items() if witness.meets(on))
        return witness._replace(given=given, on=on)

    def example(
        self, goal: Formula, about: Collection[str], wishes: Sequence[Formula] = ()
    ) -> Witness | None:
        """Plain readings that meet the goal: round numbers for `about`, and little else."""
        if not self.possible(goal):
            return None
        chosen = [goal]

        def prefer(wishes: Sequence[Formula]) -> None:
            """Grants as many as can be granted together, halving the list where not all can."""
            if wishes and self.possible(*chosen, *wishes):
                chosen.extend(wishes)
            elif len(wishes) > 1:
                prefer(wishes[: len(wishes) // 2])
                prefer(wishes[len(wishes) // 2 :])

        inputs = sorted(self._unknowns.inputs.items())
        prefer([term.known for name, (_, term) in inputs if name in about])
        prefer([z3.Not(term.known) for name, (_, term) in inputs if name not in about])
        prefer(wishes)
        prefer([term.value == 0 for _, (variable, term) in inputs if variable.kind == "flag"])
        prefer([z3.Not(on) for on in self._unknowns.timers.values()])
        witness = self.solution(*chosen)
        for name, (variable, term) in inputs:
            if witness and variable.kind == "number" and name in witness.given:
                for number in self._round_numbers(name, _number(witness, term.value)):
                    if self.possible(*chosen, wish := term.value == exactly(number)):
                        chosen.append(wish)
                        witness = witness._replace(solution=self._solver.model())
                        break
        return self.solution(*chosen)

    def least(self, formulas: Sequence[Formula], *fixed: Formula) -> list[int]:
        """Which of the formulas, that cannot all be met with `fixed`, are needed for that."""
        kept = list(range(len(formulas)))
        if len(kept) > _MOST_BORDERS and not self.possible(*fixed, *formulas):
            core = {formula.get_id() for formula in self._solver.unsat_core()}
            kept = [index for index in kept if formulas[index].get_id() in core]
        for index in kept[:]:
            if not self.possible(*fixed, *(formulas[it] for it in kept if it != index)):
                kept.remove(index)
        return kept

    def region(
        self,
        witness: Witness,
        outside: Formula,
        conditions: Iterable[tuple[Layer, Condition]],
    ) -> Region | None:
        """A wide region around the witness, drawn with the conditions' own comparisons, in which
        `outside` is never met. None if they can draw none."""
        sides = {
            side.formula.get_id(): (_distance(witness, layer, atom), side, sorted(names_in(atom)))
            for layer, condition in conditions
            for atom in walk(condition)
            if isinstance(atom, Comparison | Is | Missing)
            for side in _sides(witness, layer, atom)
        }
        # Dropping the nearest borders first leaves the widest region.
        ranked = sorted(sides.values(), key=lambda item: (item[0], item[1].text))
        formulas = [side.formula for _, side, _ in ranked]
        if self.possible(outside, *formulas):
            return None
        kept = sorted((ranked[it] for it in self.least(formulas, outside)), key=lambda it: it[2])
        text = " and ".join(side.text for _, side, _ in kept) or "the readings are anything"
        return Region(text, all_of(side.formula for _, side, _ in kept))

    def _round_numbers(self, name: str, found: float) -> Iterator[float]:
        cuts = sorted(self._cuts.get(name, ()), key=lambda cut: (abs(cut - found), cut))[:2]
        for step in (1, 0.5, 0.1, 0):
            for cut in cuts:
                yield from (round(cut + step, 9), round(cut - step, 9))
        yield from (round(found, digits) for digits in range(7))


def _sides(witness: Witness, layer: Layer, atom: Comparison | Is | Missing) -> Iterator[Region]:
    """What the witness says of one comparison."""
    true, false = layer.truth(atom)
    holds = witness.meets(true)
    if not holds and not witness.meets(false):
        for name in names_in(atom):
            if not witness.meets(layer.term(name).known):
                yield from _sides(witness, layer, Missing(name))
        return
    match atom:
        case Comparison(relation, (left, right)):
            sign = relation if holds else _OPPOSITES[relation]
            if not names_in(left):
                left, right, sign = right, left, sign.translate(str.maketrans("<>", "><"))
            text = f"{_with_value(left)} {sign.replace('==', '=')} {_with_value(right)}"
        case Is(name, bool(value)):
            text = name if value == holds else f"not {name}"
        case Is(name, value):
            text = f"{name} {'=' if holds else '!='} {value}"
        case Missing(name):
            text = f"missing({name})" if holds else f"not missing({name})"
    yield Region(text, true if holds else false)


def _with_value(number: Number) -> str:
    if isinstance(number, Constant) and number.thresholds:
        return f"{number.text} ({show(number.value)})"
    return number.text


def _distance(witness: Witness, layer: Layer, atom: Condition) -> float:
    if not isinstance(atom, Comparison):
        return -1
    left, right = map(layer.number, atom.parts)
    return abs(_number(witness, left.value - right.value))


def _number(witness: Witness, formula: Formula) -> float:
    value = witness.solution.eval(formula, model_completion=True)
    if z3.is_algebraic_value(value):
        value = value.approx(20)
    if not z3.is_rational_value(value):  # z3 leaves a division by zero as it is.
        return 0.0
    return float(max(-Fraction(10**300), min(value.as_fraction(), Fraction(10**300))))


def _value(variable: Variable, witness: Witness, term: Term) -> Value:
    if variable.kind == "number":
        return _number(witness, term.value)
    return next(it for it in variable.options if witness.meets(term.same(term_of(it))))
