import getpass
import re
import shutil

import pytest

from sinterwise.store.folder import StrandFolder
from tests.cli.commands import sinterwise

TABLE_2 = """\
rules:
  - id: overburning
    when: btp_box < 20 AND 360 < btt_c
    then: state = over_burning
    because: Table 2.
  - id: normal
    when: 20 ≤ btp_box ≤ 21 AND 320 ≤ btt_c ≤ 360
    then: state = normal
    because: Table 2.
  - id: underburning
    when: 21 < btp_box OR btt_c < 320
    then: state = under_burning
    because: Table 2.
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A strand whose live rules are few, so that each command is quick."""
    path = tmp_path_factory.mktemp("rules") / "strand"
    sinterwise("init", path)
    for name in ("signals", "quality"):
        (path / "rules" / f"{name}.yaml").write_text("rules: []")
    (path / "rules" / "advice.yaml").write_text(
        "rules:\n- {id: gate, when: state = normal, then: quality_gate, because: It is normal.}\n"
        "- {id: late, when: state = under_burning, then: [alert_x, diagnosis_x], because: Late.}"
    )
    (path / "rules" / "forecast.yaml").write_text(
        "rules:\n- id: stands\n  when: true\n  because: It is all there is.\n"
        "  then: [btp_m_final = btp_m_model, btt_c_final = btt_c_model]"
    )
    sinterwise("rules", "apply", path)
    return path


@pytest.fixture
def strand(made, tmp_path):
    return shutil.copytree(made, tmp_path / "strand")


def edit(strand, name, old, new):
    path = strand / "rules" / name
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def live(strand):
    return StrandFolder.open(strand).load_rules()


def test_table_2_as_printed_has_two_gaps(strand):
    assert "The check passed" in sinterwise("rules", "check", strand).out
    (strand / "rules" / "state.yaml").write_text(TABLE_2, encoding="utf-8")
    out = sinterwise("rules", "check", strand, code=1).out
    assert set(re.findall("gap: no rule gives a state where (.*)", out)) == {
        "btp_box < 20 and 320 <= btt_c <= 360",
        "20 <= btp_box <= 21 and btt_c > 360",
    }
    assert out.endswith("The check failed: 2 faults.\n")
    assert "there is no state" in sinterwise("rules", "test", strand, code=1).out


def test_apply_and_restore(strand):
    before = live(strand).version
    edit(strand, "thresholds.yaml", "btt_low: 320", "btt_low: 310")
    assert live(strand).thresholds["btt_low"] == 320
    sinterwise("rules", "apply", strand, "--note", "a colder mix")
    after = live(strand)
    assert after.thresholds["btt_low"] == 310
    listing = sinterwise("rules", "versions", strand).out
    assert re.search(rf"{after.version} +live .* {getpass.getuser()} +a colder mix", listing)

    assert "The draft differs" in sinterwise("rules", "restore", strand).out
    assert live(strand).version == before
    assert "btt_low: 310" in (strand / "rules" / "thresholds.yaml").read_text(encoding="utf-8")
    sinterwise("rules", "restore", strand, after.version[:6])
    assert live(strand).version == after.version
    assert "does not name one version" in sinterwise("rules", "restore", strand, "zz", code=1).err


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("state.yaml", "btp_box > btp_high", "btp_box >", "state.yaml:"),
        ("state.yaml", "btp_box > btp_high", "btp_box >= btp_high", "disagree"),
        ("state.yaml", "[state = normal, hot]", "state = normal", "fails"),
        ("thresholds.yaml", "btt_low: 320", "btt_low: 400", "in the wrong order"),
        ("advice.yaml", "state = normal", "state != unknown", "built-in invariant"),
    ],
)
def test_a_broken_draft_changes_nothing_live(strand, name, old, new, expected):
    history = StrandFolder.open(strand).rules.history()
    edit(strand, name, old, new)
    ran = sinterwise("rules", "apply", strand, code=1)
    assert expected in ran.out + ran.err
    assert StrandFolder.open(strand).rules.history() == history
    assert live(strand).version == history[-1].version


def test_an_undecided_draft_does_not_go_live(strand):
    assert "undecided" in sinterwise("rules", "apply", strand, "--seconds", 0, code=1).out


def test_the_tests_report_coverage(strand):
    out = sinterwise("rules", "test", strand, "--cases", 10).out
    assert re.search(r"state.yaml +9 of 9 +7 of 7 +passed", out)
    assert 'rules/advice.yaml:2: "gate" fires in no example' in out


def test_explain(strand):
    out = sinterwise("rules", "explain", strand, "BTP_m", "=", "78,", "btt_c=btt_low+1").out
    assert re.search(r"(?s)\n  late .*so state = under_burning.*advice.yaml:\n  late", out)
    boxes = [f"box{box}_temp={temp}" for box, temp in ((19, 330), (20, 370), (21, 340))]
    out = sinterwise("rules", "explain", strand, *boxes, "--rule", "in-range").out
    assert re.search(r'"btt_c <= btt_hot" \(with btt_c = 370.\d+ and btt_hot = 360\) is false', out)
    assert 'did you mean "btt_c"?' in sinterwise("rules", "explain", strand, "btt=1", code=1).err


def test_diff_counts_the_minutes_that_would_have_changed(strand):
    history = strand / "history.csv"
    rows = (f"2026-03-01T08:{m:02d}:00Z,20.5,{315 if 10 <= m < 17 else 340}" for m in range(30))
    history.write_text("\n".join(["time,btp_box,btt_c", *rows]))
    edit(strand, "thresholds.yaml", "btt_low: 320", "btt_low: 310")
    out = sinterwise("rules", "diff", strand, history).out
    assert "btt_low was 320, and is now 310" in out
    assert "state was under_burning, and is now normal" in out
    assert re.search(r"state +7 +23.3% +2026-03-01T08:10:00Z +7 min: under_burning -> normal", out)
    assert re.search(r"advice +7 ", out)
    assert re.search(r"verdict +0 ", out)
    same = sinterwise("rules", "diff", strand, "--from", live(strand).version, "--to", "live")
    assert "They conclude the same" in same.out


@pytest.mark.parametrize(
    ("file", "fact", "warned"),
    [
        ("advice", "alert_fast", False),
        ("advice", "alarm_fast", True),
        ("signals", "alert_fast", True),
    ],
)
@pytest.mark.parametrize("command", ["check", "apply"])
def test_a_conclusion_that_reaches_no_operator_is_pointed_out(strand, command, file, fact, warned):
    rule = f"rules:\n- {{id: fast, when: speed > 3, then: {fact}, because: Too fast.}}"
    edit(strand, f"{file}.yaml", "rules: []" if file == "signals" else "rules:", rule)
    out = sinterwise("rules", command, strand).out
    assert (f'warning: rule "fast" concludes "{fact}", which nothing reads' in out) == warned


def test_a_rule_on_a_new_signal_says_that_the_server_needs_a_restart(strand):
    with (strand / "strand.yaml").open("a") as settings:
        settings.write("signals:\n  cooler_temp:\n")
    edit(strand, "advice.yaml", "state = under_burning", "cooler_temp > 150")
    out = sinterwise("rules", "apply", strand).out
    assert "They now read cooler_temp." in out
    assert "restart it. Until then, it keeps its old rules." in out
    assert "restart" not in sinterwise("rules", "apply", strand).out
