"""What other rules would have changed over a history."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from sinterwise.decision.answer import Decision, State, Verdict
from sinterwise.decision.dependence import advice_needs_estimates, needs_forecasts, only_tells
from sinterwise.decision.models import Models
from sinterwise.decision.stages.quality import UNCHECKED, UNTRAINED
from sinterwise.decision.step import Decider
from sinterwise.plant.lab import LabResult
from sinterwise.plant.samples import History
from sinterwise.progress import Progress, silent
from sinterwise.rules.engine.analysis.edited import edited_facts
from sinterwise.workflows.replay import FEWEST_ROWS_BESIDE, replay, replay_beside
from sinterwise.workflows.second_core import SecondCore

_WAYS = {1: "raise", -1: "lower"}


class Said(NamedTuple):
    """As much of one decision as is compared: a field for each of `ASPECTS`."""

    state: State
    verdicts: tuple[tuple[Verdict, Verdict], ...]
    forecast_states: tuple[State, ...]
    advice: frozenset[tuple[str, str]]
    """What to do, and by how much."""
    alerts: frozenset[str]
    quality: tuple[str, ...]


_shared = lru_cache(maxsize=4096)(Said)
"""Most periods say the same, and then take no memory."""


def said_in(decision: Decision) -> Said:
    asked = decision.quality or decision.quality_withheld in (UNTRAINED, UNCHECKED)
    warned = [f"{quality.name} warning" for quality in decision.quality if quality.warnings]
    advice = [
        (f"{_WAYS[it.direction]} {it.control}", f"{it.relative_change:.4f}")
        if it.direction
        else (it.rule.id, "")
        for it in decision.actions
    ]
    return _shared(
        decision.state,
        tuple([(it.btp_m.verdict, it.btt_c.verdict) for it in decision.forecasts]),
        tuple([it.state for it in decision.forecasts]),
        frozenset(advice),
        frozenset([alert.name for alert in decision.alerts]),
        ("asked", *warned) if asked else ("withheld",),
    )


def _arrow(was: Iterable[str], now: Iterable[str]) -> str:
    return " -> ".join(", ".join(words) or "none" for words in (was, now))


def _verdicts(*sides: Sequence[tuple[Verdict, Verdict]]) -> str:
    was, now = (
        sorted(
            {f"{name} {it}" for pair in side for name, it in zip(("BTP", "BTT"), pair, strict=True)}
        )
        for side in sides
    )
    return _arrow(was, now if now != was else ["at other horizons"])


def _states(*sides: Sequence[State]) -> str:
    """Only the horizons that differ."""
    pairs = [pair for pair in zip(*sides, strict=True) if pair[0] != pair[1]]
    return _arrow(*map(dict.fromkeys, zip(*pairs, strict=True)))


def _advice(*sides: frozenset[tuple[str, str]]) -> str:
    was, now = (sorted(what for what, _ in side - (sides[0] & sides[1])) for side in sides)
    return _arrow(was, now if now != was else ["by another amount"])


ASPECTS: dict[str, Callable[[Any, Any], str]] = {
    "state": lambda was, now: _arrow([was], [now]),
    "verdict": _verdicts,
    "forecast state": _states,
    "advice": _advice,
    "alerts": lambda was, now: _arrow(sorted(was - now), sorted(now - was)),
    "quality": lambda was, now: (
        _arrow(was[1:], now[1:]) if was[0] == now[0] else _arrow(was[:1], now[:1])
    ),
}
"""How a change in each is put into words. Advice and alerts that both sides give are left out."""


@dataclass
class Changes:
    """Of one aspect of the decisions."""

    first_ms: int | None = None
    kinds: Counter[str] = field(default_factory=Counter)
    """Periods, by what was said before and after."""

    @property
    def periods(self) -> int:
        return self.kinds.total()


def changes_over(
    history: History,
    lab: Sequence[LabResult],
    old: Decider,
    new: Decider,
    *,
    core: SecondCore | None = None,
    progress: Progress = silent,
) -> dict[str, Changes]:
    """Both replays see the plant as it ran, so neither knows how other advice would have acted."""
    models = models_that_matter(old, new)
    old, new = (Decider(it.strand, it.rules, models) for it in (old, new))
    if core and len(history) >= FEWEST_ROWS_BESIDE:
        before = replay_beside(core, history, lab, old, said_in)
    else:
        before = said_over(history, lab, old)
    return changes_between(history, before, [*said_over(history, lab, new, progress=progress)])


def models_that_matter(old: Decider, new: Decider) -> Models:
    """Their models, without those that affect nothing which the edits change.

    Without the quality advisors, what is compared of quality is whether they are asked.
    """
    edited = edited_facts(old.rules, new.rules)
    models, both = old.models, (old, new)
    reached = {file for file, facts in edited.items() if facts}
    if "quality" in reached or any(map(advice_needs_estimates, both)):
        return models
    alone = reached <= {"advice"} and all(
        only_tells(fact, it) and not needs_forecasts(it, [fact])
        for it in both
        for fact in edited["advice"]
    )
    return replace(models, quality=None, forecaster=None if alone else models.forecaster)


def said_over(
    history: History, lab: Sequence[LabResult], decider: Decider, *, progress: Progress = silent
) -> Iterator[Said]:
    return map(said_in, replay(history, lab, decider, progress=progress))


def changes_between(
    history: History, old: Iterable[Said], new: Iterable[Said]
) -> dict[str, Changes]:
    changes = {name: Changes() for name in ASPECTS}
    for time_ms, before, after in zip(history.time_ms.tolist(), old, new, strict=True):
        if before == after:
            continue
        for (name, words), was, now in zip(ASPECTS.items(), before, after, strict=True):
            if was != now:
                changed = changes[name]
                changed.kinds[words(was, now)] += 1
                if changed.first_ms is None:
                    changed.first_ms = time_ms
    return changes
