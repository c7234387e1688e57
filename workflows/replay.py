"""The decisions that the server would have made over a history."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import TypeVar

from sinterwise.decision.answer import Decision
from sinterwise.decision.knowledge import load_rules
from sinterwise.decision.step import Decider, report_lab, runs, step
from sinterwise.plant.lab import LabResult
from sinterwise.plant.samples import History
from sinterwise.plant.settings.strand import Strand
from sinterwise.progress import Progress, silent
from sinterwise.store.model_files import from_files, to_files
from sinterwise.workflows.second_core import SecondCore

T = TypeVar("T")

BATCH_ROWS = 500

FEWEST_ROWS_BESIDE = 3000
"""A shorter replay is over before a second process has loaded its rules."""


def replay(
    history: History, lab: Sequence[LabResult], decider: Decider, *, progress: Progress = silent
) -> Iterator[Decision]:
    memory = report_lab(decider.resume(), lab, decider)
    done = 0
    for run in runs(history):
        progress("Replaying", done / len(history))
        memory, decisions = step(memory, run, decider, scored=False)
        done += len(run)
        yield from decisions
    progress("Replaying", 1)


def replay_beside(
    core: SecondCore,
    history: History,
    lab: Sequence[LabResult],
    decider: Decider,
    summary: Callable[[Decision], T],
) -> Iterator[T]:
    """The `summary` of each decision, which should be small."""
    strand, texts, models = decider.strand, decider.rules.texts, to_files(decider.models)
    batches = core.stream(_summaries, history, lab, strand, texts, models, summary)
    return chain.from_iterable(batches)


def _summaries(
    history: History,
    lab: Sequence[LabResult],
    strand: Strand,
    texts: Mapping[str, str],
    models: tuple[str, dict[str, bytes]],
    summary: Callable[[Decision], T],
) -> Iterator[list[T]]:
    decider = Decider(strand, load_rules(strand, texts), from_files(*models))
    return in_batches(map(summary, replay(history, lab, decider)))


def in_batches(items: Iterator[T]) -> Iterator[list[T]]:
    return iter(lambda: [*islice(items, BATCH_ROWS)], [])
