"""History and lab results from whatever the user names: exports, a database, or a journal."""

from collections.abc import Sequence
from pathlib import Path

from sinterwise.errors import InputError
from sinterwise.plant.intake import Intake
from sinterwise.plant.lab import LabResult
from sinterwise.plant.reading import Report, read_lab, read_samples
from sinterwise.plant.samples import History
from sinterwise.plant.strand import Strand
from sinterwise.progress import Progress, silent


def read_rows(
    strand: Strand,
    sources: Sequence[str],
    progress: Progress = silent,
    *,
    report: Report | None = None,
) -> History:
    """The screened mean of each closed period. There is at least one."""
    history = Intake(strand).history(
        read_samples(sources, strand, report=report, progress=progress)
    )
    if not len(history):
        raise InputError(f"the history is shorter than one period of {strand.period_s} s")
    return history


def read_results(
    strand: Strand, lab: Sequence[str], history: Sequence[str], *, report: Report | None = None
) -> list[LabResult]:
    """The results in `lab`, and those of a journal among the `history`."""
    return read_lab(lab, strand, report=report) if lab else []
