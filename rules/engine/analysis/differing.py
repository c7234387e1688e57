"""Where two versions of the rules conclude different things."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import z3

from sinterwise.rules.engine.analysis.scenes import behind, play, readings
from sinterwise.rules.engine.analysis.solving import Budget, Solver, UndecidedError
from sinterwise.rules.engine.analysis.symbolic import Layer, Unknowns, term_of
from sinterwise.rules.engine.loading import RuleBase
from sinterwise.rules.engine.model import Rule
from sinterwise.rules.engine.running import RuleFile
from sinterwise.rules.engine.variables import is_missing, show

MOST_REGIONS = 8
"""For one fact."""


class Difference(NamedTuple):
    file: str
    change: str
    details: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "\n  ".join((f"{self.file}: {self.change}", *self.details))


def edits(old: RuleBase, new: RuleBase) -> Iterator[str]:
    """The thresholds and rules that were added, removed or changed."""
    for name in {**old.thresholds, **new.thresholds}:
        before, after = old.thresholds.get(name), new.thresholds.get(name)
        if before != after:
            values = ("not there" if value is None else show(value) for value in (before, after))
            yield f"thresholds.yaml: {name} was {', and is now '.join(values)}"
    for name, file in new.files.items():
        olds, news = ({rule.id: _wording(rule) for rule in it.rules} for it in (old[name], file))
        for id_ in {**olds, **news}:
            start = f'{file.model.spec.file_name}: rule "{id_}"'
            if id_ not in olds or id_ not in news:
                yield f"{start} is {'new' if id_ in news else 'gone'}"
                continue
            for field, before_text in olds[id_].items():
                if before_text != news[id_][field]:
                    yield f'{start}, {field}: "{before_text}" is now "{news[id_][field]}"'


def _wording(rule: Rule) -> dict[str, str]:
    timing = rule.timing
    return {
        "when": rule.when,
        "then": rule.then,
        "because": rule.because,
        "overrides": ", ".join(sorted(rule.overrides)),
        "for": f"{timing.for_ms / 60_000 if timing else 0:g} min",
        "clear_after": f"{timing.clear_after_ms / 60_000 if timing else 0:g} min",
        "until": timing.until.text if timing and timing.until else "",
    }


def differences(old: RuleBase, new: RuleBase, *, seconds: float) -> Iterator[Difference]:
    """Each file is compared on the same steady readings, and the same earlier conclusions."""
    budget = Budget(seconds)
    for name, file in new.files.items():
        pair = _Pair(old[name], file, budget)
        for fact in sorted({*old[name].model.facts, *file.model.facts}):
            yield from pair.regions(fact, is_read=fact in old.reads | new.reads)


class _Pair:
    def __init__(self, old: RuleFile, new: RuleFile, budget: Budget) -> None:
        self._files, self._name = (old, new), new.model.spec.file_name
        unknowns = Unknowns()
        self._layers = [Layer(file, unknowns, {}, steady=True) for file in self._files]
        self._solver = Solver(unknowns, budget, (*old.rules, *new.rules))

    def regions(self, fact: str, *, is_read: bool) -> Iterator[Difference]:
        """Unless a later file reads it, a derived flag that is not raised counts as false."""
        models = [file.model for file in self._files]
        variables = [model.facts[fact] for model in models if fact in model.facts]
        kinds = {variable.kind for variable in variables}
        if len(kinds) > 1:
            yield Difference(self._name, f"{fact} is now a {variables[1].kind}")
            return
        derived = any(fact in model.derived for model in models)
        otherwise = False if kinds == {"flag"} and derived and not is_read else None
        try:
            found = self._regions(fact, otherwise)
            yield from islice(found, MOST_REGIONS)
            if next(found, None):
                yield Difference(self._name, f"{fact} differs in further regions too")
        except UndecidedError:
            yield Difference(self._name, f"undecided: {fact} may differ elsewhere")

    def _regions(self, fact: str, otherwise: bool | None) -> Iterator[Difference]:
        before, after = (
            term_of(otherwise).unless(term.known, term)
            for layer in self._layers
            for term in [layer.terms[fact] if fact in layer.model.facts else term_of(None)]
        )
        if before.value.eq(after.value) and before.known.eq(after.known):
            return
        names = set().union(*(behind([file], [fact]) for file in self._files))
        borders = [
            (layer, rule.condition)
            for layer in self._layers
            for name in sorted(names & layer.model.facts.keys())
            for rule in layer.model.deciding(name)
        ]
        runs, differs = z3.Not(self._layers[1].skipped), z3.Not(before.same(after))
        goal = z3.And(runs, differs)
        while witness := self._solver.example(goal, names):
            values = (play([file], witness.given)[0].values.get(fact) for file in self._files)
            was, now = (otherwise if is_missing(value) else value for value in values)
            if was == now:
                raise UndecidedError
            change = differs
            if not isinstance(was, float) and not isinstance(now, float):
                change = z3.And(before.same(term_of(was)), after.same(term_of(now)))
            region = self._solver.region(witness, z3.And(runs, z3.Not(change)), borders)
            where = (f"where {region.text}",) if region else ()
            example = f"for example with {readings(witness.given, witness.given)}"
            text = f"{fact} was {show(was)}, and is now {show(now)}"
            yield Difference(self._name, text, (*where, example))
            if region is None:
                return
            goal = z3.And(goal, z3.Not(region.formula))
