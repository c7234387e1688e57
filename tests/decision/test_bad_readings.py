"""One bad reading moves nothing, and a signal in another unit is not believed."""

import numpy as np
import pytest

from sinterwise.decision.answer import Operation, State
from sinterwise.plant.samples import Fault
from tests.decision.advised import LATE, MIDDLE, decide, moves, reading
from tests.decision.bad_days import (
    BEFORE,
    alerts,
    answers,
    any_rules,
    boxes_of,
    columns,
    day,
    rules_of,
)
from tests.decision.bad_days import STRAND as SIMULATED

BOXES = boxes_of()
ODD = [
    *(("damper", value) for value in (0, 1, 0.7, 58, 100)),
    *(("speed", value) for value in (14.9, 0.6, 1.7, 2.3, 0.033)),
    *(("bed_depth", value) for value in (0.63, 0, 590, 700, 1999)),
    *(("btp_m", value) for value in (5, 66, 80)),
]


@any_rules
@pytest.mark.parametrize(("name", "value"), ODD)
def test_one_odd_reading_causes_no_move(release, name, value):
    readings = [reading(MIDDLE)] * 100
    readings[40] = readings[40] | {name: value}
    assert not any(map(moves, decide(readings, rules_of(release))))


@pytest.mark.parametrize(("name", "value"), [each for each in ODD if each[0] != "btp_m"])
def test_nor_does_it_change_a_move_that_is_needed(name, value):
    readings = [reading(LATE)] * 100
    readings[40] = readings[40] | {name: value}
    decisions = decide(readings)
    assert {move[:4] for d in decisions[41:] for move in d.actions} == {("speed", -1, 2, 1.9)}
    assert all(map(moves, decisions[42:]))


@pytest.mark.parametrize("box", [17, 19, 20, 21, 22])
@pytest.mark.parametrize("error_c", [-90, 90])
def test_nor_does_one_from_a_thermocouple_that_is_too_small_for_a_spike(box, error_c):
    samples = day(after_min=30)
    assert not any(map(moves, answers(samples)[BEFORE:]))
    samples.values[BEFORE, BOXES[box - 1]] += error_c
    assert not any(map(moves, answers(samples)[BEFORE:]))


def test_nor_one_on_a_slow_feed_whose_usual_steps_are_large():
    readings = [reading(MIDDLE + 0.35 * (-1) ** i) for i in range(200)]
    readings[180] = reading(MIDDLE - 3.4)
    assert not any(map(moves, decide(readings, every_s=660)))


def test_nor_one_that_follows_a_real_jump():
    readings = [reading(MIDDLE + 0.8)] * 40 + [reading(MIDDLE - 0.8)] * 5
    readings[41] = reading(MIDDLE - 4.5)
    assert not any(map(moves, decide(readings, every_s=900)))


def test_but_a_btp_that_runs_away_in_jumps_is_moved():
    readings = [reading(MIDDLE)] * 40 + [reading(MIDDLE + 2.5 * i) for i in (1, 2)]
    assert [move.direction for move in moves(decide(readings, every_s=900)[-1])] == [-1]


def test_nor_one_that_comes_just_before_a_small_real_move():
    readings = [reading(MIDDLE)] * 40 + [reading(MIDDLE, speed=1.7)]
    readings += [reading(MIDDLE, speed=2.025)] * 4
    assert not any(map(moves, decide(readings, every_s=900)))


def test_a_control_that_is_sent_on_change_is_guarded_from_its_first_change():
    unchanged = [reading(MIDDLE, damper=None)] * 30
    decisions = decide([reading(MIDDLE), *unchanged, reading(MIDDLE, damper=50)])
    column = SIMULATED.names.index("damper")
    assert (decisions[-1].row.values[column], decisions[-1].row.faults[column]) == (70, Fault.SPIKE)


def test_a_large_move_counts_once_it_is_confirmed():
    decisions = decide([reading(MIDDLE)] * 9 + [reading(MIDDLE, damper=90)] * 2)
    column = SIMULATED.names.index("damper")
    assert [(d.row.values[column], d.row.faults[column]) for d in decisions[9:]] == [
        (70, Fault.SPIKE),
        (90, Fault.NONE),
    ]


@pytest.mark.parametrize("wrong", [{"damper": 3}, {"speed": 14.9}, {"bed_depth": 2}])
def test_a_control_that_stays_absurd_gives_no_absurd_move(wrong):
    decisions = decide(
        [reading(MIDDLE)] * 30 + [reading(MIDDLE, **wrong)] * 5 + [reading(MIDDLE)] * 90
    )
    assert not any(map(moves, decisions))


@any_rules
@pytest.mark.parametrize(("scale", "offset"), [(1.8, 32), (1, 273.15)], ids=["°F", "K"])
def test_box_temperatures_that_switch_unit_give_no_state(release, scale, offset):
    samples, wrong = day(), slice(BEFORE, BEFORE + 60)
    samples.values[wrong, BOXES] = samples.values[wrong, BOXES] * scale + offset
    decisions = answers(samples, release)
    assert {(d.state, d.operation) for d in decisions[wrong]} == {
        (State.UNKNOWN, Operation.RUNNING)
    }
    assert alerts(decisions[BEFORE + 15]) >= {"no_state"}
    assert Fault.WRONG_UNIT in decisions[BEFORE].row.faults
    assert [d.state for d in decisions[-60:]] == [d.state for d in answers(day(), release)[-60:]]
    if release == "today":
        assert "°F" in decisions[BEFORE].reason
        assert alerts(*decisions[wrong]) == {"wrong_unit", "no_state"}


def test_so_do_temperatures_that_were_never_in_celsius():
    samples = day(after_min=1)
    samples.values[:, BOXES] = samples.values[:, BOXES] * 1.8 + 32
    assert {decision.state for decision in answers(samples)} == {State.UNKNOWN}
    assert "°C" in decide([reading(MIDDLE, 646)])[0].reason


@any_rules
@pytest.mark.parametrize(("name", "factor"), [("speed", 60), ("bed_depth", 1000), ("damper", 100)])
def test_a_control_that_switches_unit_is_set_aside_and_the_strand_runs_on(release, name, factor):
    samples, [column] = day(), columns(name)
    samples.values[BEFORE:-10, column] /= factor
    decisions, clean = answers(samples, release), answers(day(), release)
    assert [(d.state, d.operation) for d in decisions] == [(d.state, d.operation) for d in clean]
    assert {d.row.faults[column] for d in decisions[BEFORE:-10]} == {Fault.WRONG_UNIT}
    assert np.isfinite(decisions[-10].row.values[column])
    assert release != "today" or "wrong_unit" in alerts(decisions[BEFORE + 2])
