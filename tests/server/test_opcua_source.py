"""A served strand reads node-opcua, a server that shares no code with its client."""

from contextlib import closing

import pytest

from sinterwise.server.sources import running
from sinterwise.sources.opcua import following
from sinterwise.store.journal.reader import Journal
from tests.node_opcua.plant import NAMESPACE, NodeServer
from tests.server.sources import (
    failure_of,
    folder_with,
    now_ms,
    rewrite,
    source_of,
    stored,
    wait_until_connected,
)
from tests.server.strands import client_of, eventually
from tests.wires import Cable


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch, tmp_path):
    monkeypatch.setattr(running, "LONGEST_RETRY_S", 0.3)
    monkeypatch.setenv("SINTERWISE_PKI", str(tmp_path / "pki"))


def plain(plc, **settings):
    return {"url": plc.url, "security": "none", **settings}


def test_values_stamps_and_statuses_from_the_history_and_live(plc, tmp_path):
    start, boxes = now_ms(-120), {f"A.WB{box}": 60.0 + box for box in range(1, 6)}
    plc.write(
        (start, {"A.Speed": 120.0, **boxes}),
        (start + 30_400, {"A.Speed": ["UncertainLastUsableValue", 120.0]}),
        (start + 60_000, {"A.Speed": 126.0}),
    )
    signals = {
        "speed": {"tag": "ns=2;s=A.Speed", "scale": 1 / 60},
        "box{box}_temp": {"tag": f"nsu={NAMESPACE};s=A.WB{{box}}", "boxes": "1-5"},
        "damper": "ns=2;s=A.Dampr",
    }
    folder = folder_with(tmp_path, plain(plc), signals)
    with client_of(folder) as client:
        status = wait_until_connected(client)
        assert status.warnings == ["damper (ns=2;s=A.Dampr): the server has no such node"]
        plc.write((live := now_ms(), {"A.Speed": ["BadSensorFailure", 0]}))
        eventually(lambda: live in stored(folder, "speed"))
        assert client.predict().as_of.ToMilliseconds() == live
        with Journal.open(folder.journal_path) as journal:
            eventually(lambda: journal.sources()[0].warnings == tuple(source_of(client).warnings))
    speeds = {start: 2.0, start + 31_000: None, start + 60_000: 2.1, live: None}
    assert stored(folder, "speed") == speeds
    assert stored(folder, "box05_temp") == dict.fromkeys(speeds, 65.0)


def test_a_backlog_that_is_written_just_after_the_connection_is_not_lost(plc, tmp_path):
    start = now_ms(-8)
    plc.write((start, {"Backlog.speed": 2.0}))
    folder = folder_with(tmp_path, plain(plc), {"speed": "ns=2;s=Backlog.speed"})
    speeds = {start + 1000 * second: 2 + second / 64 for second in range(8)}
    with client_of(folder) as client:
        wait_until_connected(client)
        plc.write(*[(at, {"Backlog.speed": speed}) for at, speed in speeds.items()][1:])
        eventually(lambda: max(speeds) in stored(folder, "speed"))
    assert stored(folder, "speed") == speeds


def test_a_node_that_appears_later_is_read(plc, tmp_path, monkeypatch):
    monkeypatch.setattr(following, "LOOK_AGAIN_S", 0.2)
    nodes = {"speed": "ns=2;s=B.speed", "damper": {"tag": "ns=2;s=B.damper", "scale": 100}}
    folder = folder_with(tmp_path, plain(plc, nodes=nodes), {"speed": {"tag": "V", "scale": 60}})
    with client_of(folder) as client:
        assert f"inspect {folder.path} {plc.url}" in failure_of(client, "none of the strand's tags")
        plc.write((now_ms(), {"B.speed": 2.0}))
        assert wait_until_connected(client).warnings
        plc.write((now_ms(1), {"B.damper": 0.5}))
        eventually(lambda: stored(folder, "damper"))
        assert not wait_until_connected(client).warnings
    assert [{*stored(folder, name).values()} for name in nodes] == [{2.0}, {50.0}]


def test_a_silent_cut_a_restart_that_moves_the_namespace_and_our_own_lose_nothing(plc, tmp_path):
    speeds = {now_ms(-25) + 1000 * i: 2 + i / 100 for i in range(12)}
    rows = [(time_ms, {"C.Speed": speed}) for time_ms, speed in speeds.items()]

    def has(count):
        return lambda: speeds.keys() & stored(folder, "speed").keys() == {*list(speeds)[:count]}

    plc.write(*rows[:3])
    with closing(Cable(plc.port)) as cable:
        source = plain(plc, url=f"opc.tcp://127.0.0.1:{cable.port}", timeout_s=1.5)
        folder = folder_with(tmp_path, source, {"speed": "ns=2;s=C.Speed"})
        with client_of(folder) as client:
            eventually(has(3))
            cable.cut()
            plc.write(*rows[3:6])
            failure_of(client, "gave no answer for 1.5 s")
            cable.mend()
            eventually(has(6))

            cable.cut()
            plc.write(*rows[6:9])
            plc.start(namespaces=["urn:plant:cooler", NAMESPACE])
            cable.mend()
            eventually(has(9))
        plc.write(*rows[9:])
        with client_of(folder):
            eventually(has(12))
    plc.start(namespaces=[NAMESPACE])
    assert stored(folder, "speed").items() >= speeds.items()
    assert sorted(stored(folder, "speed").values()) == list(stored(folder, "speed").values())


def test_an_old_server_with_no_encryption_no_history_and_a_wrong_clock(tmp_path):
    old = NodeServer(tmp_path / "plc", clock_error_s=-8 * 3600, modes=["None"], history=False)
    with closing(old.start()):
        old.write((first := now_ms(), {"Speed": 2.0}))
        folder = folder_with(tmp_path, {"url": old.url}, {"speed": "ns=2;s=Speed"})
        with client_of(folder) as client:
            assert "`security: none`" in failure_of(client, "no safely encrypted connection")
            assert not stored(folder, "speed")
            rewrite(folder, sources={"plant": plain(old)})
            [warning] = wait_until_connected(client).warnings
            assert warning.startswith("its clock is 480 min behind")
            old.write((second := now_ms(1), {"Speed": 2.1}))
            eventually(lambda: 2.1 in stored(folder, "speed").values())
    assert stored(folder, "speed").items() >= {first: 2.0, second: 2.1}.items()
