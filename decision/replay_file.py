"""Decisions as a CSV file: one row a period, and an empty cell for what was not answered."""

import csv
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from typing import TextIO

from sinterwise.decision.answer import KNOWN_STATES, Decision, Forecast, Quality
from sinterwise.decision.step import Decider
from sinterwise.times import iso

_HORIZONS_S = (300, 600, 900, 1800)
_TARGETS = ("tfe", "basicity", "drum_index")

_PRESENT = ("time", "state", "btp_m", "btp_box", "btt_c", "brp_m")
_NOTES = ("failed_sensors", "action", "alerts")
_ESTIMATE = ("", "_lower", "_upper", "_model", "_verdict")
_QUALITY = ("", "_lower", "_upper")


def write_decisions(file: TextIO, decisions: Iterable[Decision], decider: Decider) -> None:
    """The usual horizons and targets always have their columns, trained or not."""
    forecaster, quality = decider.models.forecaster, decider.models.quality
    horizons_s = sorted({*_HORIZONS_S, *(forecaster.horizons_s if forecaster else ())})
    targets = list(dict.fromkeys((*_TARGETS, *(quality.names if quality else ()))))
    header = [*_PRESENT, *_NOTES]
    for horizon_s in horizons_s:
        header += _forecast_names(f"{horizon_s // 60}min")
    header += [f"{target}{suffix}" for target in targets for suffix in _QUALITY]
    no_forecast = (None,) * len(list(_forecast_names("")))

    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_as_text, header))
    for decision in decisions:
        cells = _present_cells(decision, decider.strand.zone)
        forecasts = {forecast.horizon_s: forecast for forecast in decision.forecasts}
        for horizon_s in horizons_s:
            forecast = forecasts.get(horizon_s)
            cells += _forecast_cells(forecast) if forecast else no_forecast
        estimates = {estimate.name: estimate for estimate in decision.quality}
        for target in targets:
            cells += _quality_cells(estimates.get(target))
        writer.writerow([cell if cell == cell else None for cell in cells])


def _present_cells(decision: Decision, zone: tzinfo) -> list[object]:
    action = decision.actions[0].rule.id if decision.actions else ""
    alerts = " ".join(alert.name for alert in decision.alerts)
    found = decision.measurement
    notes = found.failed_sensors, _as_text(action), _as_text(alerts)
    return [iso(decision.time_ms, zone), decision.state, *found[:4], *notes]


def _forecast_names(ahead: str) -> Iterator[str]:
    yield f"state_{ahead}"
    yield from (f"p_{state}_{ahead}" for state in KNOWN_STATES)
    yield from (f"{name}_{ahead}{suffix}" for name in ("btp_m", "btt_c") for suffix in _ESTIMATE)


def _forecast_cells(forecast: Forecast) -> tuple[object, ...]:
    state = forecast.state if forecast.state in KNOWN_STATES else None
    return state, *(forecast.probabilities or (None,) * 3), *forecast.btp_m, *forecast.btt_c


def _quality_cells(estimate: Quality | None) -> tuple[object, ...]:
    return (estimate.value, estimate.lower, estimate.upper) if estimate else (None,) * 3


def _as_text(text: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
