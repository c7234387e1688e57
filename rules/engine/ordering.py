"""The order in which a file's facts are settled. It never depends on the order of the rules."""

from collections.abc import Callable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from sinterwise.rules.engine.expressions import names_in
from sinterwise.rules.engine.model import FileModel, Rule
from sinterwise.rules.engine.problems import Problem, Problems, RuleErrors

BLOCK_RULES = 6
"""The patterns that a cache must learn double with each rule, so it takes about this many."""


def needs(model: FileModel, rule: Rule) -> frozenset[str]:
    """The facts of its own file that a rule's condition reads."""
    return frozenset(name for name in names_in(*rule.conditions) if name in model.facts)


def depths(model: FileModel) -> dict[str, int]:
    """For each fact, the length of the longest chain of facts behind it; shallowest first."""
    problems = Problems()
    rules = {rule.id: rule for rule in model.rules}
    before = {
        fact: sorted({name for rule in model.deciding(fact) for name in needs(model, rule)})
        for fact in model.concluding
    }

    def precedence_cycle(ids: list[str]) -> Problem:
        chain = " overrides ".join(f'"{id_}"' for id_ in reversed(ids))
        help = "decide which rule wins, and remove the other overrides:"
        return Problem(rules[ids[0]].place, "precedence goes round in a cycle", (chain,), help)

    def fact_cycle(facts: list[str]) -> Problem:
        links = [
            (next(rule for rule in model.deciding(fact) if read in needs(model, rule)), read, fact)
            for read, fact in pairwise(facts)
        ]
        lines = (f'"{rule.id}" reads {read} to decide {fact}' for rule, read, fact in links)
        help = "a fact cannot depend on itself. Write one of these conditions on the readings"
        return Problem(links[0][0].place, "rules depend on each other in a cycle", (*lines,), help)

    with problems.gathered():
        _sorted({id_: list(rules[id_].overrides) for id_ in sorted(rules)}, precedence_cycle)
    depth: dict[str, int] = {}
    with problems.gathered():
        for fact in _sorted(before, fact_cycle):
            depth[fact] = max((depth[name] + 1 for name in before[fact]), default=0)
    problems.raise_any()
    return dict(sorted(depth.items(), key=lambda item: (item[1], item[0])))


def _sorted(before: Mapping[str, list[str]], describe: Callable[[list[str]], Problem]) -> list[str]:
    try:
        return list(TopologicalSorter(before).static_order())
    except CycleError as error:
        raise RuleErrors([describe(error.args[1])]) from None


def blocks(model: FileModel, facts: list[str]) -> list[list[str]]:
    """Cuts the ordered facts into runs, each settled by one network behind one cache."""
    runs: list[list[str]] = []
    rules: set[Rule] = set()
    for fact in facts:
        if not (deciding := model.deciding(fact)):
            continue
        # A timer is advanced before its block runs, so what it reads must be settled by then.
        timed = {name for rule in deciding if rule.timing for name in needs(model, rule)}
        grown = rules.union(deciding)
        if not runs or len(grown) > max(BLOCK_RULES, len(rules)) or timed.intersection(runs[-1]):
            runs.append([])
            grown = set(deciding)
        runs[-1].append(fact)
        rules = grown
    return runs
