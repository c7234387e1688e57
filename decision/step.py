"""The one decision. The server, `replay`, `backtest`, `rules diff` and the demo all make it here.

It reads no clock and changes nothing that it is given: the same samples give the same answers.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from sinterwise.decision.advice import AdviceMemory, AdviceStage
from sinterwise.decision.answer import NOT_ASKED, Accuracy, Decision, Quality, State
from sinterwise.decision.forecasting import ForecastMemory, ForecastStage
from sinterwise.decision.models import Models
from sinterwise.decision.observing import Observer, ObserverMemory
from sinterwise.decision.quality import QualityMemory, QualityStage
from sinterwise.plant.intake import Intake, IntakeMemory
from sinterwise.plant.lab import LabResult
from sinterwise.plant.samples import Row, Samples
from sinterwise.plant.strand import Strand
from sinterwise.rules.engine import RuleBase

log = logging.getLogger(__name__)


class Memory(NamedTuple):
    """All that a strand remembers. The journal stores it, under the journal's format version."""

    intake: IntakeMemory
    observer: ObserverMemory
    forecast: ForecastMemory
    advice: AdviceMemory
    quality: QualityMemory

    @property
    def latest_ms(self) -> int:
        return self.intake.latest_ms


class Decider:
    """A strand's settings, rules and models, bound together once so that each step is quick.

    It never changes: new rules or models are a new decider, so no answer can mix two versions.
    """

    def __init__(self, strand: Strand, rules: RuleBase, models: Models) -> None:
        self.strand, self.rules, self.models = strand, rules, models
        self.intake = Intake(strand)
        self.observer = Observer(strand, rules, models.repair)
        self.forecast = ForecastStage(strand, rules, models.forecaster)
        self.advice = AdviceStage(strand, rules)
        self.quality = QualityStage(strand, rules, models.quality)

    def resume(self, old: Memory | None = None) -> Memory:
        """Empty memory, or whatever of `old` still applies under this decider."""
        return Memory(
            self.intake.resume(old.intake if old else None),
            self.observer.resume(old.observer if old else None),
            self.forecast.resume(old.forecast if old else None),
            self.advice.resume(old.advice if old else None),
            self.quality.resume(old.quality if old else None),
        )

    def accuracy(self, memory: Memory) -> tuple[Accuracy, ...]:
        return self.forecast.accuracy(memory.forecast) + self.quality.accuracy(memory.quality)


def step(
    memory: Memory, row: Row, decider: Decider, *, quality: bool = True
) -> tuple[Memory, Decision]:
    """Decide on one row. Memory advances only if the row is closed."""
    observer, now = decider.observer.run(memory.observer, row)
    forecast, forecasts = decider.forecast.run(memory.forecast, now)
    advised, advice = decider.advice.run(memory.advice, now, forecasts)

    lab = memory.quality
    estimates: tuple[Quality, ...] = ()
    withheld = NOT_ASKED
    try:
        if quality or row.closed:
            lab = decider.quality.observe(lab, now)
        # The rules are proven to keep this gate shut outside the normal state; this is a backstop.
        if not advice.gate_open or now.state is not State.NORMAL:
            withheld = advice.gate_reason or f"The state is {now.state}, not normal."
        elif quality:
            lab, estimates, withheld = decider.quality.estimate(lab, now)
    except Exception as error:
        log.exception("a quality advisor failed")
        withheld = f"A quality advisor failed: {error}"

    if row.closed:
        memory = Memory(memory.intake, observer, forecast, advised, lab)
    return memory, Decision(
        row.time_ms,
        decider.rules.version,
        decider.models.version,
        row,
        now.measurement,
        now.state,
        now.reason,
        forecasts,
        advice.actions,
        advice.alerts,
        estimates,
        withheld,
        now.fired + advice.fired,
    )


def feed(
    memory: Memory,
    samples: Samples,
    decider: Decider,
    *,
    standalone: bool = False,
    quality: bool = True,
) -> tuple[Memory, list[Decision]]:
    """A decision for each period that `samples` close; the last is as of the newest sample.

    There is at least one sample, and all are later than `memory.latest_ms`. A `standalone` caller
    throws the memory away, so the last row teaches it nothing. Otherwise a closed row gets its
    quality whether asked or not, because memory must not depend on which method was called.
    """
    intake, rows = decider.intake.take(memory.intake, samples)
    if standalone:
        rows[-1] = Row(*rows[-1][:3], closed=False)
    memory = Memory(intake, *memory[1:])
    decisions = []
    for row in rows:
        wanted = quality or (row.closed and not standalone)
        memory, decision = step(memory, row, decider, quality=wanted)
        decisions.append(decision)
    return memory, decisions


def report_lab(memory: Memory, results: Sequence[LabResult], decider: Decider) -> Memory:
    """Each result counts from its release time, however early it is reported."""
    return memory._replace(quality=decider.quality.report(memory.quality, results))
