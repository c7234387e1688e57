"""From a history to the inputs that selection chooses among, as the paper prepares them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sinterwise.advisors.quality.stack import Scaler
from sinterwise.advisors.quality.windows import Input, Windows, window_length_s
from sinterwise.advisors.table import Table
from sinterwise.arrays import Flags, Floats, Ints
from sinterwise.plant.settings.strand import Strand

MOST_MISSING = 0.5
LONGEST_GAP_S = 8 * 3600
PEERS = 5
NOT_PROCESS = ("btp_box", "failed_near_peak")
"""One is `btp_m` in another unit, and the other describes the sensors."""


@dataclass(frozen=True, eq=False)
class Process:
    """A history as the advisors read it."""

    table: Table
    period_s: int
    summed: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, strand: Strand) -> "Process":
        summed = tuple(signal.name for signal in strand.columns if signal.aggregate == "sum")
        return cls(table, strand.period_s, summed)

    def read(self, inputs: Sequence[Input], at_ms: Ints) -> Floats:
        """Just what a live advisor would have read at each of `at_ms`."""
        windows = Windows(inputs, self.table.names, self.summed, self.period_s)
        return windows.read(self.table.time_ms, self.table.values, at_ms)

    def share(self, flags: Flags, at_ms: Ints) -> Floats:
        """The share of rows with their flag set, in the hour up to each of `at_ms`."""
        windows = Windows([Input("flag", 0)], ["flag"], (), self.period_s)
        return windows.read(self.table.time_ms, flags[:, None].astype(np.float64), at_ms)[:, 0]


@dataclass(frozen=True, eq=False)
class Prepared:
    """The signals worth reading, with their short gaps filled. For training only: filling a gap
    looks at the hours after it."""

    process: Process
    signals: tuple[str, ...]
    hour_ms: Ints
    hourly: Floats
    notes: tuple[str, ...]

    def read(self, inputs: Sequence[Input], at_ms: Ints) -> Floats:
        values = self.process.read(inputs, at_ms)
        for place, (signal, lag_s) in enumerate(inputs):
            gaps = np.flatnonzero(np.isnan(values[:, place]))
            end_ms = at_ms[gaps] - lag_s * 1000
            filled = self.hourly[np.searchsorted(self.hour_ms, end_ms), self.signals.index(signal)]
            values[gaps, place] = np.where(end_ms >= self.hour_ms[0], filled, np.nan)
        return values


def prepare(process: Process) -> Prepared:
    table, length_s = process.table, window_length_s(process.period_s)
    first_ms, last_ms = table.time_ms[[0, -1]]
    hour_ms = np.arange(first_ms, last_ms + length_s * 1000, length_s * 1000)
    heard = ~np.isnan(np.fmax.reduce(table.values, axis=0))
    measured = [name for name, any_ in zip(table.names, heard, strict=True) if any_]
    names = np.array([name for name in measured if name not in NOT_PROCESS], str)
    hourly = process.read([Input(name, 0) for name in names.tolist()], hour_ms)

    # Hours that the history leaves out altogether count against no signal.
    covered = hourly[~np.isnan(hourly).all(axis=1)]
    sparse = np.isnan(covered).sum(axis=0) > MOST_MISSING * len(covered)
    flat = ~sparse & np.isclose(np.fmin.reduce(hourly), np.fmax.reduce(hourly), 1e-12, 0)
    kept = ~sparse & ~flat
    filled = fill_gaps(hourly[:, kept], LONGEST_GAP_S // length_s)
    gaps, left = np.isnan(hourly[:, kept]).sum(), np.isnan(filled).sum()

    notes = [
        f"Quality leaves out {', '.join(names[which])}: {why}."
        for which, why in (
            (sparse, "missing more than half of the time (a slow signal needs a longer hold_s)"),
            (flat, "constant"),
        )
        if which.any()
    ]
    if gaps:
        notes.append(
            f"Quality: of {filled.size:,} signal means, {gaps - left:,} were filled in gaps of up "
            f"to {LONGEST_GAP_S // 3600} hours, and {left:,} stay missing."
        )
    return Prepared(process, tuple(names[kept].tolist()), hour_ms, filled, tuple(notes))


def fill_gaps(hourly: Floats, longest: int) -> Floats:
    """Fill gaps of up to `longest` rows by regression on the best-correlated other columns, and
    by interpolating what the regression leaves."""
    filled, known = hourly.copy(), ~np.isnan(hourly)
    rows = np.arange(len(hourly))
    before = np.maximum.accumulate(np.where(known, rows[:, None], -np.inf))
    after = np.minimum.accumulate(np.where(known, rows[:, None], np.inf)[::-1])[::-1]
    short = ~known & (after - before - 1 <= longest)
    if not short.any():
        return filled

    def interpolated(values: Floats, column: int) -> Floats:
        return np.interp(rows, rows[known[:, column]], values[known[:, column]])

    scores = (hourly - np.nanmean(hourly, axis=0)) / np.nanstd(hourly, axis=0)
    bridged = np.column_stack([interpolated(scores[:, j], j) for j in range(hourly.shape[1])])
    closeness = np.abs(np.nan_to_num(scores).T @ np.nan_to_num(scores))
    np.fill_diagonal(closeness, -1)
    for column in np.flatnonzero(short.any(axis=0)).tolist():
        peers = bridged[:, np.argsort(-closeness[column])[: min(PEERS, hourly.shape[1] - 1)]]
        peers = np.column_stack([peers, np.ones(len(rows))])
        values, seen = hourly[:, column], known[:, column]
        fitted = peers @ np.linalg.lstsq(peers[seen], values[seen])[0]
        estimate = fitted + interpolated(values - fitted, column)
        filled[short[:, column], column] = estimate[short[:, column]]
    return filled


def fit_scaler(rows: Floats, *, relative: bool) -> tuple[Scaler, int]:
    """Box-plot fences and z-scores, and how many of the values lie outside the fences."""
    rows = np.where(np.isnan(rows).all(axis=0), 0.0, rows)
    quantile = np.nanquantile if np.isnan(rows).any() else np.quantile  # It is far quicker.
    least, first, third, most = quantile(rows, [0.01, 0.25, 0.75, 0.99], axis=0)
    reach = (3.0 if relative else 1.5) * (third - first)
    low, high = first - reach, third + reach
    # A set point is still for hours, and its few moves are the signal and not outliers.
    wider = relative | (reach == 0)
    low = np.where(wider, np.minimum(low, least), low)
    high = np.where(wider, np.maximum(high, most), high)
    fenced = np.clip(rows, low, high)
    centre = np.zeros(rows.shape[1]) if relative else np.nanmean(fenced, axis=0)
    scale = np.sqrt(np.nanmean((fenced - centre) ** 2, axis=0))
    scaler = Scaler(low, high, centre, np.where(scale > 0, scale, 1.0))
    return scaler, int(np.count_nonzero((rows < low) | (rows > high)))
