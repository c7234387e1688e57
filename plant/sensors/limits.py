"""A strand's screening settings, as the arrays that its kernels read."""

import math

import numpy as np

from sinterwise.arrays import Records, float_fields
from sinterwise.plant.settings.screening import ScreeningSettings
from sinterwise.plant.settings.signals import Signal
from sinterwise.plant.settings.strand import Strand

LIMITS = float_fields(
    "min",
    "max",
    "unsigned",
    "max_jump",
    "max_change",
    "frozen_after_ms",
    "hold_ms",
    "slow_hold_ms",  # The longest hold of a signal that comes at a regular, slow pace.
    "quiet_hold_ms",  # The longest hold of one that is sent only when it changes.
    "standstill",  # Of the speed; else NaN.
    "control",
    "thermocouple",
    "side",  # Of a thermocouple that is held against the others; else -1.
    "upstream",  # The column of the thermocouple before it; else -1.
    "other_unit",  # Its row in `OTHER_UNITS`.
)

SETTINGS = float_fields(*ScreeningSettings.model_fields)

_UNITS = {"": (), "m/min": (60,), "mm": (10, 25.4, 1000), "%": (100,)}
OTHER_UNITS = np.array([(*each, *[math.nan] * (3 - len(each))) for each in _UNITS.values()])
"""By how much a control reads too low in m/s; in cm, inches or m; and as a fraction of 1."""

_GIVEN_PEAK = "btp_m", "btp_box", "btt_c"
_HOUR_MS = 3_600_000.0
_SLOWEST_CONFIRMED_S = 900
"""With longer periods, a change counts at once: the next reading would come too late."""


def settings_of(strand: Strand) -> Records:
    return np.array([tuple(strand.screening.model_dump().values())], SETTINGS)


def limits_of(strand: Strand) -> Records:
    controls = {s.name for c in strand.controls.resolve(strand.columns) for s in c.signals}
    rows = [_limits(signal, signal.name in controls, strand) for signal in strand.columns]
    return np.array([tuple(row[name] for name in LIMITS.names or ()) for row in rows], LIMITS)


def _limits(signal: Signal, is_control: bool, strand: Strand) -> dict[str, float]:
    max_change = signal.max_change or (strand.screening.control_change if is_control else math.inf)
    held = signal.aggregate == "mean"  # A feed that was held would count twice.
    learns_hold = held and not signal.hold_is_set
    compared = signal.is_thermocouple and signal.check_neighbours
    quiet_ms = math.inf if is_control else 24 * _HOUR_MS
    lasting = signal.word and not signal.hold_is_set  # A grade stands until the next is sent.
    return {
        "min": signal.min,
        "max": signal.max,
        "unsigned": signal.unsigned,
        "max_jump": signal.max_jump,
        "max_change": max_change if held and strand.period_s <= _SLOWEST_CONFIRMED_S else math.inf,
        "frozen_after_ms": signal.frozen_after_s * 1e3,
        "hold_ms": math.inf if lasting else signal.hold_s * 1e3 * held,
        "slow_hold_ms": 1.5 * _HOUR_MS * learns_hold,
        "quiet_hold_ms": quiet_ms if learns_hold and signal.name not in _GIVEN_PEAK else 0,
        "standstill": strand.screening.standstill_speed if signal.name == "speed" else math.nan,
        "control": is_control,
        "thermocouple": signal.is_thermocouple,
        "side": strand.thermocouples[0].index(signal.side) if compared else -1,
        "upstream": _upstream(signal, strand),
        "other_unit": list(_UNITS).index(
            signal.unit if is_control and signal.unit in _UNITS else ""
        ),
    }


def _upstream(signal: Signal, strand: Strand) -> int:
    if not (signal.is_thermocouple and signal.box):
        return -1
    sides, columns = strand.thermocouples
    before = columns[sides.index(signal.side), : signal.box - 1].tolist()
    return next((column for column in reversed(before) if column >= 0), -1)
