"""BTP, BTT and the burn-rise point of the whole strand, from one row of readings."""

import math
from typing import NamedTuple

import numpy as np

from sinterwise.arrays import Flags, Floats
from sinterwise.plant.peak import Peak, find_peak
from sinterwise.plant.repair import Repair
from sinterwise.plant.samples import Fault, Row
from sinterwise.plant.signals import SIDES
from sinterwise.plant.strand import Strand

USUAL_ROWS = 240
"""The usual difference between the sides is an average over about this many rows."""

USUAL_AFTER_ROWS = 10
"""Before this many rows, too little is known of the usual difference to judge a row by it."""


class Side(NamedTuple):
    name: str
    """`a`, `b`, or empty where each box has one thermocouple."""
    peak: Peak


class Measurement(NamedTuple):
    """What is not known is NaN. Whether to trust it is for the rules to say."""

    btp_m: float
    btp_box: float
    btt_c: float
    brp_m: float
    not_burnt_through: bool
    """The last box is hottest on some side, so BTP is only a lower bound."""
    peak_past_sensors: bool
    """The last working sensor is hottest, but is not the last box: a lower bound too."""
    peak_rise_c: float
    rival_drop_c: float
    rival_distance_m: float
    failed_sensors: int
    failed_near_peak: int
    side_gap_m: float
    """How far the difference between the sides' BTP is from its usual value."""
    side_lost: bool
    sides: tuple[Side, ...]
    profile: Floats
    """Temperatures as `Gauge.sides` × boxes, with failed sensors rebuilt where possible."""
    failed: Flags


class GaugeMemory(NamedTuple):
    sides: tuple[str, ...]
    time_ms: int
    profile: Floats
    expected: Flags
    """The boxes that have a sensor: those declared, and those ever heard from."""
    last_btp_m: tuple[float, ...]
    usual_gap: tuple[float, ...]
    """Side a less side b, in BTP, BTT and burn-rise point."""
    usual_rows: int


class Gauge:
    def __init__(self, strand: Strand, repair: Repair | None = None) -> None:
        geometry = self._geometry = strand.geometry
        sensors = [(i, s) for i, s in enumerate(strand.columns) if s.is_thermocouple]
        self.sides = tuple(side for side in SIDES if any(s.side == side for _, s in sensors))
        shape = len(self.sides), geometry.count
        self.columns = np.full(shape, -1)
        """Where each box of each side stands in a row; -1 for a box without a sensor."""
        self._declared = np.zeros(shape, np.bool_)
        for column, signal in sensors:
            place = self.sides.index(signal.side), (signal.box or 0) - 1
            self.columns[place], self._declared[place] = column, signal.declared
        self._fitted = self.columns >= 0
        self._blank = np.where(self._fitted, 0.0, np.nan)
        self._centres = np.array(geometry.centres_m)
        self._burn_rise_c = float(strand.burn_rise_c)
        self._given = [strand.names.index(name) for name in ("btp_m", "btp_box", "btt_c")]
        fits = repair is not None and repair.mean.shape == shape
        self._repair = repair if repair and fits else Repair.untrained(*shape)

    def resume(self, old: GaugeMemory | None) -> GaugeMemory:
        if old and old.sides == self.sides and old.profile.shape == self.columns.shape:
            return old._replace(expected=(old.expected & self._fitted) | self._declared)
        nothing = np.full(self.columns.shape, np.nan)
        last_btp_m = (math.nan,) * len(self.sides)
        return GaugeMemory(self.sides, 0, nothing, self._declared, last_btp_m, (0.0,) * 3, 0)

    def profile(self, values: Floats) -> Floats:
        """The thermocouples of one row, or of each of many, as sides × boxes."""
        return values.take(self.columns, axis=-1) + self._blank

    def measure(self, memory: GaugeMemory, row: Row) -> tuple[GaugeMemory, Measurement]:
        profile = self.profile(row.values)
        heard = (row.faults.take(self.columns) != Fault.SILENT.value) & self._fitted
        expected = memory.expected | heard
        failed = expected & np.isnan(profile)
        failed_sensors = int(np.count_nonzero(failed))
        if failed_sensors:
            since_ms = abs(row.time_ms - memory.time_ms)
            profile = self._repair.rebuild(profile, failed, memory.profile, since_ms)

        peaks = [
            find_peak(profile, failed, side, self._centres, last_m, self._burn_rise_c)
            for side, last_m in enumerate(memory.last_btp_m)
        ]
        found = [Side(n, p) for n, p in zip(self.sides, peaks, strict=True) if p is not None]
        # A side that is mostly rebuilt says less than the other side and the usual difference.
        sides = [side for side in found if side.peak.failed_share <= 0.5] or found
        memory = GaugeMemory(
            self.sides,
            row.time_ms,
            profile,
            expected,
            tuple(math.nan if peak is None else peak.btp_m for peak in peaks),
            memory.usual_gap,
            memory.usual_rows,
        )
        memory, peak, side_gap_m, side_lost = self._join(memory, sides, row)
        return memory, Measurement(
            peak.btp_m,
            self._geometry.to_box(peak.btp_m),
            peak.btt_c,
            peak.brp_m,
            peak.not_burnt_through,
            peak.past_sensors,
            peak.rise_c,
            peak.rival_drop_c,
            peak.rival_distance_m,
            failed_sensors,
            peak.failed_near,
            side_gap_m,
            side_lost,
            tuple(sides),
            profile,
            failed,
        )

    def _join(
        self, memory: GaugeMemory, sides: list[Side], row: Row
    ) -> tuple[GaugeMemory, Peak, float, bool]:
        """The strand's one peak, how unusual the sides' difference is, and whether one is lost."""
        if not sides:
            btp_m, btp_box, btt_c = row.values[self._given].tolist()
            btp_m = self._geometry.to_metres(btp_box) if math.isnan(btp_m) else btp_m
            return memory, Peak(btp_m, btt_c), math.nan, False
        name, first = sides[0]
        if not name:
            return memory, first, math.nan, False
        if len(sides) == 1:
            half = -0.5 if name == "a" else 0.5
            btp_m, btt_c, brp_m = (first[i] + half * memory.usual_gap[i] for i in range(3))
            btp_m = min(btp_m, self._geometry.length_m)
            other = "b" if name == "a" else "a"
            lost = other in self.sides and bool(memory.expected[self.sides.index(other)].any())
            return memory, first._replace(btp_m=btp_m, btt_c=btt_c, brp_m=brp_m), math.nan, lost

        second = sides[1].peak
        changes = [first[i] - second[i] - usual for i, usual in enumerate(memory.usual_gap)]
        side_gap_m = abs(changes[0]) if memory.usual_rows >= USUAL_AFTER_ROWS else math.nan
        # With no burn-rise point on a side, the bed is cold and its peaks teach nothing.
        if not math.isnan(changes[2]):
            rows = min(memory.usual_rows + 1, USUAL_ROWS)
            usual = tuple(u + c / rows for u, c in zip(memory.usual_gap, changes, strict=True))
            memory = memory._replace(usual_gap=usual, usual_rows=rows)
        return memory, first.joined(second), side_gap_m, False
