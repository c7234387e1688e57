"""What operators are told: `advice.yaml` chooses, and this sizes the moves and keeps the alerts."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple, cast

from sinterwise.decision.answer import Action, Alert, Forecast, State
from sinterwise.decision.control.btp_projection import BtpProjector, Projection, Track
from sinterwise.decision.control.made_moves import DAY_MIN
from sinterwise.decision.control.moves import DIRECTIONS, Mover, Reach
from sinterwise.decision.control.orders import Order
from sinterwise.decision.findings import ChosenMove, Findings
from sinterwise.decision.situation import Situation
from sinterwise.decision.stages.lab_facts import lab_variables
from sinterwise.decision.stages.observing import present_variables
from sinterwise.plant.sensors.intake import NEVER
from sinterwise.plant.settings.controls import BTP, USUAL, Control
from sinterwise.plant.settings.strand import Strand
from sinterwise.rules.engine import FileSpec, Fired, RuleBase, Timers, Value, Variable

FORECAST_S = 900
"""The rules read the forecast whose horizon is nearest to this."""

_SOON = "soon_chance_over_burning", "soon_chance_under_burning"
_HIGHEST = "highest_chance_over_burning", "highest_chance_under_burning"
DOUBT = "alert_check_thresholds"

_NO_RULE = "No rule in advice.yaml opens it for these readings."


def _names(controls: Sequence[Control]) -> tuple[str, ...]:
    """As rules name them. The draught is a damper or a fan."""
    return tuple("draught" if it.name in ("damper", "fan_flow") else it.name for it in controls)


@lru_cache(maxsize=1024)
def _room_facts(names: tuple[str, ...], room: int) -> dict[str, bool]:
    """The `can_raise_…` and `can_lower_…` facts, from the bits of `Reach.room`."""
    pairs = enumerate(product(names, DIRECTIONS))
    return {f"can_{way}_{name}": bool(room >> bit & 1) for bit, (name, way) in pairs}


def _pulling_together(controls: Sequence[Control]) -> tuple[str, str, str]:
    """The invariant that no two moves push BTP in opposite directions. The shipped invariants
    cannot name a plant's own controls."""
    moves = [(f"move_{n}", it.gain > 0) for n, it in zip(_names(controls), controls, strict=True)]
    later, earlier = (
        " or ".join(f"{move} = {'raise' if delays == way else 'lower'}" for move, delays in moves)
        for way in (True, False)
    )
    return (
        "no-opposing-moves",
        f"not (({later}) and ({earlier}))",
        "One move would make BTP later, and another earlier.",
    )


def rule_file(strand: Strand) -> FileSpec:
    def number(name: str, unit: str, meaning: str, high: float = math.inf) -> Variable:
        return Variable(name, meaning, unit=unit, low=0, high=high)

    def minutes(name: str, meaning: str) -> Variable:
        return number(name, "min", f"{meaning}, up to a day", DAY_MIN)

    controls = strand.controls.resolve(strand.columns)
    moves, room = [f"move_{name}" for name in _names(controls)], _room_facts(_names(controls), 0)
    ahead = "in the forecast nearest to 15 minutes"
    states = tuple(state.value for state in State)
    inputs = (
        number("settling_box", "box", "where BTP will settle once every move has taken effect"),
        Variable("pending_m", "how much later the moves already made will yet make BTP", unit="m"),
        minutes("watched_min", "how long BTP has been followed since the last stop"),
        minutes("unknown_min", "how long ago the state was last known, or the strand stood"),
        minutes("since_move_min", "how long ago anyone moved a control"),
        minutes("since_earlier_advice_min", "how long ago an earlier BTP was last advised"),
        minutes("since_later_advice_min", "how long ago a later BTP was last advised"),
        Variable(
            "sudden", "BTP or its forecast has just jumped, as after one bad reading", kind="flag"
        ),
        Variable("forecast_state", f"the state {ahead}", kind="choice", choices=states),
        number("forecast_btp_box", "box", f"BTP {ahead}"),
        number("chance_over_burning", "", f"the probability {ahead}", 1),
        number("chance_under_burning", "", f"the probability {ahead}", 1),
        *(number(name, "", "the probability in the nearest forecast", 1) for name in _SOON),
        *(number(name, "", "the highest probability in any forecast", 1) for name in _HIGHEST),
        *(Variable(name, "the control has room for a step", kind="flag") for name in room),
    )
    ways = (*DIRECTIONS, "none")
    outputs = (
        *(Variable(n, "the advice", kind="choice", choices=ways, default="none") for n in moves),
        Variable("aim_box", "where the move should make BTP settle", unit="box"),
        Variable("hold_moves", "advise no move for now", kind="flag", default=False),
        Variable("quality_gate", "ask the quality advisors", kind="flag", default=False),
    )
    still = " and ".join(f"{name} = none" for name in moves)
    invariants = (
        (
            "gate-only-when-normal",
            "state = normal or not quality_gate",
            "The quality advisors are trained on the normal state, and hold nowhere else.",
        ),
        (
            "no-blind-moves",
            f"not (state = unknown or restarting) or ({still})",
            "No move can be sized on a stopped or restarting strand, or from untrusted readings.",
        ),
        *([_pulling_together(controls)] if controls[-1].name not in USUAL else []),
    )
    return FileSpec(
        "advice",
        inputs=present_variables(strand) + inputs + lab_variables(strand),
        outputs=outputs,
        after=("signals", "state"),
        invariants=invariants,
        thresholds=(("move_stands", 6.0), ("upset_share", 0.25), ("least_model_share", 0.25)),
    )


class AdviceMemory(NamedTuple):
    track: Track
    timers: Timers
    alerts: dict[str, int]
    """When each active alert was raised."""
    earlier_advised_ms: int
    later_advised_ms: int
    order: Order | None = None
    known_ms: int | None = None
    """When the state was last known, or the strand stood. Unlike a timer, it outlasts a gap."""


class Advice(NamedTuple):
    """What `advice.yaml` decided for one row."""

    actions: tuple[Action, ...]
    alerts: tuple[Alert, ...]
    gate_open: bool
    gate_reason: str
    """Why the gate is shut; empty if it is open."""
    fired: tuple[Fired, ...]


class AdviceStage:
    def __init__(self, strand: Strand, rules: RuleBase) -> None:
        controls = strand.controls.resolve(strand.columns)
        self._tracker = BtpProjector(strand, controls, rules.thresholds)
        self._mover = Mover(controls)
        self._file, self._geometry = rules["advice"], strand.geometry
        self._stands_ms = rules.thresholds["move_stands"] * 60_000
        self._names = _names(controls)
        self._findings = Findings(self._file, self._names, BTP)

    def resume(self, old: AdviceMemory | None) -> AdviceMemory:
        if old:
            return old._replace(track=self._tracker.resume(old.track))
        return AdviceMemory(self._tracker.resume(None), {}, {}, NEVER, NEVER)

    def run(
        self,
        memory: AdviceMemory,
        now: Situation,
        forecasts: Sequence[Forecast],
        *,
        heard: bool = True,
    ) -> tuple[AdviceMemory, Advice]:
        """`heard` is false if the advice on earlier rows is shown to nobody."""
        track, timers, standing, earlier_ms, later_ms, order, known_ms = memory
        now_ms = now.time_ms
        if known_ms is None or now.state is not State.UNKNOWN or now.facts["stopped"]:
            known_ms = now_ms
        if now.after_gap:
            timers, standing, order = {}, {}, None
        forecast = min(forecasts, key=_from_horizon) if forecasts else None
        stands = order and now_ms - order.since_ms < self._stands_ms
        if order and order.unseen_change and heard and not stands:
            # Assume that the move was made. Otherwise the operator would be told to repeat it.
            track, course = self._tracker.run(
                track, now, forecast, (order.control, order.unseen_change)
            )
            order = None
        else:
            track, course = self._tracker.run(track, now, forecast)
        if order and stands:
            course = order.steadied(course, now_ms)
        reach = self._mover.reach(track.controls)

        facts: dict[str, Value] = {**_room_facts(self._names, reach.room)}
        facts["settling_box"] = self._geometry.to_box(course.settling_m)
        facts["pending_m"], facts["sudden"] = course.pending_m, course.sudden
        facts["watched_min"], facts["since_move_min"] = course.watched_min, course.since_move_min
        facts["unknown_min"] = min((now_ms - known_ms) / 60_000, DAY_MIN)
        facts["since_earlier_advice_min"] = min((now_ms - earlier_ms) / 60_000, DAY_MIN)
        facts["since_later_advice_min"] = min((now_ms - later_ms) / 60_000, DAY_MIN)
        if forecast:
            self._add_forecast(facts, forecast)
        if chances := [each.probabilities[::2] for each in forecasts if each.probabilities]:
            facts.update(zip(_SOON, chances[0], strict=True))
            facts.update(zip(_HIGHEST, map(max, zip(*chances, strict=True)), strict=True))
        said, fired, timers = now.run_rules(self._file, facts, timers)

        moves, diagnoses, alerts = self._findings.of(said, fired, timers, standing, now_ms)
        actions: list[Action] = []
        if moves and now.usable and not _thresholds_in_doubt(said, now):
            actions, order = self._moves(moves, said, reach, course, order, now_ms)
        else:
            order = None
        for action in actions:
            if action.effect_m < 0:
                earlier_ms = now_ms
            else:
                later_ms = now_ms
        actions += diagnoses
        standing = {alert.name: alert.since_ms for alert in alerts}
        gate_open = said["quality_gate"] is True and now.state is State.NORMAL
        why_shut = "" if gate_open else _why_shut(now.state, now.reason, fired)
        return (
            AdviceMemory(track, timers, standing, earlier_ms, later_ms, order, known_ms),
            Advice(tuple(actions), alerts, gate_open, why_shut, fired),
        )

    def _add_forecast(self, facts: dict[str, Value], forecast: Forecast) -> None:
        facts["forecast_state"] = forecast.state.value
        facts["forecast_btp_box"] = self._geometry.to_box(forecast.btp_m.value)
        if forecast.probabilities:
            facts["chance_over_burning"], _, facts["chance_under_burning"] = forecast.probabilities

    def _moves(
        self,
        moves: Sequence[ChosenMove],
        said: Mapping[str, Value],
        reach: Reach,
        course: Projection,
        order: Order | None,
        now_ms: int,
    ) -> tuple[list[Action], Order | None]:
        """If the rules ask for several moves, each covers the distance that the earlier ones
        leave."""
        aim_box = cast(float, said["aim_box"])
        aim_m = self._geometry.to_metres(max(aim_box, 1.0)) if math.isfinite(aim_box) else math.nan
        actions, leading = [], None
        for number, way, rule in moves:
            known = order if order and order[:2] == (number, way) else None
            if not course.settling_m > 0 or (course.sudden and not known):
                continue
            if action := self._mover.move(number, way, rule, reach, course, aim_m):
                leading = leading or known or Order.of(number, action, course, now_ms)
                actions.append(action)
                course = course._replace(settling_m=course.settling_m + action.effect_m)
        return actions, leading


def _thresholds_in_doubt(said: Mapping[str, Value], now: Situation) -> bool:
    """Holds the moves even if the rules raise this alert and still advise toward the doubted
    band."""
    return said.get(DOUBT) is True and not now.measurement.not_burnt_through


def _from_horizon(forecast: Forecast) -> int:
    return abs(forecast.horizon_s - FORECAST_S)


def _why_shut(state: State, reason: str, fired: tuple[Fired, ...]) -> str:
    if state is not State.NORMAL:
        named = state.replace("_", "-")
        return f"The state is {named}, and quality is estimated only in the normal state. {reason}"
    shutting = " ".join(rule.because for rule in fired if "quality_gate" in rule.concludes)
    return f"The state is normal, but the quality gate is shut. {shutting or _NO_RULE}"
