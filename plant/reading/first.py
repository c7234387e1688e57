"""Clean wide CSV files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from sinterwise.arrays import Ints
from sinterwise.plant.lab import LabResult
from sinterwise.plant.samples import Samples
from sinterwise.plant.strand import Strand
from sinterwise.progress import Progress, silent


@dataclass
class Report:
    lines: list[str] = field(default_factory=list)

    def summary(self) -> list[str]:
        return self.lines


class Survey(NamedTuple):
    strand: Strand
    notes: list[str]


def _ms(column: "pd.Series[str]", strand: Strand) -> Ints:
    times = pd.to_datetime(column)
    if times.dt.tz is None:
        times = times.dt.tz_localize(strand.time_zone)
    return times.dt.as_unit("ms").astype("int64").to_numpy().copy()


def read_samples(
    sources: Sequence[str],
    strand: Strand,
    *,
    report: Report | None = None,
    progress: Progress = silent,
) -> Iterator[Samples]:
    for source in sources:
        frame = pd.read_csv(source)
        time_ms = _ms(frame.pop(frame.columns[0]), strand)
        values = np.full((len(frame), len(strand.names)), np.nan)
        for name in frame.columns:
            if found := strand.source(name):
                values[:, found.column] = frame[name] * found.scale + found.offset
        yield Samples(time_ms, values, ~np.isnan(values))


def read_lab(
    sources: Sequence[str], strand: Strand, *, report: Report | None = None
) -> list[LabResult]:
    results = []
    for source in sources:
        frame = pd.read_csv(source)
        sampled = _ms(frame.pop("sampled_at"), strand).tolist()
        released = _ms(frame.pop("released_at"), strand).tolist()
        for name in frame.columns:
            rows = zip(sampled, released, frame[name], strict=True)
            results += [LabResult(name, *row) for row in rows if not np.isnan(row[2])]
    return sorted(results, key=lambda result: result.released_ms)


def survey(
    sources: Sequence[str], strand: Strand, *, lab: Sequence[str] = (), progress: Progress = silent
) -> Survey:
    frame = pd.read_csv(sources[0])
    time_ms = _ms(frame.pop(frame.columns[0]), strand)
    period_s = max(60, int(np.median(np.diff(time_ms))) // 1000)
    offset_s = int(time_ms[0] // 1000 % period_s) if period_s > 60 else 0
    signals = dict.fromkeys(frame.columns)
    return Survey(strand.changed(signals=signals, period_s=period_s, period_offset_s=offset_s), [])
