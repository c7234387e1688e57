import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sinterwise.plant.samples import Fault
from sinterwise.plant.sensors.intake import Intake
from sinterwise.plant.settings.strand import Strand
from tests.readings import START_MS, hump, rows, samples

STRAND = Strand(signals={"feed": {"aggregate": "sum"}})


def series(name, readings, strand=STRAND):
    """Each row's second, value and fault."""
    column = strand.names.index(name)
    return [
        ((row.time_ms - START_MS) // 1000, None if math.isnan(v) else v, Fault(row.faults[column]))
        for row in rows(strand, {s: {} if v is None else {name: v} for s, v in readings.items()})
        for v in [round(row.values[column], 9)]
    ]


def test_a_row_holds_the_time_up_to_and_including_its_stamp():
    assert series("speed", {30: 1.0, 60: 2.0, 61: 4.0, 119: 5.0, 121: 9.0}) == [
        (60, 1.5, Fault.NONE),
        (120, 4.5, Fault.NONE),
        (121, 7.0, Fault.NONE),  # In mid-period: the trailing minute.
    ]


def test_periods_can_end_at_an_offset():
    hourly = Strand(period_s=3600, period_offset_s=3000)
    closed = [row.closed for row in rows(hourly, {3000: {}, 6600: {}, 7200: {}})]
    assert closed == [True, True, False]


@pytest.mark.parametrize("speeds", [[2.0] * 2, np.linspace(1.9, 2, 12)], ids=["repeats", "lively"])
def test_a_regular_signal_left_out_is_held_and_then_missing(speeds):
    sent = {-60 * ago: speeds[-1 - ago] for ago in reversed(range(len(speeds)))}
    assert series("speed", sent | {600: None, 660: None})[-2:] == [
        (600, 2.0, Fault.NONE),
        (660, None, Fault.SILENT),
    ]


def test_one_that_is_sent_on_change_stands_unless_its_hold_is_set():
    sent = {0: 2.1, 420: 2.0, 7200: None}
    assert series("speed", sent)[-1] == (7200, 2.0, Fault.NONE)
    limited = Strand(signals={"speed": {"hold_s": 600}})
    assert series("speed", sent, limited)[-1] == (7200, None, Fault.SILENT)
    assert series("speed", sent | {420: 0.0}, limited)[-1] == (7200, 0.0, Fault.NONE)


def test_nan_ends_the_hold():
    assert series("speed", {0: 2.0, 60: math.nan, 120: None})[1:] == [
        (60, None, Fault.BAD),
        (120, None, Fault.BAD),
    ]


def test_a_feed_is_summed_and_never_held():
    assert series("feed", {20: 3.0, 40: None, 60: 4.0}) == [(60, 7.0, Fault.NONE)]


def test_speed_zero_is_a_reading_and_suction_has_no_sign():
    assert series("speed", {0: -0.005}) == [(0, -0.005, Fault.NONE)]
    assert series("speed", {0: 0.0}) == [(0, 0.0, Fault.NONE)]
    assert series("main_suction", {0: -14.0}) == [(0, 14.0, Fault.NONE)]


@pytest.mark.parametrize(
    ("value", "fault"),
    [*((v, Fault.IMPOSSIBLE) for v in (0, -132, math.inf)), (520, Fault.SPIKE), (200, Fault.SPIKE)],
)
def test_a_bad_sample_does_not_hide_in_the_mean(value, fault):
    assert series("box20_temp", {50: 340.0, 55: value, 60: 342.0}) == [(60, 341.0, fault)]


def test_a_loggers_placeholder_is_no_reading_even_without_limits():
    found = series("gas_pressure", {50: -14000.0, 55: -9999.0, 60: -14002.0})
    assert found == [(60, -14001.0, Fault.IMPOSSIBLE)]


def test_a_new_level_that_lasts_is_accepted():
    readings = {0: 100.0} | {s: 400 + s / 100 for s in range(5, 725, 5)}
    found = series("box20_temp", readings)
    assert [fault for _, _, fault in found[1:10]] == [Fault.SPIKE] * 9
    assert found[-1][2] is Fault.NONE


def test_a_jump_of_many_boxes_is_the_bed_moving():
    last = rows(STRAND, {55: hump(STRAND, 72, 400), 60: hump(STRAND, 62, 400)})[-1]
    assert Fault.SPIKE not in last.faults


def minutes_until_frozen(changes_every_s):
    """Of a sensor that changed so often for a day, read every 5 s, and then stands still."""
    day_s = 86_400
    readings = {s: 300 + min(s, day_s) // changes_every_s % 2 for s in range(0, 2 * day_s, 5)}
    frozen_s = [s for s, _, fault in series("box20_temp", readings) if fault is Fault.FROZEN]
    return (frozen_s[0] - day_s) / 60


def test_a_lively_sensor_is_found_frozen_sooner_than_a_quiet_one():
    assert minutes_until_frozen(5) == 4
    assert minutes_until_frozen(300) == 53


def test_a_frozen_sensor_thaws():
    readings = dict.fromkeys(range(0, 660, 60), 340.0) | {660: 341.0}
    faults = [fault for _, _, fault in series("box20_temp", readings)]
    assert faults == [Fault.NONE] * 10 + [Fault.FROZEN, Fault.NONE]


def test_a_few_equal_readings_of_a_slow_feed_are_not_frozen():
    faults = [
        fault for _, _, fault in series("box20_temp", dict.fromkeys(range(0, 4700, 660), 340.0))
    ]
    assert faults == [Fault.NONE] * 6 + [Fault.FROZEN] * 2


def test_a_given_btt_is_frozen_only_once_it_has_shown_that_it_moves():
    day = range(0, 86_400, 60)
    assert series("btt_c", dict.fromkeys(day, 340.0))[-1][2] is Fault.NONE
    found = series("btt_c", {s: 340 + min(s, 43_200) // 60 % 2 for s in day})
    assert next(s for s, _, fault in found if fault is Fault.FROZEN) == 43_200 + 26 * 60


def test_a_steady_setpoint_is_not_frozen():
    assert series("speed", dict.fromkeys(range(0, 3660, 60), 2.1))[-1] == (3600, 2.1, Fault.NONE)


values = st.sampled_from([0.0, 100.0, 110.0, 300.0, math.nan])
readings = st.dictionaries(st.sampled_from(["box20_temp", "speed", "feed"]), values)


@given(st.dictionaries(st.integers(0, 200).map(lambda n: n * 5), readings, min_size=1), st.data())
def test_rows_do_not_depend_on_how_samples_are_split(sent, data):
    whole = samples(STRAND, dict(sorted(sent.items())))
    cuts = sorted({0, len(sent), *data.draw(st.lists(st.integers(0, len(sent))))})
    intake = Intake(STRAND)
    memory, closed = intake.resume(None), []
    for start, stop in pairwise(cuts):
        memory, some = intake.take(memory, whole.part(slice(start, stop)))
        closed += [row for row in some if row.closed]

    np.testing.assert_equal(closed, list(intake.history([whole])))
    np.testing.assert_equal(some[-1], intake.take(intake.resume(None), whole)[1][-1])


def test_memory_survives_a_new_signal():
    old = Intake(STRAND)
    memory, _ = old.take(old.resume(None), samples(STRAND, {10: {"speed": 1.0}}))
    wider = Strand(signals={"moisture": None, "box{box}_temp": None})
    new = Intake(wider)
    _, [row] = new.take(new.resume(memory), samples(wider, {60: {"speed": 2.0}}))
    assert row.values[wider.names.index("speed")] == 1.5


@pytest.mark.parametrize(
    ("before_c", "minutes_later", "fault"),
    [(90, 2, Fault.NONE), (90, 0, Fault.SPIKE), (90, 8, Fault.SPIKE), (250, 2, Fault.SPIKE)],
    ids=["carried", "together", "long ago", "the other way"],
)
def test_a_jump_that_the_bed_carries_along_is_no_spike(before_c, minutes_later, fault):
    readings = {
        60 * minute: {
            "box17_temp": (170 if minute < 3 else before_c) + minute / 10,
            "box18_temp": (230 if minute < 3 + minutes_later else 115) + minute / 10,
        }
        for minute in range(4 + minutes_later)
    }
    assert rows(STRAND, readings)[-1].faults[STRAND.names.index("box18_temp")] == fault
