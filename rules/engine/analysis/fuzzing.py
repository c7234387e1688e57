"""Random readings on the real engine. It finds what floats do, which the prover cannot see."""

import math
import struct
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import NoSuchExample

from sinterwise.rules.engine.analysis.breaches import Breach, breaches
from sinterwise.rules.engine.analysis.trials import (
    Trial,
    behind,
    describe,
    free_inputs,
    play,
    table_cases,
)
from sinterwise.rules.engine.expressions import Comparison, Constant, names_in, walk
from sinterwise.rules.engine.model import Rule
from sinterwise.rules.engine.problems import Problem
from sinterwise.rules.engine.runtime.cuts import Cuts, comparisons, flips
from sinterwise.rules.engine.runtime.rule_file import RuleFile
from sinterwise.rules.engine.variables import Value, Variable

FARTHEST = 1e4
"""How far a reading that has no limits of its own may stray from zero."""

USUALLY_ON = 5
"""Timed rules that came on earlier, in one case."""

_Case = tuple[Mapping[str, Value], frozenset[Rule]]


def fuzz(chain: Sequence[RuleFile], *, cases: int) -> Problem | None:
    """A conflict, gap or broken invariant of the chain's last file, with the simplest readings."""

    def first_breach(case: _Case) -> tuple[Breach, list[Trial]] | None:
        scenes = play(chain, *case)
        for scene in scenes:
            if any(scene.evaluate(it) is False for it in scene.model.assumptions):
                return None
        return next(((breach, scenes) for breach in breaches(chain, scenes[-1])), None)

    options = settings(
        max_examples=cases,
        derandomize=True,
        database=None,
        deadline=None,
        phases=(Phase.generate, Phase.shrink),
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    # Left to itself, hypothesis would put its cache in whatever folder the expert is in.
    with TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        try:
            given, on = find(situations(chain), lambda it: bool(first_breach(it)), settings=options)
        except NoSuchExample:
            return None
        finally:
            set_hypothesis_home_dir(None)
    # To hypothesis the simplest value is a threshold. To a reader it is no value at all.
    for name in list(given):
        fewer = {other: value for other, value in given.items() if other != name}
        given = fewer if first_breach((fewer, on)) else given
    found = first_breach((given, on))
    assert found
    breach, scenes = found
    return breach.problem(scenes[-1], describe(scenes, given, breach.names(chain[-1].model)))


def situations(chain: Sequence[RuleFile]) -> st.SearchStrategy[_Case]:
    """Readings that matter to the last file, and the timed rules that came on earlier."""
    model = chain[-1].model
    invariants = [invariant.condition for invariant in model.invariants]
    names = behind(chain, {*model.facts, *names_in(*invariants)})
    rules = [rule for file in chain for rule in file.rules if names & rule.conclusions.keys()]
    borders: dict[str, set[float]] = {}
    for comparison in comparisons([*invariants, *(it for rule in rules for it in rule.conditions)]):
        constants = {node.value for node in walk(comparison) if isinstance(node, Constant)}
        for name in names_in(comparison):
            found = flips(comparison) or _flips_by_tables(chain, comparison, name)
            borders.setdefault(name, set()).update(found or constants)
    values = {
        name: _values(variable, borders.get(name, set()))
        for name, variable in free_inputs(chain).items()
        if name in names
    }
    timed = [rule for rule in rules if rule.timing]
    share_on, numbers = min(0.5, USUALLY_ON / (len(timed) or 1)), len(values) + len(timed)

    def case(drawn: bytes) -> _Case:
        shares = [number / 2**32 for number in struct.unpack(f">{numbers}I", drawn)]
        given = {
            name: value(share) for (name, value), share in zip(values.items(), shares, strict=False)
        }
        rest = zip(timed, shares[len(values) :], strict=True)
        return given, frozenset(rule for rule, share in rest if share > 1 - share_on)

    # One draw for the whole case: a draw takes hypothesis longer than the rules take to run.
    return st.binary(min_size=4 * numbers, max_size=4 * numbers).map(case)


def _flips_by_tables(chain: Sequence[RuleFile], comparison: Comparison, name: str) -> set[float]:
    """Where a comparison with a varying threshold flips, for each line of the tables."""
    keys, read = chain[-1].model.scope.table_keys, names_in(comparison)
    if name in keys or keys.keys().isdisjoint(read):
        return set()
    variables = ChainMap(*(dict(file.model.scope.variables) for file in chain))
    cuts = Cuts([comparison], {name}, variables)
    return {cut for case in table_cases(keys, read) for cut in cuts.at(case) or ()}


def _values(variable: Variable, borders: set[float]) -> Callable[[float], Value]:
    """From a random share of 1 to a value. Half of the numbers are on or beside a threshold, which
    is where `<` and `<=` differ."""
    if variable.kind != "number":
        options = [*reversed(variable.options), *variable.options, None]
        return lambda share: options[int(share * len(options))]
    low, high = variable.low, variable.high
    near = [border + step for step in (0, 0, 1, -1, 0.01, -0.01) for border in sorted(borders)]
    near += [math.nextafter(border, end) for border in sorted(borders) for end in (low, high)]
    first, last = min(max(low, -FARTHEST), high), max(min(high, FARTHEST), low)
    near += 0.0, first, last
    seeds = [it for it in near if low <= it <= high and (it % 1 == 0 or not variable.whole)]
    picks: list[Value] = [*seeds, *[None] * (1 + len(seeds) // 8)]

    def value(share: float) -> Value:
        if share < 0.5:
            return picks[int(2 * share * len(picks))]
        anywhere = first + (2 * share - 1) * (last - first)
        return float(round(anywhere)) if variable.whole else anywhere

    return value
