"""Stops and restarts: each is named as such, and blames no sensor."""

import re

import numpy as np
import pytest

from sinterwise.decision.answer import Operation, State
from sinterwise.plant.samples import Fault
from sinterwise.plant.simulator import CALM, Plant, Simulator
from tests.decision.advised import moves
from tests.decision.bad_days import (
    BEFORE,
    STRAND,
    alerts,
    answers,
    any_rules,
    boxes_of,
    columns,
    day,
    on_change,
    told,
)

SPEED, BOXES = columns("speed"), boxes_of()


def faults(decisions, of):
    return [
        (i, d.row.faults[of].tolist()) for i, d in enumerate(decisions) if d.row.faults[of].any()
    ]


def operations(decisions):
    return "".join(
        {"restarting": "/", "unknown": "?"}.get(d.operation, d.operation[0]) for d in decisions
    )


@any_rules
def test_the_operation_is_a_field_beside_the_state(release):
    decisions = answers(day(30, 60), release)
    assert operations(decisions) == "r" * BEFORE + "s" * 30 + "/" * 45 + "r" * 15
    assert not any(map(moves, decisions[BEFORE : BEFORE + 75]))


@any_rules
@pytest.mark.parametrize("steady", [False, True], ids=["measured", "set point"])
def test_a_speed_that_is_sent_on_change_gives_the_same_answers(release, steady):
    samples = day(60)
    if steady:
        samples.values[:, SPEED] = np.where(samples.values[:, SPEED] > 0, 2, 0)
    whole, thinned = answers(samples, release), answers(on_change(samples, SPEED), release)
    assert operations(thinned) == operations(whole)
    assert [(d.state, told(d), alerts(d)) for d in thinned] == [
        (d.state, told(d), alerts(d)) for d in whole
    ]


@pytest.mark.parametrize("scan_s", [5, 60])
def test_a_feed_of_changes_alone_gives_the_rows_of_every_scan(scan_s):
    """Its few signals are coarsely rounded, so most scans send nothing."""
    scans = day(8, 30, interval_s=scan_s)
    temps_c = scans.values[:, BOXES]
    scans.sent[:] = False
    given = columns("btp_m", "btt_c", "speed")
    scans.sent[:, given] = True
    peak = np.column_stack([72 + (temps_c[:, 20] - temps_c[:, 19]) / 20, temps_c.max(axis=1)])
    scans.values[:, given[:2]] = (peak * (2, 0.2)).round() / (2, 0.2)
    scans.values[:, SPEED] = scans.values[:, SPEED].round(1)
    thinned = on_change(scans)
    assert len(thinned.time_ms) < 0.9 * len(scans.time_ms)
    held = {name: {"hold_s": 3600} for name in ("btp_m", "btt_c")}
    strand = STRAND.changed(signals=STRAND.signals | held)
    whole, live = answers(scans, strand=strand), answers(thinned, strand=strand)
    for one, other in zip(whole[2:-5], live[2:], strict=False):
        assert (one.time_ms, one.state, one.operation) == (
            other.time_ms,
            other.state,
            other.operation,
        )
        if one.time_ms > thinned.time_ms[2] + 60_000:  # Its first steps show how often it scans.
            assert one.row.values[given] == pytest.approx(other.row.values[given])


@pytest.mark.parametrize("scan_s", [60, 660])
def test_signals_that_changed_at_every_scan_may_stand_still_in_a_feed_of_changes(scan_s):
    samples = day(after_min=scan_s, interval_s=scan_s)
    samples.values[::5, BOXES[3]] = np.roll(samples.values[:, BOXES[3]], 1)[::5]
    for column in (BOXES[7], *SPEED):
        samples.values[:, column] += 0.0001 * np.arange(len(samples.time_ms))
        samples.values[-9:, column] = samples.values[-9, column]
    whole, thinned = answers(samples), answers(on_change(samples))
    assert [(d.time_ms, d.state, alerts(d)) for d in thinned] == [
        (d.time_ms, d.state, alerts(d)) for d in whole
    ]
    assert not faults(thinned, [*BOXES, *SPEED])


def test_a_quiet_thermocouple_among_others_that_are_sent_on_change_has_not_failed():
    samples = day()
    samples.values[:, BOXES] = (samples.values[:, BOXES] / 3).round() * 3
    whole, thinned = answers(samples), answers(on_change(samples))
    assert [d.state for d in thinned] == [d.state for d in whole]
    assert len(faults(thinned, BOXES)) <= len(faults(whole, BOXES))


@any_rules
def test_a_restart_is_seen_though_the_feed_was_quiet_during_the_stop(release):
    samples = day(120, 60)
    minute = np.arange(len(samples.time_ms))
    decisions = answers(samples.part((minute <= BEFORE) | (minute >= BEFORE + 120)), release)
    assert operations(decisions[-60:]) == "/" * 45 + "r" * 15


@any_rules
@pytest.mark.parametrize("has_speed", [True, False])
@pytest.mark.parametrize(
    ("stop_min", "plant"),
    [
        (22, {"interval_s": 20}),
        (35, {}),
        (90, {"interval_s": 30, "two_sides": True}),
        (240, {"boxes": "22x2", "speed": 0.6, "btt_c": 430}),
    ],
)
def test_the_fresh_heat_after_a_stop_is_no_fault_of_any_sensor(release, has_speed, stop_min, plant):
    strand, samples = Simulator(Plant(**plant), CALM).strand, day(stop_min, **plant)
    samples.sent[:, SPEED] = has_speed
    decisions, boxes = answers(samples, release, strand), boxes_of(strand)
    assert not faults(decisions, boxes)
    assert "sensor_failed" not in alerts(*decisions)


@pytest.mark.parametrize("stop_min", [15, 20])
def test_nor_is_it_when_the_feed_was_silent_throughout_the_stop(stop_min):
    samples = day(stop_min, 60)
    minute = np.arange(len(samples.time_ms))
    decisions = answers(samples.part((minute < BEFORE) | (minute >= BEFORE + stop_min)))
    assert not faults(decisions, BOXES)


def test_boxes_that_cool_to_the_air_and_stand_still_are_neither_frozen_nor_out_of_their_ducts():
    samples = day(400)
    cold = np.arange(len(samples.time_ms))[:, None] > BEFORE + 300
    cold = np.logical_and.accumulate(~cold | (samples.values[:, BOXES] < 85)) & cold
    cold[BEFORE + 400 :] &= np.arange(len(BOXES)) > 18
    samples.values[:, BOXES] = np.where(cold, 25, samples.values[:, BOXES])
    assert not faults(answers(samples), BOXES)


def test_a_sensor_that_failed_before_a_stop_is_still_reported_after_it():
    samples = day(60)
    samples.values[30:, BOXES[11]] = samples.values[30, BOXES[11]]
    decisions = answers(samples)
    assert all("sensor_failed" in alerts(decision) for decision in decisions[BEFORE - 1 :])
    assert decisions[-1].row.faults[BOXES[11]] == Fault.FROZEN


def test_a_sensor_that_is_repaired_during_a_stop_is_no_longer_reported():
    samples = day(60, 1)
    samples.values[30 : BEFORE + 20, BOXES[11]] = np.nan
    decisions = answers(samples)
    assert "sensor_failed" in alerts(decisions[BEFORE + 20])
    assert "sensor_failed" not in alerts(*decisions[BEFORE + 31 :])


def test_with_the_plants_own_btp_a_dead_feed_of_the_boxes_is_no_single_failed_sensor():
    samples, given = day(after_min=20), columns("btp_box", "btt_c")
    samples.sent[BEFORE:, BOXES], samples.sent[BEFORE:, given] = False, True
    samples.values[BEFORE:, given] = 20.5, 340
    last = answers(samples)[-1]
    assert (last.state, told(last)) == (State.NORMAL, {"no-thermocouples"})


@any_rules
@pytest.mark.parametrize(("has_speed", "operation"), [(True, "running"), (False, "unknown")])
def test_lost_thermocouples_are_no_stop(release, has_speed, operation):
    samples = day(after_min=30)
    samples.sent[BEFORE:, BOXES], samples.sent[:, SPEED] = False, has_speed
    decisions = answers(samples, release)
    last = decisions[-1]
    assert (last.state, last.operation) == (State.UNKNOWN, Operation(operation))
    assert decisions[BEFORE + 6].state is State.UNKNOWN
    assert "no_state" in alerts(last)
    assert np.isnan(last.measurement.profile).all()
    assert told(*decisions[BEFORE + 6 :]) == ({"no-thermocouples"} if release == "today" else set())


def test_with_no_speed_the_fan_shows_a_stop_and_its_end():
    samples = day(30, 60)
    samples.sent[:, SPEED] = False
    samples.values[40, columns("main_suction")] = 0
    decisions = answers(samples)
    assert operations(decisions) == "r" * (BEFORE + 1) + "s" * 29 + "/" * 45 + "r" * 15
    assert not alerts(*decisions[BEFORE : BEFORE + 75])


@pytest.mark.parametrize("stop_min", [30, 60, 240])
def test_with_only_thermocouples_the_cooling_bed_shows_it(stop_min):
    samples = day(stop_min, 100)
    samples.sent[:, np.setdiff1d(range(len(STRAND.names)), BOXES)] = False
    decisions = answers(samples)
    assert re.fullmatch(r"r{90,110}s+/{45}r+", operations(decisions))
    assert set(operations(decisions[BEFORE + 20 : BEFORE + stop_min])) == {"s"}
    assert "stop_unconfirmed" in alerts(decisions[BEFORE + 20])
    assert not any(map(moves, decisions[BEFORE + 5 : BEFORE + stop_min + 45]))


def test_a_dead_suction_gauge_stops_no_strand_for_long():
    samples = day()
    samples.sent[:, SPEED] = False
    samples.values[BEFORE:, columns("main_suction")] = 0
    assert set(operations(answers(samples)[BEFORE + 75 :])) == {"r"}


@pytest.mark.parametrize(("speed", "operation"), [(2 / 60, "unknown"), (0, "stopped")])
def test_a_bed_that_burns_on_casts_doubt_on_the_speed(speed, operation):
    samples = day(after_min=1)
    samples.values[:, SPEED] = speed
    for decision in answers(samples)[25:]:
        assert (decision.state, decision.operation) == (State.UNKNOWN, operation)
        assert alerts(decision) == {"check_speed"}


def test_a_speed_that_is_lost_raises_an_alert():
    samples = day(after_min=30)
    samples.sent[BEFORE:, SPEED] = False
    last = answers(samples)[-1]
    assert (last.operation, alerts(last)) == (Operation.RUNNING, {"speed_lost"})
