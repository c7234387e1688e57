"""A block of rules to the clauses that experta chains.

The parts of a condition that read nothing from the block are its *tests*: generated code works
them out, and experta is told only whether each is true, false or unknown. A fact in experta is
just present or absent, so a condition becomes two atoms: "surely true" and "maybe true".
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from sinterwise.rules.engine.expressions import And, Condition, Is, Missing, Not, Or, names_in
from sinterwise.rules.engine.model import FileModel, Rule
from sinterwise.rules.engine.runtime.network import NetworkClause, network_of
from sinterwise.rules.engine.runtime.ordering import Share
from sinterwise.rules.engine.variables import Value

_LONGEST_JOIN = 16
"""experta recurses once for each part of a rule."""


@dataclass(frozen=True)
class Overridden:
    """A test that is true when one of these rules overrides the rule."""

    by: tuple[Rule, ...]


Test = Condition | Rule | Overridden
"""A timed rule is a test as a whole: whether it holds comes from its timer."""


class _Literal(NamedTuple):
    atom: Hashable
    present: bool = True

    def __invert__(self) -> "_Literal":
        return _Literal(self.atom, not self.present)


@dataclass(frozen=True, eq=False)
class Settled:
    """What a block concluded. Hashed by identity, which makes it a cheap key."""

    facts: dict[str, Value]
    """Its flags and choices."""
    fired: frozenset[Rule]


def merge(model: FileModel, fact: str, *shares: Settled) -> Settled:
    """A fact with too many rules for one block, from what each block made of its share."""
    fired = (rule for share in shares for rule in share.fired)
    said = {cast(Value, rule.conclusions[fact]) for rule in fired if fact in rule.conclusions}
    if said:
        value = said.pop() if len(said) == 1 else model.facts[fact].default
    else:
        value = None if any(it.facts[fact] is None for it in shares) else model.fallback(fact)
    return Settled({fact: value}, frozenset())


class Block:
    """A few rules that share one experta network and one cache."""

    def __init__(self, model: FileModel, shares: Sequence[Share]) -> None:
        self._model = model
        self._tests: dict[Test, int] = {}
        self._clauses: list[NetworkClause] = []
        self._heads: set[Hashable] = set()
        self._rules: dict[Rule, _Literal] = {}
        self._values: dict[str, list[Value]] = {}
        """The values that have an atom: every one that a fact can take, but its fallback."""
        for share in shares:
            self._add(*share)
        self.tests = tuple(self._tests)
        self.facts = tuple(self._values)
        self._network = network_of(tuple(self._clauses))

    def settle(self, *results: bool | None) -> Settled:
        """Runs experta on the result of each test."""
        atoms = self._network.derive(
            ("test", number, surely)
            for number, result in enumerate(results)
            for surely in (True, False)
            if result or (result is None and not surely)
        )
        facts = {
            fact: next((v for v in values if ("is", fact, v) in atoms), self._model.fallback(fact))
            for fact, values in self._values.items()
        }
        fired = (rule for rule, fires in self._rules.items() if fires.atom in atoms)
        return Settled(facts, frozenset(fired))

    def _add(self, fact: str, rules: list[Rule]) -> None:
        model = self._model
        for rule in rules:
            self._rules[rule] = self._conclude(("fires", rule.id), [self._fires(rule, True)])
        if model.facts[fact].kind == "number":
            return
        saying: dict[Value, list[_Literal]] = {}
        for rule in rules:
            saying.setdefault(cast(Value, rule.conclusions[fact]), []).append(self._rules[rule])
        said = {value: self._any(literals) for value, literals in saying.items()}
        values = [value for value in said if value != model.fallback(fact)]
        for value, says in said.items():
            if value in values:
                undisputed = [~other for other in said.values() if other != says]
                self._conclude(("is", fact, value), [[says, *undisputed]])
        if fact in model.derived and True in said:
            # A derived flag is unknown where a rule might raise it, or where its rules disagree.
            doubts = [self._fires(rule, False) for rule in rules if rule.conclusions[fact]]
            unsaid = [~says for says in said.values()]
            disputes = [list(said.values())] if False in said else []
            self._conclude(("is", fact, None), [doubt + unsaid for doubt in doubts] + disputes)
            values.append(None)
        self._values[fact] = values

    def _fires(self, rule: Rule, surely: bool) -> list[_Literal]:
        holds = self._test(rule, surely) if rule.timing else self._true(rule.condition, surely)
        stronger = tuple(self._model.overriding[rule.id])
        return [holds, ~self._test(Overridden(stronger), True)] if stronger else [holds]

    def _true(self, condition: Condition, surely: bool) -> _Literal:
        if not self._is_chained(condition):
            return self._test(condition, surely)
        match condition:
            case Not((part,)):
                return ~self._true(part, not surely)
            case And(parts) | Or(parts):
                # One test for all of the other parts keeps the cache's key at one entry a rule.
                chained = [part for part in parts if self._is_chained(part)]
                if others := tuple(part for part in parts if part not in chained):
                    chained.append(type(condition)(others))
                literals = [self._true(part, surely) for part in chained]
                return self._all(literals) if isinstance(condition, And) else self._any(literals)
            case Is(fact, value) if surely:
                return self._equals(fact, value)
            case Is(fact, value):
                return self._any([self._equals(fact, value), self._equals(fact, None)])
            case _:
                assert isinstance(condition, Missing)
                return self._equals(condition.name, None)

    def _is_chained(self, condition: Condition) -> bool:
        return not names_in(condition).isdisjoint(self._values)

    def _equals(self, fact: str, value: Value) -> _Literal:
        if value == self._model.fallback(fact):
            return ~self._any([_Literal(("is", fact, other)) for other in self._values[fact]])
        return _Literal(("is", fact, value))

    def _test(self, test: Test, surely: bool) -> _Literal:
        return _Literal(("test", self._tests.setdefault(test, len(self._tests)), surely))

    def _all(self, parts: list[_Literal]) -> _Literal:
        if len(parts) > _LONGEST_JOIN:
            parts = [self._all(parts[::2]), self._all(parts[1::2])]
        return parts[0] if len(parts) == 1 else self._conclude(("all", *parts), [parts])

    def _any(self, parts: list[_Literal]) -> _Literal:
        bodies = ([part] for part in parts)
        return parts[0] if len(parts) == 1 else self._conclude(("any", *parts), bodies)

    def _conclude(self, head: Hashable, bodies: Iterable[list[_Literal]]) -> _Literal:
        """An atom that is present when any one body is met in full."""
        if head not in self._heads:
            self._heads.add(head)
            for body in bodies:
                present = tuple(dict.fromkeys(it.atom for it in body if it.present))
                absent = tuple(dict.fromkeys(it.atom for it in body if not it.present))
                if set(present).isdisjoint(absent):
                    self._clauses.append(NetworkClause(head, present, absent))
        return _Literal(head)
