"""The horizons, and what had happened at each of them."""

import numpy as np

from sinterwise.arrays import Floats, Ints

HORIZONS_S = (300, 600, 900, 1800)


def lead_ms(horizon_s: int, period_s: int) -> int:
    """How much later the row is stamped that holds the moment which is forecast."""
    return -(-horizon_s // period_s) * period_s * 1000


def values_at(wanted_ms: Ints, time_ms: Ints, values: Floats) -> Floats:
    """The rows of `values` stamped with exactly the wanted times; NaN where there is none."""
    nearest = np.minimum(np.searchsorted(time_ms, wanted_ms), len(time_ms) - 1)
    found = values[nearest]
    found[time_ms[nearest] != wanted_ms] = np.nan
    return found


def outcomes(
    from_ms: Ints, time_ms: Ints, actual: Floats, horizons_s: tuple[int, ...], period_s: int
) -> Floats:
    """For each of `from_ms`, the outputs: BTP and BTT at the first horizon, then at the next."""
    leads = [lead_ms(horizon_s, period_s) for horizon_s in horizons_s]
    return np.hstack([values_at(from_ms + lead, time_ms, actual) for lead in leads])
