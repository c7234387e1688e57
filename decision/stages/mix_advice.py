"""Advice on the mix: `mix.yaml` chooses what to raise or lower, and `Trimmer` sizes the move."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sinterwise.advisors.mix.tracking import MixTracker
from sinterwise.decision.answer import MIX, Action, Alert, Chemistry, Quality
from sinterwise.decision.control.made_moves import DAY_MIN
from sinterwise.decision.control.moves import DIRECTIONS
from sinterwise.decision.control.trims import Anchor, Trimmer
from sinterwise.decision.findings import Findings
from sinterwise.decision.situation import Situation
from sinterwise.decision.stages.lab_facts import lab_targets, lab_variables
from sinterwise.decision.stages.mix import MixView
from sinterwise.decision.stages.observing import present_variables
from sinterwise.plant.settings.strand import Strand
from sinterwise.rules.engine import FileSpec, Fired, RuleBase, Timers, Value, Variable

SHIPPED_TARGETS = ("basicity", "feo")
"""The shipped rules read these, so every strand knows their names."""


def _steered(strand: Strand) -> tuple[str, ...]:
    own = (control.acts_on for control in strand.proportioning.controls)
    return tuple(dict.fromkeys((*SHIPPED_TARGETS, *own)))


def rule_file(strand: Strand) -> FileSpec:
    steered, ways = _steered(strand), (*DIRECTIONS, "none")
    own = (
        Variable("mix_known", "the feeders run, and all rates and analyses are known", kind="flag"),
        Variable("analysis_doubted", "an analysis looks mistyped, and is set aside", kind="flag"),
        Variable(
            "mix_shift",
            "the largest share by which new rates have moved a result since the lab's last sample",
            low=0,
        ),
        *(variable for name in steered for variable in _variables(name)),
        *(
            Variable(f"{name}_estimate", "the quality advisors' estimate, while the gate is open")
            for name in lab_targets(strand)
        ),
        *lab_variables(strand),
    )
    taken, aims = {variable.name for variable in own}, [f"{name}_aim" for name in steered]
    return FileSpec(
        "mix",
        inputs=(*(each for each in present_variables(strand) if each.name not in taken), *own),
        outputs=tuple(
            Variable(f"move_{name}", "the advice", kind="choice", choices=ways, default="none")
            for name in steered
        ),
        after=("signals", "state"),
        invariants=tuple(invariant for name in steered for invariant in _invariants(name)),
        thresholds=tuple((name, 0.0) for name in aims),
        may_vary=tuple(aims),
    )


def _variables(name: str) -> Iterator[Variable]:
    yield Variable(f"{name}_aimed", f"{name}_aim is set", kind="flag")
    yield Variable(f"{name}_expected", "the lab's result for the mix that is on the feeders now")
    yield Variable(f"{name}_off", f"that, less {name}_aim; missing until the aim is set")
    yield Variable(f"{name}_off_share", "its size, as a share of the aim", low=0)
    yield Variable(f"{name}_noise", "the standard deviation of the lab's own errors", low=0)
    yield Variable(
        f"{name}_results", "lab results that have checked the balance", low=0, whole=True
    )
    yield Variable(f"{name}_checked_h", "the age of the newest one's sample", unit="h", low=0)
    yield Variable(f"{name}_doubted", "a newer result is set aside until confirmed", kind="flag")
    meaning = "how long ago anyone moved a control of it, up to a day"
    yield Variable(f"{name}_since_move_min", meaning, unit="min", low=0, high=DAY_MIN)
    for way in DIRECTIONS:
        yield Variable(f"can_{way}_{name}", "a control has room for a step", kind="flag")


def _invariants(name: str) -> Iterator[tuple[str, str, str]]:
    yield (
        f"{name}-only-toward-its-aim",
        f"(move_{name} != raise or {name}_off < 0) and (move_{name} != lower or {name}_off > 0)",
        "A move away from the aim would be followed by the opposite move.",
    )
    yield (
        f"{name}-not-on-a-doubted-result",
        f"move_{name} = none or not {name}_doubted",
        "Either the result or the balance is wrong, and only the next result can tell which.",
    )


class MixAdviceMemory(NamedTuple):
    timers: Timers
    alerts: dict[str, int]
    anchors: dict[str, Anchor]
    estimates: dict[str, float]
    """The quality estimates of the last closed row. A row in mid-period has none unless asked."""


class MixAdvice(NamedTuple):
    """What `mix.yaml` decided for one row, with the expected chemistry."""

    chemistry: tuple[Chemistry, ...] = ()
    actions: tuple[Action, ...] = ()
    alerts: tuple[Alert, ...] = ()
    fired: tuple[Fired, ...] = ()


_NO_ADVICE = MixAdvice()


class MixAdviceStage:
    def __init__(self, strand: Strand, rules: RuleBase, tracker: MixTracker | None) -> None:
        self._rules, self._steered = rules, _steered(strand)
        self._trimmer = tracker and Trimmer(strand.proportioning, tracker)
        self._findings = Findings(rules["mix"], self._steered, MIX)

    def resume(self, old: MixAdviceMemory | None) -> MixAdviceMemory:
        return old if old and self._trimmer else MixAdviceMemory({}, {}, {}, {})

    def run(
        self,
        memory: MixAdviceMemory,
        now: Situation,
        view: MixView,
        gate_open: bool,
        estimates: Sequence[Quality],
    ) -> tuple[MixAdviceMemory, MixAdvice]:
        trimmer, tracked = self._trimmer, view.tracked
        if not (trimmer and tracked):
            return memory, _NO_ADVICE
        if now.after_gap:
            memory = MixAdviceMemory({}, {}, {}, {})
        thresholds = self._rules.thresholds_for(now.facts)
        aims = {n: aim for n in self._steered if (aim := thresholds[f"{n}_aim"]) > 0}
        facts = dict[str, Value](memory.estimates if gate_open else {})
        facts |= {f"{name}_aimed": name in aims for name in self._steered}
        facts["mix_known"] = not view.withheld
        facts["analysis_doubted"] = trimmer.tracker.doubts_an_analysis(tracked)
        anchors = trimmer.anchored(memory.anchors, tracked, now.time_ms)
        room = trimmer.room(tracked) if view.dosed else None
        if room:
            facts |= self._facts(view, aims, now.time_ms)
            facts["mix_shift"] = trimmer.tracker.shift(tracked, self._steered)
            facts |= trimmer.facts(anchors, room, now.time_ms)
        said, fired, timers = now.run_rules(self._rules["mix"], facts, memory.timers)

        moves, diagnoses, alerts = self._findings.of(
            said, fired, timers, memory.alerts, now.time_ms
        )
        minutes = trimmer.tracker.minutes_to_lab(now.inputs)
        actions = [
            trimmer.move(tracked, room, name, way, aims[name], rule, minutes)
            for number, way, rule in moves
            if room and (name := self._steered[number]) in aims and name in view.dosed
        ]
        for_ms = now.time_ms + 60_000 * round(minutes.max())
        chemistry = tuple(
            Chemistry(name, *it.interval, aims.get(name, math.nan), for_ms, it.sampled_ms)
            for name, it in view.dosed.items()
        )
        return MixAdviceMemory(
            timers,
            {alert.name: alert.since_ms for alert in alerts},
            anchors,
            {f"{each.name}_estimate": each.value for each in estimates},
        ), MixAdvice(chemistry, (*filter(None, actions), *diagnoses), alerts, fired)

    def _facts(self, view: MixView, aims: dict[str, float], now_ms: int) -> dict[str, Value]:
        facts: dict[str, Value] = {}
        for name in self._steered:
            facts[f"{name}_results"] = 0.0
            facts[f"can_raise_{name}"] = facts[f"can_lower_{name}"] = False
            if expected := view.dosed.get(name):
                facts[f"{name}_expected"] = expected.value
                aim = aims.get(name, math.nan)
                facts[f"{name}_off"] = expected.value - aim
                facts[f"{name}_off_share"] = abs(expected.value / aim - 1)
                facts[f"{name}_noise"] = expected.noise
                facts[f"{name}_results"] = float(expected.results)
                facts[f"{name}_doubted"] = expected.doubted
                if expected.sampled_ms is not None:
                    facts[f"{name}_checked_h"] = max(now_ms - expected.sampled_ms, 0) / 3_600_000
        return facts
