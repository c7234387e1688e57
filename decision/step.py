"""The decision step, shared by the server, `replay`, `backtest`, `rules diff` and the demo.

It reads no clock and changes nothing that it is given: the same samples give the same answers.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from sinterwise.arrays import Floats
from sinterwise.decision.answer import NOT_ASKED, Accuracy, Alert, Decision, Quality, State
from sinterwise.decision.findings import by_urgency
from sinterwise.decision.models import Models
from sinterwise.decision.situation import Situation
from sinterwise.decision.stages.advice import Advice, AdviceMemory, AdviceStage
from sinterwise.decision.stages.forecasting import ForecastMemory, ForecastStage
from sinterwise.decision.stages.lab_facts import LabMemory, LabStage
from sinterwise.decision.stages.mix import MixMemory, MixStage, MixView
from sinterwise.decision.stages.mix_advice import MixAdviceMemory, MixAdviceStage
from sinterwise.decision.stages.observing import Observer, ObserverMemory
from sinterwise.decision.stages.quality import QualityMemory, QualityStage
from sinterwise.decision.stages.quality_alerts import QualityAlertMemory, QualityAlertStage, Raised
from sinterwise.plant.lab import LabResult
from sinterwise.plant.samples import Row, Samples
from sinterwise.plant.sensors.intake import Intake, IntakeMemory
from sinterwise.plant.settings.strand import Strand
from sinterwise.rules.engine import RuleBase

log = logging.getLogger(__name__)
M = TypeVar("M")
R = TypeVar("R")

RUN_ROWS = 64


class Memory(NamedTuple):
    """All that a strand remembers. Each field has the name of its stage in `Decider`."""

    intake: IntakeMemory
    observer: ObserverMemory
    forecast: ForecastMemory
    lab: LabMemory
    advice: AdviceMemory
    mix: MixMemory
    quality: QualityMemory
    quality_alerts: QualityAlertMemory
    mix_advice: MixAdviceMemory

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
        self.lab = LabStage(strand, rules, models.quality)
        self.advice = AdviceStage(strand, rules)
        self.mix = MixStage(strand)
        self.quality = QualityStage(strand, rules, models.quality)
        self.quality_alerts = QualityAlertStage(rules)
        self.mix_advice = MixAdviceStage(strand, rules, self.mix.tracker)

    def resume(self, old: Memory | None = None) -> Memory:
        """Empty memory, or whatever of `old` still applies under this decider."""
        return Memory._make(
            getattr(self, name).resume(old and getattr(old, name)) for name in Memory._fields
        )

    def accuracy(self, memory: Memory) -> tuple[Accuracy, ...]:
        return self.forecast.accuracy(memory.forecast) + self.quality.accuracy(memory.quality)


def runs(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Any number of rows, in lists of the size that suits `step`."""
    left = iter(rows)
    while run := list(islice(left, RUN_ROWS)):
        yield run


def step(
    memory: Memory,
    rows: Sequence[Row],
    decider: Decider,
    *,
    quality: bool = True,
    standalone: bool = False,
    scored: bool = True,
) -> tuple[Memory, list[Decision]]:
    """Decide on each row in turn. Memory advances only on those that are closed.

    A closed row gets its `quality` whether asked or not, because memory must not depend on which
    method was called; unless the caller is `standalone`, and throws the memory away.
    No decision depends on the live scores, so a caller that never reads them sets `scored` false.
    """
    observer, nows = _through(decider.observer.run, memory.observer, rows)
    forecast, forecasts = decider.forecast.run(memory.forecast, nows, scored=scored)
    lab, nows = _through(decider.lab.run, memory.lab, nows)
    advise = partial(decider.advice.run, heard=False) if standalone else decider.advice.run
    advised, advices = _through(advise, memory.advice, nows, forecasts)
    mix, views = _through(decider.mix.run, memory.mix, nows)
    gated = partial(_gated, decider, quality, standalone)
    estimating, qualities = _through(
        gated, (memory.quality, memory.quality_alerts), nows, advices, views
    )
    gates, estimated = [each.gate_open for each in advices], [it.estimates for it in qualities]
    trimmed, trims = _through(
        decider.mix_advice.run, memory.mix_advice, nows, views, gates, estimated
    )
    return Memory(memory.intake, observer, forecast, lab, advised, mix, *estimating, trimmed), [
        Decision(
            now.time_ms,
            decider.rules.version,
            decider.models.version,
            now.row,
            now.measurement,
            now.state,
            now.reason,
            ahead,
            advice.actions + trim.actions + raised.actions,
            by_urgency(advice.alerts + raised.alerts + trim.alerts),
            estimates,
            withheld,
            now.fired + advice.fired + raised.fired + trim.fired,
            now.operation,
            now.facts,
            tuple(now.seen),
            mix=trim.chemistry,
            mix_withheld=view.withheld,
        )
        for now, ahead, advice, (estimates, withheld, raised), view, trim in zip(
            nows, forecasts, advices, qualities, views, trims, strict=True
        )
    ]


def _through(
    stage: Callable[..., tuple[M, R]], memory: M, *inputs: Sequence[Any]
) -> tuple[M, list[R]]:
    """One stage over all rows. Its code and models stay in the cache, which saves a fifth."""
    results = []
    for arguments in zip(*inputs, strict=True):
        after, result = stage(memory, *arguments)
        results.append(result)
        if arguments[0].closed:
            memory = after
    return memory, results


class _Gated(NamedTuple):
    estimates: tuple[Quality, ...]
    withheld: str
    """Why there are none."""
    raised: Raised


def _gated(
    decider: Decider,
    asked: bool,
    standalone: bool,
    memories: tuple[QualityMemory, QualityAlertMemory],
    now: Situation,
    advice: Advice,
    view: MixView,
) -> tuple[tuple[QualityMemory, QualityAlertMemory], _Gated]:
    stage, alerts, (memory, standing) = decider.quality, decider.quality_alerts, memories
    wanted = asked or alerts.active or (now.closed and not standalone)
    estimates: tuple[Quality, ...] = ()
    withheld = NOT_ASKED
    if now.after_gap:
        standing = alerts.resume(None)
    try:
        if wanted:
            memory = stage.observe(memory, now, view.uncorrected)
        # The rules are proven to keep this gate shut outside the normal state; this is a backstop.
        if not advice.gate_open or now.state is not State.NORMAL:
            withheld = advice.gate_reason or f"The state is {now.state}, not normal."
        elif wanted:
            memory, estimates, withheld = stage.estimate(memory, now, view.leaving, standing.timers)
    except Exception as error:
        log.exception("a quality advisor failed")
        withheld = f"A quality advisor failed: {error}"
    standing, raised = alerts.run(standing, now)
    return (memory, standing), _Gated(estimates, withheld, raised)


def feed(
    memory: Memory,
    samples: Samples,
    decider: Decider,
    *,
    standalone: bool = False,
    quality: bool = True,
    each: bool = False,
    awaited_ms: Floats | None = None,
) -> tuple[Memory, list[Decision]]:
    """A decision for each of the rows that `Intake.take` makes of the samples."""
    intake, rows = decider.intake.take(memory.intake, samples, each=each, awaited_ms=awaited_ms)
    if standalone:  # Nothing comes after the last row, so there is nothing to learn from it.
        rows[-1] = rows[-1]._replace(closed=False)
    memory = Memory(intake, *memory[1:])
    decisions = []
    for run in runs(rows):
        memory, made = step(memory, run, decider, quality=quality, standalone=standalone)
        decisions += made
    return memory, decisions


def report_lab(memory: Memory, results: Sequence[LabResult], decider: Decider) -> Memory:
    """Each result counts from its release time, however early it is reported."""
    return memory._replace(
        lab=decider.lab.report(memory.lab, results),
        mix=decider.mix.report(memory.mix, results),
        quality=decider.quality.report(memory.quality, results),
    )


def with_alert_times(memory: Memory, alerts: Iterable[Alert]) -> Memory:
    """Memory that was worked out again, with the times at which its alerts were really raised."""
    raised = {alert.name: alert.since_ms for alert in alerts if alert.since_ms <= memory.latest_ms}
    for name in ("advice", "quality_alerts", "mix_advice"):
        part = getattr(memory, name)
        standing = {alert: raised.get(alert, since_ms) for alert, since_ms in part.alerts.items()}
        memory = memory._replace(**{name: part._replace(alerts=standing)})
    return memory
