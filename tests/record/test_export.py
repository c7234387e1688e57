import openpyxl
import pandas as pd
import pytest

from sinterwise.workflows.record import export
from tests.cli.commands import sinterwise
from tests.record.eventful import FORMULA, as_row, time_ms


def exported(folder, out, *options):
    sinterwise("journal", "export", folder.path, "--out", out, *options)
    if out.suffix == ".csv":
        return pd.read_csv(out, dtype={"rules_version": str})
    return (
        pd.read_parquet(out) if out.suffix == ".parquet" else pd.read_excel(out, engine="openpyxl")
    )


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_each_row_is_what_a_caller_was_told(eventful, tmp_path, suffix):
    table = exported(eventful.folder, tmp_path / f"said.{suffix}")
    told = [*map(as_row, eventful.periods)]
    assert all(any(row[name] for row in told) for name in told[0])
    cells = table[[*told[0]]].astype(object)
    rows = cells.where(cells.notna() & (cells != ""), None).to_dict("records")
    assert rows == [pytest.approx(row, abs=1e-12) for row in told]
    times = pd.to_datetime(table.time, utc=True)
    assert [round(t.timestamp() * 1000) for t in times] == [*map(time_ms, eventful.periods)]


def test_two_cores_write_the_same_file_as_one(eventful, tmp_path, monkeypatch):
    one = exported(eventful.folder, tmp_path / "one.csv")
    monkeypatch.setattr(export, "PERIODS_AT_ONCE", 3)
    assert len(one) > 3 * export.FEWEST_SPANS_BESIDE
    pd.testing.assert_frame_equal(exported(eventful.folder, tmp_path / "two.csv"), one)


def test_a_range_takes_the_periods_that_end_in_it(eventful, tmp_path):
    ends = "--from", "2026-03-01T08:10", "--to", "2026-03-01T08:12"
    table = exported(eventful.folder, tmp_path / "said.csv", *ends)
    assert [*table.time] == ["2026-03-01T08:11:00Z", "2026-03-01T08:12:00Z"]


def test_a_move_comes_with_its_size_reason_and_outcome(eventful, tmp_path):
    events = exported(eventful.folder, tmp_path / "events.parquet", "--table", "events")
    told = next(one.actions[0] for one in eventful.told if one.actions and one.actions[0].direction)
    move = events.set_index("id").loc[told.id]
    assert (move.suggested, move.text) == (told.suggested, told.rule.because)
    assert "followed" in set(events.outcome)


def test_what_people_wrote_stays_text_in_a_spreadsheet(eventful, tmp_path):
    events = exported(eventful.folder, tmp_path / "events.csv", "--table", "events")
    assert [*events.text[events.kind == "note"]] == [f"'{FORMULA}"]
    assert [*events.person[events.kind == "acknowledged"]] == ["'@Li"]
    exported(eventful.folder, tmp_path / "all.xlsx")
    cells = [
        cell for row in openpyxl.load_workbook(tmp_path / "all.xlsx")["events"] for cell in row
    ]
    assert [cell.data_type for cell in cells if cell.value == FORMULA] == ["s"]


def test_a_retest_replaces_its_result(eventful, tmp_path):
    lab = exported(eventful.folder, tmp_path / "lab.csv", "--table", "lab").query("name == 'tfe'")
    assert [*zip(lab.value, lab.status, strict=True)][1:] == [(56.4, "replaced"), (58.5, "final")]


def test_an_unknown_kind_of_file_is_refused(eventful, tmp_path):
    command = "journal", "export", eventful.folder.path, "--out", tmp_path / "said.xls"
    assert ".csv, .parquet or .xlsx" in sinterwise(*command, code=1).err
