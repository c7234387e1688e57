"""From sources to blocks of timed numbers under the plant's own tags, wide or long."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sinterwise.arrays import Flags, Floats, Ints
from sinterwise.errors import InputError
from sinterwise.plant.reading import quality_codes
from sinterwise.plant.reading.clock import Clock, find_day_first
from sinterwise.plant.reading.grid import Cells, Cut, Grid, filled, texts
from sinterwise.plant.reading.header import Header, Tag, find_header, word
from sinterwise.plant.reading.layout import Layout, Moment, find_layout
from sinterwise.plant.reading.numbers import BAD, decimal_mark, read_number, read_numbers
from sinterwise.plant.reading.report import Log, Report, quoted, setting
from sinterwise.plant.reading.sources import open_grids
from sinterwise.plant.strand import Strand
from sinterwise.progress import Progress, silent

STATUS_TEXT = "cells with text in place of a number, read as missing"
BAD_QUALITY = "values with a bad quality code, read as missing"
BEYOND_LIMIT = "results beyond a detection limit, read as half a lower limit or as an upper one"
UNDATED = "rows with no readable time, left out"

_LIMIT = re.compile(r"\s*(?:([<＜≤])|[>＞≥])=?(.+)")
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
        return strand.source(name) is not None or name.lower() in strand.lab.targets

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
        self._grid, self._tags, self._layout, self._lab = grid, list(header.tags), layout, lab
        form, rows = grid.form, grid.head[header.first_row :]
        cells = (row[column] for row in rows for column in layout.values)
        self._mark = form.decimal or decimal_mark(cells, grid.delimiter)
        text_columns = () if layout.tag is None else (layout.tag,)
        self._cut = Cut(header.row, header.first_row, self._mark or ".", text_columns)

        moments = [moment for moment in (layout.time, layout.released) if moment]
        day_first = find_day_first(grid, self._cut, [moment.date for moment in moments])
        in_utc = layout.time and word(self._name(layout.time.date)).endswith(("utc", "gmt"))
        self._clock = Clock("UTC" if in_utc else form.time_zone or zone, day_first, self.log)

        words = {word(tag.name) for tag in self._tags}
        self._scheme = quality_codes.WINCC if {"varname", "validity"} <= words else form.quality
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
                self._note_undated(frame[~keep & ~own])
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
        if self._layout.tag is None or self._scheme is not quality_codes.WINCC:
            return np.zeros(len(frame), bool)
        tags = texts(frame[self._layout.tag])
        rows = tags.str.startswith("$RT_").to_numpy()
        self.log.note("WinCC's rows about itself, left out", rows.sum(), tags[rows])
        return rows

    def _note_undated(self, frame: pd.DataFrame) -> None:
        frame = frame[filled(frame) & ~self._repeats_header(frame)]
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
        values = np.empty((len(columns), len(frame)))
        for row, column in enumerate(columns):
            values[row] = self._values(frame, column, self._tags[column].name)
        return values

    def _long(
        self, frame: pd.DataFrame, tag_column: int, wanted: Callable[[Tag], bool]
    ) -> Iterator[tuple[Tag, Ints, Floats]]:
        (column,), unit = self._layout.values, self._layout.unit
        for name, group in frame.reset_index(drop=True).groupby(
            texts(frame[tag_column]).to_numpy()
        ):
            tag = Tag.of(str(name), "" if unit is None else texts(group[unit]).iloc[0])
            if not name:
                self.log.note("rows with no tag, left out", len(group))
            elif wanted(tag):
                yield tag, group.index.to_numpy(), self._values(group, column, tag.name)

    def _values(self, frame: pd.DataFrame, column: int, name: str) -> Floats:
        cells, where = frame[column], f"{self.log.name}, {quoted([name])}"
        values = read_numbers(cells, self._mark, where)
        if (bad := np.isinf(values)).any():
            if self._lab:
                values = self._with_limits(values, cells, name, where)
                bad = np.isinf(values)
            self.log.note(STATUS_TEXT, bad.sum(), cells[bad].unique(), of=name)
        if (quality := self._layout.values[column]) is not None:
            bad = ~quality_codes.good_codes(frame[quality], self._scheme, self.log.name)
            if bad.any():
                self.log.note(BAD_QUALITY, bad.sum(), texts(frame[quality][bad]).unique(), of=name)
                values = np.where(bad, BAD, values)
        return values

    def _with_limits(self, values: Floats, cells: Cells, name: str, where: str) -> Floats:
        values = values.copy()
        for row in np.flatnonzero(np.isinf(values)):
            if match := _LIMIT.fullmatch(str(cells.iloc[row])):
                values[row] = read_number(match[2], self._mark, where) / (2 if match[1] else 1)
                self.log.note(BEYOND_LIMIT, np.isfinite(values[row]), [match[0]], of=name)
        return values

    def _name(self, column: int) -> str:
        return self._tags[column].name

    def _describe(self) -> None:
        layout, form, facts = self._layout, self._grid.form, self.log.facts

        def named(columns: Moment | Sequence[int | None]) -> str:
            return quoted(self._name(column) for column in columns if column is not None)

        facts["decimal mark"] = "comma" if self._mark == "," else "point"
        facts["table"] = "wide, with a column for each tag"
        if layout.tag is not None:
            facts["table"] = f"long, with tags and values in {named([layout.tag, *layout.values])}"
        facts["time"] = f"none; from {form.start}, a row every {form.step_s} s"
        if layout.time:
            facts["time"] = named(layout.time)
        if layout.released:
            facts["released"] = named(layout.released)
        if codes := named(list(layout.values.values())):
            facts["quality codes"] = codes
