"""What the advisors remember of a live strand: its last hours, the lab, and their own answers."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from sinterwise.advisors.quality.model import Advisor, QualityModel
from sinterwise.advisors.quality.outlook import Outlook, weigh
from sinterwise.advisors.quality.panel import AdvisorPanel, Guess
from sinterwise.advisors.quality.record import KEPT_RESULTS, LabRecord, no_notes
from sinterwise.advisors.quality.windows import Input, Windows
from sinterwise.arrays import Floats, Ints, Records, copied, joined
from sinterwise.kernels import kernel
from sinterwise.plant.lab import LabResult, LabSettings

Name = TypeVar("Name")

SNAPSHOT_MS = 600_000
KEPT_SNAPSHOTS = 288
"""A result that comes within two days is paired with its inputs, and scores the answer given."""
KEPT_SPARE = 4 * KEPT_RESULTS
NEVER_DUE = 2**62


class TargetMemory(NamedTuple):
    """What is remembered for one advisor."""

    name: str
    inputs: tuple[Input, ...]
    ledger: LabRecord
    waiting: LabRecord
    """Reported and not yet released, in order of release."""
    outlook: Outlook | None = None
    """None from a release until the next estimate: only then may the stack be asked."""


class QualityMemory(NamedTuple):
    """What the quality advisors remember of one strand."""

    model_key: str
    signals: tuple[str, ...]
    time_ms: Ints
    values: Floats
    """With `time_ms`: the rows that the longest lag still reaches."""
    snapshot_ms: Ints
    snapshots: Floats
    """Each target's inputs, side by side, from the first row in every ten minutes."""
    notes: Records
    """For each snapshot and target, as in `LabRecord.notes`."""
    outside: tuple[float, ...]
    """For each target, the outside estimate on the newest row."""
    targets: tuple[TargetMemory, ...]
    due_ms: int
    """The next release among the waiting results."""
    spare: tuple[LabResult, ...]
    """The last results that have no advisor. They are kept for one that is trained later."""


def last_near(time_ms: Ints, at_ms: Ints, within_ms: int) -> Ints:
    """For each of `at_ms`, the last of `time_ms` less than `within_ms` before it, or else -1."""
    found = np.searchsorted(time_ms, at_ms, "right") - 1
    return np.where(at_ms - np.append(time_ms, 0)[found] < within_ms, found, -1)


def snapshot_for(snapshot_ms: Ints, made_ms: Ints, period_s: int) -> Ints:
    return last_near(snapshot_ms, made_ms, SNAPSHOT_MS + period_s * 1000)


def rows_or_nan(rows: Floats, found: Ints) -> Floats:
    """The rows at `found`, and NaN where that is -1."""
    return np.concatenate((rows, np.full((1, *rows.shape[1:]), np.nan)))[found]


class QualityTracker:
    """Keeps a `QualityMemory` for one model. It never changes a memory that it is given."""

    def __init__(self, model: QualityModel, lab: LabSettings) -> None:
        self._model, self._lab = model, lab
        advisors = model.advisors
        self._inputs = [each for advisor in advisors for each in advisor.inputs]
        self._windows = Windows(self._inputs, model.signals, model.summed, model.period_s)
        self.panel = AdvisorPanel(advisors)
        targets = tuple(_new_target(advisor) for advisor in advisors)
        self._blank = QualityMemory(
            model_key=repr([(a.name, a.inputs, a.habits, a.widths) for a in advisors]) + repr(lab),
            signals=model.signals,
            time_ms=np.empty(0, np.int64),
            values=np.empty((0, len(model.signals))),
            snapshot_ms=np.empty(0, np.int64),
            snapshots=np.empty((0, len(self._inputs))),
            notes=no_notes(0, len(advisors)),
            outside=(),
            targets=targets,
            due_ms=_due_ms(targets),
            spare=(),
        )
        self._trained_ms = max((t.waiting.released_ms.max(initial=0) for t in targets), default=0)
        self._trained: QualityMemory | None = None
        self._weighed: dict[int, tuple[LabRecord, Outlook]] = {}

    def resume(self, old: QualityMemory | None) -> QualityMemory:
        """Under a new model, the results stay, and so do the inputs that it still reads."""
        new = self._blank
        if old is None or old.model_key == new.model_key:
            return old or new
        earlier = {target.name: target for target in old.targets}
        targets = tuple(_inherit(target, earlier.get(target.name)) for target in new.targets)
        old_inputs = [each for target in old.targets for each in target.inputs]
        new = new._replace(
            time_ms=old.time_ms,
            values=_columns(old.values, old.signals, new.signals),
            snapshot_ms=old.snapshot_ms,
            snapshots=_columns(old.snapshots, old_inputs, self._inputs),
            notes=_notes_for(old, self._model.names),
            targets=targets,
            due_ms=_due_ms(targets),
        )
        return self.report(new, old.spare)

    def report(self, memory: QualityMemory, results: Sequence[LabResult]) -> QualityMemory:
        if not results:
            return memory
        targets = []
        for target in memory.targets:
            own = LabRecord.of([r for r in results if r.name == target.name], len(target.inputs))
            targets.append(target._replace(waiting=target.waiting.joined(own).by_release()))
        spare = (*memory.spare, *(r for r in results if r.name not in self._model.names))
        return memory._replace(
            targets=tuple(targets), due_ms=_due_ms(targets), spare=spare[-KEPT_SPARE:]
        )

    def observe(
        self,
        memory: QualityMemory,
        time_ms: int,
        end_ms: int,
        values: Floats,
        *,
        normal: bool,
        outside: Mapping[str, float],
    ) -> QualityMemory:
        """Take in the row as of `time_ms`, of the period that ends at `end_ms`."""
        if memory is self._blank and time_ms >= self._trained_ms:
            # Every standalone call starts here, so the results of training are entered only once.
            memory = self._trained = self._trained or self._release(memory, time_ms)
        reach_ms = self._windows.reach_ms
        kept_ms, kept = _appended(memory.time_ms, memory.values, end_ms, values, reach_ms)
        estimates = tuple([outside.get(name, math.nan) for name in self._model.names])
        memory = memory._replace(time_ms=kept_ms, values=kept, outside=estimates)
        taken_ms = memory.snapshot_ms.item(-1) if len(memory.snapshot_ms) else -NEVER_DUE
        if time_ms == end_ms and taken_ms // SNAPSHOT_MS < end_ms // SNAPSHOT_MS:
            memory = self._snapshot(memory, normal=normal)
        return self._release(memory, time_ms) if time_ms >= memory.due_ms else memory

    def guess(
        self, memory: QualityMemory, time_ms: int
    ) -> tuple[QualityMemory, list[Outlook], list[Guess]]:
        """Each advisor's answer for the row that was last observed."""
        outlooks = [target.outlook for target in memory.targets if target.outlook]
        if len(outlooks) < len(memory.targets):
            outlooks = [*map(self._outlook, range(len(memory.targets)), memory.targets)]
            paired = zip(memory.targets, outlooks, strict=True)
            memory = memory._replace(targets=tuple(t._replace(outlook=o) for t, o in paired))
        heard = min(1.0, len(memory.time_ms) / self._windows.rows_in_window)
        for_ms = time_ms + self._model.transport_ms
        inputs = self._read(memory)[0]
        return memory, outlooks, self.panel.guess(inputs, memory.outside, outlooks, for_ms, heard)

    def noted(
        self, memory: QualityMemory, time_ms: int, given: Sequence[tuple[float, float, float]]
    ) -> QualityMemory:
        """Keep each target's estimate, half width and simple guess, to be scored later. Those for
        the rows of training would flatter the model."""
        if self._model.trained_from_ms <= time_ms <= self._model.trained_to_ms:
            return memory
        if not len(memory.snapshot_ms) or memory.snapshot_ms[-1] != time_ms:
            return memory
        notes = copied(memory.notes).reshape(memory.notes.shape)
        notes["value"][-1], notes["half_width"][-1], notes["guess"][-1] = zip(*given, strict=True)
        return memory._replace(notes=notes)

    def _outlook(self, place: int, target: TargetMemory) -> Outlook:
        if target.outlook:
            return target.outlook
        # Standalone calls, and calls in mid-period, keep no memory and would each work it out.
        ledger, outlook = self._weighed.get(place, (None, None))
        if outlook is None or ledger is not target.ledger:
            advisor = self._model.advisors[place]
            outlook = weigh(advisor, target.ledger, self._lab, self._model.transport_ms)
            self._weighed[place] = target.ledger, outlook
        return outlook

    def _read(self, memory: QualityMemory) -> Floats:
        return self._windows.read(memory.time_ms, memory.values, memory.time_ms[-1:])

    def _snapshot(self, memory: QualityMemory, *, normal: bool) -> QualityMemory:
        kept, notes = slice(1 - KEPT_SNAPSHOTS, None), no_notes(1, len(memory.targets))
        notes["normal"], notes["outside"] = normal, memory.outside
        return memory._replace(
            snapshot_ms=np.concatenate((memory.snapshot_ms[kept], memory.time_ms[-1:])),
            snapshots=np.concatenate((memory.snapshots[kept], self._read(memory))),
            notes=joined(memory.notes[kept], notes),
        )

    def _release(self, memory: QualityMemory, time_ms: int) -> QualityMemory:
        """Enter the results that are now released, each with the process inputs of its sample."""
        model, targets = self._model, list(memory.targets)
        for place, target in enumerate(memory.targets):
            count = target.waiting.released_ms.searchsorted(time_ms, "right")
            if not count:
                continue
            due = target.waiting.part(slice(count))
            made_ms = due.sampled_ms - model.transport_ms
            found = snapshot_for(memory.snapshot_ms, made_ms, model.period_s)
            inputs = rows_or_nan(memory.snapshots[:, self.panel.input_spans[place]], found)
            due = due._replace(
                inputs=np.where(np.isnan(inputs), due.inputs, inputs),
                notes=joined(memory.notes[:, place], no_notes(1))[found],
            )
            targets[place] = target._replace(
                ledger=target.ledger.entered(due),
                outlook=None,
                waiting=target.waiting.part(slice(count, None)),
            )
        return memory._replace(targets=tuple(targets), due_ms=_due_ms(targets))


@kernel
def _appended(
    time_ms: Ints, rows: Floats, end_ms: int, row: Floats, reach_ms: int
) -> tuple[Ints, Floats]:
    """Copies with one more row, and without the rows that are too old to be read."""
    start = 0
    while start < len(time_ms) and time_ms[start] <= end_ms - reach_ms:
        start += 1
    kept = len(time_ms) - start
    new_ms, new_rows = np.full(kept + 1, end_ms), np.empty((kept + 1, len(row)))
    for i in range(kept):
        new_ms[i] = time_ms[start + i]
        for j in range(len(row)):
            new_rows[i, j] = rows[start + i, j]
    for j in range(len(row)):
        new_rows[kept, j] = row[j]
    return new_ms, new_rows


def _new_target(advisor: Advisor) -> TargetMemory:
    """The results of training wait for their release times like any others, so that a replay of
    the training period cannot see them early."""
    results = advisor.results.record()
    return TargetMemory(advisor.name, advisor.inputs, results.part(slice(0)), results.by_release())


def _notes_for(old: QualityMemory, names: Sequence[str]) -> Records:
    notes = no_notes(len(old.snapshot_ms), len(names))
    for place, target in enumerate(old.targets):
        if target.name in names:
            notes[:, names.index(target.name)] = old.notes[:, place]
    return notes


def _inherit(target: TargetMemory, old: TargetMemory | None) -> TargetMemory:
    if old is None:
        return target
    results = old.ledger.joined(old.waiting)
    results = results._replace(inputs=_columns(results.inputs, old.inputs, target.inputs))
    return target._replace(waiting=target.waiting.joined(results).by_release())


def _columns(rows: Floats, old: Sequence[Name], new: Sequence[Name]) -> Floats:
    found = np.array([old.index(name) if name in old else -1 for name in new], np.int64)
    return np.ascontiguousarray(rows_or_nan(rows.T, found).T)


def _due_ms(targets: Sequence[TargetMemory]) -> int:
    waiting = (target.waiting.released_ms for target in targets)
    return min((int(times[0]) for times in waiting if len(times)), default=NEVER_DUE)
