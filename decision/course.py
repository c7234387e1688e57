"""Where BTP is heading if nobody touches anything: its level, what the forecast sees coming, and
the moves that are still taking effect.

Moves are read from the controls' own signals, so they count whoever made them. Effects add up in
logarithms: a control's gain times the logarithm of its change is the logarithm of BTP's change.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sinterwise.arrays import Floats, Ints
from sinterwise.decision.answer import Forecast
from sinterwise.decision.situation import Situation, input_columns
from sinterwise.kernels import kernel
from sinterwise.plant.controls import USUAL, Control
from sinterwise.plant.strand import Strand

SPEED, DRAUGHT, DEPTH = range(3)

USUAL_TRANSIT_MIN, LONGEST_TRANSIT_MIN = 37.0, 120
"""From ignition to burn-through. The first is assumed where the plant sends no speed."""

QUICK_MIN, SLOW_MIN, SLOW_SHARE = 2.0, 60.0, 0.35
"""BTP's level blends a quick and a slow average: part of what it does now will pass by itself."""

FORECAST_SHARE, FORECAST_AFTER_MIN = 0.015, 30.0
"""A forecast may shift the course by this share of BTP, once it has this much history to go on.
It sees upsets coming, but it leans toward the usual, and must not talk a late strand out of a move.
"""

AVERAGE_MIN = 1440.0
"""The time constant of each control's recent average."""

STEADY_ROWS, NOISE_ROWS, NOISE_MULTIPLE = 20, 30, 4.0
"""A control's reading is averaged until it leaves the average by this many times its noise."""

LONG_AGO_MIN = 1440.0

# What is tracked of each control, as the columns of `Track.controls`. The first three are the mean
# and the extremes of its signals when all were last sent, and `SENT` is whether that is now.
PRESENT, LOWEST, HIGHEST, SENT, AVERAGE, _SETTING, _NOISE, _ROWS, _RESTED = range(9)
# And of the strand, in `Track.strand`.
_TIME_MIN, _QUICK, _SLOW, _WATCHED_MIN, _MOVED_MIN, _TRANSIT_MIN = range(6)


class Track(NamedTuple):
    signals: tuple[tuple[str, ...], ...]
    controls: Floats
    pending: Floats
    """For each minute to come, the next first: the change in BTP's logarithm that arrives in it."""
    strand: Floats


class Course(NamedTuple):
    settling_m: float
    """Where BTP will be once every move has taken effect; NaN where BTP cannot be used."""
    pending_m: float
    transit_min: float
    watched_min: float
    since_move_min: float


class Tracker:
    def __init__(self, strand: Strand, controls: Sequence[Control]) -> None:
        self._signals = tuple(tuple(s.name for s in control.signals) for control in controls)
        self._columns = input_columns(strand, [name for names in self._signals for name in names])
        self._starts = np.cumsum([0, *map(len, self._signals)], dtype=np.int64)
        self._gains = np.array([control.gain for control in controls])
        self._steps = np.array([USUAL[control.name].smallest_step for control in controls])

    def resume(self, old: Track | None) -> Track:
        if old and old.signals == self._signals:
            return old
        controls = np.full((len(self._signals), _RESTED + 1), np.nan)
        controls[:, _NOISE] = 0
        strand = np.array([-math.inf, math.nan, math.nan, 0, -math.inf, USUAL_TRANSIT_MIN])
        return Track(self._signals, controls, np.zeros(LONGEST_TRANSIT_MIN), strand)

    def run(self, track: Track, now: Situation, forecast: Forecast | None) -> tuple[Track, Course]:
        track = Track(track[0], track[1].copy(), track[2].copy(), track[3].copy())
        course = _follow(
            *track[1:],
            now.inputs,
            self._columns,
            self._starts,
            self._gains,
            self._steps,
            now.time_ms / 60_000,
            now.measurement.btp_m if now.usable else math.nan,
            bool(now.facts["stopped"] or now.facts["restarting"]),
            forecast.btp_m.value if forecast else math.nan,
            forecast.horizon_s // 60 if forecast else 0,
        )
        return track, Course(*course)


@kernel
def _follow(
    controls: Floats,
    pending: Floats,
    strand: Floats,
    inputs: Floats,
    columns: Ints,
    starts: Ints,
    gains: Floats,
    steps: Floats,
    now_min: float,
    btp_m: float,
    unsettled: bool,
    forecast_m: float,
    horizon_min: int,
) -> tuple[float, float, float, float, float]:
    """Takes one row into the first three, and returns a `Course`."""
    passed_min = min(now_min - strand[_TIME_MIN], LONG_AGO_MIN)
    due = int(np.floor(now_min) - np.floor(now_min - passed_min))
    strand[_TIME_MIN] = now_min
    for control in range(len(gains)):
        tracked, own = controls[control], columns[starts[control] : starts[control + 1]]
        before = tracked[PRESENT]
        _read(tracked, inputs, own)
        if unsettled or passed_min > LONGEST_TRANSIT_MIN:
            tracked[_SETTING] = np.nan
        if unsettled or not (tracked[SENT] and tracked[PRESENT] > 0):
            continue
        change = gains[control] * _take_reading(tracked, before, passed_min)
        _schedule(pending, change, strand[_TRANSIT_MIN], control == DEPTH)
        if abs(np.log(tracked[_SETTING] / tracked[_RESTED])) > 0.75 * steps[control]:
            tracked[_RESTED], strand[_MOVED_MIN] = tracked[_SETTING], now_min

    arrived = to_come = by_horizon = 0.0
    for minute in range(len(pending)):
        arrived += pending[minute] if minute < due else 0.0
        pending[minute] = pending[minute + due] if minute + due < len(pending) else 0.0
        to_come += pending[minute]
        by_horizon += pending[minute] if minute < horizon_min else 0.0
    level_m = _take_btp(strand, btp_m, arrived, passed_min, unsettled)
    transit_min = level_m / controls[SPEED, _SETTING]
    if transit_min > 0:
        strand[_TRANSIT_MIN] = min(max(transit_min, 1.0), LONGEST_TRANSIT_MIN)
    since_move_min = min(now_min - strand[_MOVED_MIN], LONG_AGO_MIN)
    foreseen = np.log(forecast_m / level_m) - by_horizon
    most = FORECAST_SHARE * min(strand[_WATCHED_MIN] / FORECAST_AFTER_MIN, 1.0)
    foreseen = min(max(foreseen, -most), most) if np.isfinite(foreseen) else 0.0
    settling_m, pending_m = level_m * np.exp(to_come + foreseen), level_m * (np.exp(to_come) - 1)
    return settling_m, pending_m, strand[_TRANSIT_MIN], strand[_WATCHED_MIN], since_move_min


@kernel
def _read(tracked: Floats, inputs: Floats, columns: Ints) -> None:
    total, lowest, highest = 0.0, np.inf, -np.inf
    for column in columns:
        value = inputs[column]
        total, lowest, highest = total + value, min(lowest, value), max(highest, value)
    tracked[SENT] = not np.isnan(total)
    if tracked[SENT]:
        tracked[PRESENT], tracked[LOWEST], tracked[HIGHEST] = total / len(columns), lowest, highest


@kernel
def _take_reading(tracked: Floats, before: float, passed_min: float) -> float:
    """The logarithm of the change in a control's setting. Its noise is not taken for moves."""
    reading = tracked[PRESENT]
    if np.isnan(tracked[AVERAGE]):
        tracked[AVERAGE] = reading
    tracked[AVERAGE] += (reading - tracked[AVERAGE]) * passed_min / AVERAGE_MIN
    was = tracked[_SETTING]
    if np.isnan(was):
        tracked[_SETTING] = tracked[_RESTED] = reading
        tracked[_ROWS] = 1
        return 0.0
    moved = abs(reading - was) > NOISE_MULTIPLE * tracked[_NOISE]
    tracked[_ROWS] = 1 if moved else min(tracked[_ROWS] + 1, STEADY_ROWS)
    tracked[_SETTING] += (reading - was) / tracked[_ROWS]
    # A move must not pass for noise, so one row can raise the noise by only so much.
    jitter = min(abs(reading - before), NOISE_MULTIPLE * tracked[_NOISE] + 0.005 * was)
    tracked[_NOISE] += (jitter - tracked[_NOISE]) / NOISE_ROWS
    return float(np.log(tracked[_SETTING] / was))


@kernel
def _schedule(pending: Floats, change: float, transit_min: float, at_the_feed: bool) -> None:
    """Speed and draught act on the whole bed, so their effect ramps over the transit. A new depth
    shows only when the bed that was laid with it burns through."""
    minutes = int(transit_min + 0.5)
    first = minutes - 1 if at_the_feed else 0
    for minute in range(first, minutes):
        pending[minute] += change / (minutes - first)


@kernel
def _take_btp(
    strand: Floats, btp_m: float, arrived: float, passed_min: float, unsettled: bool
) -> float:
    """BTP's level. The averages are carried along by what has arrived, so they don't lag it."""
    quick, slow = strand[_QUICK] * np.exp(arrived), strand[_SLOW] * np.exp(arrived)
    if unsettled or passed_min > LONGEST_TRANSIT_MIN:
        quick = slow = np.nan
    if np.isnan(quick):
        quick = slow = btp_m
        strand[_WATCHED_MIN] = 0
    elif not np.isnan(btp_m):
        strand[_WATCHED_MIN] = min(strand[_WATCHED_MIN] + passed_min, LONG_AGO_MIN)
        quick += (btp_m - quick) * min(passed_min / QUICK_MIN, 1.0)
        slow += (btp_m - slow) * min(passed_min / min(SLOW_MIN, strand[_WATCHED_MIN] + 1), 1.0)
    strand[_QUICK], strand[_SLOW] = quick, slow
    return np.nan if np.isnan(btp_m) else float(quick + (slow - quick) * SLOW_SHARE)
