"""The first half of a decision: measure the row, and let the rules say what state it shows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sinterwise.decision.answer import Operation, Seen, State
from sinterwise.decision.reserved_names import reserved_names
from sinterwise.decision.situation import MEASURED_INPUTS, Situation, input_columns, input_names
from sinterwise.decision.stages.signal_facts import SignalFacts
from sinterwise.plant.measurement.gauge import Gauge, GaugeMemory, Measurement
from sinterwise.plant.samples import Row
from sinterwise.plant.sensors.repair import Repair
from sinterwise.plant.settings.signals import Signal
from sinterwise.plant.settings.strand import Strand
from sinterwise.rules.engine import FileSpec, Fired, RuleBase, Timers, Value, Variable
from sinterwise.rules.engine.runtime.windows import TrendWindows

NO_RULE = "No rule gives a state for these readings."
_NO_BTP, _NO_BTT = (
    f"There is no good reading of {what}, and no rule gives a state without it."
    for what in ("BTP (btp_m or btp_box)", "BTT (btt_c)")
)

SLOW_STEPS, KEPT_STEPS, FIRST_STEP_MS = 2.5, 3, 1_500_000
"""On a slow feed, a gap is this many times the longest of its last few steps."""

USUAL_DRAUGHT_MS = 3_600_000

_WITHHELD = dict.fromkeys(("btp_m", "btp_box", "btt_c", "brp_m"), math.nan)
_measured_inputs = attrgetter(*MEASURED_INPUTS)


def present_variables(strand: Strand) -> tuple[Variable, ...]:
    """What every rule file can read: what was measured, and then each signal."""
    measured = _measured_variables(strand)
    taken = {variable.name for variable in measured} & reserved_names(strand)
    return measured + tuple(
        _signal_variable(signal) for signal in strand.columns if signal.name not in taken
    )


def _signal_variable(signal: Signal) -> Variable:
    name, formula, own = signal.name, signal.formula, signal.declared or signal.box is not None
    if signal.word:
        return Variable(name, "a word that thresholds.yaml lists", kind="choice", own=own)
    meaning = formula or "a signal's mean over the period"
    return Variable(
        name,
        meaning,
        unit=signal.unit,
        low=signal.min,
        high=signal.max,
        worked_out=formula,
        own=own,
    )


def _measured_variables(strand: Strand) -> tuple[Variable, ...]:
    """Fields of `Measurement`, by their names, and a few facts of the whole strand."""
    length_m, boxes = strand.geometry.length_m, strand.geometry.count

    def number(name: str, unit: str, meaning: str, low: float, high: float) -> Variable:
        return Variable(name, meaning, unit=unit, low=low, high=high)

    def count(name: str, meaning: str, low: int, high: int) -> Variable:
        return Variable(name, meaning, low=low, high=high, whole=True)

    def flag(name: str, meaning: str) -> Variable:
        return Variable(name, meaning, kind="flag")

    return (
        replace(
            number("btp_m", "m", "the burn-through point, from the start of box 1", 0, length_m),
            formula=_metres_from_box(strand.geometry.lengths_m),
        ),
        number("btp_box", "box", "the same, where the centre of box k is k.0", 0.5, boxes + 0.5),
        number("btt_c", "°C", "the burn-through temperature", 0, 1000),
        number("brp_m", "m", "the burn-rise point", 0, length_m),
        flag("not_burnt_through", "the last box is hottest, on either side"),
        flag("peak_past_sensors", "the last working sensor is hottest, but is not the last box"),
        number("peak_rise_c", "°C", "the peak's height over the coldest box before it", 0, 1000),
        number("rival_drop_c", "°C", "how much lower a second hump is, if there is one", -50, 1000),
        number("rival_distance_m", "m", "how far that hump is from the peak", 0, length_m),
        count("failed_sensors", "thermocouples with no good reading", 0, 2 * boxes),
        count("failed_near_peak", "the same, among the five boxes around the peak", 0, 5),
        number("side_gap_m", "m", "how much the sides' BTP differ beyond the usual", 0, length_m),
        flag("side_lost", "one of two sides cannot be measured"),
        number(
            "hottest_c", "°C", "the hottest working thermocouple; missing if none works", 0, 1000
        ),
        count("wrong_units", "signals that have switched to another unit", 0, len(strand.names)),
        number("dip_c", "°C", "the most by which a box is colder than both neighbours", 0, 1000),
        count("dip_box", "the number of that box", 1, boxes),
        flag("unknown_word", "a word such as the grade is missing, or is not in its table"),
        number("strand_length_m", "m", "the length of all boxes together", length_m, length_m),
        count("box_count", "the number of boxes", boxes, boxes),
    )


def _metres_from_box(lengths_m: tuple[float, ...]) -> str:
    """`Geometry.to_metres` in the rules' own language, so that proofs tie the two together."""
    bends = (
        f" + max(btp_box - {box + 0.5}, 0) * {after - before!r}"
        for box, (before, after) in enumerate(pairwise(lengths_m), 1)
        if after != before
    )
    return f"(btp_box - 0.5) * {lengths_m[0]!r}{''.join(bends)}"


def signals_file(strand: Strand) -> FileSpec:
    conclusions = {
        "stopped": "the strand stands still; the state is unknown",
        "creeping": "it runs far below its working speed; earlier moves are forgotten",
        "untrusted": "BTP and BTT cannot be believed; the state is unknown",
        "restarting": "the bed has not yet settled after a stop",
        "ambiguous_peak": "the profile has two humps of nearly one height",
        "sides_disagree": "the sides differ much more than they usually do",
        "stop_doubted": "the speed says stopped, but the bed does not; the operation is unknown",
    }
    outputs = (Variable(n, text, kind="flag", default=False) for n, text in conclusions.items())
    meaning = "the main suction, or else the fan flow, as a share of its last hour of running"
    inputs = (
        *present_variables(strand),
        Variable("draught_share", meaning, low=0),
        Variable(
            "after_gap", "this period ends a silence that did not begin in a stop", kind="flag"
        ),
    )
    return FileSpec("signals", inputs=inputs, outputs=tuple(outputs))


def state_file(strand: Strand) -> FileSpec:
    states = tuple(state.value for state in State)
    return FileSpec(
        "state",
        inputs=present_variables(strand),
        outputs=(
            Variable(
                "state", "how the bed burns", kind="choice", choices=states, default="unknown"
            ),
            Variable("hot", "the bed burns hotter than it should", kind="flag", default=False),
        ),
        after=("signals",),
        timed=False,
        complete=("state",),
        skipped_when="stopped or untrusted",
        withheld=(*_WITHHELD, "failed_near_peak"),
    )


class ObserverMemory(NamedTuple):
    gauge: GaugeMemory
    timers: Timers
    operation: Operation = Operation.UNKNOWN
    steps_ms: tuple[int, ...] = ()
    """The times between the last few rows."""
    usual_draught: tuple[float, ...] = (math.nan, math.nan)
    """The usual levels of the main suction and the fan flow."""
    windows: TrendWindows = ()


class Observer:
    """The first stage: it measures a row, and runs `signals.yaml` and `state.yaml`."""

    def __init__(self, strand: Strand, rules: RuleBase, repair: Repair | None) -> None:
        self.gauge = Gauge(strand, repair)
        self._gap_ms = strand.screening.gap_periods * strand.period_s * 1000
        self._speed, *self._draught = map(strand.names.index, ("speed", "main_suction", "fan_flow"))
        self._signals, self._state = rules["signals"], rules["state"]
        self._fixed: dict[str, Value] = {
            "strand_length_m": strand.geometry.length_m,
            "box_count": float(strand.geometry.count),
        }
        measured = [v.name for v in _measured_variables(strand) if v.name in Measurement._fields]
        self._measured, self._measured_of = measured, attrgetter(*measured)
        self._signal_facts = SignalFacts(strand, rules, frozenset((*measured, *self._fixed)))
        self._no_inputs = np.full(len(input_names(strand)) + 1, np.nan)
        self._measured_columns = input_columns(strand, MEASURED_INPUTS)
        self._no_state = {output.name: output.default for output in state_file(strand).outputs}

    def resume(self, old: ObserverMemory | None) -> ObserverMemory:
        gauge = self.gauge.resume(old and old.gauge)
        windows = self._signal_facts.trends.resume(old.windows if old else ())
        return (old or ObserverMemory(gauge, {}))._replace(gauge=gauge, windows=windows)

    def run(self, memory: ObserverMemory, sent: Row) -> tuple[ObserverMemory, Situation]:
        gauge, found = self.gauge.measure(memory.gauge, sent)
        facts = self._fixed.copy()
        facts.update(zip(self._measured, self._measured_of(found), strict=True))
        row, windows = self._signal_facts.add(facts, sent, memory.windows)

        draught = [row.values.item(column) for column in self._draught]
        facts["draught_share"] = _share(draught, memory.usual_draught)

        step_ms = row.time_ms - memory.gauge.time_ms
        slow_ms = SLOW_STEPS * max(memory.steps_ms, default=FIRST_STEP_MS)
        after_gap = step_ms > self._gap_ms and step_ms > slow_ms
        was_moving = bool(memory.gauge.time_ms) and memory.operation is not Operation.STOPPED
        facts["after_gap"] = after_gap and was_moving
        # A feed may well be quiet while the strand stands, and the restart must not be missed.
        timers = {} if after_gap and memory.operation not in _HALTED else memory.timers
        checked, fired, timers = self._signals.run(facts, timers, row.time_ms)
        if checked["stopped"] or checked["untrusted"]:
            seen = Seen("signals", facts.copy(), timers)
            state, reason = State.UNKNOWN, _reason(fired, "stopped", "untrusted")
            found = found._replace(**_WITHHELD, sides=())  # type: ignore[arg-type]
            facts.update(_WITHHELD, **self._no_state, **checked)
            # With no peak, no sensor is near it or away from it.
            facts["failed_near_peak"] = math.nan
            if checked["stopped"] and found.failed_sensors:  # A cold bed can look like that.
                facts["failed_sensors"] = math.nan
            # What is withheld must reach neither a formula nor a trend.
            row, windows = self._signal_facts.add(facts, sent, memory.windows)
        else:
            seen = Seen("signals", {}, timers)
            facts.update(checked)
            concluded, state_fired, _ = self._state.run(facts)
            facts.update(concluded)
            state, reason = _STATES[concluded["state"]], _reason(state_fired, "state")
            if state is State.UNKNOWN and math.isnan(found.btp_m + found.btt_c):
                reason = _NO_BTP if math.isnan(found.btp_m) else _NO_BTT
            fired += state_fired

        inputs = self._no_inputs.copy()
        inputs[: len(row.values)] = row.values
        if found.failed_sensors:
            inputs[self.gauge.columns[found.failed]] = found.profile[found.failed]
        known = state is not State.UNKNOWN
        if known:
            inputs[self._measured_columns] = _measured_inputs(found)
        else:
            inputs[self._measured_columns] = math.nan
        usable = known and not checked["restarting"]
        operation = _operation(checked, known or not math.isnan(row.values.item(self._speed)))
        now = Situation(
            row.time_ms,
            row.closed,
            state,
            reason,
            usable,
            found,
            inputs,
            facts,
            fired,
            row,
            [seen],
            operation,
            after_gap,
            slopes=sent.slopes,
        )
        steps_ms = (step_ms, *memory.steps_ms[: KEPT_STEPS - 1]) if memory.gauge.time_ms else ()
        usual = memory.usual_draught
        if known:
            usual = _averaged(usual, draught, min(step_ms / USUAL_DRAUGHT_MS, 0.25))
        return ObserverMemory(gauge, timers, operation, steps_ms, usual, windows), now


def _operation(checked: Mapping[str, Value], is_seen: bool) -> Operation:
    if checked["stopped"]:
        return Operation.UNKNOWN if checked["stop_doubted"] else Operation.STOPPED
    if checked["restarting"]:
        return Operation.RESTARTING
    return Operation.RUNNING if is_seen else Operation.UNKNOWN


def _share(values: Sequence[float], usuals: Sequence[float]) -> float:
    """A value as a share of its usual level. It takes the first for which both are known."""
    for value, usual in zip(values, usuals, strict=True):
        if value >= 0 and usual > 0:
            return value / usual
    return math.nan


def _averaged(usuals: Sequence[float], values: Sequence[float], weight: float) -> tuple[float, ...]:
    return tuple(
        [
            value
            if math.isnan(usual)
            else usual + weight * (value - usual)
            if value >= 0
            else usual
            for usual, value in zip(usuals, values, strict=True)
        ]
    )


_HALTED = Operation.STOPPED, Operation.RESTARTING
_STATES: dict[Value, State] = {state.value: state for state in State}


@lru_cache(maxsize=256)
def _reason(fired: tuple[Fired, ...], *facts: str) -> str:
    """Why the first of `facts` that any rule concluded holds."""
    for fact in facts:
        if reasons := [rule.because for rule in fired if fact in rule.concludes]:
            return " ".join(reasons)
    return NO_RULE
