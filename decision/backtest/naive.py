"""The forecasts that a plant has without any model."""

import numpy as np
import pandas as pd

from sinterwise.advisors.forecast.outcomes import values_at
from sinterwise.arrays import Floats, Ints

HALF_LIVES_MIN = (1, 2, 4, 8, 15, 30, 60, 120, 240, 480)
NAIVE_METHODS = ("last value", "training mean", "exponential average")


def naive_forecasts(time_ms: Ints, actual: Floats, trained_rows: int, lead_ms: int) -> Floats:
    """For each row, a column for each of `NAIVE_METHODS`, tuned on the first rows alone."""
    series, trained = pd.Series(actual), slice(trained_rows)
    later = values_at(time_ms[trained] + lead_ms, time_ms[trained], actual[trained])
    times = pd.to_datetime(time_ms, unit="ms").to_numpy()
    averages = (
        series.ewm(halflife=pd.Timedelta(minutes=minutes), times=times).mean().to_numpy()
        for minutes in HALF_LIVES_MIN
    )
    best = min(averages, key=lambda average: np.nansum((average[trained] - later) ** 2))
    mean = np.full(len(actual), np.nanmean(actual[trained]))
    return np.column_stack([series.ffill(), mean, best])
