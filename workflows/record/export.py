"""The record as files: what was said in each period, the events, and the lab's results."""

import json
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, Literal, TypeAlias, get_args

import pyarrow as pa

from sinterwise.errors import InputError
from sinterwise.files import replacing
from sinterwise.plant.sensors.intake import NEVER
from sinterwise.plant.settings.strand import Strand
from sinterwise.progress import Progress, silent
from sinterwise.store.folder import StrandFolder
from sinterwise.store.journal.events import Event
from sinterwise.store.journal.lives import advice_lives
from sinterwise.store.journal.reader import Journal
from sinterwise.store.journal.schema import FOREVER
from sinterwise.store.journal.skimming import PERIODS_AT_ONCE, SkimmedJournal
from sinterwise.workflows.record.columns import (
    Cells,
    DecisionColumns,
    NewSubjectError,
    PeriodRows,
    columns_of,
)
from sinterwise.workflows.record.log import sentence
from sinterwise.workflows.record.table_files import (
    RowSource,
    as_table,
    write_csv,
    write_parquet,
    write_workbook,
)
from sinterwise.workflows.second_core import SecondCore

TableName: TypeAlias = Literal["periods", "events", "lab"]

ROWS_AT_ONCE = 2000
PROBES = 200

FEWEST_SPANS_BESIDE = 10
"""Fewer batches are written before a second process has started."""

_WRITERS = {".csv": write_csv, ".parquet": write_parquet}
_MOVE = "present suggested relative_change effect_m complete_in_s expected_before expected_after"
_EVENT_COLUMNS = [
    *columns_of(count="id", word="kind", text="name", time="began ended"),
    *columns_of(text="description text person", count="about_id", word="outcome timing priority"),
    *columns_of(text="rule unit acts_on", number=_MOVE),
]
_LAB_COLUMNS = [
    *columns_of(text="name", time="sampled released", number="value", word="status"),
    *columns_of(number="spec_min spec_max"),
]


def export(
    folder: StrandFolder,
    out: Path,
    after_ms: int = NEVER,
    until_ms: int = FOREVER,
    *,
    table: TableName | None = None,
    core: SecondCore | None = None,
    progress: Progress = silent,
) -> dict[TableName, int]:
    """Returns the rows of each table. Without `table`: all in a workbook, or else the periods."""
    suffix = out.suffix.lower()
    if suffix not in (*_WRITERS, ".xlsx"):
        raise InputError(f"the name of {out} must end in .csv, .parquet or .xlsx")
    every: Sequence[TableName] = get_args(TableName) if suffix == ".xlsx" else ["periods"]
    tables = [table] if table else every
    with SkimmedJournal.open(folder.journal_path) as journal:
        shared = likely_columns(journal, after_ms, until_ms)
        while True:
            sources = {
                "periods": RowSource(
                    PeriodRows(folder.strand, shared).columns,
                    _periods(journal, folder.strand, shared, (after_ms, until_ms), core, progress),
                ),
                "events": RowSource.of(
                    _EVENT_COLUMNS, _events(journal, after_ms, until_ms, folder.strand.zone)
                ),
                "lab": RowSource.of(_LAB_COLUMNS, _lab(folder, after_ms, until_ms)),
            }
            try:
                with replacing(out) as file:
                    chosen = {str(name): sources[name] for name in tables}
                    counts = _write(file, suffix, chosen, folder.strand.zone)
                return dict(zip(tables, counts, strict=True))
            except NewSubjectError as error:  # It was answered so briefly that no probe met it.
                shared, core = shared.holding(error.decision), None


def likely_columns(journal: Journal, after_ms: int, until_ms: int) -> DecisionColumns:
    """From periods spread over the range, because a file's columns come before its rows."""
    shared, (first_ms, last_ms) = DecisionColumns(), journal.period_ends(after_ms, until_ms)
    for time_ms in range(last_ms, first_ms, -max((last_ms - first_ms) // PROBES, 60_000)):
        if entry := journal.period_at(time_ms):
            shared = shared.holding(entry.decision)
    return shared


def _write(file: BinaryIO, suffix: str, sources: dict[str, RowSource], zone: tzinfo) -> list[int]:
    if suffix == ".xlsx":
        return write_workbook(file, sources, zone)
    return [_WRITERS[suffix](file, source, zone) for source in sources.values()]


def _periods(
    journal: Journal,
    strand: Strand,
    shared: DecisionColumns,
    span: tuple[int, int],
    core: SecondCore | None,
    progress: Progress,
) -> Iterator[pa.Table]:
    """A second core lays out every other batch."""
    spans = [*pairwise(journal.period_cuts(*span, PERIODS_AT_ONCE))]
    if core and len(spans) >= FEWEST_SPANS_BESIDE:
        turns = [
            _laid_out(journal.path, strand, shared, spans[::2]),
            core.stream(_laid_out, journal.path, strand, shared, spans[1::2]),
        ]
    else:
        turns = [_laid_out(journal.path, strand, shared, spans)]
    for number in range(len(spans)):
        yield next(turns[number % len(turns)])
        progress("Exporting", (number + 1) / len(spans))


def _laid_out(
    path: Path, strand: Strand, shared: DecisionColumns, spans: Sequence[tuple[int, int]]
) -> Iterator[pa.Table]:
    rows = PeriodRows(strand, shared)
    with SkimmedJournal.open(path) as journal:
        for span in spans:
            yield as_table(rows.columns, [*map(rows.cells, journal.periods(*span))])


def _events(journal: Journal, after_ms: int, until_ms: int, zone: tzinfo) -> Iterator[list[Cells]]:
    place = NEVER, 0
    while events := journal.events(after_ms + 1, until_ms, after=place, limit=ROWS_AT_ONCE):
        outcomes = {life.event.number: life.outcome for life in advice_lives(journal, events)}
        yield [_event_cells(event, outcomes.get(event.number), zone) for event in events]
        place = events[-1].began_ms, events[-1].number or 0


def _event_cells(event: Event, outcome: str | None, zone: tzinfo) -> Cells:
    details = json.loads(event.details or "{}")
    return (
        *(event.number, event.kind, event.name, event.began_ms, event.ended_ms),
        *(sentence(event, zone), event.text, event.person, event.subject, outcome),
        *map(details.get, ("timing", "priority", "rule", "unit", "acts_on", *_MOVE.split())),
    )


def _lab(folder: StrandFolder, after_ms: int, until_ms: int) -> Iterator[list[Cells]]:
    """Every release, so a retest is a second row, and a withdrawal one with no value."""
    from sinterwise.workflows.record.lab_results import LabJudge  # It is slow to import.

    with Journal.open(folder.journal_path) as journal:
        if results := LabJudge(folder, journal).between(after_ms, until_ms):
            yield [*results]
