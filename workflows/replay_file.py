"""Decisions as a CSV file: one row a period, and an empty cell for what was not answered."""

from collections.abc import Sequence
from dataclasses import replace
from operator import add
from typing import BinaryIO

from sinterwise.decision.dependence import advice_needs_estimates, needs_forecasts
from sinterwise.decision.models import PARTS
from sinterwise.decision.step import Decider
from sinterwise.plant.lab import LabResult
from sinterwise.plant.samples import History
from sinterwise.progress import Progress, silent
from sinterwise.workflows.record.columns import DecisionColumns
from sinterwise.workflows.record.table_files import RowSource, write_csv
from sinterwise.workflows.replay import FEWEST_ROWS_BESIDE, in_batches, replay, replay_beside
from sinterwise.workflows.second_core import SecondCore


def write_replay(
    file: BinaryIO,
    history: History,
    lab: Sequence[LabResult],
    decider: Decider,
    *,
    core: SecondCore | None = None,
    progress: Progress = silent,
) -> None:
    """Where the quality estimates and the rest do not depend on each other, each gets a core."""
    strand, rules, models = decider.strand, decider.rules, decider.models
    horizons_s = models.forecaster.horizons_s if models.forecaster else ()
    columns = DecisionColumns().widened(horizons_s, decider.quality.names)
    if core and len(history) >= FEWEST_ROWS_BESIDE and _parts(decider):
        estimating = Decider(strand, rules, replace(models, forecaster=None))
        forecasting = Decider(strand, rules, replace(models, quality=None))
        beside = replay_beside(core, history, lab, estimating, columns.quality_cells)
        rest = map(columns.other_cells, replay(history, lab, forecasting, progress=progress))
        rows = map(add, rest, beside)
    else:
        rows = map(columns.cells, replay(history, lab, decider, progress=progress))
    write_csv(file, RowSource.of(columns.columns(), in_batches(rows)), strand.zone, quoted=False)


def _parts(decider: Decider) -> bool:
    """Whether it has both kinds of model, and each can answer without the other."""
    return (
        all(map(decider.models.has, PARTS))
        and not needs_forecasts(decider, ["quality_gate"])
        and not advice_needs_estimates(decider)
    )
