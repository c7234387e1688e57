"""Write tables as CSV, Parquet or a workbook, a batch at a time. Text stays text in each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime, tzinfo
from itertools import chain, islice
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from sinterwise.errors import InputError
from sinterwise.times import iso
from sinterwise.workflows.record.columns import Cells, ColumnKind, TableColumn

SHEET_ROWS = 1_048_575
ROW_GROUP_BATCHES = 16

_TYPES = {
    ColumnKind.TIME: pa.int64(),
    ColumnKind.TEXT: pa.string(),
    ColumnKind.WORD: pa.string(),
    ColumnKind.NUMBER: pa.float64(),
    ColumnKind.COUNT: pa.int64(),
}
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


class RowSource(NamedTuple):
    """A table to write: its columns, and its rows in batches."""

    columns: Sequence[TableColumn]
    batches: Iterable[pa.Table]
    """As `as_table` makes them."""

    @classmethod
    def of(cls, columns: Sequence[TableColumn], batches: Iterable[Sequence[Cells]]) -> "RowSource":
        return cls(columns, (as_table(columns, rows) for rows in batches))

    def converted(self, table: pa.Table, **by_kind: Callable[[pa.Array], pa.Array]) -> pa.Table:
        """Such as `converted(table, time=to_text)`."""
        for place, (name, kind) in enumerate(self.columns):
            if convert := by_kind.get(kind.name.lower()):
                table = table.set_column(place, name, convert(table.column(place)))
        return table


def as_table(columns: Sequence[TableColumn], rows: Sequence[Cells]) -> pa.Table:
    """NaN becomes an empty cell."""
    by_column = zip(*rows, strict=True) if rows else [()] * len(columns)
    arrays = [
        pa.array(cells, _TYPES[column.kind], from_pandas=True)
        for column, cells in zip(columns, by_column, strict=True)
    ]
    return pa.table(arrays, [column.name for column in columns])


def write_csv(file: BinaryIO, source: RowSource, zone: tzinfo, *, quoted: bool = True) -> int:
    """Returns the number of rows. Arrow prints numbers several times as fast as Python does."""

    def stamps(times: pa.Array) -> pa.Array:
        return pa.array([t if t is None else iso(t, zone) for t in times.to_pylist()], pa.string())

    names = _defused(pa.array([column.name for column in source.columns])).to_pylist()
    header = (n if n.isidentifier() else '"{}"'.format(n.replace('"', '""')) for n in names)
    file.write((",".join(header) + "\n").encode())
    style = "needed" if quoted else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=style)
    tables = (source.converted(it, time=stamps, text=_defused) for it in source.batches)
    return _write_each(tables, lambda table: pyarrow.csv.write_csv(table, file, options))


def write_parquet(file: BinaryIO, source: RowSource, zone: tzinfo) -> int:
    def stamped(table: pa.Table) -> pa.Table:
        return source.converted(table, time=lambda it: it.cast(pa.timestamp("ms", str(zone))))

    schema = stamped(as_table(source.columns, [])).schema
    texts = [column.name for column in source.columns if column.kind is not ColumnKind.NUMBER]
    tables = map(stamped, source.batches)
    groups = iter(lambda: [*islice(tables, ROW_GROUP_BATCHES)], [])
    with pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=texts) as writer:
        return _write_each(map(pa.concat_tables, groups), writer.write_table)


def _write_each(tables: Iterable[pa.Table], write: Callable[[pa.Table], None]) -> int:
    """Arrow writes one on a second core while the next is made. Returns the number of rows."""
    count = 0
    writing: Future[None] | None = None
    with ThreadPoolExecutor(1) as pool:
        for table in tables:
            if writing:
                writing.result()
            writing, count = pool.submit(write, table), count + len(table)
    if writing:
        writing.result()
    return count


def write_workbook(file: BinaryIO, sheets: Mapping[str, RowSource], zone: tzinfo) -> list[int]:
    """Returns the number of rows in each sheet."""
    import xlsxwriter

    with TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "use_zip64": True, "tmpdir": scratch}
        with xlsxwriter.Workbook(file, options) as book:
            return [_write_sheet(book, name, source, zone) for name, source in sheets.items()]


def _write_sheet(book: Any, name: str, source: RowSource, zone: tzinfo) -> int:
    """A cell has no time zone, so a last column tells the two hours apart when clocks go back."""
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    dated = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    def write_time(row: int, column: int, time_ms: int) -> None:
        local = datetime.fromtimestamp(time_ms / 1000, zone)
        sheet.write_datetime(row, column, local.replace(tzinfo=None), dated)
        if column == first_time:
            sheet.write_string(row, len(kinds), local.isoformat()[-6:])

    kinds = [column.kind for column in source.columns]
    first_time = kinds.index(ColumnKind.TIME)
    by_kind = {ColumnKind.TIME: write_time} | dict.fromkeys(
        (ColumnKind.TEXT, ColumnKind.WORD), sheet.write_string
    )
    writers = [by_kind.get(kind, sheet.write_number) for kind in kinds]
    for place, column in enumerate((*source.columns, TableColumn("utc_offset", ColumnKind.WORD))):
        sheet.write_string(0, place, column.name, bold)
        sheet.set_column(place, place, 19 if column.kind is ColumnKind.TIME else 14)
    sheet.freeze_panes(1, 1)
    row = 0
    batches = (
        zip(*(each.to_pylist() for each in it.columns), strict=True) for it in source.batches
    )
    for row, cells in enumerate(chain.from_iterable(batches), 1):
        if row > SHEET_ROWS:
            raise InputError(
                f"a sheet holds only {SHEET_ROWS:,} rows\n"
                "  help: give a shorter range with --from and --to, or write CSV or Parquet"
            )
        for place, cell in enumerate(cells):
            if cell is not None and cell != "":
                writers[place](row, place, cell)
    return row


def _defused(texts: pa.Array) -> pa.Array:
    """A spreadsheet would run a cell that starts as a formula, unless an apostrophe comes first."""
    if not pc.any(pc.match_substring_regex(pc.unique(texts), _FORMULA)).as_py():
        return texts
    return pc.replace_substring_regex(texts, _FORMULA, r"'\1", max_replacements=1)
