"""The moves that have been made, and how much of their effect on BTP is still to come.

Moves are read from the controls' own signals, so they count whoever made them. Effects add up in
logarithms: a control's change, times its gain, is BTP's change.
"""

import numpy as np

from sinterwise.arrays import Floats, Ints, Record, Records, float_fields
from sinterwise.kernels import kernel

SPEED = 0
"""The first of every strand's controls."""

LONGEST_TRANSIT_MIN, DAY_MIN = 120, 1440.0

STEADY_ROWS, NOISE_ROWS, NOISE_MULTIPLE = 20, 30, 4.0
"""A control's reading is averaged until it leaves the average by this many times its noise."""

CONTROL = float_fields(
    "present",  # With the next two: the mean and extremes of its signals when all were last sent.
    "lowest",
    "highest",
    "sent",  # Whether that is now.
    "average",  # Over `age_min`, which is up to a day.
    "age_min",
    "setting",  # Its reading without the noise, as a mean of `rows` rows.
    "noise",
    "rows",
    "jumped_from",  # With the next three: its jump in the last row, which may yet be taken back.
    "jump_effect",
    "jump_transit_min",
    "jump_due",  # Minutes of that effect that have arrived.
)

TRAITS = float_fields("gain", "smallest_share", "jumps_only", "whole_bed", "delay_min")

MOMENTS = float_fields(
    "now_min",  # All are in minutes since 1970.
    "moved_min",
    "moved_before_min",
    "upset_min",  # A stop, or a change too large to follow.
)


@kernel
def follow_controls(
    controls: Records,
    all_moments: Records,
    pending: Floats,
    inputs: Floats,
    columns: Ints,
    starts: Ints,
    traits: Records,
    now_min: float,
    transit_min: float,
    stopped: bool,
    upset_effect: float,
    unseen_control: int,
    unseen_change: float,
) -> tuple[bool, float]:
    """Updates the first three arguments with one row. An unsent control can be given a change.

    Returns whether the bed has been renewed since the last upset, and the effect that has arrived.
    """
    moments = all_moments[0]
    passed_min, moments["now_min"] = min(now_min - moments["now_min"], DAY_MIN), now_min
    due = int(np.floor(now_min) - np.floor(now_min - passed_min))
    if stopped:
        moments["upset_min"] = now_min
    # Until the bed that stood on the strand has left it, BTP says nothing about the next one.
    renewed = now_min - moments["upset_min"] > 1.1 * transit_min

    for control in range(len(controls)):
        tracked, before = controls[control], controls[control]["present"]
        trait = traits[control]
        gain, step = trait["gain"], trait["smallest_share"]
        _read(tracked, inputs, columns[starts[control] : starts[control + 1]])
        jumped_from, tracked["jumped_from"] = tracked["jumped_from"], np.nan
        if not renewed or passed_min > LONGEST_TRANSIT_MIN:
            tracked["setting"] = np.nan
        if renewed and control == unseen_control and not tracked["sent"]:
            _spread(pending, trait, gain * unseen_change, transit_min, 0)
            tracked["setting"], moments["moved_min"] = np.nan, now_min - passed_min / 2
        if not (renewed and tracked["sent"] and tracked["present"] > 0):
            continue

        least = max(NOISE_MULTIPLE * tracked["noise"], step * before / 2)
        jump, was = abs(tracked["present"] - before), tracked["setting"]
        left = abs(tracked["present"] - jumped_from)
        if left <= min(max(least, jump / 4), jump / 2) and was > 0:
            # One odd reading, or a wrong move that was corrected at once, is ignored.
            effect, arrived_min = -tracked["jump_effect"], int(tracked["jump_due"])
            _spread(pending, trait, effect, tracked["jump_transit_min"], arrived_min)
            tracked["setting"], moments["moved_min"] = jumped_from, moments["moved_before_min"]
            if left <= least:
                continue
            jump, was = left, jumped_from  # A smaller move was made meanwhile.
        effect = gain * _take_reading(tracked, jump, passed_min)
        if abs(effect) > upset_effect:
            moments["upset_min"], renewed = now_min, False
        elif jump > least and effect:
            if moments["moved_min"] < now_min - passed_min:
                moments["moved_before_min"] = moments["moved_min"]
            moments["moved_min"] = now_min - passed_min / 2
            _spread(pending, trait, effect, transit_min, 0)
            if passed_min < transit_min:
                tracked["jumped_from"], tracked["jump_effect"] = was, effect
                tracked["jump_transit_min"], tracked["jump_due"] = transit_min, due
        elif not trait["jumps_only"]:
            _spread(pending, trait, effect, transit_min, 0)

    arrived = 0.0
    for minute in range(len(pending)):
        arrived += pending[minute] if minute < due else 0.0
        later = pending[minute + due] if minute + due < len(pending) else 0.0
        pending[minute] = later if renewed else 0.0
    return renewed, arrived if renewed else 0.0


@kernel
def _spread(
    pending: Floats, trait: Record, effect: float, transit_min: float, ago_min: int
) -> None:
    """Distributes a move's effect over the coming minutes.

    The effect of a control that acts on the whole bed, such as speed, ramps over the transit. That
    of one such as depth shows only when the bed that was laid with it burns through.
    """
    last = int(trait["delay_min"]) + int(transit_min + 0.5)
    first = int(trait["delay_min"]) if trait["whole_bed"] else last - 1
    for minute in range(first, last):
        pending[max(minute - ago_min, 0)] += effect / (last - first)


@kernel
def _read(tracked: Record, inputs: Floats, columns: Ints) -> None:
    total, lowest, highest = 0.0, np.inf, -np.inf
    for i in range(len(columns)):
        value = inputs[columns[i]]
        total, lowest, highest = total + value, min(lowest, value), max(highest, value)
    tracked["sent"] = not np.isnan(total)
    if tracked["sent"]:
        tracked["present"] = total / len(columns)
        tracked["lowest"], tracked["highest"] = lowest, highest


@kernel
def _take_reading(tracked: Record, jump: float, passed_min: float) -> float:
    """The logarithm of the change in a control's setting. Its noise is not taken for moves."""
    reading, was = tracked["present"], tracked["setting"]
    counts_min = 1.0 if np.isnan(was) else passed_min
    tracked["age_min"] = min(tracked["age_min"] + counts_min, DAY_MIN)
    tracked["average"] += (reading - tracked["average"]) * counts_min / tracked["age_min"]
    if np.isnan(was):
        tracked["setting"], tracked["rows"] = reading, 1
        return 0.0
    loud = NOISE_MULTIPLE * tracked["noise"]
    tracked["rows"] = 1 if abs(reading - was) > loud else min(tracked["rows"] + 1, STEADY_ROWS)
    tracked["setting"] += (reading - was) / tracked["rows"]
    # Limit how far one row can raise the noise, so that a move is not taken for noise.
    tracked["noise"] += (min(jump, loud + 0.005 * was) - tracked["noise"]) / NOISE_ROWS
    return float(np.log(tracked["setting"] / was))
