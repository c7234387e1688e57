"""From sources to blocks of timed numbers under the plant's own tags, wide or long."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sinterwise.arrays import Flags, Floats, Ints
from sinterwise.errors import InputError
from sinterwise.plant.lab import USUAL_TARGETS
from sinterwise.plant.reading.clock import Clock, find_day_first
from sinterwise.plant.reading.grid import Cut, Grid, distinct_texts, filled, texts
from sinterwise.plant.reading.header import Header, Tag, find_header, word
from sinterwise.plant.reading.layout import Layout, find_layout
from sinterwise.plant.reading.numbers import decimal_mark
from sinterwise.plant.reading.quality_codes import WINCC
from sinterwise.plant.reading.report import Log, Report, quoted, setting
from sinterwise.plant.reading.sources import open_grids
from sinterwise.plant.reading.values import ValueReader
from sinterwise.plant.strand import Strand
from sinterwise.progress import Progress, silent

UNDATED = "rows with no readable time, left out"

_TOTAL = r"(?i)(?:grand )?(?:total|sum|average|avg|mean|min|max|summe|mittelwert|合计|总计|平均)"


class Block(NamedTuple):
    """Values of some tags at the same times, in the file's order."""

    tags: tuple[Tag, ...]
    time_ms: Ints
    values: Floats
    """A row for each tag. NaN is an empty cell, and an infinity a bad reading."""
    released_ms: Floats
    """NaN where the file does not say."""


def read_tables(
    sources: Sequence[str],
    strand: Strand,
    report: Report,
    *,
    lab: bool = False,
    progress: Progress = silent,
) -> Iterator["Table"]:
    """Each table can be read until the next is asked for."""

    def known(name: str) -> bool:
        return strand.source(name) is not None or name.lower() in (
            *USUAL_TARGETS,
            *strand.lab.targets,
        )

    for grid in open_grids(sources, strand.files, report, lambda done: progress("Reading", done)):
        header = find_header(grid, known)
        if header is None or not any(map(any, grid.head[header.first_row :])):
            grid.log.note("files with no rows of data")
        else:
            layout = find_layout(grid, header, known, lab=lab)
            yield Table(grid, header, layout, strand.time_zone, lab=lab)


class Table:
    def __init__(self, grid: Grid, header: Header, layout: Layout, zone: str, *, lab: bool) -> None:
        self.log: Log = grid.log
        self.has_times = layout.time is not None
        self._grid, self._tags, self._layout, self._lab = grid, list(header.tags), layout, lab
        form, rows = grid.form, grid.head[header.first_row :]
        cells = (row[column] for row in rows for column in layout.values)
        mark = form.decimal or decimal_mark(cells, grid.delimiter)
        text_columns = () if layout.tag is None else (layout.tag,)
        self._cut = Cut(header.row, header.first_row, mark or ".", text_columns)

        day_first = find_day_first(grid, self._cut, [moment.date for moment in layout.moments])
        in_utc = layout.time and word(self._name(layout.time.date)).endswith(("utc", "gmt"))
        self._clock = Clock("UTC" if in_utc else form.time_zone or zone, day_first, self.log)

        words = {word(tag.name) for tag in self._tags}
        self._wincc = {"varname", "validity"} <= words
        self._values = ValueReader(self.log, mark, WINCC if self._wincc else form.quality, lab)
        if layout.tag is None and list(map(word, map(self._name, layout.values))) == ["value"]:
            self._tags[next(iter(layout.values))] = Tag.of(grid.stem)  # A file for each tag.
        self._describe()

    def blocks(self, wanted: Callable[[Tag], bool]) -> Iterator[Block]:
        """The columns or tags that are `wanted`; the others are not even parsed."""
        layout, shift_ms, dated = self._layout, None, 0
        columns = [c for c in layout.values if layout.tag is not None or wanted(self._tags[c])]
        for frame, times in self._timed():
            self.log.rows += len(frame)
            own = self._own_rows(frame)
            if not (keep := np.isfinite(times) & ~own).all():
                self._note_undated(frame[~keep & ~own], columns)
                frame, times = frame[keep], times[keep]
            dated += len(frame)
            if not len(frame) or not columns:
                continue
            shift_ms = self._interval_ms(times) if shift_ms is None else shift_ms
            time_ms = times.astype(np.int64) + shift_ms
            released_ms = np.full(len(frame), np.nan)
            if layout.released:
                released_ms = self._clock.read(frame, layout.released, layout.tag)[0]
            if layout.tag is None:
                tags = tuple(self._tags[column] for column in columns)
                yield Block(tags, time_ms, self._wide(frame, columns), released_ms)
            else:
                for tag, rows, values in self._long(frame, layout.tag, wanted):
                    yield Block((tag,), time_ms[rows], values[None], released_ms[rows])
        undated = self.log.remarks.get(UNDATED)
        if undated and undated.counts.total() > dated:
            raise InputError(
                f"{self.log.name}: most rows have no readable time: "
                f"{quoted(undated.examples[''])}\n"
                "  help: write times as 2024-03-09 08:00:00, or name another column with "
                + setting("time_column")
            )

    def _timed(self) -> Iterator[tuple[pd.DataFrame, Floats]]:
        frames, form = self._grid.body(self._cut), self._grid.form
        if self._layout.time:
            yield from self._clock.stamped(frames, self._layout.time, self._layout.tag)
            return
        assert form.start is not None
        assert form.step_s is not None
        start_ms, count = self._clock.at(form.start), 0
        for frame in frames:
            frame = frame[frame.notna().any(axis=1)]
            counted = ~texts(frame[0]).str.match(_TOTAL).to_numpy() & ~self._repeats_header(frame)
            steps = np.where(counted, count + np.cumsum(counted) - 1, np.nan)
            count += counted.sum()
            yield frame, np.round(start_ms + steps * form.step_s * 1000)

    def _repeats_header(self, frame: pd.DataFrame) -> Flags:
        """Files that were joined end to end each bring their header, in the same order or not."""
        names = self._grid.head[self._cut.header][: frame.shape[1]]
        rows = texts(frame[0]).isin([name for name in names if name]).to_numpy()
        for cells in frame[rows].to_numpy():
            if list(texts(pd.Series(cells))) != names:
                raise InputError(
                    f"{self.log.name} has a second header, with other columns, among its rows\n"
                    "  help: save each table to a file of its own, and name them all"
                )
        return rows

    def _own_rows(self, frame: pd.DataFrame) -> Flags:
        """WinCC writes rows about itself, such as $RT_OFF$, among the values."""
        if self._layout.tag is None or not self._wincc:
            return np.zeros(len(frame), bool)
        tags = texts(frame[self._layout.tag])
        rows = tags.str.startswith("$RT_").to_numpy()
        self.log.note("WinCC's rows about itself, left out", rows.sum(), tags[rows])
        return rows

    def _note_undated(self, frame: pd.DataFrame, columns: list[int]) -> None:
        """A history that holds lab results too has no sampling time in most of its rows."""
        matters = filled(frame[columns] if self._lab else frame)
        frame = frame[matters & ~self._repeats_header(frame)]
        stamps = texts(frame[self._layout.time.date if self._layout.time else 0])
        self.log.note(UNDATED, len(frame), stamps[stamps != ""])

    def _interval_ms(self, times: Floats) -> int:
        """An average stamped at its start is known only at its end."""
        form = self._grid.form
        if self._lab or form.stamped_at == "end":
            return 0
        steps = np.diff(np.unique(times)[:200])
        if form.step_s is None and not len(steps):
            raise InputError(
                f"{self.log.name}: give the length of an average with {setting('step_s')}"
            )
        interval_ms = round(
            form.step_s * 1000 if form.step_s else np.quantile(steps, 0.5, method="lower")
        )
        self.log.facts["stamps"] = (
            f"moved {interval_ms / 1000:g} s later, to the end of each average"
        )
        return interval_ms

    def _wide(self, frame: pd.DataFrame, columns: list[int]) -> Floats:
        # Columns that are numbers already are taken together: pandas is slow to hand out each.
        kinds, codes = [dtype.kind for dtype in frame.dtypes], self._layout.values
        ready = np.array([kinds[column] in "fiu" and codes[column] is None for column in columns])
        values = np.empty((len(columns), len(frame)))
        values[ready] = frame.take(np.compress(ready, columns), axis=1).to_numpy(np.float64).T
        for row in np.flatnonzero(~ready | np.isinf(values).any(axis=1)):
            name, owners = self._name(columns[row]), np.zeros(len(frame), np.int64)
            values[row] = self._read(frame, columns[row], [name], owners)
        return values

    def _long(
        self, frame: pd.DataFrame, tag_column: int, wanted: Callable[[Tag], bool]
    ) -> Iterator[tuple[Tag, Ints, Floats]]:
        """Each wanted tag, with its rows and values."""
        (column,), unit = self._layout.values, self._layout.unit
        owners, distinct = distinct_texts(frame[tag_column])
        names = [name.strip() for name in distinct.to_pylist()]
        groups = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
        units = (
            [""] * len(names) if unit is None else texts(frame[unit].iloc[[g[0] for g in groups]])
        )
        tags = list(map(Tag.of, names, units))
        self.log.note(
            "rows with no tag, left out", np.array([not name for name in names])[owners].sum()
        )
        chosen = np.array([bool(tag.name) and wanted(tag) for tag in tags])
        values, rows = np.empty(len(frame)), chosen[owners]
        values[rows] = self._read(frame[rows], column, names, owners[rows])
        for owner in np.flatnonzero(chosen):
            yield tags[owner], groups[owner], values[groups[owner]]

    def _read(self, frame: pd.DataFrame, column: int, names: list[str], owners: Ints) -> Floats:
        codes = self._layout.values[column]
        return self._values.read(
            frame[column], None if codes is None else frame[codes], names, owners
        )

    def _name(self, column: int) -> str:
        return self._tags[column].name

    def _describe(self) -> None:
        layout, form, facts = self._layout, self._grid.form, self.log.facts

        def named(columns: Iterable[int | None]) -> str:
            return quoted(self._name(column) for column in columns if column is not None)

        facts["decimal mark"] = "comma" if self._values.mark == "," else "point"
        facts["table"] = "wide, with a column for each tag"
        if layout.tag is not None:
            facts["table"] = f"long, with tags and values in {named([layout.tag, *layout.values])}"
        facts["time"] = f"none; from {form.start}, a row every {form.step_s} s"
        if layout.time:
            facts["time"] = named(layout.time.columns)
        if layout.released:
            facts["released"] = named(layout.released.columns)
        if codes := named(layout.values.values()):
            facts["quality codes"] = codes
        rows = self._grid.head[self._cut.first_row :]
        spare = [
            i for i in range(len(self._tags)) if i not in layout.used and any(r[i] for r in rows)
        ]
        names = [self._name(column) or f"column {column + 1}" for column in spare]
        self.log.note("further columns, not read", len(names), names)
