"""A regular grid under values that were stored on change, or at irregular times.

A row is the plain mean over its samples' stamps. With an empty sample at every tick, each value
counts for as long as it stood, and a quiet period still gets its row.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sinterwise.arrays import Flags, Ints
from sinterwise.plant.samples import Samples
from sinterwise.plant.strand import Strand

HEAD_SAMPLES = 2000
"""Only so many decide, so that cutting off the end of a history changes no earlier row."""

CHUNK_CELLS = 1 << 19


class Ticks(NamedTuple):
    step_ms: int
    phase_ms: int


def stored_on_change(head: Samples) -> bool:
    """Whether signals come at uneven steps. A regular file with a few gaps is not."""
    steps = uneven = repeats = 0
    for column in np.flatnonzero(head.sent.sum(axis=0) > 2):
        rows = head.sent[:, column]
        gaps = np.diff(head.time_ms[rows])
        steps += len(gaps)
        uneven += (np.abs(gaps / np.quantile(gaps, 0.5, method="lower") - 1) >= 0.5).sum()
        repeats += (np.diff(head.values[rows, column]) == 0).sum()
    # Busy signals skip few scans, but show the cause: some are left out, and none ever repeats.
    left_out = not head.sent[:, head.sent.any(axis=0)].all()
    return bool(uneven > steps * (0.02 if left_out and not repeats else 0.2))


def find_ticks(head: Samples, strand: Strand) -> Ticks:
    """The historian's own scan where the stamps show it; else about 60 ticks a period."""
    period_ms, offset_ms = strand.period_s * 1000, strand.period_offset_s * 1000
    steps = np.diff(head.time_ms)
    scan_ms = int(np.gcd.reduce(steps))
    if scan_ms >= 1000 and (steps == scan_ms).sum() >= 3:
        return Ticks(scan_ms, int(head.time_ms[0]))
    if not ((head.time_ms - offset_ms) % period_ms).any():
        return Ticks(period_ms, offset_ms)
    return Ticks(period_ms // math.gcd(period_ms, 60), offset_ms)


def on_ticks(chunks: Iterable[Samples], ticks: Ticks, strand: Strand) -> Iterator[Samples]:
    """Each reading at the first tick that is not before it, and ticks while any value is held."""
    summed = np.array([signal.aggregate == "sum" for signal in strand.columns])
    hold_ms = np.array([signal.hold_s * 1000 for signal in strand.columns], np.int64) * ~summed
    # The newest tick waits for the next chunk, which may add to it, and says how far to fill.
    waiting, held_until = None, 0
    for chunk in chunks:
        if waiting is not None:
            chunk = joined([waiting, chunk])
        snapped = _snapped(chunk, ticks, summed)
        until = snapped.time_ms + (snapped.sent * hold_ms).max(axis=1)
        until = np.maximum(np.maximum.accumulate(until), held_until)
        ends = np.minimum(until[:-1], snapped.time_ms[1:] - 1)
        counts = (ends - snapped.time_ms[:-1]) // ticks.step_ms + 1
        yield from _spread(snapped, counts, ticks.step_ms)
        waiting, held_until = snapped.part(slice(-1, None)), until[-1]
    if waiting is not None:
        yield waiting


def joined(chunks: list[Samples]) -> Samples:
    return Samples(*(np.concatenate(arrays) for arrays in zip(*chunks, strict=True)))


def _snapped(chunk: Samples, ticks: Ticks, summed: Flags) -> Samples:
    """Of several readings within one tick the last stands, but those of a feed add up."""
    moved = chunk.time_ms + (ticks.phase_ms - chunk.time_ms) % ticks.step_ms
    time_ms, tick_of = np.unique(moved, return_inverse=True)
    if len(time_ms) == len(moved):
        return chunk._replace(time_ms=time_ms)
    shape = len(time_ms), len(summed)
    values, sent = np.full(shape, np.nan), np.zeros(shape, bool)
    for column in np.flatnonzero(chunk.sent.any(axis=0)):
        rows = chunk.sent[:, column]
        at, readings = tick_of[rows], chunk.values[rows, column]
        last = np.append(at[1:] != at[:-1], True)
        kept = np.bincount(at, readings)[at[last]] if summed[column] else readings[last]
        values[at[last], column], sent[at[last], column] = kept, True
    return Samples(time_ms, values, sent)


def _spread(samples: Samples, counts: Ints, step_ms: int) -> Iterator[Samples]:
    """Sample i and `counts[i] - 1` empty ones after it, in chunks of bounded size."""
    starts, total, width = np.cumsum(counts) - counts, int(counts.sum()), samples.values.shape[1]
    for first in range(0, total, size := CHUNK_CELLS // width + 1):
        places = np.arange(first, min(first + size, total))
        source = np.searchsorted(starts, places, "right") - 1
        after = places - starts[source]
        time_ms, values, sent = (
            samples.time_ms[source],
            samples.values[source],
            samples.sent[source],
        )
        values[after > 0], sent[after > 0] = np.nan, False
        yield Samples(time_ms + after * step_ms, values, sent)
