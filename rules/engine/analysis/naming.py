"""Slips that names alone give away: thresholds in the wrong order, and misspelt outputs."""

from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise

from sinterwise.rules.engine.expressions import And, Comparison, Constant, names_in, walk
from sinterwise.rules.engine.loading import RuleBase
from sinterwise.rules.engine.problems import Problem
from sinterwise.rules.engine.variables import show

_ENDINGS = (("_low", "_high"), ("_low", "_hot"), ("_min", "_max"))
_MISSPELT_FROM = 0.85
"""How alike two names must be: `stoped` is a slip for `stopped`, but `too_hot` is a new fact."""


def misordered_thresholds(rules: RuleBase) -> Iterator[Problem]:
    values = rules.thresholds
    pairs = {
        (name, name.removesuffix(low) + high): "their names say"
        for name in values
        for low, high in _ENDINGS
        if name.endswith(low) and name.removesuffix(low) + high in values
    }
    for file in rules.files.values():
        for rule in file.rules:
            for node in walk(rule.condition):
                if isinstance(node, And):
                    reason = f'"{node.text}" in rule "{rule.id}" needs'
                    pairs |= dict.fromkeys(_ends_of_range(node), reason)
    for (low, high), reason in pairs.items():
        if values[low] > values[high]:
            yield Problem(
                rules.threshold_places[low],
                f"thresholds {low} and {high} are in the wrong order",
                (
                    f"{low} = {show(values[low])} is above {high} = {show(values[high])}, "
                    f"but {reason} it below",
                ),
                "swap the two numbers, or correct one",
            )


def _ends_of_range(node: And) -> Iterator[tuple[str, str]]:
    """The thresholds of a range such as `low <= x <= high`, the lower first."""
    for first, second in pairwise(node.parts):
        match first, second:
            case (
                Comparison(before, (Constant(_, (start,)) as left, middle)),
                Comparison(after, (also_middle, Constant(_, (end,)) as right)),
            ) if (
                middle == also_middle
                and before[0] == after[0] in "<>"
                and (left.text.lower(), right.text.lower()) == (start, end)
            ):
                yield (start, end) if before[0] == "<" else (end, start)


def misspelt_outputs(rules: RuleBase) -> Iterator[Problem]:
    """A slip in a conclusion would otherwise derive a new fact, to no effect."""
    models = [file.model for file in rules.files.values()]
    read = names_in(
        *(part for model in models for rule in model.rules for part in rule.expressions),
        *(invariant.condition for model in models for invariant in model.invariants),
    )
    for model in models:
        outputs = [output.name for output in model.spec.outputs]
        for fact in sorted(model.derived - read):
            if meant := get_close_matches(fact, outputs, 1, _MISSPELT_FROM):
                rule = model.concluding[fact][0]
                yield Problem(
                    rule.place,
                    f'rule "{rule.id}" concludes "{fact}", which nothing reads',
                    (rule.then,),
                    f'did you mean "{meant[0]}"? If not, give it a name less like that',
                )
