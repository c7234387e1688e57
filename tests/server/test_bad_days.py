"""Dead feeds, wrong clocks and corrected lab results, through the service and with its clock."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from sinterwise.server.grpc.limits import Limits
from sinterwise.server.grpc.service import Service
from sinterwise.server.served import ServedStrand
from sinterwise.store.journal.reader import Journal
from sinterwise.store.journal.timing import Timing
from sinterwise.v1 import sinter_pb2 as pb
from tests.cli.commands import sinterwise
from tests.readings import START_MS
from tests.server.strands import STRAND, client_of, lab_sample, make_folder

MINUTE_MS = 60_000
LATE = {"btp_box": 22.5}


class Plant:
    """A served strand whose clock the test moves. Times are in minutes."""

    def __init__(self, folder):
        self.folder, self.now, self.sent = folder, 0, 0
        self.start()

    def start(self):
        self.served = ServedStrand(self.folder, Limits(), lambda: at(self.now))
        self.service = Service([self.served], Limits())

    def restart(self):
        self.served.close()
        self.start()

    def sample(self, minute, only=None, **changed):
        self.sent += 1  # Or the readings would be frozen.
        values = {"speed": 2.0, "btp_box": 20.3 + self.sent % 7 / 100, "btt_c": 340 + self.sent % 5}
        values |= changed
        sample = pb.Sample(values={name: values[name] for name in only or values})
        sample.time.FromMilliseconds(at(minute))
        return sample

    def advise(self, *samples, **fields):
        return self.service.advise(pb.AdviseRequest(samples=samples, **fields), 60)

    def run(self, minutes, *, every=1, offset=0, **changed):
        """The answers to a feed whose clock is `offset` ahead."""
        answers = []
        for _ in range(round(minutes / every)):
            self.now += every
            answers.append(self.advise(self.sample(self.now + offset, **changed)))
        return answers

    def report(self, *lab):
        return self.service.report_lab(pb.ReportLabRequest(lab=lab), 60)

    def query(self, text):
        with closing(sqlite3.connect(self.folder.journal_path)) as db:
            return db.execute(text).fetchall()


def at(minute):
    return START_MS + round(minute * MINUTE_MS)


def gist(answer):
    said = answer.prediction
    return (
        pb.State.Name(said.current.state).removeprefix("STATE_").lower(),
        pb.Timing.Name(said.timing).removeprefix("TIMING_").lower(),
        *(alert.name for alert in said.alerts),
    )


NORMAL, DEAD = ("normal", "live"), ("unknown", "dead", "feed_dead")


@contextmanager
def plant_in(path, **options):
    plant = Plant(make_folder(path / "no2", **options))
    yield plant
    plant.served.close()


@pytest.fixture
def plant(tmp_path):
    with plant_in(tmp_path, trained=False) as plant:
        yield plant


@pytest.fixture
def trained(tmp_path):
    with plant_in(tmp_path) as plant:
        yield plant


@pytest.mark.parametrize("restart", [False, True])
def test_a_dead_feed_gives_no_state_move_or_quality(trained, restart):
    trained.report(lab_sample(-3600, 0, tfe=56))
    assert trained.run(5)[-1].quality
    assert trained.run(20, **LATE)[-1].actions
    trained.now += 180
    if restart:
        trained.restart()
    answer = trained.advise()
    said = answer.prediction
    assert gist(answer) == DEAD
    assert (answer.actions, answer.quality) == ([], [])
    assert "feed is dead" in answer.quality_withheld
    assert said.last_known_state == pb.STATE_UNDER_BURNING
    assert (said.as_of.ToMilliseconds(), said.alerts[0].since.ToMilliseconds()) == (at(25), at(28))
    assert not said.current.HasField("btp_m")
    assert {forecast.btp_m.HasField("value") for forecast in said.forecasts} == {False}
    assert trained.advise() == answer
    assert gist(trained.run(1)[0])[1] == "live"


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("every", "allowed"), [(1 / 12, 2), (1, 3), (5, 15), (15, 45)])
def test_each_feed_is_given_three_of_its_own_intervals(plant, every, allowed, restart):
    plant.run(max(3, 4 * every), every=every)
    if restart:
        plant.restart()
    plant.now += allowed - 0.1
    assert gist(plant.advise()) == NORMAL
    plant.now += 0.2
    assert gist(plant.advise()) == DEAD


def test_a_feed_that_comes_in_bursts_is_alive_between_them(plant):
    for _ in range(4):
        plant.now += 10
        for minute in range(plant.now - 9, plant.now + 1):
            plant.advise(plant.sample(minute))
    plant.now += 9
    assert gist(plant.advise()) == NORMAL


def test_a_feed_that_is_always_some_minutes_late_is_live(plant):
    assert gist(plant.run(5, offset=-8)[-1]) == NORMAL
    plant.now += 3.1
    assert gist(plant.advise()) == DEAD


def test_neither_late_nor_repeated_samples_revive_a_feed(plant):
    plant.run(9)
    plant.now = 10
    last = plant.sample(10)
    plant.advise(last)
    plant.now += 14
    for sample in (last, plant.sample(9.5), *map(plant.sample, range(11, 20))):
        assert gist(plant.advise(sample)) == gist(plant.advise()) == DEAD
    assert gist(plant.advise(*map(plant.sample, range(20, 25)))) == NORMAL


def test_the_journal_tells_of_a_dead_feed_though_nobody_calls(plant):
    plant.run(5)
    plant.now += 120
    plant.served.live.tend()
    with Journal.open(plant.folder.journal_path) as journal:
        assert journal.latest().currency.timing is Timing.DEAD
    plant.advise(*map(plant.sample, range(6, 126)))
    events = "SELECT name, began_ms, ended_ms FROM events WHERE kind IN ('state', 'alert')"
    assert plant.query(events) == [
        ("normal", at(1), at(8)),
        ("unknown", at(8), at(123)),
        ("feed_dead", at(8), at(123)),
        ("normal", at(123), None),
    ]


def test_history_is_answered_in_full_and_marked(plant):
    plant.now = 600
    assert gist(plant.advise(*map(plant.sample, range(5)))) == ("normal", "history")
    assert gist(plant.advise()) == ("normal", "history")
    plant.now += 4
    assert gist(plant.advise()) == DEAD
    assert gist(plant.advise(plant.sample(5))) == ("normal", "history")
    assert gist(plant.advise()) == DEAD
    assert gist(plant.advise(plant.sample(6), standalone=True)) == ("normal", "standalone")


def test_a_retry_of_an_old_call_is_marked_as_history(plant):
    first = plant.sample(0)
    said = plant.advise(first).prediction
    plant.run(10)
    again = plant.advise(first).prediction
    assert (again.decision_id, again.timing) == (said.decision_id, pb.TIMING_HISTORY)


@pytest.mark.parametrize("clock_runs", [True, False])
def test_a_sample_from_the_future_hides_no_stop(plant, clock_runs):
    plant.run(10)
    plant.advise(plant.sample(24))
    for minute in range(11, 21):
        plant.now += clock_runs
        answer = plant.advise(plant.sample(minute, speed=0))
        assert answer.prediction.as_of.ToMilliseconds() == at(minute)
        assert gist(answer)[:2] == ("unknown", "live")
    assert plant.query("SELECT time_ms FROM set_aside") == [(at(24),)]
    assert plant.query("SELECT max(began_ms) FROM events")[0][0] <= at(20)


@pytest.mark.parametrize("restart", [False, True])
def test_a_host_clock_that_was_a_day_ahead_leaves_no_trace(plant, restart):
    plant.run(10)
    plant.now += 1440
    plant.run(1)
    plant.now -= 1440
    if restart:
        plant.restart()
    assert gist(plant.advise()) == ("unknown", "dead", "wrong_clock")
    assert gist(plant.run(2, speed=0)[-1])[:2] == ("unknown", "live")
    plant.restart()
    assert plant.advise().prediction.as_of.ToMilliseconds() == at(13)
    standing = plant.query("SELECT name FROM events WHERE ended_ms IS NULL AND kind = 'operation'")
    assert standing == [("stopped",)]


def test_a_sender_that_ran_ahead_goes_on_when_its_clock_is_put_right(plant):
    plant.run(20, offset=10)
    backfill = plant.advise(plant.sample(5))
    assert backfill.prediction.as_of.ToMilliseconds() == at(30)
    assert gist(plant.run(1, **LATE)[0]) == ("under_burning", "live")


@pytest.mark.parametrize("offset", [-60, -59.6])
def test_a_senders_clock_that_steps_back_gives_no_state(plant, offset):
    plant.run(70)
    stored = plant.query("SELECT count(*) FROM samples")
    answers = plant.run(40, offset=offset, speed=0)
    assert {gist(answer) for answer in answers[1:]} == {("unknown", "dead", "wrong_clock")}
    assert plant.query("SELECT count(*) FROM samples") == stored
    assert plant.query("SELECT count(*) FROM set_aside") == [(40,)]
    assert gist(plant.run(1)[0])[1] == "live"


def two_feeds(plant, minutes, ahead, behind):
    answers = []
    for _ in range(minutes):
        plant.now += 1
        answers.append(plant.advise(plant.sample(plant.now + ahead, ["speed"])))
        answers.append(plant.advise(plant.sample(plant.now - behind, ["btp_box", "btt_c"])))
    return answers


@pytest.mark.parametrize(("ahead", "behind"), [(6, 0), (0, 6), (0, 14)])
def test_two_feeds_some_minutes_apart_are_both_used(plant, ahead, behind):
    assert {gist(answer) for answer in two_feeds(plant, 30, ahead, behind)[4:]} == {NORMAL}
    assert plant.query("SELECT count(*) FROM set_aside") == [(0,)]
    alone = plant.run(8, offset=ahead, only=["speed"])
    assert gist(alone[-1])[0] == "unknown"


def test_two_feeds_far_apart_raise_an_alert(plant):
    assert gist(two_feeds(plant, 5, 0, 60)[-1]) == ("unknown", "live", "no_state", "feeds_apart")


def test_a_sample_can_be_set_aside_and_taken_back(tmp_path):
    with plant_in(tmp_path, trained=False) as plant:
        plant.now = 600
        plant.advise(*map(plant.sample, range(5)), plant.sample(100, **LATE))
    command = "journal", "set-aside", plant.folder.path, "--from", "2026-03-01T09:40Z"
    with client_of(plant.folder) as client:
        assert sinterwise(*command).out == "Set aside 1 samples.\n"
        assert client.describe().latest_sample.ToMilliseconds() == at(4)
        assert client.advise().prediction.last_known_state == pb.STATE_NORMAL
        assert "no sample to set aside" in sinterwise(*command, code=1).err
    assert sinterwise(*command, "--undo").out == "Took back 1 samples.\n"
    with Journal.open(plant.folder.journal_path) as journal:
        assert next(journal.samples(STRAND.names)).time_ms[-1] == at(100)
    assert not [*plant.folder.path.glob(".chore*")]


def test_an_alert_of_the_servers_joins_each_answer_until_it_is_cleared(plant):
    plant.run(2)
    plant.served.live.flag("source_failing", "The historian does not answer.")
    assert gist(plant.advise()) == gist(plant.run(1)[0]) == (*NORMAL, "source_failing")
    plant.served.live.lose_feed()
    assert gist(plant.advise()) == (*DEAD, "source_failing")
    plant.served.live.flag("source_failing", None)
    assert gist(plant.run(1)[0]) == NORMAL


def last_tfe(plant):
    return plant.run(1)[0].quality[0].last_lab_value


@pytest.mark.parametrize("released", [None, -60])
def test_a_result_can_be_corrected_and_put_back(trained, released):
    for value in (56, 55, 56):
        assert trained.report(lab_sample(-3600, released, tfe=value)).stored == 1
        assert trained.report(lab_sample(-3600, released, tfe=value)).repeated == 1
        assert last_tfe(trained) == value


def test_a_list_with_a_result_and_its_retest_can_be_sent_again(plant):
    both = lab_sample(-3600, tfe=56), lab_sample(-3600, tfe=55)
    assert [plant.report(*both).stored for _ in range(2)] == [2, 0]


def test_a_result_can_be_withdrawn(trained):
    trained.report(lab_sample(-7200, tfe=56), lab_sample(-3600, tfe=55))
    assert last_tfe(trained) == 55
    withdrawal = lab_sample(-3600)
    withdrawal.withdrawn.extend(["TFe", "feo"])
    assert [trained.report(withdrawal).stored for _ in range(2)] == [1, 0]
    assert last_tfe(trained) == 56


def test_a_lab_clock_that_is_ahead_refuses_no_samples(trained):
    lab = lab_sample(-3600, 3600, tfe=56), lab_sample(7200, tfe=57)
    answer = trained.advise(trained.sample(0), lab=lab)
    assert answer.quality[0].last_lab_value == 56
    assert answer.prediction.receipt.lab_left_out[0].startswith("lab[1].sampled_at: ")


def test_several_outages_do_not_make_the_next_one_look_usual(plant):
    plant.run(10)
    for minutes in (15, 85, 30):
        plant.now += minutes
        plant.advise(*(plant.sample(plant.now - ago) for ago in reversed(range(minutes))))
    assert gist(plant.advise()) == NORMAL
    plant.now += 4
    assert gist(plant.advise()) == DEAD
