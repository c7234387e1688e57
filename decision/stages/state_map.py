"""What `state.yaml` says of a BTP and BTT other than the present ones."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sinterwise.arrays import Floats, Ints
from sinterwise.decision.answer import KNOWN_STATES, State
from sinterwise.plant.settings.strand import Strand
from sinterwise.rules.engine import Fired, RuleBase, Value
from sinterwise.rules.engine.runtime.cuts import Cuts

GRID = 24
"""Cells along an axis whose borders slant, so that no set of cuts follows them exactly."""

_PLACED = frozenset({"btp_m", "btp_box", "btt_c", "not_burnt_through", "peak_past_sensors"})
_STATES: dict[Value, State] = {state.value: state for state in State}


class Cells(NamedTuple):
    """The plane of BTP and BTT, cut at these inner edges into rectangles of one state each."""

    btp_edges_m: Floats
    btt_edges_c: Floats
    states: Ints
    """By BTP and then BTT: an index into `KNOWN_STATES`, or -1 where the state is unknown."""


class StateMap:
    """The state for any BTP and BTT. Other readings keep their values from `facts`."""

    def __init__(self, strand: Strand, rules: RuleBase) -> None:
        self._geometry = strand.geometry
        self._file = rules["state"]
        model = self._file.model
        # BTP and BTT are taken to stand where they are placed, so their averages do too.
        self._levels = [
            (trend.name, trend.subject)
            for trend in model.trends
            if trend.subject in _PLACED and trend.function != "change" and trend.name in model.reads
        ]
        placed = _PLACED.union(name for name, _ in self._levels)
        self._others = tuple(sorted(model.reads - placed))
        self._deciding = tuple(sorted(model.decided_by - placed))
        conditions = [rule.condition for rule in model.rules]
        self._axes = {
            axis: Cuts(
                conditions,
                {axis, *(name for name, subject in self._levels if subject == axis)},
                model.scope.variables,
                also_moving=placed,
            )
            for axis in ("btp_box", "btp_m", "btt_c")
        }
        self._cached_cells = lru_cache(maxsize=64)(self._cells)

    def classify(
        self, facts: Mapping[str, Value], btp_m: float, btt_c: float
    ) -> tuple[State, tuple[Fired, ...]]:
        values: dict[str, Value] = {
            "btp_m": btp_m,
            "btp_box": self._geometry.to_box(btp_m),
            "btt_c": btt_c,
            "not_burnt_through": btp_m >= self._geometry.centres_m[-1],
            "peak_past_sensors": False,
        }
        for name in self._others:
            values[name] = facts.get(name)
        for name, subject in self._levels:
            values[name] = values[subject]
        concluded, fired, _ = self._file.run(values)
        return _STATES[concluded["state"]], fired

    def cells(self, facts: Mapping[str, Value]) -> Cells:
        return self._cached_cells(*self.others(facts))

    def others(self, facts: Mapping[str, Value]) -> list[Value]:
        """The other readings that the state depends on. None stands for NaN, which equals
        nothing."""
        return [value if value == value else None for value in map(facts.get, self._deciding)]

    def _cells(self, *others: Value) -> Cells:
        facts = dict(zip(self._deciding, others, strict=True))
        geometry = self._geometry
        in_boxes = self._cuts(facts, "btp_box", geometry.count * 0.7, geometry.count + 0.5)
        in_metres = self._cuts(facts, "btp_m", geometry.length_m * 0.7, geometry.length_m)
        btp_edges = sorted({*in_metres, *map(geometry.to_metres, in_boxes), geometry.centres_m[-1]})
        btt_edges = sorted(self._cuts(facts, "btt_c", 200, 560))
        states = [
            [self.classify(facts, btp_m, btt_c)[0] for btt_c in _middles(btt_edges)]
            for btp_m in _middles(btp_edges)
        ]
        index = [
            [KNOWN_STATES.index(s) if s in KNOWN_STATES else -1 for s in row] for row in states
        ]
        return Cells(np.array(btp_edges, float), np.array(btt_edges, float), np.array(index))

    def _cuts(self, facts: Mapping[str, Value], name: str, low: float, high: float) -> list[float]:
        cuts = self._axes[name].at(facts)
        return np.linspace(low, high, GRID + 1).tolist() if cuts is None else cuts


def _middles(edges: list[float]) -> list[float]:
    """A point in each cell, the two open-ended ones too."""
    if not edges:
        return [350.0]
    return [edges[0] - 0.01, *((a + b) / 2 for a, b in pairwise(edges)), edges[-1] + 0.01]
