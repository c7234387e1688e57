"""A rule file, ready to run.

What a block of rules concludes depends only on whether each of its tests is true, false or
unknown. So generated code works out the tests, and experta is asked only about a pattern that it
has not answered lately. A plant repeats few patterns.
"""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from sinterwise.rules.engine import ordering
from sinterwise.rules.engine.clauses import Block, Settled, Test
from sinterwise.rules.engine.codegen import Function, evaluator
from sinterwise.rules.engine.cuts import comparisons, flips
from sinterwise.rules.engine.expressions import Number, names_in
from sinterwise.rules.engine.model import FileModel, Rule
from sinterwise.rules.engine.timers import NO_TIMERS, Timer, Timers
from sinterwise.rules.engine.variables import Value

CACHED_PATTERNS = 4096

_Formula = Callable[[Mapping[str, Value]], Value]


class Fired(NamedTuple):
    id: str
    because: str
    file: str
    """`state` for `state.yaml`."""
    concludes: tuple[str, ...]


class Outcome(NamedTuple):
    facts: Mapping[str, Value]
    """Every output and derived fact. A missing number is NaN; a missing flag or choice, None."""
    fired: tuple[Fired, ...]
    """Each after the rules that it builds on, and otherwise by id."""
    timers: Timers


class _Plan(NamedTuple):
    """An outcome but for its timers and its numbers, which differ within one pattern."""

    outcome: Outcome
    formulas: tuple[tuple[str, _Formula], ...]


class RuleFile:
    def __init__(self, model: FileModel) -> None:
        self.model = model
        self.name = model.spec.name
        self.rules = model.rules
        self.reads = model.reads
        self.depths = ordering.depths(model)
        self._fired = {
            rule: Fired(rule.id, rule.because, self.name, tuple(rule.conclusions))
            for rule in sorted(model.rules, key=self._rank)
        }
        self.fallbacks: Mapping[str, Value] = {
            name: math.nan
            if fact.kind == "number" and fact.default is None
            else model.fallback(name)
            for name, fact in model.facts.items()
        }
        self._formulas = {
            rule: [
                (name, evaluator(value, model.scope.variables))
                for name, value in rule.conclusions.items()
                if isinstance(value, Number)
            ]
            for rule in model.rules
        }
        self._blocks = [Block(model, facts) for facts in ordering.blocks(model, [*self.depths])]
        self._caches = [lru_cache(CACHED_PATTERNS)(block.settle) for block in self._blocks]
        self._plan_for: Callable[..., _Plan] = self._generate()

    def run(
        self, values: Mapping[str, Value], timers: Timers = NO_TIMERS, now_ms: int = 0
    ) -> Outcome:
        """What the rules conclude. It changes nothing, and any thread may call it."""
        running: Timers = {}
        outcome, formulas = self._plan_for(values, timers, running, now_ms)
        if not (formulas or running):
            return outcome
        facts, fired, _ = outcome
        if formulas:
            facts = dict(facts)
            for name, formula in formulas:
                facts[name] = formula(values)
        return Outcome(facts, fired, running)

    def cuts(self, name: str) -> tuple[float, ...] | None:
        """The values of an input at which a comparison can flip, in order.

        None if one of them mixes it with another variable, or is curved.
        """
        found: set[float] = set()
        for comparison in comparisons(part for rule in self.rules for part in rule.conditions):
            if name in names_in(comparison):
                if (values := flips(comparison)) is None:
                    return None
                found |= values
        return tuple(sorted(found))

    def cache_counts(self) -> tuple[int, int]:
        """How often a block's answer came from its cache, and how often from experta."""
        counts = [cache.cache_info() for cache in self._caches]
        return sum(count.hits for count in counts), sum(count.misses for count in counts)

    def _rank(self, rule: Rule) -> tuple[int, str]:
        needs = ordering.needs(self.model, rule)
        return max((self.depths[fact] + 1 for fact in needs), default=0), rule.id

    def _generate(self) -> Callable[..., _Plan]:
        model = self.model
        function = Function(model.scope.variables, "timers", "running", "now_ms")
        needed = {name for rule in model.rules for name in ordering.needs(model, rule)}
        for fact in sorted(needed):
            if not model.concluding[fact]:
                function.assign(function.refer(model.fallback(fact)), variable=fact)
        results: dict[Test, str] = {}
        settled = []
        for block, cache in zip(self._blocks, self._caches, strict=True):
            for test in block.tests:
                if test not in results:
                    results[test] = _write_test(function, test)
            arguments = ", ".join(results[test] for test in block.tests)
            settled.append(function.assign(f"{function.refer(cache)}({arguments})"))
            for fact in block.facts:
                if fact in needed:
                    function.assign(f"{settled[-1]}.facts[{function.refer(fact)}]", variable=fact)
        plan = function.refer(lru_cache(CACHED_PATTERNS)(self._plan))
        return function.compile(f"{plan}({', '.join(settled)})")

    def _plan(self, *blocks: Settled) -> _Plan:
        facts = dict(self.fallbacks)
        fired: set[Rule] = set()
        for settled in blocks:
            facts.update(settled.facts)
            fired |= settled.fired
        rules = [rule for rule in self._fired if rule in fired]
        formulas: dict[str, _Formula] = {}
        for rule in rules:
            for name, formula in self._formulas[rule]:
                formulas[name] = _agreed(formulas[name], formula) if name in formulas else formula
        outcome = Outcome(facts, tuple(map(self._fired.__getitem__, rules)), NO_TIMERS)
        return _Plan(outcome, tuple(formulas.items()))


def _write_test(function: Function, test: Test) -> str:
    if not isinstance(test, Rule):
        return function.assign(function.condition(test))
    assert test.timing
    timer = Timer.of(test)
    holds = function.assign(function.condition(test.condition))
    until = function.condition(test.timing.until) if test.timing.until else "True"
    function.add(
        f"if {holds} or {function.refer(timer.on)} in timers: {holds} = "
        f"{function.refer(timer.advance)}({holds}, {until}, timers, running, now_ms)"
    )
    return holds


def _agreed(first: _Formula, second: _Formula) -> _Formula:
    """Two rules that give a number different values leave it missing, whichever stands first."""
    return lambda values: value if (value := first(values)) == second(values) else math.nan
