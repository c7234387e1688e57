from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from sinterwise.web import wording
from sinterwise.web.charts.timed import DAY_MS, HOUR_MS, SLICES, Window, time_axis, trend

BERLIN = ZoneInfo("Europe/Berlin")


def ms(*moment):
    return round(datetime(*moment, tzinfo=UTC).timestamp() * 1000)


def drawn(time_ms, values, window):
    return trend("BTP", time_ms, values, window, unit="m", decimals=1)


def test_a_week_is_thinned_without_losing_a_spike_or_bridging_a_gap():
    time_ms = np.arange(0, 7 * DAY_MS, 60_000)
    values = 72 + np.random.default_rng(0).normal(0, 0.3, len(time_ms))
    values[[1234, 5678]] = 79.0, 60.0
    values[8000:8300] = np.nan
    heights = drawn(time_ms, values, Window(0, 7 * DAY_MS, UTC))["y"]
    assert len(heights) <= 2 * SLICES + 3
    assert {79.0, 60.0} <= set(heights)
    assert heights.count(None) == 1


def test_a_short_range_keeps_every_point_and_shows_a_lone_one():
    time_ms = np.array([0, 1, 2, 30, 50, 51]) * 60_000
    trace = drawn(time_ms, np.arange(6.0), Window(0, HOUR_MS, UTC))
    assert trace["y"] == [0, 1, 2, None, 3, None, 4, 5]
    assert [size > 0 for size in trace["marker"]["size"]] == [h == 3 for h in trace["y"]]


@pytest.mark.parametrize(
    ("start_ms", "labels", "hours"),
    [
        (ms(2026, 3, 28, 23), ["29 Mar", "01:00", "03:00", "04:00", "05:00"], [0, 1, 2, 3, 4]),
        (ms(2026, 10, 24, 22), ["25 Oct", "01:00", "02:00", "03:00"], [0, 1, 2, 4]),
    ],
)
def test_ticks_follow_the_wall_clock_through_daylight_saving(start_ms, labels, hours):
    axis = time_axis(Window(start_ms, start_ms + 4 * HOUR_MS, BERLIN), 4)
    assert axis["ticktext"] == labels
    assert axis["tickvals"] == [start_ms + hour * HOUR_MS for hour in hours]


@pytest.mark.parametrize(
    ("value", "words"),
    [(2.049, "2.05"), (18234.5, "18234"), (-0.0123, "−0.0123"), (-1e-9, "0.0000"), (np.nan, "–")],
)
def test_numbers(value, words):
    assert wording.number(value) == words
