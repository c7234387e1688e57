import math
import re

import numpy as np
import pytest

from sinterwise.decision.answer import Estimate, Forecast, State, Verdict
from sinterwise.decision.control.moves import describe
from sinterwise.decision.knowledge import load_rules, shipped_texts
from sinterwise.decision.models import Models
from sinterwise.decision.stages.quality import UNTRAINED
from sinterwise.decision.step import Decider, Memory, feed
from sinterwise.plant.settings.strand import Strand
from sinterwise.store.packing import pack, unpack
from tests.decision.advised import EARLY, LATE, MIDDLE, RULES, decide, moves, reading, said
from tests.readings import hump, rows, samples

STRAND = Strand()


def with_rule(rule):
    texts = shipped_texts()
    texts["advice.yaml"] = texts["advice.yaml"].replace("\nrules:\n", f"\nrules:\n  - {rule}\n")
    return load_rules(STRAND, texts)


def boxes(btp_m, minute, side="", **broken):
    """Thermocouples that are never quite still, so that none looks frozen."""
    temps_c = hump(STRAND, btp_m, 340, side)
    return {name: c + minute % 2 / 10 for name, c in temps_c.items()} | {"speed": 2.0} | broken


def test_one_late_sample_is_told_how_far_to_slow_down():
    [move] = decide([reading(75.0)])[-1].actions
    assert move[:4] == ("speed", -1, 2.0, 1.92)
    assert (move.starts_in_s, move.complete_in_s) == (0, 38 * 60)
    assert move.effect_m == pytest.approx(75 * (1.92 / 2 - 1))
    assert describe(move) == (
        "Lower the speed from 2 to 1.92 m/min, to move BTP 3.0 m earlier over 38 min."
    )


def test_with_no_value_sent_a_move_is_a_direction_and_a_share():
    [move] = decide([{"btp_m": EARLY, "btt_c": 340}])[-1].actions
    assert (move.control, move.direction) == ("speed", 1)
    assert math.isnan(move.present)
    assert math.isnan(move.suggested)
    assert describe(move).startswith("Raise the speed by 5.0%")
    assert said(decide([{"btp_m": EARLY, "btt_c": 340}] * 30)[-1]) == ["speed-up", "moves-unseen"]


def test_near_the_edge_of_the_band_a_move_takes_more_than_one_reading():
    decisions = decide([reading(74.4)] * 15)
    assert (said(decisions[0]), said(decisions[-1])) == ([], ["slow-down"])


def test_noise_in_btp_and_in_the_controls_is_not_chased():
    noise = np.random.default_rng(0).normal(size=(300, 2))
    decisions = decide([reading(MIDDLE + 0.5 * a, speed=2 + 0.02 * b) for a, b in noise])
    assert not any(map(moves, decisions[30:]))


def test_a_noisy_speed_does_not_hold_the_advice_back():
    speeds = np.random.default_rng(0).normal(2, 0.01, 180)
    decisions = decide([reading(LATE, speed=speed) for speed in speeds])
    assert np.mean([bool(moves(decision)) for decision in decisions[60:]]) > 0.9


@pytest.mark.parametrize(
    ("moved", "arrived"),
    [
        ({"speed": 1.92}, lambda minute: min(minute / 38, 1)),
        ({"damper": 77}, lambda minute: min(minute / 38, 1)),
        ({"bed_depth": 634}, lambda minute: minute >= 38),
    ],
)
def test_anyones_move_is_waited_for(moved, arrived):
    after = [reading(LATE - 3 * arrived(minute), **moved) for minute in range(1, 80)]
    decisions = decide([reading(LATE)] * 20 + after)
    assert said(decisions[19]) == ["slow-down"]
    assert said(decisions[32]) == ["move-under-way"]
    assert not any(map(moves, decisions[20:]))


def test_a_move_that_does_nothing_is_followed_by_another():
    decisions = decide([reading(LATE)] * 20 + [reading(LATE, speed=1.92)] * 45)
    assert moves(decisions[-1])[0].suggested < 1.92


def test_a_drifting_fan_flow_is_nobodys_move():
    readings = [reading(LATE, damper=None, fan_flow=18_000 * 1.002**i) for i in range(60)]
    assert all(map(moves, decide(readings, signals={"fan_flow": None})))


def test_hourly_rows_are_advised_though_the_speed_differs_in_each():
    readings = [reading(LATE, speed=2 + hour % 2 / 20) for hour in range(3)]
    assert all(map(moves, decide(readings, period_s=3600)))


def test_advice_is_not_reversed_within_its_hold_time():
    decisions = decide([reading(LATE)] * 10 + [reading(EARLY)] * 40)
    down, up = (
        [i for i, d in enumerate(decisions) if r in said(d)] for r in ("slow-down", "speed-up")
    )
    assert up[0] - down[-1] == RULES.thresholds["advice_hold"]
    assert said(decisions[up[0] - 1]) == ["too-soon-to-reverse"]


def test_no_move_until_the_bed_that_stood_has_left_a_slow_strand():
    slow = {"speed": 1.0}
    stop = [reading(MIDDLE, **slow)] * 5 + [reading(60, speed=0)] * 20
    decisions = decide(stop + [reading(56, **slow)] * 72 + [reading(LATE, **slow)] * 15)
    assert not any(map(moves, decisions[:97]))
    assert said(decisions[-1]) == ["slow-down"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (reading(EARLY, 300), ["early-and-cold"]),
        (reading(MIDDLE, 300), ["cold-in-band"]),
        (reading(LATE, 300), ["slow-down"]),
        (boxes(LATE, 0, box20_temp=0), ["failed-at-peak"]),
        (boxes(LATE, 0, box03_temp=0), ["slow-down", "failed-elsewhere"]),
        (boxes(85, 0), ["slow-down"]),
        (reading(LATE, speed=0), []),
        (reading(None, None), []),
    ],
)
def test_what_one_sample_is_told(values, expected):
    assert said(decide([values])[-1]) == expected


def test_sides_that_part_get_a_diagnosis_in_place_of_a_move():
    apart = [0] * 30 + [5] * 25
    readings = [boxes(70, i, "a") | boxes(70 - gap, i, "b") for i, gap in enumerate(apart)]
    decisions = decide(readings)
    assert said(decisions[29]) == ["speed-up"]
    assert said(decisions[-1]) == ["uneven-sides"]
    assert "sides_disagree" in [alert.name for alert in decisions[-1].alerts]


@pytest.mark.parametrize(
    ("now_m", "forecast_m", "expected"),
    [
        (73.6, 73.6, []),
        (73.6, 74.6, ["slow-down"]),
        (74.7, 73, ["passing"]),
        (LATE, 72, ["slow-down"]),
    ],
)
def test_a_forecast_brings_a_move_forward_or_spares_one(now_m, forecast_m, expected):
    btp = Estimate(forecast_m, 0, 80, forecast_m, Verdict.VALIDATED)
    assert advice_on(now_m, Forecast(900, State.NORMAL, (0, 1, 0), btp, btp, ())) == expected


@pytest.mark.parametrize(
    ("verdict", "share", "expected"),
    [
        (Verdict.VALIDATED, 0.3, ["slow-down"]),
        (Verdict.VALIDATED, 0.2, []),
        (Verdict.OVERRIDDEN, 0.9, []),
    ],
)
def test_advice_follows_the_gbdts_own_btp_unless_that_is_in_doubt(verdict, share, expected):
    btp = Estimate(73.6, 0, 80, 73.6, verdict, share)
    assert advice_on(73.6, Forecast(900, State.NORMAL, (0, 1, 0), btp, btp, (), 74.6)) == expected


def advice_on(now_m, forecast):
    decider = Decider(STRAND, RULES, Models())
    seen, memory = decider.observer.resume(None), decider.advice.resume(None)
    for row in rows(STRAND, {60 * minute: reading(now_m) for minute in range(40)}):
        seen, now = decider.observer.run(seen, row)
        memory, advice = decider.advice.run(memory, now, [forecast])
    return said(advice)


def test_an_alert_is_raised_once_while_btp_dithers_at_the_limit():
    dither = [reading(74.4), reading(74.7)] * 30
    decisions = decide([reading(LATE)] * 15 + dither + [reading(MIDDLE)] * 12)
    assert not decisions[9].alerts
    raised = {alert[:2] for decision in decisions for alert in decision.alerts}
    assert raised == {("late", decisions[10].time_ms)}
    assert all(decision.alerts for decision in decisions[10:80])
    assert not decisions[-1].alerts


def test_hours_in_one_abnormal_state_question_the_thresholds():
    decisions = decide([reading(EARLY)] * 182)
    assert [alert.name for alert in decisions[179].alerts] == ["early"]
    assert {alert.name for alert in decisions[-1].alerts} == {"early", "check_thresholds"}


def test_an_expert_adds_an_alert_and_a_diagnosis_with_no_python():
    rules = with_rule(
        "{id: weak-ignition, when: ignition_temp < 950, because: Check the burners., "
        "then: [alert_weak_ignition, diagnosis_ignition, hold_moves]}"
    )
    [decision] = decide([reading(LATE, ignition_temp=900)], rules)
    assert [describe(action) for action in decision.actions] == ["Check the burners."]
    assert [alert.name for alert in decision.alerts] == ["weak_ignition"]


def test_an_experts_move_with_no_aim_is_the_smallest_step():
    rules = with_rule(
        "{id: own, when: hot and btp_box > 20.2, then: move_draught = raise, because: So.}"
    )
    [move] = decide([reading(MIDDLE, 380)], rules)[-1].actions
    assert move[:4] == ("damper", 1, 70, 72.1)


@pytest.mark.parametrize(
    ("readings", "words"),
    [
        ([reading(LATE)], "is under-burning, .* too late"),
        ([reading(EARLY)], "is over-burning"),
        ([reading(MIDDLE, speed=0)], "is unknown, .* stopped"),
        ([reading(MIDDLE, speed=0), reading(MIDDLE)], "is normal, but .* restarting"),
    ],
)
def test_a_shut_gate_names_the_state_and_the_cause(readings, words):
    assert re.search(words, decide(readings)[-1].quality_withheld)


def test_moves_in_effect_and_alerts_survive_storage():
    readings = [reading(LATE)] * 20 + [reading(LATE, speed=1.92)] * 13
    sent = samples(STRAND, {60 * minute: values for minute, values in enumerate(readings)})
    decider = Decider(STRAND, RULES, Models())
    memory, _ = feed(decider.resume(), sent.part(slice(-1)), decider)
    memory = decider.resume(unpack(pack(memory), Memory))
    [last] = feed(memory, sent.part(slice(-1, None)), decider)[1]
    assert said(last) == ["move-under-way"]
    assert last.alerts == decide(readings)[-1].alerts != ()


def test_the_return_from_creeping_is_no_move_to_be_corrected():
    creep = [reading(MIDDLE)] * 30 + [reading(40, speed=0.3)] * 90
    after = decide(creep + [reading(MIDDLE)] * 120)[len(creep) :]
    assert not any(map(moves, after))
    assert "restarting" in after[10].quality_withheld
    assert after[-1].quality_withheld == UNTRAINED
