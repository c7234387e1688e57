from contextlib import closing
from dataclasses import replace

import pytest

from sinterwise.decision.answer import Accuracy
from sinterwise.decision.models import Models
from sinterwise.server import retraining
from sinterwise.server.grpc.limits import Limits
from sinterwise.server.retraining import DAY_MS, Attempt, due_ms
from sinterwise.server.served import ServedStrand
from tests.readings import START_MS
from tests.server.strands import STRAND, client_of, eventually, make_folder, models, stretch

HALF_A_DAY = stretch(minutes=730, interval_s=60).samples


def fed(served):
    served.live.settle(served.live.take(HALF_A_DAY)[1])
    return served


def test_a_strand_with_no_history_gets_its_first_models_by_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(retraining, "NICENESS", 0)  # Or it waits for every other test.
    folder = make_folder(tmp_path / "no2", trained=False)
    with client_of(folder) as client:
        served = fed(client.server.strands[0])
        eventually(lambda: client.predict().forecasts)
        eventually(lambda: not served.retrainer.running)
        assert not client.describe().problems
    assert [entry.by for entry in folder.models.history()] == ["the server"]
    with closing(ServedStrand(folder, Limits())) as served:
        served.tend()
        assert not served.retrainer.running


def test_it_can_be_switched_off(tmp_path):
    strand = STRAND.changed(retraining={"enabled": False})
    folder = make_folder(tmp_path / "no2", trained=False, strand=strand)
    with closing(ServedStrand(folder, Limits())) as served:
        fed(served).tend()
        assert not served.retrainer.running


def test_a_stop_ends_the_training_and_the_next_server_starts_it_again(tmp_path):
    folder = make_folder(tmp_path / "no2", trained=False)
    for _ in range(2):
        with closing(ServedStrand(folder, Limits())) as served:
            fed(served).tend()
            assert served.retrainer.running
        assert not served.retrainer.running
    assert folder.models.live() is None


def test_a_failure_is_told_and_the_strand_goes_on(tmp_path):
    folder = make_folder(tmp_path / "no2", trained=False)
    with closing(ServedStrand(folder, Limits())) as served:
        (folder.path / "strand.yaml").write_text("boxes: nonsense")
        fed(served).tend()
        eventually(lambda: not served.retrainer.running)
        served.tend()
        assert served.serving
        assert not served.retrainer.running
        assert served.problems[0].startswith("the last retraining failed: ")
        assert "nonsense" in served.problems[0]


def test_training_comes_when_the_history_has_doubled_and_then_every_two_weeks():
    last, days = Attempt(), []
    for _ in range(8):
        last = Attempt(due_ms(STRAND, Models(), START_MS, last, decayed=False))
        days.append((last.until_ms - START_MS) / DAY_MS)
    assert days == [0.5, 1, 2, 4, 8, 16, 30, 44]


@pytest.mark.parametrize(("decayed", "error", "days"), [(0, "", 14), (1, "", 2), (0, "full", 2)])
def test_models_from_a_long_export_wait_unless_something_is_wrong(decayed, error, days):
    old = replace(models(), trained_from_ms=0, trained_to_ms=START_MS - 90 * DAY_MS)
    assert due_ms(STRAND, old, START_MS, Attempt(0, error), decayed) == START_MS + days * DAY_MS


def test_a_fall_in_live_skill_starts_a_training(tmp_path, monkeypatch):
    folder = make_folder(tmp_path / "no2", trained=False)
    folder.publish_models(replace(models(), trained_from_ms=0), "old")
    monkeypatch.setattr(retraining, "REST_MS", 0)
    with closing(ServedStrand(folder, Limits())) as served:
        for row, rmse in ((slice(728), 0.7), (slice(728, 729), 0.75), (slice(729, 730), 0.8)):
            assert not (served.retrainer and served.retrainer.running)
            served.live.accuracy = lambda rmse=rmse: [Accuracy("btp_m", 900, 700, rmse, 1, 0.9)]
            served.live.settle(served.live.take(HALF_A_DAY.part(row))[1])
            served.tend()
        assert served.retrainer.running


def test_a_model_whose_history_ends_in_the_future_holds_back_no_training(tmp_path):
    folder = make_folder(tmp_path / "no2", trained=False)
    folder.publish_models(replace(models(), trained_to_ms=START_MS + 65 * 365 * DAY_MS), "2091")
    with closing(ServedStrand(folder, Limits())) as served:
        fed(served).tend()
        assert served.retrainer.running
