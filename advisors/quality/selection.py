"""Which signals an advisor reads, and how long ago: Pearson, Spearman and Granger vote."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.tsa.stattools import adfuller, coint

from sinterwise.advisors.quality.windows import Input
from sinterwise.arrays import Floats

METHODS = ("pearson", "spearman", "granger")
TOP = 10
FALSE_DISCOVERIES = 0.05
UNIT_ROOT_LEVEL = 0.05
SECOND_LAG_LEVEL = 0.01


class Finding(NamedTuple):
    """One method's view of one signal, at the lag where it is strongest."""

    signal: str
    lag_s: int
    value: float
    """The correlation, or Granger's F."""
    p_value: float
    """Allows for the search over lags."""
    chosen: bool = False


class Selection(NamedTuple):
    rankings: dict[str, tuple[Finding, ...]]
    """For each of `METHODS`, strongest first."""
    differenced: tuple[str, ...]
    """Signals that Granger's test took as changes: not stationary, and not cointegrated."""
    inputs: tuple[Input, ...]


@dataclass(frozen=True, eq=False)
class Evidence:
    """One target's training samples in time order. Inputs are by sample, signal and lag."""

    signals: Sequence[str]
    lags_s: Sequence[int]
    values: Floats
    level: Floats
    past: Floats
    """What else the released results said, beside their level."""
    inputs: Floats
    changes: Floats
    """The inputs, less what they were for the level's samples."""


def select(evidence: Evidence, listed: Sequence[str], *, relative: bool) -> Selection:
    """Keep what two of the three methods choose, and the `listed` signals.

    The paper's methods each choose their top ten, on raw values. If `relative`, correlations are
    between changes, since two drifting series correlate by chance, and a choice must also be
    significant.
    """
    e = evidence
    if not e.signals:
        return Selection(dict.fromkeys(METHODS, ()), (), ())
    x, y = (e.changes, e.values - e.level) if relative else (e.inputs, e.values)
    target_stationary = _stationary(e.values)
    tests = [_Granger(e, place, target_stationary) for place in range(len(e.signals))]
    findings = (
        _correlations(e, x, y),
        _correlations(e, stats.rankdata(x, axis=0), stats.rankdata(y)),
        [test.best_lag() for test in tests],
    )
    rankings = {
        method: _ranked(found, significant_only=relative)
        for method, found in zip(METHODS, findings, strict=True)
    }
    votes = [found.signal for ranking in rankings.values() for found in ranking if found.chosen]
    inputs = []
    for test, first in zip(tests, findings[-1], strict=True):
        if votes.count(first.signal) >= 2 or first.signal in listed:
            inputs.append(Input(first.signal, first.lag_s))
            # An effect that straddles two hours needs both.
            second = test.best_lag(given_s=first.lag_s)
            if relative and second.p_value < SECOND_LAG_LEVEL:
                inputs.append(Input(second.signal, second.lag_s))
    differenced = tuple(test.signal for test in tests if test.differenced)
    return Selection(rankings, differenced, tuple(inputs))


def _ranked(findings: Sequence[Finding], *, significant_only: bool) -> tuple[Finding, ...]:
    rates = stats.false_discovery_control([found.p_value for found in findings])
    order = sorted(range(len(findings)), key=lambda place: -abs(findings[place].value))
    most = FALSE_DISCOVERIES if significant_only else 1.0
    return tuple(
        findings[place]._replace(chosen=bool(rank < TOP and rates[place] <= most))
        for rank, place in enumerate(order)
    )


def _correlations(evidence: Evidence, x: Floats, y: Floats) -> list[Finding]:
    x, y = _unit(x), _unit(y)
    r = np.clip(np.tensordot(y, x, 1), -0.999999, 0.999999)
    # Bartlett's correction: neighbouring samples that resemble each other are fewer than they seem.
    alike = np.clip((x[1:] * x[:-1]).sum(axis=0) * (y[1:] @ y[:-1]), 0, 1)
    freedom = np.maximum(len(y) * (1 - alike) / (1 + alike) - 2, 1)
    p = 2 * stats.t.sf(np.abs(r) * np.sqrt(freedom / (1 - r**2)), freedom) * r.shape[1]
    return [
        Finding(signal, evidence.lags_s[lag], float(r[i, lag]), min(float(p[i, lag]), 1.0))
        for i, (signal, lag) in enumerate(
            zip(evidence.signals, np.abs(r).argmax(axis=1), strict=True)
        )
    ]


def _unit(columns: Floats) -> Floats:
    """Centred and of length one, so that a product of two is their correlation."""
    centred = columns - columns.mean(axis=0)
    length = np.linalg.norm(centred, axis=0)
    varies = length > 1e-9 * np.linalg.norm(columns, axis=0)
    return np.divide(centred, length, out=np.zeros_like(centred), where=varies)


class _Granger:
    """Whether a signal's past says more of a result than the released results already do.

    Lab samples are irregular and late, so the lags of the result are the ones released by then,
    and the lags of the signal are hours. statsmodels' ready-made test needs one grid for both.
    """

    def __init__(self, evidence: Evidence, place: int, target_stationary: bool) -> None:
        e = self._evidence = evidence
        self.signal = e.signals[place]
        raw, changes = e.inputs[:, place], e.changes[:, place]
        stationary = _stationary(raw[:, 0])
        self.differenced = stationary != target_stationary or not (
            stationary or _cointegrated(e.values, raw[:, 0])
        )
        # The signal's own level comes in only where the test stays valid with it.
        self._terms = _unit(np.stack([changes] if self.differenced else [changes, raw], axis=2))
        own = e.past if self.differenced else np.column_stack([e.past, e.level])
        self._known = np.column_stack([np.ones(len(own)), _unit(own)])

    def best_lag(self, given_s: int | None = None) -> Finding:
        e = self._evidence
        y, known = e.values - e.level, self._known
        if given_s is not None:
            known = np.column_stack([known, self._terms[:, e.lags_s.index(given_s)]])
        lags = [lag for lag, lag_s in enumerate(e.lags_s) if lag_s != given_s]
        designs = {lag: np.column_stack([known, self._terms[:, lag]]) for lag in lags}
        if not designs:
            return Finding(self.signal, 0, 0.0, 1.0)
        lag = min(lags, key=lambda lag: _residual(designs[lag], y))
        with warnings.catch_warnings(action="ignore"):  # A signal that adds nothing gives NaN.
            f, p, freedom = OLS(y, designs[lag]).fit().compare_f_test(OLS(y, known).fit())
        if not (freedom > 0 and f > 0):
            return Finding(self.signal, e.lags_s[lag], 0.0, 1.0)
        return Finding(
            self.signal, e.lags_s[lag], min(float(f), 1e12), min(float(p) * len(lags), 1.0)
        )


def _residual(design: Floats, y: Floats) -> float:
    return float(np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2))


def _stationary(series: Floats) -> bool:
    """By the augmented Dickey-Fuller test."""
    if not _unit(series).any():
        return True
    with warnings.catch_warnings(action="ignore"):
        return bool(adfuller(series, _test_lags(series), autolag=None)[1] < UNIT_ROOT_LEVEL)


def _cointegrated(y: Floats, x: Floats) -> bool:
    """By the Engle-Granger test."""
    with warnings.catch_warnings(action="ignore"):
        return bool(coint(y, x, maxlag=_test_lags(y), autolag=None)[1] < UNIT_ROOT_LEVEL)


def _test_lags(series: Floats) -> int:
    """Schwert's short rule."""
    return int(4 * (len(series) / 100) ** 0.25)
