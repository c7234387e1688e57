"""Where BTP will settle if nobody touches anything.

That is its present level, plus what is seen coming down the strand, plus the moves that are still
taking effect.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sinterwise.arrays import Floats, Record, Records, copied, float_fields
from sinterwise.decision.answer import Forecast, Verdict
from sinterwise.decision.control.made_moves import (
    CONTROL,
    DAY_MIN,
    LONGEST_TRANSIT_MIN,
    MOMENTS,
    SPEED,
    TRAITS,
    follow_controls,
)
from sinterwise.decision.situation import Situation, input_columns
from sinterwise.kernels import kernel
from sinterwise.plant.settings.controls import Control
from sinterwise.plant.settings.strand import Strand

USUAL_TRANSIT_MIN = 37.0
"""From ignition to burn-through, where the plant sends no speed."""

QUICK_MIN, SLOW_MIN, SLOW_SHARE, SLOW_REACH = 2.0, 60.0, 0.3, 0.03
"""BTP's level blends a quick average with a slow one, because part of any deviation passes by
itself. The slow one is kept within a share of the quick one, so that a large upset is soon
forgotten."""

RISE_MIN, RISE_LEAD = 3.0, 0.45
"""With no forecast: this much of the burn-rise point's latest shift will reach BTP."""

FORESEEN_SHARE, FORESEEN_AFTER_MIN = 0.015, 30.0
"""The forecast change counts for at most this share of BTP, and only after this much history. A
forecast leans toward the usual BTP, and must not prevent a move when BTP is clearly late."""

SUDDEN_SHARE, SUDDEN_STEPS, STEP_ROWS, SUDDEN_WITHIN_MIN = 0.014, 6.0, 60, 20.0
"""BTP, the burn-rise point or the forecast is sudden if it moves by this share of BTP and this many
of its usual steps. One bad reading looks like that, so such a row waits for the next."""

ALWAYS_SUDDEN_SHARE = 0.02
"""Of BTP itself. On a slow feed, a few usual steps would cross the whole band."""

STRAND = float_fields(
    "seen_min",  # In minutes since 1970.
    "watched_min",  # With the next: durations.
    "transit_min",
    "quick_m",  # With the next two: averages of BTP, and of the burn-rise point.
    "slow_m",
    "rise_m",
    "foreseen",  # The logarithm of the change that is seen coming.
    "skipped_m",  # BTP of the last row, if that was sudden.
)

WATCHED = float_fields("last_m", "step_m", "waited")


class Track(NamedTuple):
    """What is remembered of BTP and of the controls, from one row to the next."""

    signals: tuple[tuple[str, ...], ...]
    controls: Records
    moments: Records
    strand: Records
    """With `moments`, one record."""
    watched: Records
    """For BTP, the burn-rise point and the forecast."""
    pending: Floats
    """For each minute to come, the next first: the change in BTP's logarithm that arrives in it."""


class Projection(NamedTuple):
    """Where BTP will settle, as seen from one row."""

    settling_m: float
    """With `pending_m`, NaN where BTP cannot be used, and until an upset has left the strand."""
    pending_m: float
    transit_min: float
    watched_min: float
    since_move_min: float
    sudden: bool
    """This row is unlike the last, and was left out."""


class BtpProjector:
    """Follows BTP and the controls row by row, and gives a `Projection` for each."""

    def __init__(
        self, strand: Strand, controls: Sequence[Control], thresholds: Mapping[str, float]
    ) -> None:
        self._upset_share = float(thresholds["upset_share"])
        self._least_share = thresholds["least_model_share"]
        self._signals = tuple(tuple(s.name for s in control.signals) for control in controls)
        self._columns = input_columns(strand, [name for names in self._signals for name in names])
        self._starts = np.cumsum([0, *map(len, self._signals)], dtype=np.int64)
        traits = [
            (it.gain, it.usual.smallest_step, it.usual.wanders, it.reaches_whole_bed, it.delay_min)
            for it in controls
        ]
        self._traits = np.array(traits, TRAITS)
        self._longest_min = LONGEST_TRANSIT_MIN + max(control.delay_min for control in controls)

    def resume(self, old: Track | None) -> Track:
        if old and old.signals == self._signals and len(old.pending) == self._longest_min:
            return old
        controls, strand = np.zeros(len(self._signals), CONTROL), np.zeros(1, STRAND)
        controls[["present", "setting", "jumped_from"]] = math.nan
        strand[["quick_m", "slow_m", "rise_m", "skipped_m"]] = math.nan
        strand["seen_min"], strand["transit_min"] = -math.inf, USUAL_TRANSIT_MIN
        moments, watched = np.full(1, -math.inf, MOMENTS), np.zeros(3, WATCHED)
        watched["last_m"] = math.nan
        return Track(self._signals, controls, moments, strand, watched, np.zeros(self._longest_min))

    def run(
        self,
        track: Track,
        now: Situation,
        forecast: Forecast | None,
        unseen: tuple[int, float] = (-1, 0.0),
    ) -> tuple[Track, Projection]:
        """`unseen` is a move that no signal shows: its control, and the logarithm of its change."""
        controls, moments, strand, watched = map(copied, track[1:-1])
        pending = track.pending.copy()
        renewed, arrived = follow_controls(
            controls,
            moments,
            pending,
            now.inputs,
            self._columns,
            self._starts,
            self._traits,
            now.time_ms / 60_000,
            strand["transit_min"].item(),
            now.facts["stopped"] is True or now.facts["creeping"] is True,
            self._upset_share,
            *unseen,
        )
        course = _project(
            strand,
            watched,
            controls,
            moments,
            pending,
            renewed,
            arrived,
            now.measurement.btp_m if now.usable and renewed else math.nan,
            now.measurement.brp_m,
            _if_left_alone(forecast, self._least_share) if forecast else math.nan,
            forecast.horizon_s // 60 if forecast else 0,
        )
        return Track(self._signals, controls, moments, strand, watched, pending), Projection(
            *course
        )


def _if_left_alone(forecast: Forecast, least_share: float) -> float:
    """The GBDT's own BTP, unless it is in doubt.

    Good moves keep a forecast from coming true, so the weighing draws it toward the last value.
    Advice that went by the weighed forecast would grow weaker the better it was followed.
    """
    btp_m = forecast.btp_m
    trusted = btp_m.verdict is Verdict.VALIDATED and btp_m.model_share >= least_share
    return float(forecast.gbdt_btp_m if trusted else btp_m.value)


@kernel
def _project(
    strands: Records,
    watched: Records,
    controls: Records,
    moments: Records,
    pending: Floats,
    renewed: bool,
    arrived: float,
    btp_m: float,
    brp_m: float,
    forecast_m: float,
    horizon_min: int,
) -> tuple[float, float, float, float, float, bool]:
    """Updates the first two arguments with one row, and returns a `Projection`."""
    strand, now_min = strands[0], moments[0]["now_min"]
    if not renewed:
        strand["seen_min"] = -np.inf
    # The averages move with the effect of moves that has arrived, so that they don't lag behind it.
    strand["quick_m"] *= np.exp(arrived)
    strand["slow_m"] *= np.exp(arrived)
    strand["rise_m"] *= np.exp(arrived)

    level_m, sudden = np.nan, False
    if btp_m > 0:
        unseen_min, skipped_m = now_min - strand["seen_min"], strand["skipped_m"]
        last_m = watched[0]["last_m"]
        sudden = _is_sudden(watched, (btp_m, brp_m, forecast_m), unseen_min <= SUDDEN_WITHIN_MIN)
        strand["skipped_m"] = btp_m if sudden else np.nan
        # A row that jumps on beyond a sudden one confirms only that one.
        beyond_m = abs(btp_m - (last_m + skipped_m) / 2) - abs(last_m - skipped_m) / 2
        lags = beyond_m > ALWAYS_SUDDEN_SHARE * btp_m and unseen_min <= 2 * SUDDEN_WITHIN_MIN
        if lags and not sudden:
            btp_m = watched[0]["last_m"] = skipped_m
        rise_m = np.nan if sudden else _take_btp(strand, now_min, btp_m, brp_m)
        level_m = strand["quick_m"] + (strand["slow_m"] - strand["quick_m"]) * SLOW_SHARE
        foreseen = np.log(forecast_m / level_m) - pending[:horizon_min].sum()
        if not np.isfinite(foreseen):
            foreseen = 0.0 if np.isnan(rise_m) else RISE_LEAD * rise_m / level_m
        most = FORESEEN_SHARE * min(strand["watched_min"] / FORESEEN_AFTER_MIN, 1.0)
        if not (sudden or lags):
            strand["foreseen"] = min(max(foreseen, -most), most)
    if level_m / controls[SPEED]["setting"] > 0:
        transit_min = level_m / controls[SPEED]["setting"]
        strand["transit_min"] = min(max(transit_min, 1.0), LONGEST_TRANSIT_MIN)
    to_come = pending.sum()
    return (
        level_m * np.exp(to_come + strand["foreseen"]),
        level_m * (np.exp(to_come) - 1),
        strand["transit_min"],
        strand["watched_min"],
        min(now_min - moments[0]["moved_min"], DAY_MIN),
        bool(sudden),
    )


@kernel
def _is_sudden(watched: Records, places_m: tuple[float, float, float], may_wait: bool) -> bool:
    sudden, least_m = False, SUDDEN_SHARE * places_m[0]
    for i in range(len(watched)):
        step_m = abs(places_m[i] - watched[i]["last_m"])
        limit_m = max(least_m, SUDDEN_STEPS * watched[i]["step_m"])
        far = step_m > limit_m or (i == 0 and step_m > ALWAYS_SUDDEN_SHARE * places_m[0])
        if far and may_wait and not watched[i]["waited"]:
            watched[i]["waited"] = sudden = True
        if step_m >= 0:
            watched[i]["step_m"] += (min(step_m, limit_m) - watched[i]["step_m"]) / STEP_ROWS
    if not sudden:
        for i in range(len(watched)):
            watched[i]["last_m"], watched[i]["waited"] = places_m[i], False
    return sudden


@kernel
def _take_btp(strand: Record, now_min: float, btp_m: float, brp_m: float) -> float:
    """Adds BTP to the averages. Returns the burn-rise point's latest shift."""
    unseen_min, strand["seen_min"] = now_min - strand["seen_min"], now_min
    if unseen_min > LONGEST_TRANSIT_MIN:
        strand["quick_m"], strand["slow_m"], strand["rise_m"] = btp_m, btp_m, brp_m
        strand["watched_min"] = 0
        return np.nan
    strand["watched_min"] = min(strand["watched_min"] + unseen_min, DAY_MIN)
    quick, slow, rise = strand["quick_m"], strand["slow_m"], strand["rise_m"]
    quick += (btp_m - quick) * min(unseen_min / QUICK_MIN, 1.0)
    slow += (btp_m - slow) * min(unseen_min / min(SLOW_MIN, strand["watched_min"] + 1), 1.0)
    slow = min(max(slow, quick * (1 - SLOW_REACH)), quick * (1 + SLOW_REACH))
    rise = brp_m if np.isnan(rise) else rise + (brp_m - rise) * min(unseen_min / RISE_MIN, 1.0)
    strand["quick_m"], strand["slow_m"], strand["rise_m"] = quick, slow, rise
    return float(brp_m - rise)
