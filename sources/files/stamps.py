"""From cells to the parts of a time stamp: the day, the time of day and the offset from UTC."""

import calendar
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from babel import Locale

from sinterwise.arrays import Flags, Floats
from sinterwise.sources.files.grid import Cells, distinct_texts, texts

DAY_MS = 86_400_000

_COUNTS = (
    # Seconds in the unit; seconds from the count's origin to 1970; and whether it is in UTC.
    *((unit_s, 0, True) for unit_s in (1, 1e-3, 1e-6, 1e-9)),
    (1e-7, 11_644_473_600, True),  # Windows
    (1e-7, 62_135_596_800, False),  # .NET, whose ticks would also be nanoseconds of 1990
    (86_400, 25_569 * 86_400, False),  # Excel
)
_PLAUSIBLE_S = 3e8, 4.2e9
"""About 1980 to 2100."""

_STAMP = (
    r"(?i)^(?P<date>.*?)[-\sT_,]*(?:(?P<half_before>上午|下午)?\s*(?P<hour>\d{1,2}):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d?(?:[.,:]\d+)?))?\s*(?P<half>[ap]\.? ?m\.?)?\s*"
    r"(?P<zone>(?:Z|(?-i:[A-Z]{3,5})|UTC|GMT)? ?(?:[+-]\d\d?(?::?\d\d)?)?))?$"
)
_REWRITES = (
    (r" (\d\d?)\.(\d\d)\.(\d\d)\b", r" \1:\2:\3"),  # Oracle: 08.00.00
    (r"^(.+) (\d\d?:\d\d:\d\d(?: \S+)?) (\d{4})$", r"\1 \3 \2"),  # Java: the year after the time
    (r"([+-]\d\d:?\d\d) ?(?:[(\[].*|[A-Z]{3,5})$", r"\1"),  # The zone's name after its offset
)

_YEAR_FIRST = re.compile(r"(\d{4})(?:\s*[-/.年]\s*(\d\d?)\s*[-/.月]\s*(\d\d?)\s*日?|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_WEEKDAY, _MONTH = r"(?:[^\W\d]+\.?,? (?=.*\d{4}))?", r"(?P<month>[^\W\d_]{3,}|\d\d? ?月)"
_MONTH_NAMED = (
    rf"{_WEEKDAY}(?P<day>\d\d?)[-/. ]*(?:de )?{_MONTH}[-/., ]*(?:de )?"
    r"(?P<year>\d{4}|\d\d)(?: ?г\.)?",
    rf"{_WEEKDAY}{_MONTH}[-. ]+(?P<day>\d\d?)[-/., ]+(?P<year>\d{{4}}|\d\d)",
    rf"(?P<year>\d{{4}})[-/. ]+{_MONTH}[-/. ]+(?P<day>\d\d?)",
)
_LANGUAGES = "de de_AT fr es pt it nl sv fi pl cs sk hu ro tr ru uk id zh"


class Stamps(NamedTuple):
    """Milliseconds, as floats so that NaN can stand for a part that a cell does not have."""

    day_ms: Floats
    clock_ms: Floats
    offset_ms: Floats


def read_stamps(cells: Cells, day_first: bool | None, zones: Mapping[str, str] = {}) -> Stamps:
    """`zones` gives the offsets of names such as CET. Any other name has an infinite offset."""
    if cells.dtype.kind in "fiu":
        return _from_numbers(cells.to_numpy(np.float64))
    if cells.dtype.kind == "M":
        return _from_arrow(pa.array(cells))
    codes, strings = distinct_texts(cells)
    return Stamps(*(part[codes] for part in _from_strings(strings, day_first, zones)))


def _from_strings(strings: pa.Array, day_first: bool | None, zones: Mapping[str, str]) -> Stamps:
    """Arrow reads ISO 8601 many times faster than anything else can be read."""
    for zone in (None, "UTC"):
        try:
            strings.slice(0, 10).cast(pa.timestamp("us", zone))  # A failure costs time for each.
            return _from_arrow(strings.cast(pa.timestamp("us", zone)))
        except pa.ArrowInvalid:
            continue
    if not pc.all(pc.match_substring_regex(strings, r"\s\d\d?:[0-5]\d:[0-5]\d$")).as_py():
        return _from_text(strings, day_first, zones)
    # That is slow, so for the usual ending it reads each hour only once.
    hours = pc.binary_replace_slice(strings, -5, 1 << 30, "00:00").dictionary_encode()
    found = Stamps(*(it[hours.indices] for it in _from_text(hours.dictionary, day_first, zones)))
    for start, unit_ms in ((-5, 60_000), (-2, 1000)):
        digits = pc.utf8_slice_codeunits(strings, start, start + 2 or None)
        found.clock_ms[:] += unit_ms * np.array(digits.cast(pa.float64()))
    return found


def looks_like_time(text: str) -> bool:
    """For finding the header: a date or a time of day in text, never a bare number."""
    if re.search(r"^\d*[.,]?\d*$|[;|\t]", text):
        return False
    for written, plain in _REWRITES:
        text = re.sub(written, plain, text[:80])
    match = re.match(_STAMP, text)
    if match is None:
        return False
    days = (_day_ms(match["date"], order) for order in (True, False))
    return any(map(np.isfinite, days)) if match["date"] else match["hour"] is not None


def open_dates(cells: Cells) -> list[str]:
    """The distinct dates that give day and month as numbers before the year, as 03/09/2024."""
    dates = texts(cells).str.replace(r"[\sT_,]+[上下午\s]*\d\d?[:.].*", "", regex=True).unique()
    return [text for text in dates if _YEAR_LAST.fullmatch(text)]


def possible_orders(dates: Iterable[str]) -> set[bool]:
    """The values of `day_first` under which every date exists that exists under either."""
    each = ({o for o in (True, False) if np.isfinite(_day_ms(text, o))} for text in dates)
    return {True, False}.intersection(*filter(None, each))


def _from_arrow(stamps: pa.Array) -> Stamps:
    ms = np.array(pc.round_temporal(stamps, unit="millisecond"), "M8[ms]")
    return _split(np.where(np.isnat(ms), np.nan, ms.view(np.int64)), stamps.type.tz is not None)


def _split(ms: Floats, utc: bool | Flags) -> Stamps:
    day_ms = np.floor(ms / DAY_MS) * DAY_MS
    offset_ms = np.where(np.broadcast_to(utc, ms.shape), 0.0, np.nan)
    return Stamps(np.where(day_ms >= 0, day_ms, np.nan), ms - day_ms, offset_ms)


def _from_numbers(numbers: Floats) -> Stamps:
    """Excel's days, a fraction of a day, epoch numbers in any unit, or digits as 20240309."""
    ms, utc = np.full(len(numbers), np.nan), np.zeros(len(numbers), bool)
    for unit_s, origin_s, in_utc in _COUNTS:
        seconds = numbers * unit_s - origin_s
        fits = (seconds >= _PLAUSIBLE_S[0]) & (seconds < _PLAUSIBLE_S[1])
        # Days saved with few decimals miss the second by a hair either way.
        ms[fits], utc[fits] = np.round(seconds[fits] * 1000, -3 * (unit_s > 1)), in_utc
    fraction = (numbers >= 0) & (numbers < 1)
    ms[fraction] = np.round((numbers[fraction] - 1) * DAY_MS, -3)
    for digits in (8, 12, 14):
        fits = (numbers >= 1980 * 10.0 ** (digits - 4)) & (numbers < 2100 * 10.0 ** (digits - 4))
        if fits.any():
            full = (numbers[fits].astype(np.int64) * 10 ** (14 - digits)).astype(str)
            parsed = pd.to_datetime(full, format="%Y%m%d%H%M%S", errors="coerce").as_unit("ms")
            ms[fits] = np.where(parsed.isna(), np.nan, parsed.to_numpy().view(np.int64))
    return _split(ms, utc)


def _from_text(strings: pa.Array, day_first: bool | None, zones: Mapping[str, str]) -> Stamps:
    strings = pc.utf8_trim_whitespace(pc.utf8_normalize(strings, "NFKC"))
    # Each rewrite costs time, and a column is written in one way.
    for rule in _REWRITES:
        if any(re.search(rule[0], text) for text in strings[:20].to_pylist()):
            strings = pc.replace_substring_regex(strings, *rule)
    parts = pc.extract_regex(strings, _STAMP)

    def each(part: str, read: Callable[[str], float]) -> Floats:
        """A part has few distinct texts, so Python reads each once."""
        coded = pc.dictionary_encode(pc.fill_null(pc.struct_field(parts, part), ""))
        read_once = np.array([read(text) for text in coded.dictionary.to_pylist()], np.float64)
        return read_once.take(np.array(coded.indices, np.int64))

    hour = each("hour", lambda text: _below(text, 25))
    half = np.fmax(each("half", _half_day), each("half_before", _half_day))
    hour = np.where(np.isnan(half), hour, hour % 12 + half)
    minute = hour * 60 + each("minute", lambda text: _below(text, 60))
    clock_ms = np.round((minute * 60 + each("second", lambda text: _below(text or "0", 61))) * 1000)
    day_ms = each("date", lambda text: _day_ms(text, day_first))
    day_ms[np.isnan(clock_ms) & (each("hour", len) > 0)] = np.nan  # As in 25:61.
    stamps = Stamps(day_ms, clock_ms, each("zone", lambda z: _offset_ms(zones.get(z, z))))

    numeric = np.array(pc.match_substring_regex(strings, r"^\d+([.,]\d+)?([eE]\+?\d+)?$"))
    if numeric.any():
        numbers = pc.replace_substring(strings.filter(numeric), ",", ".").cast(pa.float64())
        for part, of_numbers in zip(stamps, _from_numbers(np.array(numbers)), strict=True):
            part[numeric] = of_numbers
    return stamps


def _below(text: str, limit: float) -> float:
    number = float(re.sub("[,:]", ".", text) or "nan")
    return number if number < limit else np.nan


def _half_day(text: str) -> float:
    return {"": np.nan, "a": 0.0, "上": 0.0}.get(text[:1].lower(), 12.0)


def _offset_ms(zone: str) -> float:
    match = re.search(r"([+-])(\d\d?)(?::?(\d\d))?$", zone)
    if match is None:
        return np.nan if not zone else 0.0 if zone.upper() in ("Z", "UTC", "GMT") else np.inf
    return int(f"{match[1]}1") * (int(match[2]) * 60 + int(match[3] or 0)) * 60_000.0


@cache
def _month(name: str) -> int:
    """0 for a word that is no month, or that is two in different languages."""
    for languages in ("en", _LANGUAGES):
        forms = (form for code in languages.split() for form in Locale.parse(code).months.values())
        names = [each for form in forms for width in form.values() for each in width.items()]
        found = {month for month, text in names if text.lower().rstrip(".") == name}
        if found := found or {month for month, text in names if text.lower().startswith(name)}:
            return int(found.pop()) if len(found) == 1 else 0
    return 3 if name == "mrz" else 0  # As Windows shortens März.


@lru_cache(maxsize=4096)
def _day_ms(text: str, day_first: bool | None) -> float:
    text = " ".join(text.lower().split())
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = (int(part) for part in match.groups() if part)
    elif match := _YEAR_LAST.fullmatch(text):
        day, month, year = int(match[1]), int(match[3]), int(match[4])
        if day_first is False:
            day, month = month, day
    elif match := next(filter(None, (re.fullmatch(form, text) for form in _MONTH_NAMED)), None):
        year, day = int(match["year"]), int(match["day"])
        month = _month(re.sub("^0| ", "", match["month"]))
    else:
        return np.nan
    year += 0 if year >= 100 else 2000 if year < 70 else 1900
    try:
        seconds = calendar.timegm(date(year, month, day).timetuple())
    except ValueError:
        return np.nan
    return seconds * 1000.0 if 1970 <= year < 2200 else np.nan
