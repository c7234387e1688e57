"""Set aside readings that cannot be right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sinterwise.arrays import Codes, Flags, Floats, Ints, Record, Records, copied, float_fields
from sinterwise.kernels import kernel
from sinterwise.plant.measurement.peak import HOOD_SHARE
from sinterwise.plant.samples import NO_READING, Fault, Samples
from sinterwise.plant.sensors.holding import SENDING, Hold, holds
from sinterwise.plant.sensors.limits import OTHER_UNITS, limits_of, settings_of
from sinterwise.plant.sensors.neighbours import set_aside_misfits
from sinterwise.plant.settings.strand import Strand

QUIET_SPELLS, FIRST_SPELL_MS, SPELL_WEIGHT = 10, 42_000.0, 0.05
"""A sensor is frozen after its `frozen_after_s` plus this many of its usual times between changes.

A thermocouple at the peak changes with every sample, while a healthy one on the flat part, or one
that is coarsely rounded, can stand for a quarter of an hour. So each learns its own usual spell.
"""

GIVEN_FIRST_SPELL_MS = 6 * 3_600_000.0
"""A BTT that the plant works out itself may seldom change, until it shows that it does."""

FEW_BOXES = 4
"""Fewer thermocouples than this say nothing about the whole bed."""

FEW_READINGS, STOOD_MS = 5, 1_200_000.0
"""After fewer readings, a large change may as well be the first right one. Not so if the last has
stood this long, as it does when only changes are sent."""

USUAL_HEAT_MS = 6 * 3_600_000.0
FRESH_HEAT_SHARE = 1.15
"""The fresh heat after a stop is no hotter than this share of the usual hottest box."""

SAME_UNIT_SHARE = 0.05

CARRIED_GROWTH = 2.0
"""A jump that the bed carries along grows by at most this factor from one box to the next."""

SENSOR = float_fields(
    "fault",  # Of what was last sent.
    "read_ms",
    "read",  # The last reading that was possible.
    "changed_ms",
    "usual_ms",  # The usual spell between changes.
    "good_ms",
    "good",  # The last reading that was believed.
    "believed",  # How many were.
    "jumped_ms",  # With the next: its last believed change of over half its `max_jump`.
    "jump",
    "doubted_ms",  # Since when a large change has waited to be confirmed.
    "misread",  # Its first reading in another unit, while that lasts.
    "wet",  # 1 for a box that has been seen under wet mix.
)
"""What is remembered of each signal."""

BED = float_fields(
    "now_ms",
    "stood_ms",  # With the next: when the strand last stood still, and its bed was last cool.
    "cooled_ms",
    "back_ms",  # When the feed last came back from a silence that may have hidden a stop.
    "usual_c",  # Of the hottest box.
    "top_speed",
)


class ScreenMemory(NamedTuple):
    sendings: Records
    sensors: Records
    bed: Records
    """An array of one record, so that the kernel can change it."""


def rescaled(values: Floats, scale: Floats, offset: Floats) -> Floats:
    """Readings in their signals' own units. A placeholder must stay what it is, to be noticed."""
    with np.errstate(over="ignore"):  # An infinity is set aside like any impossible reading.
        return np.where(values == NO_READING, values, values * scale + offset)


class Screen:
    """Checks each reading, and replaces a wrong one by NaN with a `Fault`."""

    def __init__(self, strand: Strand) -> None:
        geometry = strand.geometry
        past_hood = np.greater(geometry.centres_m, HOOD_SHARE * geometry.length_m)
        boxes = strand.thermocouples[1][:, past_hood]
        checked = np.array([signal.check_neighbours for signal in strand.columns])
        self._boxes = np.ascontiguousarray(np.where(checked[boxes], boxes, -1))
        self._limits, self._settings = limits_of(strand), settings_of(strand)
        self._names = strand.names

    def blank(self) -> ScreenMemory:
        sensors = np.full(len(self._limits), np.nan, SENSOR)
        sensors["believed"] = 0
        sensors["usual_ms"] = FIRST_SPELL_MS
        sensors["usual_ms"][self._names.index("btt_c")] = GIVEN_FIRST_SPELL_MS
        return ScreenMemory(
            np.full(len(sensors), np.nan, SENDING), sensors, np.full(1, np.nan, BED)
        )

    def resume(self, old: ScreenMemory, names: Sequence[str]) -> ScreenMemory:
        """What `old`, which is of the signals `names`, knows of those that the strand has now."""
        new = self.blank()
        for was, name in enumerate(names):
            if name in self._names:
                now = self._names.index(name)
                new.sendings[now], new.sensors[now] = old.sendings[was], old.sensors[was]
        return new._replace(bed=old.bed)

    def run(
        self, memory: ScreenMemory, samples: Samples, awaited_ms: Floats | None = None
    ) -> tuple[ScreenMemory, Floats, Codes]:
        """The new memory, the values with NaN where there is none to go by, and the faults."""
        sendings, sensors, bed = map(copied, memory)
        limits, settings, boxes = self._limits, self._settings, self._boxes
        if awaited_ms is not None:
            limits = limits.copy()
            limits["hold_ms"] += awaited_ms * (limits["hold_ms"] > 0)
        faults = holds(*samples, limits, sendings)
        values, settled = _screen(*samples, faults, limits, settings, boxes, sensors, bed)
        set_aside_misfits(values, faults, settled, boxes, settings)
        return ScreenMemory(sendings, sensors, bed), values, faults


@kernel
def _screen(
    time_ms: Ints,
    values: Floats,
    sent: Flags,
    codes: Codes,
    limits: Records,
    all_settings: Records,
    boxes: Ints,
    sensors: Records,
    beds: Records,
) -> tuple[Floats, Flags]:
    """The values, and whether the bed is settled at each. `codes` turn from holds into faults."""
    # Comparisons with NaN are false, so a sensor's first reading passes every test.
    settings, bed = all_settings[0], beds[0]
    screened, settled = np.empty(values.shape), np.empty(len(time_ms), np.bool_)
    not_celsius = np.zeros(len(boxes) + 1, np.bool_)  # The last is for signals of no side.
    restart_ms, confirm_ms = 1000 * settings["restart_s"], 1000 * settings["confirm_s"]
    for i in range(len(time_ms)):
        now = time_ms[i]
        stood = bed["stood_ms"] == bed["now_ms"]
        if stood:  # Up to this sample, however long the feed has been quiet.
            bed["stood_ms"] = now - 1
        restarting = now - bed["stood_ms"] <= restart_ms
        calm = settled[i] = not (restarting or now - bed["cooled_ms"] <= restart_ms)
        watchful = calm and not _bed_moved(values[i], sent[i], limits, sensors, settings)
        if now - bed["now_ms"] > 1000 * settings["new_level_s"]:
            bed["back_ms"] = now
        fresh_c = FRESH_HEAT_SHARE * bed["usual_c"] if now - bed["back_ms"] <= restart_ms else 0.0
        for side in range(len(boxes)):
            too_hot = _no_wet_gas(values[i], sent[i], boxes[side], sensors, settings)
            not_celsius[side] = too_hot and not stood
        for j in range(values.shape[1]):
            sensor, limit, hold = sensors[j], limits[j], codes[i, j]
            if sent[i, j]:
                value = abs(values[i, j]) if limit["unsigned"] else values[i, j]
                fault = Fault.BAD.value if np.isnan(value) else Fault.IMPOSSIBLE.value
                if limit["min"] <= value <= limit["max"] and value != NO_READING:
                    free = hold == Hold.EXPIRED or _is_expected(bed, limit, value, restarting)
                    watched = watchful and not sensor["good"] < value <= fresh_c
                    if not_celsius[int(limit["side"])] or _is_misread(sensor, limit, value):
                        fault = Fault.WRONG_UNIT.value
                    elif _is_frozen(sensor, limit, settings, value, now, calm):
                        fault = Fault.FROZEN.value
                    elif (watched and _is_spike(sensors, j, limit, settings, value, now)) or (
                        not free and _is_unconfirmed(sensor, limit, confirm_ms, value, now)
                    ):
                        fault = Fault.SPIKE.value
                    else:
                        fault = _believe(sensor, limit, value, now)
                    sensor["read_ms"], sensor["read"] = now, value
                sensor["fault"] = fault
            elif hold == Hold.EXPIRED:
                screened[i, j], codes[i, j] = np.nan, Fault.SILENT.value
                continue
            waits = sensor["fault"] == Fault.SPIKE.value and sensor["doubted_ms"] <= now
            if waits and hold == Hold.UNCHANGED and now - sensor["doubted_ms"] > 3 * confirm_ms:
                sensor["fault"] = _believe(sensor, limit, sensor["read"], now)
            codes[i, j] = int(sensor["fault"])
            # While a control's large change waits to be confirmed, the value before it stands.
            stands = codes[i, j] == Fault.NONE or (waits and limit["control"] == 1)
            screened[i, j] = sensor["good"] if stands else np.nan
            if screened[i, j] < limit["standstill"]:
                bed["stood_ms"], restarting = now, True
            elif screened[i, j] >= limit["standstill"]:
                bed["top_speed"] = np.fmax(bed["top_speed"], screened[i, j])
        _follow_heat(bed, screened[i], boxes, sensors, settings, now, calm)
    return screened, settled


@kernel
def _believe(sensor: Record, limit: Record, value: float, now: int) -> int:
    if abs(value - sensor["good"]) > limit["max_jump"] / 2 and sensor["fault"] == Fault.NONE.value:
        sensor["jumped_ms"], sensor["jump"] = now, value - sensor["good"]
    sensor["good_ms"], sensor["good"], sensor["doubted_ms"] = now, value, np.nan
    sensor["believed"] += 1
    return Fault.NONE.value


@kernel
def _is_expected(bed: Record, limit: Record, value: float, restarting: bool) -> bool:
    """A stop counts at once. Around a stop any change is believed, except a record high speed."""
    is_speed = not np.isnan(limit["standstill"])
    too_fast = is_speed and value > bed["top_speed"] * (1 + limit["max_change"])
    return bool(value < limit["standstill"] or (restarting and not too_fast))


@kernel
def _is_frozen(
    sensor: Record, limit: Record, settings: Record, value: float, now: int, calm: bool
) -> bool:
    """A box under a stopped or cold bed may well stand still, so none is newly frozen then."""
    spell_ms, frozen_ms = now - sensor["changed_ms"], limit["frozen_after_ms"]
    frozen_ms += QUIET_SPELLS * sensor["usual_ms"]
    excused = not calm and sensor["fault"] != Fault.FROZEN.value
    if value != sensor["read"] or now - sensor["read_ms"] >= frozen_ms or excused:
        if spell_ms > 0 and not excused:
            sensor["usual_ms"] += SPELL_WEIGHT * (min(spell_ms, frozen_ms) - sensor["usual_ms"])
        sensor["changed_ms"], spell_ms = now, 0.0
    # A slow feed shows few readings in that time, and a few can be equal by chance.
    return bool(spell_ms >= max(frozen_ms, settings["frozen_readings"] * (now - sensor["read_ms"])))


@kernel
def _is_spike(
    sensors: Records, j: int, limit: Record, settings: Record, value: float, now: int
) -> bool:
    sensor, before = sensors[j], sensors[int(limit["upstream"])]
    jump = abs(value - sensor["good"])
    if not jump > limit["max_jump"]:
        return False
    # A jump at the same moment may be a fault of a shared cable.
    carried = (
        limit["upstream"] >= 0 and 0 < now - before["jumped_ms"] <= 1e3 * settings["carried_s"]
    )
    if carried and 0 < (value - sensor["good"]) / before["jump"] <= CARRIED_GROWTH:
        return False
    lasted = (now - sensor["good_ms"]) / (1000 * settings["new_level_s"])
    allowed = limit["max_jump"] * (1 + (now - sensor["read_ms"]) / 60_000 + lasted)
    return bool(jump > allowed and lasted < 1)


@kernel
def _is_unconfirmed(
    sensor: Record, limit: Record, confirm_ms: float, value: float, now: int
) -> bool:
    """A control can jump at any time, so only the next reading tells a move from a bad reading."""
    change = value - sensor["good"]
    larger = max(abs(value), abs(sensor["good"]))  # So that the way back is judged alike.
    unproven = sensor["believed"] < FEW_READINGS and now - sensor["good_ms"] < STOOD_MS
    if unproven or not abs(change) > limit["max_change"] * larger:
        return False
    if np.isnan(sensor["doubted_ms"]) or change * (sensor["read"] - sensor["good"]) <= 0:
        sensor["doubted_ms"] = now
    return bool(now - sensor["doubted_ms"] < confirm_ms)


@kernel
def _is_misread(sensor: Record, limit: Record, value: float) -> bool:
    """Whether a control fell, in one step, by just the factor to another unit, and stays there."""
    if not limit["other_unit"]:
        return False
    if not abs(value / sensor["misread"] - 1) < 0.3:
        sensor["misread"] = np.nan
    for factor in OTHER_UNITS[int(limit["other_unit"])]:
        if abs(value * factor - sensor["good"]) < SAME_UNIT_SHARE * sensor["good"]:
            sensor["misread"] = value
    return not np.isnan(sensor["misread"])


@kernel
def _bed_moved(
    values: Floats, sent: Flags, limits: Records, sensors: Records, settings: Record
) -> bool:
    watched = moved = 0
    for j in range(len(values)):
        possible = limits[j]["min"] <= values[j] <= limits[j]["max"]
        if sent[j] and possible and limits[j]["max_jump"] < np.inf:
            watched += 1
            moved += abs(values[j] - sensors[j]["read"]) > limits[j]["max_jump"] / 2
    return moved >= max(FEW_BOXES, watched * settings["moving_share"])


@kernel
def _no_wet_gas(
    values: Floats, sent: Flags, side: Ints, sensors: Records, settings: Record
) -> bool:
    """Whether the boxes of a side that have lain under wet mix all read far too hot for it."""
    hot, most_c = 0, settings["wet_gas_c"]
    for j in side:
        if j >= 0 and sensors[j]["wet"] == 1:
            temp_c = values[j] if sent[j] else sensors[j]["read"]
            if 1 < temp_c <= most_c and sensors[j]["fault"] != Fault.FROZEN.value:
                return False
            hot += temp_c > most_c
    return hot >= FEW_BOXES - 1


@kernel
def _follow_heat(
    bed: Record,
    temps: Floats,
    boxes: Ints,
    sensors: Records,
    settings: Record,
    now: int,
    calm: bool,
) -> None:
    """A bed that has cooled shows a stop even where no speed is sent."""
    count, hottest_c = 0, -np.inf
    for j in boxes.flat:
        if j >= 0 and not np.isnan(temps[j]):
            count, hottest_c = count + 1, max(hottest_c, temps[j])
    passed_ms, bed["now_ms"] = now - bed["now_ms"], now
    if count < FEW_BOXES:
        return
    if hottest_c < settings["cold_c"] or hottest_c < settings["cooled_share"] * bed["usual_c"]:
        bed["cooled_ms"] = now
    elif calm:
        for j in boxes.flat:
            if j >= 0 and temps[j] < 0.75 * settings["wet_gas_c"]:
                sensors[j]["wet"] = 1
    if hottest_c >= settings["cold_c"]:
        usual_c = bed["usual_c"] + (hottest_c - bed["usual_c"]) * min(
            passed_ms / USUAL_HEAT_MS, 0.1
        )
        bed["usual_c"] = hottest_c if np.isnan(usual_c) else usual_c
