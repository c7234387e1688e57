"""BTP and BTT over time, with the forecasts that were made of them and the states they gave."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sinterwise.decision.answer import Decision, Estimate, Forecast, State, Verdict
from sinterwise.web.charts import look
from sinterwise.web.charts.look import FAINT, INK, NOTICE, SOFT, ZONE, Figure, Part
from sinterwise.web.charts.timed import STAMP, Window, interval, runs, time_axis, trend
from sinterwise.web.limits import Limits, Zone
from sinterwise.web.wording import STATES, clock, duration, number, title


class Measure(NamedTuple):
    name: str
    unit: str
    decimals: int
    least_span: float


BTP, BTT = Measure("btp_m", "m", 1, 4.0), Measure("btt_c", "°C", 0, 40.0)
LANES = {State.UNDER_BURNING: "Under", State.OVER_BURNING: "Over", State.UNKNOWN: "Unknown"}
HEADLINE_S = 900


def headline(decision: Decision) -> Forecast | None:
    """The forecast for 15 minutes, or the nearest that a slower strand has."""
    return min(decision.forecasts, key=lambda f: abs(f.horizon_s - HEADLINE_S), default=None)


def trends_chart(past: Sequence[Decision], zone: Zone, window: Window, step_ms: int) -> Figure:
    """The window ends at the last of `past`, whose forecasts are drawn beyond it."""
    ahead_ms = max((forecast.horizon_s * 1000 for forecast in past[-1].forecasts), default=0)
    shown = window._replace(end_ms=window.end_ms + ahead_ms + window.length_ms // 80)
    traces, layout = list(_lanes(past, window, step_ms)), {}
    shapes = [look.stroke((window.end_ms, window.end_ms), (0, 1), yref="paper")]
    for measure, limits, y, domain in (
        (BTP, zone.btp_m, "2", (0.58, 1)),
        (BTT, zone.btt_c, "3", (0.13, 0.55)),
    ):
        drawn = [*_past(measure, past, window), *_coming(measure, past[-1], window)]
        drawn = [trace for trace in drawn if trace["x"]]
        heights = [value for trace in drawn for value in trace["y"] if value is not None]
        low, high = look.span([*heights, *limits], measure.least_span)
        traces += [trace | {"yaxis": f"y{y}"} for trace in drawn]
        name = f"{title(measure.name)}, {measure.unit}"
        layout[f"yaxis{y}"] = look.axis(name, domain=domain, range=(low, high), nticks=7)
        shapes += normal_band(limits, (low, high), f"y{y}")
    lanes = {"tickvals": (0, 1, 2), "ticktext": list(LANES.values()), "showgrid": False}
    return look.figure(
        _once_in_legend(traces),
        xaxis=time_axis(shown),
        yaxis=look.axis(domain=(0, 0.105), range=(2.5, -0.5), **lanes),
        shapes=shapes,
        margin=look.margin(left=80, bottom=28),
        showlegend=True,
        **layout,
    )


def normal_band(limits: Limits, shown: Limits, yref: str) -> list[Part]:
    if math.isnan(limits[0]):
        return []
    heights = max(limits[0], shown[0]), min(limits[1], shown[1])
    return [look.box((0, 1), heights, ZONE, xref="paper", yref=yref)] + [
        look.stroke((0, 1), (limit, limit), xref="paper", yref=yref)
        for limit in limits
        if shown[0] < limit < shown[1]
    ]


def _once_in_legend(traces: Sequence[Part]) -> Iterator[Part]:
    """Charts that share a legend have traces of the same name, which are hidden together."""
    seen = set()
    for trace in traces:
        first = trace["showlegend"] and trace["name"] not in seen
        seen.add(trace["name"])
        yield trace | {"showlegend": first, "legendgroup": trace["name"]}


def _past(measure: Measure, past: Sequence[Decision], window: Window) -> Iterator[Part]:
    """Each past forecast stands at the time that it was for, beside what then happened."""
    name, unit, decimals, _ = measure
    made = [(decision.time_ms, ahead) for decision in past if (ahead := headline(decision))]
    if made:
        horizon_s = made[-1][1].horizon_s
        ahead_ms = horizon_s * 1000
        due = [
            (time_ms + ahead_ms, getattr(forecast, name))
            for time_ms, forecast in made
            if forecast.horizon_s == horizon_s and time_ms + ahead_ms <= window.end_ms
        ]
        for_ms = np.array([time_ms for time_ms, _ in due], np.int64)
        value, lower, upper = np.array([estimate[:3] for _, estimate in due]).reshape(-1, 3).T
        yield interval("90% interval", for_ms, lower, upper, window)
        yield trend(
            f"Forecast {duration(horizon_s)} before",
            *(for_ms, value, window),
            unit=unit,
            decimals=decimals,
            ahead_ms=ahead_ms,
            colour=FAINT,
            width=1.5,
        )
        overridden = [estimate.verdict is Verdict.OVERRIDDEN for _, estimate in due]
        marked = runs(for_ms, np.where(overridden, value, np.nan), window)
        yield _overrides(measure, [(*due[row], ahead_ms) for run in marked for row in run], window)
    time_ms = np.array([decision.time_ms for decision in past], np.int64)
    measured = np.array([getattr(decision.measurement, name) for decision in past], float)
    yield trend("Measured", time_ms, measured, window, unit=unit, decimals=decimals)


def _coming(measure: Measure, now: Decision, window: Window) -> Iterator[Part]:
    name, unit, decimals, _ = measure
    given = [
        (now.time_ms + forecast.horizon_s * 1000, estimate, forecast.horizon_s * 1000)
        for forecast in now.forecasts
        if math.isfinite((estimate := getattr(forecast, name)).value)
    ]
    if not given:
        return
    x = [now.time_ms, *(for_ms for for_ms, _, _ in given)]
    present = getattr(now.measurement, name)
    start = (present if math.isfinite(present) else given[0][1].value,) * 3
    value, lower, upper = zip(start, *(estimate[:3] for _, estimate, _ in given), strict=True)
    labels = ["Now"] + [
        f"In {duration(ahead_ms / 1000)}: {number(e.value, decimals)} {unit} "
        f"({number(e.lower, decimals)} to {number(e.upper, decimals)})"
        for _, e, ahead_ms in given
    ]
    yield look.area("90% interval", x + x[::-1], lower + upper[::-1], colour="rgba(76,85,94,0.3)")
    style = look.hover(labels, [now.time_ms] * len(x)) | {"mode": "lines+markers"}
    yield look.line("Forecast", x, value, colour=INK, dash="dot", **style)
    overridden = [entry for entry in given if entry[1].verdict is Verdict.OVERRIDDEN]
    yield _overrides(measure, overridden, window)


def _overrides(measure: Measure, due: Sequence[tuple[int, Estimate, int]], window: Window) -> Part:
    """Each of `due` is the time that a forecast is for, the forecast, and its horizon."""
    labels = [
        f"Rules changed {number(estimate.model_value, measure.decimals)} to "
        f"{number(estimate.value, measure.decimals)} {measure.unit} "
        f"for {clock(for_ms, window.zone, STAMP)}"
        for for_ms, estimate, _ in due
    ]
    return look.marks(
        "Overridden",
        [for_ms for for_ms, _, _ in due],
        [estimate.value for _, estimate, _ in due],
        colour=NOTICE,
        symbol="diamond",
        size=9,
        **look.hover(labels, [for_ms - ahead_ms for for_ms, _, ahead_ms in due]),
    )


def _lanes(past: Sequence[Decision], window: Window, step_ms: int) -> Iterator[Part]:
    """A lane for each abnormal state, so that place tells them apart as well as colour."""
    # Anchors the lanes' axis, which Plotly would drop while the strand is normal throughout.
    yield look.line("", window[:2], (0, 0), colour=SOFT, width=0)
    spells: dict[State, list[tuple[int, int]]] = {state: [] for state in LANES}
    for decision in past:
        if decision.state in LANES:
            spell, start_ms = spells[decision.state], decision.time_ms - step_ms
            if spell and start_ms <= spell[-1][1] + window.length_ms / 1000:
                start_ms = spell.pop()[0]
            spell.append((start_ms, decision.time_ms))
    for lane, (state, spell) in enumerate(spells.items()):
        x = [at for start_ms, end_ms in spell for at in (start_ms, end_ms, math.nan)]
        ends = [end_ms for _, end_ms in spell for _ in range(3)]
        labels = [f"{STATES[state]} until {clock(end_ms, window.zone, STAMP)}" for end_ms in ends]
        style = look.hover(labels, ends) | {"colour": look.STATE_COLOURS[state], "width": 13}
        yield look.line("", x, [lane] * len(x), **style)
