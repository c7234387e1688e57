"""From sources to blocks of timed numbers under the plant's own tags, wide or long."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise, starmap
from typing import NamedTuple

import numpy as np
import pandas as pd

from sinterwise.arrays import Flags, Floats, Ints
from sinterwise.plant.settings.strand import Strand
from sinterwise.progress import Progress, silent
from sinterwise.sources.files.clock import Clock
from sinterwise.sources.files.dating import Dated, DatedRows
from sinterwise.sources.files.flags import RETRACTED, FlagReader
from sinterwise.sources.files.grid import Grid, distinct_texts, rows_where, texts
from sinterwise.sources.files.header import find_header
from sinterwise.sources.files.layout import Layout, find_layout
from sinterwise.sources.files.numbers import BAD
from sinterwise.sources.files.opening import open_grids
from sinterwise.sources.files.report import Report
from sinterwise.sources.files.unread import UnreadColumns
from sinterwise.sources.files.values import Owners, ValueReader
from sinterwise.sources.names.placing import Placer
from sinterwise.sources.names.vocabulary import Tag

BAD_QUALITY = "values with a bad quality code, read as missing"
WITHDRAWN = "results marked as retracted or not valid, left out"

_RETRACTS = re.compile(rf"(?i)(?<![a-z])(?:{RETRACTED})")

Wanted = Callable[[Tag], bool]


class TagBlock(NamedTuple):
    """Values of some tags at the same times, in the file's order."""

    tags: list[Tag]
    time_ms: Ints
    released_ms: Floats
    """NaN where the file does not say."""
    values: Floats
    """A row for each tag. NaN is an empty cell, and an infinity a bad reading."""
    flagged: Flags
    """As `values`. A flagged reading is bad, but a lab result keeps the number that it retracts."""


def read_tables(
    sources: Sequence[str], strand: Strand, report: Report, lab: bool, progress: Progress = silent
) -> Iterator["SourceTable"]:
    """Each table can be read until the next is asked for."""
    grids = open_grids(sources, strand.files, report, partial(progress, "Reading"))
    return filter(None, (table_of(grid, strand, lab=lab) for grid in grids))


def table_of(grid: Grid, strand: Strand, *, lab: bool) -> "SourceTable | None":
    placer = Placer(strand)
    if header := find_header(grid, placer.knows):
        return SourceTable(find_layout(grid, *header, placer.knows, lab=lab), strand, placer)
    grid.log.note("files with no rows of data")
    return None


class SourceTable:
    """One table whose layout is known, read as blocks of timed values."""

    def __init__(self, layout: Layout, strand: Strand, placer: Placer) -> None:
        self.log, self.layout, self.clock = layout.grid.log, layout, Clock(layout, strand.time_zone)
        self._rows = [DatedRows(layout, time, self.clock) for time in layout.parts]
        self.placer, self._values = placer, ValueReader(layout, placer.is_word)
        self._flags, self._unread = FlagReader(layout.grid, layout.lab), UnreadColumns(layout)

    def blocks(self, wanted: Wanted) -> Iterator[TagBlock]:
        """The columns or tags that are `wanted`; the cells of the others are not looked at."""
        layout, parts = self.layout, self.layout.parts.values()
        chosen = [[c for c in part if layout.tag or (c.name and wanted(c.tag))] for part in parts]
        for batch in chain(map(self._sifted, layout.grid.body(layout.cut)), [None]):
            for rows, columns in zip(self._rows, chosen, strict=True):
                places = [column.place for column in columns]
                frame, time_ms, released_ms = dated = rows.add(batch, places)
                if len(frame) and rows is self._rows[0]:
                    self._unread.check(frame, time_ms)
                if len(frame) and layout.tag:
                    yield from self._long(dated, places, wanted)
                elif len(frame) and places:
                    tags = [column.tag for column in columns]
                    read = self._read(frame, places, tags, np.arange(len(tags))[:, None])
                    yield TagBlock(read[0], time_ms, released_ms, *read[1:])

    def _sifted(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The rows that count, with a tag that stands in several columns joined."""
        self.log.rows += len(frame)
        if frame.shape[1] < len(self.layout.columns):  # Some first rows run past the header.
            frame = frame.reindex(columns=range(len(self.layout.columns)))
        for place, what, is_out in self.layout.sieves:
            if frame[place].dtype == "str" and (out := rows_where(frame[place], is_out)).any():
                self.log.note(what, out.sum(), frame[place][out])
                frame = frame[~out]
        for place in self.layout.tag[1:]:
            first = self.layout.tag[0]
            frame[first] = texts(frame[first]) + " " + texts(frame[place])
        return frame

    def _long(self, dated: Dated, places: list[int], wanted: Wanted) -> Iterator[TagBlock]:
        frame, time_ms, released_ms = dated
        owners, names = distinct_texts(frame[self.layout.tag[0]])
        tags = [Tag.of(name.strip()) for name in names.to_pylist()]
        named, chosen = np.array([(t.name != "", t.name != "" and wanted(t)) for t in tags]).T
        self.log.note("rows with no tag, left out", np.sum(~named[owners]))
        kept = np.flatnonzero(chosen[owners])
        if len(kept):
            frame, owners = frame if len(kept) == len(frame) else frame.iloc[kept], owners[kept]
            tags, values, flagged = self._read(frame, places, tags, owners[None])
            order = np.argsort(owners.astype(np.min_scalar_type(len(tags))), kind="stable")
            time_ms, released_ms = time_ms[kept[order]], released_ms[kept[order]]
            values, flagged, ends = (
                values[:, order],
                flagged[:, order],
                np.bincount(owners).cumsum(),
            )
            for tag, rows in zip(tags, starmap(slice, pairwise([0, *ends.tolist()])), strict=False):
                if rows.start < rows.stop:
                    times = time_ms[rows], released_ms[rows]
                    yield TagBlock([tag], *times, values[:, rows], flagged[:, rows])

    def _read(
        self, frame: pd.DataFrame, places: list[int], tags: list[Tag], whose: Ints
    ) -> tuple[list[Tag], Floats, Flags]:
        layout, owners = self.layout, Owners(self.log, tags, whose)
        units = frame[layout.unit.place] if layout.unit else None
        values = self._values.read(frame[places], owners, units)
        flagged = np.zeros(values.shape, bool)
        for place in frame.columns[frame.dtypes == "str"] if layout.lab else ():
            flagged |= rows_where(frame[place], _RETRACTS.search)
        for flag, under in layout.flags.items():
            rows = [row for row, place in enumerate(places) if place in under]
            if rows and (bad := self._flags.bad(flag, frame[flag.place])).any():
                bad = bad & ~flagged[rows] & ~np.isinf(values[rows])
                flagged[rows] |= bad
                if not layout.lab:
                    owners.of(rows).note(BAD_QUALITY, bad, frame[flag.place].to_numpy())
        if layout.lab:
            owners.note(WITHDRAWN, flagged & np.isfinite(values), values)
        elif flagged.any():
            values = np.where(flagged, BAD, values)
        return [self._values.with_unit.get(tag, tag) for tag in tags], values, flagged
