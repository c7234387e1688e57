"""The forecasts made at one time: an array with a column for each output, and the rows below."""

from sinterwise.advisors.forecast.features import AVERAGES_MIN

MODEL, NAIVE, FINAL, LOWER, UPPER, SPREAD, SHARE, LAST = range(8)
"""MODEL is the weighted mean of all candidates, and NAIVE that of the simple guesses alone. FINAL
is the answer, between LOWER and UPPER. SPREAD is the expected error, and SHARE is the GBDT's
weight. LAST is the first candidate, which is the last value."""

ONLINE, CAUTIOUS, GBDT, ROWS = range(LAST + 1 + len(AVERAGES_MIN), LAST + 5 + len(AVERAGES_MIN))
"""The candidates that follow the running averages, and the number of rows."""
