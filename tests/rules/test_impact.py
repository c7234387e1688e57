"""The short cuts of `rules diff` and `replay` give what two whole replays give."""

import multiprocessing
from functools import cache
from io import BytesIO

import pytest

from sinterwise.decision.knowledge import load_rules, shipped_texts
from sinterwise.decision.step import Decider
from sinterwise.plant.sensors.intake import Intake
from sinterwise.plant.simulator import CALM, Plant, Simulator
from sinterwise.workflows import replay, replay_file
from sinterwise.workflows.replay_file import write_replay
from sinterwise.workflows.rules.impact import (
    changes_between,
    changes_over,
    models_that_matter,
    said_in,
    said_over,
)
from sinterwise.workflows.rules.thresholds import texts_with
from sinterwise.workflows.second_core import second_core
from tests.readings import START_MS
from tests.server.strands import STRAND, models


@cache
def past():
    made = Simulator(Plant(), CALM, seed=1, start_ms=START_MS).run(hours=5)
    return Intake(STRAND).history([made.samples]), made.lab


def decider(texts=None):
    return Decider(STRAND, load_rules(STRAND, texts or shipped_texts()), models())


def with_rule(when, then, more="", file="advice.yaml"):
    texts = shipped_texts()
    rule = f"\nrules:\n  - {{id: new, when: {when}, then: {then}, because: So.{more}}}\n"
    return texts | {file: texts[file].replace("\nrules:\n", rule)}


def with_table(table):
    return shipped_texts() | {"thresholds.yaml": shipped_texts()["thresholds.yaml"] + table}


SHUT = "quality_gate = false", ", overrides: [quality-when-normal]"


@pytest.mark.parametrize(
    ("texts", "needed"),
    [
        (with_rule("btp_box > 20.5", "[alert_x, diagnosis_x]"), ""),
        (texts_with({"weak_ignition": 1400}), ""),
        (with_rule("forecast_btp_box > 20.5", "alert_x"), "forecaster"),
        (with_rule("btp_box > 20.5", *SHUT), "forecaster"),
        (texts_with({"btp_high": 20.5}), "forecaster"),
        (with_table("by speed:\n  1: {btp_high: 20.5}\n"), "forecaster"),
        (texts_with({"tfe_min": 70}), "forecaster quality"),
        (with_rule("tfe_estimate > 1", "alert_x", file="quality.yaml"), "forecaster quality"),
    ],
)
def test_a_diff_leaves_out_only_the_models_that_the_edit_cannot_reach(texts, needed):
    (history, lab), old, new = past(), decider(), decider(texts)
    kept = models_that_matter(old, new)
    assert [part for part in ("forecaster", "quality") if kept.has(part)] == needed.split()
    whole = changes_between(history, *(said_over(history, lab, it) for it in (old, new)))
    assert any(it.periods for it in whole.values())
    assert changes_over(history, lab, old, new) == whole


def test_a_replay_on_two_cores_writes_the_same_file(monkeypatch):
    one, two, replays = BytesIO(), BytesIO(), []
    write_replay(one, *past(), decider())
    monkeypatch.setattr(replay_file, "FEWEST_ROWS_BESIDE", 1)
    monkeypatch.setattr(replay, "replay", lambda *arguments: replays.append(arguments))
    with second_core("sinterwise") as core:
        write_replay(two, *past(), decider(), core=core)
    assert two.getvalue() == one.getvalue()
    assert not replays, "the second process did its part"


def test_if_the_second_process_is_killed_the_first_does_its_work():
    others = set(multiprocessing.active_children())
    with second_core("sinterwise") as core:
        (helper,) = set(multiprocessing.active_children()) - others
        helper.kill()
        said = replay.replay_beside(core, *past(), decider(), said_in)
        assert list(said) == list(said_over(*past(), decider()))
