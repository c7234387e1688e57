"""The forecasts of a decision: the model proposes, and `forecast.yaml` decides what is said."""

import math
from typing import NamedTuple, cast

import numpy as np

from sinterwise.advisors.forecast.features import TARGETS, Trace
from sinterwise.advisors.forecast.ledger import (
    COVERED,
    FINAL,
    MODEL,
    NAIVE,
    SCORED,
    Ledger,
    state_shares,
)
from sinterwise.advisors.forecast.linear import Adaptation
from sinterwise.advisors.forecast.model import Forecaster, Prediction
from sinterwise.advisors.forecast.outcomes import lead_ms
from sinterwise.decision.answer import Accuracy, Estimate, Forecast, State, Verdict
from sinterwise.decision.observing import present_variables
from sinterwise.decision.situation import Situation, input_columns
from sinterwise.decision.state_map import StateMap
from sinterwise.plant.strand import Strand
from sinterwise.rules.engine import FileSpec, Outcome, RuleBase, Timers, Variable

JUDGED_AFTER_ROWS = 60
"""With fewer outcomes than this, the model's record against the naive forecast is missing."""

MOST_BTT_C = 1000.0


def rule_file(strand: Strand) -> FileSpec:
    """`forecast.yaml` runs once for each horizon."""
    length_m = strand.geometry.length_m
    naive = "the running average that forecast it best in training"
    record = "the model's recent mean squared error, over that of the naive forecast"
    inputs = (
        Variable("horizon_min", "how far ahead this forecast looks", unit="min", low=5, high=30),
        Variable("btp_m_model", "the model's BTP", unit="m"),
        Variable("btt_c_model", "the model's BTT", unit="°C"),
        Variable("btp_m_naive", f"for BTP, {naive}", unit="m", low=0, high=length_m),
        Variable("btt_c_naive", f"for BTT, {naive}", unit="°C", low=0, high=MOST_BTT_C),
        Variable("btp_m_average", "BTP over the last 90 minutes", unit="m", low=0, high=length_m),
        Variable("btt_c_average", "BTT over the same time", unit="°C", low=0, high=MOST_BTT_C),
        Variable("btp_error_ratio", f"for BTP, {record}; missing in the first hour", low=0),
        Variable("btt_error_ratio", f"for BTT, {record}; missing in the first hour", low=0),
        Variable(
            "novelty", "how far the readings lie outside those of training, in spreads", low=0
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
    )


class Learnt(NamedTuple):
    """What belongs to one forecaster, and is dropped with it."""

    fingerprint: str
    adaptation: Adaptation | None
    ledger: Ledger


class ForecastMemory(NamedTuple):
    trace: Trace | None = None
    learnt: Learnt | None = None
    timers: dict[str, Timers] = {}  # noqa: RUF012 (never mutated)
    """By horizon, in seconds."""


class ForecastStage:
    def __init__(self, strand: Strand, rules: RuleBase, model: Forecaster | None) -> None:
        self._model, self._file, self._states = model, rules["forecast"], StateMap(strand, rules)
        self._period_s = strand.period_s
        self._highest = (strand.geometry.length_m, MOST_BTT_C)
        self._blank = ForecastMemory()
        if model is None:
            return
        self._columns = input_columns(strand, model.features.inputs)
        self._horizons = [(str(horizon_s), horizon_s / 60) for horizon_s in model.horizons_s]
        self._bounds: list[list[float]] = model.errors.bounds.tolist()
        leads_ms = [lead_ms(horizon_s, strand.period_s) for horizon_s in model.horizons_s]
        self._leads_ms = np.repeat(leads_ms, len(TARGETS))
        self._unlearnt = Learnt(
            model.fingerprint,
            model.booster.linear.start() if model.booster else None,
            Ledger.empty(self._leads_ms, strand.period_s * 1000),
        )
        unknown = [math.nan] * len(self._leads_ms)
        self._nothing = Prediction(unknown, unknown, model.errors.sizes, unknown, math.nan, None)
        self._blank = ForecastMemory(model.features.resume(None), self._unlearnt)

    def resume(self, old: ForecastMemory | None) -> ForecastMemory:
        if old is None or self._model is None:
            return self._blank
        same = old.learnt is not None and old.learnt.fingerprint == self._model.fingerprint
        learnt = old.learnt if same else self._unlearnt
        return ForecastMemory(self._model.features.resume(old.trace), learnt, old.timers)

    def run(
        self, memory: ForecastMemory, now: Situation
    ) -> tuple[ForecastMemory, tuple[Forecast, ...]]:
        model, (trace, learnt, timers) = self._model, memory
        if model is None or trace is None or learnt is None:
            return memory, ()
        if trace.time_ms <= model.trained_to_ms < now.time_ms:
            # A replay has come to the end of the training rows, whose errors flatter the model.
            learnt = self._unlearnt
        _, adaptation, ledger = learnt

        present = [now.measurement.btp_m, now.measurement.btt_c]
        measured = now.state is not State.UNKNOWN and not math.isnan(sum(present))
        said = self._nothing
        if measured:
            trace, said = model.predict(trace, adaptation, now.time_ms, now.inputs, self._columns)
        judged = self._judge(said, ledger, timers, now)
        estimates, entries = self._estimates(said, ledger, judged)
        entry = np.array(entries).reshape(len(estimates), -1)
        shares = state_shares(entry, model.errors.samples, *self._states.cells(now.facts)).tolist()
        forecasts = tuple(
            self._forecast(horizon_s, btp, btt, share, outcome, now)
            for horizon_s, btp, btt, share, outcome in zip(
                model.horizons_s, estimates[::2], estimates[1::2], shares, judged, strict=True
            )
        )
        if not now.closed:
            return memory, forecasts

        timers = {key: o.timers for (key, _), o in zip(self._horizons, judged, strict=True)}
        if not (measured and now.usable):
            # As in training, a restart is a gap: it would stay in the averages for hours.
            return ForecastMemory(memory.trace, learnt, timers), forecasts
        period_ms = self._period_s * 1000
        ledger = ledger.entered(now.time_ms, np.array(present), entry, self._leads_ms, period_ms)
        if model.booster and adaptation and said.lesson:
            adaptation = model.booster.linear.learn(
                adaptation, said.lesson, model.horizons_s, self._period_s
            )
        learnt = Learnt(model.fingerprint, adaptation, ledger)
        return ForecastMemory(trace, learnt, timers), forecasts

    def accuracy(self, memory: ForecastMemory) -> tuple[Accuracy, ...]:
        if self._model is None or memory.learnt is None:
            return ()
        outputs = [(name, horizon_s) for horizon_s in self._model.horizons_s for name in TARGETS]
        return tuple(
            Accuracy(
                name,
                horizon_s,
                scored=round(sums[SCORED]),
                rmse=math.sqrt(sums[FINAL] / sums[SCORED]),
                naive_rmse=math.sqrt(sums[NAIVE] / sums[SCORED]),
                coverage=sums[COVERED] / sums[SCORED],
            )
            for (name, horizon_s), sums in zip(
                outputs, memory.learnt.ledger.sums.tolist(), strict=True
            )
            if sums[SCORED]
        )

    def _judge(
        self, said: Prediction, ledger: Ledger, timers: dict[str, Timers], now: Situation
    ) -> list[Outcome]:
        """What the rules conclude for each horizon."""
        ratios = [
            sums[MODEL] / sums[NAIVE] if sums[SCORED] > JUDGED_AFTER_ROWS and sums[NAIVE] else None
            for sums in ledger.sums.tolist()
        ]
        facts = now.facts.copy()
        facts["novelty"] = said.novelty
        facts["btp_m_average"], facts["btt_c_average"] = said.averages[:2]
        judged = []
        for i, (key, horizon_min) in enumerate(self._horizons):
            btp, btt = 2 * i, 2 * i + 1
            facts["horizon_min"] = horizon_min
            facts["btp_m_model"], facts["btt_c_model"] = said.values[btp], said.values[btt]
            facts["btp_m_naive"], facts["btt_c_naive"] = said.naive[btp], said.naive[btt]
            facts["btp_error_ratio"], facts["btt_error_ratio"] = ratios[btp], ratios[btt]
            judged.append(self._file.run(facts, timers.get(key, {}), now.time_ms))
        return judged

    def _estimates(
        self, said: Prediction, ledger: Ledger, judged: list[Outcome]
    ) -> tuple[list[Estimate], list[float]]:
        """For each output, its estimate, and its row for the ledger."""
        estimates: list[Estimate] = []
        entries: list[float] = []
        for output, spread in enumerate((said.spreads * ledger.stretch).tolist()):
            facts = cast(dict[str, float | None], judged[output // 2].facts)
            value = said.values[output]
            final = facts["btt_c_final" if output % 2 else "btp_m_final"]
            if facts["withheld"] or final is None or not math.isfinite(final):
                final = lower = upper = math.nan
                verdict = Verdict.WITHHELD
            else:
                widen = facts["widen"]
                spread *= widen if widen and 0 < widen < math.inf else 1.0
                low, high = self._bounds[output]
                lower = min(max(final + low * spread, 0.0), final)
                upper = max(min(final + high * spread, self._highest[output % 2]), final)
                verdict = Verdict.VALIDATED if final == value else Verdict.OVERRIDDEN
            estimates.append(Estimate(final, lower, upper, value, verdict))
            entries += (value, said.naive[output], final, lower, upper, spread)
        return estimates, entries

    def _forecast(
        self,
        horizon_s: int,
        btp: Estimate,
        btt: Estimate,
        shares: list[float],
        outcome: Outcome,
        now: Situation,
    ) -> Forecast:
        if math.isnan(btp.value + btt.value):
            return Forecast(horizon_s, State.UNKNOWN, None, btp, btt, outcome.fired)
        state, fired = self._states.classify(now.facts, btp.value, btt.value)
        over, normal, under = shares
        probabilities = None if math.isnan(normal) else (over, normal, under)
        return Forecast(horizon_s, state, probabilities, btp, btt, outcome.fired + fired)
