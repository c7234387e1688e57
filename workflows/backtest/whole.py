"""A whole backtest: the forecasts, and the quality advisors where there are lab results."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sinterwise.errors import InputError
from sinterwise.plant.lab import LabResult
from sinterwise.plant.samples import History
from sinterwise.plant.settings.strand import Strand
from sinterwise.progress import Progress, silent
from sinterwise.rules.engine import RuleBase
from sinterwise.workflows.backtest import quality_tables, tables
from sinterwise.workflows.backtest.forecast import backtest_forecasts
from sinterwise.workflows.backtest.past import measure_past
from sinterwise.workflows.backtest.quality import QualityBacktest, backtest_quality
from sinterwise.workflows.backtest.results import ForecastBacktest, Series
from sinterwise.workflows.backtest.verdict import verdict
from sinterwise.workflows.second_core import SecondCore
from sinterwise.workflows.strays import without_strays
from sinterwise.workflows.training import Recipe

T = TypeVar("T")

FORMAT = 2


@dataclass(frozen=True)
class Backtest:
    forecasts: ForecastBacktest | None
    quality: QualityBacktest | None
    notes: tuple[str, ...]
    """What was left out, and why."""
    verdict: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        """Every figure, but not the series. One that is not known is null."""
        return {"format": FORMAT, **_plain(self)}


def backtest(
    history: History,
    lab: Sequence[LabResult],
    strand: Strand,
    rules: RuleBase,
    *,
    recipe: Recipe = "default",
    seed: int = 0,
    papers: bool = False,
    core: SecondCore | None = None,
    progress: Progress = silent,
) -> Backtest:
    """`papers` adds the burn-through paper's GBDT and input selection, which take long."""
    history, notes = without_strays(history, strand)
    past = measure_past(history, strand, rules, progress)
    of_quality = partial(
        backtest_quality,
        past.table,
        lab,
        strand,
        states=past.rows_by_state(),
        recipe=recipe,
        seed=seed,
    )
    beside = core.stream(_once, of_quality) if core and lab else None
    forecasts, found = backtest_forecasts(
        past, recipe=recipe, seed=seed, papers=papers, progress=progress
    )
    notes += found
    quality = None
    if lab:
        progress("Backtesting quality", 0)
        quality, quality_notes = next(beside) if beside else of_quality(progress=progress)
        progress("Backtesting quality", 1)
        notes += quality_notes
    if forecasts is None and quality is None:
        raise InputError("\n  ".join(["there is nothing to backtest", *notes]))
    return Backtest(forecasts, quality, tuple(notes), tuple(verdict(past, forecasts, quality)))


def _once(work: Callable[[], T]) -> Iterator[T]:
    yield work()


def summary_tables(
    forecasts: ForecastBacktest | None, quality: QualityBacktest | None
) -> list[tables.TextTable]:
    found = [tables.summary_table(forecasts), tables.states_table(forecasts)] if forecasts else []
    return [*found, quality_tables.summary_table(quality)] if quality else found


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {k: _plain(v) for k, v in value.items() if not isinstance(v, np.ndarray | Series)}
    if isinstance(value, tuple | list):
        return [*map(_plain, value)]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
