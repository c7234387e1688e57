"""The forecasts of a decision: the model proposes, and `forecast.yaml` decides what is said."""

import math
from collections.abc import Sequence
from itertools import groupby, product
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from sinterwise.advisors.forecast.accuracy import HOUR_MS, DayScores
from sinterwise.advisors.forecast.candidates import GBDT_ALONE, PRIOR
from sinterwise.advisors.forecast.features import TARGETS, Trace
from sinterwise.advisors.forecast.intervals import conclude
from sinterwise.advisors.forecast.ledger import STRETCH, ForecastLedger, Schedule
from sinterwise.advisors.forecast.linear import Adaptation
from sinterwise.advisors.forecast.model import Forecaster, Predictions
from sinterwise.advisors.forecast.outcomes import lead_ms
from sinterwise.advisors.forecast.said import FINAL, GBDT, LOWER, MODEL, NAIVE, SHARE, UPPER
from sinterwise.arrays import Floats
from sinterwise.decision.answer import Accuracy, Estimate, Forecast, State, Verdict
from sinterwise.decision.situation import Situation, input_columns
from sinterwise.decision.stages.observing import present_variables
from sinterwise.decision.stages.state_map import StateMap
from sinterwise.plant.settings.strand import Strand
from sinterwise.rules.engine import FileSpec, Outcome, RuleBase, Timers, Value, Variable

MOST_BTT_C = 1000.0

_RULED = itemgetter("btp_m_final", "btt_c_final", "widen")
_WITHHELD = (math.nan, math.nan, 1.0)
_ANSWERED = np.array([FINAL, LOWER, UPPER, MODEL, SHARE, GBDT])


def rule_file(strand: Strand) -> FileSpec:
    """`forecast.yaml` runs once for each horizon."""
    length_m = strand.geometry.length_m
    naive = "the last value and running averages, weighed by their recent errors"
    record = "the model's recent mean squared error, over that of the naive forecast"
    inputs = (
        Variable("horizon_min", "how far ahead this forecast looks", unit="min", low=5, high=30),
        Variable("btp_m_model", "the model's BTP", unit="m"),
        Variable("btt_c_model", "the model's BTT", unit="°C"),
        Variable("btp_m_naive", f"for BTP, {naive}", unit="m", low=0, high=length_m),
        Variable("btt_c_naive", f"for BTT, {naive}", unit="°C", low=0, high=MOST_BTT_C),
        Variable("btp_m_average", "BTP over the last 90 minutes", unit="m", low=0, high=length_m),
        Variable("btt_c_average", "BTT over the same time", unit="°C", low=0, high=MOST_BTT_C),
        Variable("btp_error_ratio", f"for BTP, {record}; missing for some hours", low=0),
        Variable("btt_error_ratio", f"for BTT, {record}; missing for some hours", low=0),
        Variable(
            "novelty", "how far the readings lie outside training, in usual variations", low=0
        ),
    )
    outputs = (
        Variable("btp_m_final", "the BTP to answer with", unit="m"),
        Variable("btt_c_final", "the BTT to answer with", unit="°C"),
        Variable("widen", "a factor on the width of both intervals", default=1.0),
        Variable("withheld", "give no forecast for this horizon", kind="flag", default=False),
    )
    return FileSpec(
        "forecast",
        inputs=present_variables(strand) + inputs,
        outputs=outputs,
        after=("signals", "state"),
        complete=("btp_m_final", "btt_c_final"),
        complete_unless="withheld",
    )


class Learnt(NamedTuple):
    """What was learnt in service for one forecaster. It is dropped with that forecaster."""

    fingerprint: str
    adaptation: Adaptation | None
    ledger: ForecastLedger
    day: DayScores


class ForecastMemory(NamedTuple):
    time_ms: int
    timers: tuple[Timers, ...]
    """For each horizon."""
    trace: Trace | None = None
    learnt: Learnt | None = None


class ForecastStage:
    def __init__(self, strand: Strand, rules: RuleBase, model: Forecaster | None) -> None:
        self._model, self._file, self._states = model, rules["forecast"], StateMap(strand, rules)
        self._highest = np.array([strand.geometry.length_m, MOST_BTT_C])
        self._blank = ForecastMemory(0, ())
        if model is None:
            return
        self._columns = input_columns(strand, model.features.inputs)
        leads_ms = [lead_ms(horizon_s, strand.period_s) for horizon_s in model.horizons_s]
        self._schedule = Schedule.of(np.repeat(leads_ms, len(TARGETS)), strand.period_s * 1000)
        self._prior = GBDT_ALONE if model.paper else PRIOR
        self._unlearnt = Learnt(
            model.fingerprint,
            model.booster.linear.start() if model.booster else None,
            ForecastLedger.empty(model.errors.sizes),
            DayScores.empty(),
        )
        timers: tuple[Timers, ...] = ({},) * len(leads_ms)
        self._blank = ForecastMemory(0, timers, model.features.resume(None), self._unlearnt)

    def resume(self, old: ForecastMemory | None) -> ForecastMemory:
        model, blank = self._model, self._blank
        if old is None or model is None:
            return blank
        return ForecastMemory(
            old.time_ms,
            old.timers if len(old.timers) == len(blank.timers) else blank.timers,
            model.features.resume(old.trace),
            old.learnt
            if old.learnt and old.learnt.fingerprint == model.fingerprint
            else blank.learnt,
        )

    def run(
        self, memory: ForecastMemory, nows: Sequence[Situation], *, scored: bool = True
    ) -> tuple[ForecastMemory, list[tuple[Forecast, ...]]]:
        """The model takes several rows in a call, as a call costs more than the work of one row."""
        model, forecasts = self._model, list[tuple[Forecast, ...]]()
        if model is None:
            return memory, [()] * len(nows)

        def kind(now: Situation) -> object:
            if not (now.closed and _teaches(now)):
                return object()
            ends = now.time_ms >= model.trained_from_ms, now.time_ms > model.trained_to_ms
            return now.time_ms // HOUR_MS, ends, self._states.others(now.facts)

        for _, alike in groupby(nows, kind):
            memory = self._run(model, memory, [*alike], forecasts, scored=scored)
        return memory, forecasts

    def accuracy(self, memory: ForecastMemory) -> tuple[Accuracy, ...]:
        if self._model is None or memory.learnt is None:
            return ()
        outputs = [(name, s) for s, name in product(self._model.horizons_s, TARGETS)]
        tallies = memory.learnt.day.tallies()
        return tuple(Accuracy.of(*outputs[k], tally, *span_ms) for k, tally, span_ms in tallies)

    def _run(
        self,
        model: Forecaster,
        memory: ForecastMemory,
        nows: list[Situation],
        forecasts: list[tuple[Forecast, ...]],
        *,
        scored: bool,
    ) -> ForecastMemory:
        """Adds to `forecasts`, for rows of one kind."""
        (last_ms, timers, trace, learnt), last = memory, nows[-1]
        assert trace
        assert learnt
        if last_ms <= model.trained_to_ms < last.time_ms:
            # A replay has come to the end of the training rows, whose errors flatter the model.
            learnt = self._unlearnt
        _, adaptation, ledger, day = learnt
        if adaptation and not (last.closed and _teaches(last)):
            adaptation = adaptation.for_answers()

        time_ms = np.array([now.time_ms for now in nows])
        actual = np.array([(now.measurement.btp_m, now.measurement.btt_c) for now in nows])
        if _is_measured(last):
            rows = np.array([now.inputs for now in nows])
            slopes = None if last.slopes is None else np.array([now.slopes for now in nows])
            trace, adaptation, new = model.predict(
                trace, adaptation, time_ms, rows, self._columns, slopes
            )
        else:
            new = model.no_prediction()
        ledger, due, ratios = ledger.entered(time_ms, actual, new, self._prior, self._schedule)
        said = ledger.said[-len(nows) :]
        timers, outcomes = self._judge(model, nows, said, new, ratios, timers)

        ruled = [_WITHHELD if facts["withheld"] else _RULED(facts) for facts, _, _ in outcomes]
        chances = np.zeros((len(nows), len(model.horizons_s), 3))
        conclude(
            *(ledger.said, due, actual, ledger.scores[STRETCH]),
            np.array(ruled, np.float64).reshape(chances.shape),
            *(model.errors.bounds, self._highest, model.errors.samples),
            *self._states.cells(last.facts),
            chances,
        )
        forecasts += self._forecasts(model, nows, said, chances, outcomes)

        if not last.closed:
            return memory
        if not _teaches(last):
            return ForecastMemory(last.time_ms, timers, memory.trace, learnt)
        if scored and not model.trained_from_ms <= last.time_ms <= model.trained_to_ms:
            day = day.entered(ledger, due, actual)
        learnt = Learnt(model.fingerprint, adaptation, ledger, day)
        return ForecastMemory(last.time_ms, timers, trace, learnt)

    def _judge(
        self,
        model: Forecaster,
        nows: list[Situation],
        said: Floats,
        new: Predictions,
        all_ratios: Floats,
        timers: tuple[Timers, ...],
    ) -> tuple[tuple[Timers, ...], list[Outcome]]:
        """Runs the rules for each row and horizon."""
        outcomes, running = [], [*timers]
        arrays = said[:, MODEL], said[:, NAIVE], all_ratios, new.averages, new.novelty
        for now, values, naive, ratios, averages, novelty in zip(
            nows, *map(np.ndarray.tolist, arrays), strict=True
        ):
            if now.after_gap:
                running = [*self._blank.timers]
            for i, horizon_s in enumerate(model.horizons_s):
                btp, btt = 2 * i, 2 * i + 1
                facts: dict[str, Value] = {
                    "horizon_min": horizon_s / 60,
                    "novelty": novelty,
                    "btp_m_average": averages[0],
                    "btt_c_average": averages[1],
                    "btp_m_model": values[btp],
                    "btt_c_model": values[btt],
                    "btp_m_naive": naive[btp],
                    "btt_c_naive": naive[btt],
                    "btp_error_ratio": ratios[btp],
                    "btt_error_ratio": ratios[btt],
                }
                outcomes.append(outcome := now.run_rules(self._file, facts, running[i]))
                running[i] = outcome.timers
        return (*running,), outcomes

    def _forecasts(
        self,
        model: Forecaster,
        nows: list[Situation],
        said: Floats,
        all_chances: Floats,
        outcomes: list[Outcome],
    ) -> list[tuple[Forecast, ...]]:
        made, classify, outcome = [], self._states.classify, iter(outcomes)
        answers = said.take(_ANSWERED, axis=1).tolist()
        for now, (*numbers, own), chances in zip(nows, answers, all_chances.tolist(), strict=True):
            estimates, forecasts = [*map(_estimate, *numbers)], []
            for i, horizon_s in enumerate(model.horizons_s):
                btp_m, btt_c, fired = estimates[2 * i], estimates[2 * i + 1], next(outcome).fired
                state, probabilities = State.UNKNOWN, None
                if not math.isnan(btp_m.value + btt_c.value):
                    state, state_fired = classify(now.facts, btp_m.value, btt_c.value)
                    probabilities = None if math.isnan(chances[i][0]) else tuple(chances[i])
                    fired += state_fired
                forecasts.append(
                    Forecast(horizon_s, state, probabilities, btp_m, btt_c, fired, own[2 * i])
                )
            made.append(tuple(forecasts))
        return made


def _is_measured(now: Situation) -> bool:
    found = now.measurement
    return now.state is not State.UNKNOWN and not math.isnan(found.btp_m + found.btt_c)


def _teaches(now: Situation) -> bool:
    """As in training, a restart is a gap: it would stay in the averages for hours."""
    return now.usable and _is_measured(now)


def _estimate(
    final: float, lower: float, upper: float, model_value: float, share: float
) -> Estimate:
    if final == model_value:
        return Estimate(final, lower, upper, model_value, Verdict.VALIDATED, share)
    verdict = Verdict.WITHHELD if math.isnan(final) else Verdict.OVERRIDDEN
    return Estimate(final, lower, upper, model_value, verdict, share)
