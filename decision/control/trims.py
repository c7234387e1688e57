"""The size of a move that brings the sinter to an aim, and when each control was last moved."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.mix.tracking import MixTracker, Tracked
from sinterwise.arrays import Floats
from sinterwise.decision.answer import Action
from sinterwise.decision.control.made_moves import DAY_MIN
from sinterwise.decision.control.moves import DIRECTIONS, Mover, Reach, rounded
from sinterwise.plant.sensors.intake import NEVER
from sinterwise.plant.settings.mix import Proportioning
from sinterwise.rules.engine import Fired, Value

MOVED_SHARE = 0.012
"""A setting that has changed by this much has been moved."""

_NUDGE = 1.01
_TRIED = np.linspace(0, 1, 9)
"""Shares of the largest step. Between two of them, a result follows the control in a line."""


class Anchor(NamedTuple):
    """Where a control stood after its last move. A feeder's place is its ratio to the others."""

    setting: float
    moved_ms: int


class Room(NamedTuple):
    """What the controls of the mix can do now."""

    inputs: Floats
    reach: Reach
    signs: list[int]
    """Whether more of each control raises its target, lowers it, or does nothing."""


class Trimmer:
    """Sizes the moves of flux and coke, and notices when someone makes one."""

    def __init__(self, described: Proportioning, tracker: MixTracker) -> None:
        self.tracker, self._controls = tracker, described.controls
        self._mover, balance = Mover(described.controls), tracker.balance
        self._places = [balance.inputs.index(control.signals[0]) for control in self._controls]
        self._targets = [balance.targets.index(control.acts_on) for control in self._controls]
        self._nudges = np.ones((len(self._places) + 1, len(balance.inputs)))
        self._nudges[range(len(self._places)), self._places] = _NUDGE
        self._others = [
            place
            for place, feeder in enumerate(described.feeders)
            if place not in self._places and not feeder.settings.returns
        ]

    def anchored(
        self, anchors: Mapping[str, Anchor], tracked: Tracked, now_ms: int
    ) -> dict[str, Anchor]:
        if not tracked.dosing.readings:
            return {}
        shares, new = tracked.dosing.shares.tolist(), {}
        others = sum(shares[place] for place in self._others) or 1.0
        for control, place in zip(self._controls, self._places, strict=True):
            setting = shares[place] / (others if place < tracked.dosing.feeders else 1.0)
            old = anchors.get(control.name, Anchor(setting, NEVER))
            moved = abs(setting - old.setting) > MOVED_SHARE * abs(old.setting)
            new[control.name] = Anchor(setting, now_ms) if moved else old
        return new

    def room(self, tracked: Tracked) -> Room:
        assert tracked.corrected
        inputs = tracked.dosing.inputs
        *nudged, now = self.tracker.balance.logs(
            inputs * self._nudges, tracked.corrected.yields
        ).tolist()
        signs = [
            (it[k] > now[k]) - (it[k] < now[k]) for it, k in zip(nudged, self._targets, strict=True)
        ]
        return Room(inputs, self._mover.reach_at(inputs.take(self._places)), signs)

    def facts(self, anchors: Mapping[str, Anchor], room: Room, now_ms: int) -> dict[str, Value]:
        """For each target: whether its controls have room, and when one was last moved."""
        _, reach, signs = room
        facts: dict[str, Value] = {}
        moved_ms: dict[str, int] = {}
        for number, control in enumerate(self._controls):
            target = control.acts_on
            moved_ms[target] = max(moved_ms.get(target, NEVER), anchors[control.name].moved_ms)
            facts[f"{target}_since_move_min"] = min((now_ms - moved_ms[target]) / 60_000, DAY_MIN)
            for word, way in DIRECTIONS.items():
                can = signs[number] != 0 and reach.has_room(number, way * signs[number])
                facts[f"can_{word}_{target}"] = facts.get(f"can_{word}_{target}") or can
        return facts

    def move(
        self,
        tracked: Tracked,
        room: Room,
        target: str,
        way: int,
        aim: float,
        rule: Fired,
        minutes: Floats,
    ) -> Action | None:
        """A move of the first control that has room. None if no step brings the target nearer its
        aim."""
        assert tracked.corrected
        inputs, reach, signs = room
        for number, control in enumerate(self._controls):
            place, direction = self._places[number], way * signs[number]
            if control.acts_on != target or not direction:
                continue
            present, tried = inputs.item(place), np.repeat([inputs], len(_TRIED), axis=0)
            steps = _TRIED * reach.steps.item(number, int(direction > 0), 1)
            tried[:, place] += direction * steps
            results = self.tracker.expected(tracked.corrected, tried)[:, self._targets[number]]
            wanted = float(np.interp(way * aim, way * results, steps))
            if wanted > 0 and (suggested := self._mover.sized(number, direction, wanted, reach)):
                before, due_s = results.item(0), 60.0 * round(minutes[place])
                after = float(np.interp(abs(suggested - present), steps, results))
                return Action(
                    control.name,
                    direction,
                    rounded(present),
                    suggested,
                    suggested / present - 1,
                    control.signals[0].unit,
                    np.nan,
                    due_s,
                    due_s,
                    rule,
                    target,
                    before,
                    after,
                )
        return None
