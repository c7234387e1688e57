import pytest

from sinterwise.rules.engine.analysis.checking import check
from tests.rules.kettle import COLD, HOT, READY, kettle, rules


def found(*, seconds=600, **changed):
    return [str(problem) for problem in check(kettle(**changed), seconds=seconds)]


def headlines(**changed):
    return [problem.splitlines()[0] for problem in found(**changed)]


@pytest.mark.parametrize(
    "changed",
    [
        {},
        {"advice": rules("pour | state = ready | pour")},
        {"advice": rules("pour | low <= temp <= high | pour")},
        {"state": rules(COLD, READY, "hot | temp_f > high * 1.8 + 32 | state = too_hot")},
        {"state": rules("a | faults <= 2 | state = ready", "b | faults >= 3 | state = too_hot")},
        {
            "state": rules(
                COLD, READY, HOT, "e | level < 1 | state = too_hot | overrides: cold, ready"
            )
        },
        {"advice": rules("a | level >= 1 | power = level", "b | level <= 1 | power = 1")},
        {
            "guards": rules("empty | level < 1 | stopped"),
            "advice": rules("pour | low <= temp <= high | pour"),
        },
    ],
)
def test_sound_rules_pass(changed):
    assert found(**changed) == []


def test_a_conflict_on_one_value():
    (problem,) = found(state=rules(COLD.replace("<", "<="), READY, HOT))
    assert problem.splitlines()[:2] == [
        'rules/state.yaml:6: rules "cold" and "ready" disagree',
        "  with temp = 80, the first says state = too_cold and the second says ready",
    ]
    assert 'help: did you mean "temp < low" in place of "<="?' in problem


def test_a_conflict_through_an_earlier_file():
    advice = rules("a | state = too_hot | power = 0", "b | temp > 100 | power = temp - 101")
    (problem,) = found(advice=advice)
    assert "(so state = too_hot), the first says power = 0 and the second says -" in problem


def test_a_conflict_with_a_rule_that_has_not_yet_cleared():
    hot, cold = "a | temp > high | power = 0", "b | temp < low | power = 1"
    assert found(advice=rules(f"{hot} | for: 5 min", cold)) == []
    assert found(advice=rules(f"{hot} | until: temp < low", cold)) == []
    (problem,) = found(advice=rules(f"{hot} | clear_after: 5 min", cold))
    assert 'while "a" has not yet cleared' in problem


def test_each_gap_is_reported_with_its_region():
    assert sorted(headlines(state=rules(READY))) == [
        "rules/state.yaml: gap: no rule gives a state where temp < low (80)",
        "rules/state.yaml: gap: no rule gives a state where temp > high (95)",
    ]
    (problem,) = found(state=rules(COLD, READY.replace("<= high", "< high"), HOT))
    assert "with temp = 95, there is no state" in problem


def test_a_rule_that_can_never_fire():
    (problem,) = found(advice=rules("r | level > 1 and state = ready and temp > high | it"))
    assert problem.splitlines()[:2] == [
        'rules/advice.yaml:2: rule "r" can never fire',
        '  "state = ready" and "temp > high" cannot hold together, with high = 95',
    ]
    assert "temp lies between 0 and 200" in found(advice=rules("r | temp > 300 | it"))[0]


def test_a_shadowed_rule():
    advice = rules("a | level > 5 | power = 1", "b | level > 1 | power = 2 | overrides: a")
    (problem,) = found(advice=advice)
    assert 'rule "a" is shadowed, and can never fire' in problem
    assert 'as with level = 6, "b" overrides it' in problem


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ({"state": rules(COLD, READY, HOT, "r | temp < 5 | state = too_cold")}, "adds a reason"),
        ({"advice": rules("r | stopped | it")}, "no rule of guards.yaml concludes stopped"),
    ],
)
def test_what_does_no_harm_is_a_warning(changed, expected):
    (problem,) = check(kettle(**changed), seconds=600)
    assert expected in str(problem)
    assert not problem.blocks


def test_thresholds_in_the_wrong_order():
    assert headlines(thresholds="low: 96\nhigh: 95")[0] == (
        "rules/thresholds.yaml:1: thresholds low and high are in the wrong order"
    )
    assert headlines(thresholds="low: 80\nhigh: 95\nlevel_max: 1\nlevel_min: 2") == [
        "rules/thresholds.yaml:4: thresholds level_min and level_max are in the wrong order"
    ]


def test_a_misspelt_output():
    (problem,) = found(guards=rules("r | level < 1 | stoped"))
    assert 'did you mean "stopped"?' in problem


def test_an_invariant_of_the_experts():
    advice = rules("r | state = ready | pour") + "invariants:\n  - id: dry\n    never: "
    assert found(advice=advice + "pour and temp < 50") == []
    (problem,) = found(advice=advice + "pour and lid_open")
    assert problem.startswith('rules/advice.yaml:7: the invariant "dry" is broken')
    assert "with lid_open = true and temp = " in problem


def test_a_built_in_invariant_cannot_be_edited_away():
    advice = (
        rules("r | temp >= low | pour") + "invariants:\n  - {id: pour-when-ready, always: true}"
    )
    (problem,) = found(advice=advice)
    assert problem.startswith('rules/advice.yaml:2: the built-in invariant "pour-when-ready" is')
    assert "with temp = 96 (so pour = true and state = too_hot)" in problem


def test_what_is_not_decided_in_time_does_not_pass():
    problems = list(check(kettle(), seconds=0))
    assert problems
    assert all(problem.severity == "undecided" and problem.blocks for problem in problems)


def test_an_example_that_floats_do_not_confirm_is_undecided():
    advice = rules("a | level * level = 2 | power = 1", "b | level > 0 | power = 2")
    assert headlines(advice=advice) == [
        "rules/advice.yaml: undecided: it could not be proven that the rules agree on power"
    ]
