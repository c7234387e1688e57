"""Read a command's history and lab results, and tell the user what was set aside."""

from collections.abc import Sequence

from sinterwise.cli.console import note, progress_bars
from sinterwise.decision.history import read_results, read_rows
from sinterwise.plant.lab import LabResult
from sinterwise.plant.reading import Report
from sinterwise.plant.samples import History
from sinterwise.plant.strand import Strand


def read_inputs(
    strand: Strand, history: Sequence[str], lab: Sequence[str] | None = None
) -> tuple[History, list[LabResult]]:
    report = Report()
    results = read_results(strand, lab or (), history, report=report)
    with progress_bars() as progress:
        rows = read_rows(strand, history, progress, report=report)
    for line in report.summary():
        note(line)
    return rows, results
