"""The decisions that the server would have made over a history."""

from collections.abc import Iterator, Sequence

from sinterwise.decision.answer import Decision
from sinterwise.decision.step import Decider, report_lab, step
from sinterwise.plant.lab import LabResult
from sinterwise.plant.samples import History
from sinterwise.progress import Progress, silent


def replay(
    history: History, lab: Sequence[LabResult], decider: Decider, *, progress: Progress = silent
) -> Iterator[Decision]:
    memory = report_lab(decider.resume(), lab, decider)
    for done, row in enumerate(history):
        if done % 1000 == 0:
            progress("Replaying", done / len(history))
        memory, decision = step(memory, row, decider)
        yield decision
    progress("Replaying", 1)
