"""What each column of a table is for: a time, a tag, a value or a quality code."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from sinterwise.errors import InputError
from sinterwise.plant.reading.grid import Grid
from sinterwise.plant.reading.header import TIME_NAME, Header, word
from sinterwise.plant.reading.numbers import readings_of
from sinterwise.plant.reading.report import quoted, setting
from sinterwise.plant.reading.stamps import looks_like_time, read_stamps

# In each, the first name that a table has is taken.
_TAG = "tagname varname tag pointname point itemid item variable signal sensor parameter analyte"
_TAG += " component element test name tagid tagindex 位号 点名 测点 标签 变量名 项目"
_VALUE = "varvalue value tagvalue val reading result average avg wert 数值 值 结果"
_QUALITY = "opcquality quality qualitycode validity statuscode 质量码"
_LONG_QUALITY = f"{_QUALITY} status q qualität 质量 状态"
_UNIT = "unit units uom engunits einheit 单位"

_OWN_QUALITY = re.compile(r"(.+?)(?:quality|status|qc|q|质量)")
_RELEASE = re.compile(r"releas|report|result|approv|analy[sz]|freigabe|报出|报告|发布|化验|审核")
_PREFERRED = re.compile(r"sampl|取样|采样|^end|endtime|^to$|结束")
_AVOIDED = re.compile(r"start|begin|^from|export|creat|insert|updat|modif|开始")


class Moment(NamedTuple):
    """A time stamp's columns."""

    date: int
    clock: int | None = None


@dataclass(frozen=True)
class Layout:
    time: Moment | None
    """None where the rows are timed by `start` and `step_s`."""
    released: Moment | None
    values: dict[int, int | None]
    """Each column of values, and the column of its quality codes."""
    tag: int | None = None
    """Of a long table, which has one column of values."""
    unit: int | None = None


def find_layout(grid: Grid, header: Header, known: Callable[[str], bool], *, lab: bool) -> Layout:
    names, form = [tag.name for tag in header.tags], grid.form
    words = [word(name) for name in names]
    rows = grid.head[header.first_row :]
    columns = [[row[i] for row in rows if row[i]] for i in range(len(names))]

    def pick(key: str, usual: str) -> int | None:
        if (name := getattr(form, key, None)) is None:
            return next(
                (words.index(w) for w in usual.split() if w in words and not known(w)), None
            )
        # The setting is for every file, and the lab's has other columns.
        return words.index(word(name)) if word(name) in words else pick("", usual)

    moments = _moments(words, columns, pick("time_column", ""), known)
    released = next((m for m in moments if lab and _RELEASE.search(words[m.date])), None)
    others = [moment for moment in moments if moment != released] or moments
    time = min(others, key=lambda m: _rank(m, words, columns, form.time_column), default=None)
    if time is None and not (form.start and form.step_s):
        raise InputError(
            f"{grid.log.name}: none of its columns holds dates with times: {quoted(names, 6)}\n"
            f"  help: name the column with {setting('time_column')}; if there is none, give "
            f"the first row's time with {setting('start')} and the step with {setting('step_s')}"
        )
    timing = {column for moment in moments for column in moment}
    released = None if released == time else released

    value = pick("value_column", _VALUE)
    quality = pick("quality_column", "" if lab else _QUALITY if value is None else _LONG_QUALITY)
    use_codes = form.quality != "none"
    if value is not None:
        rest = [i for i in range(len(names)) if i not in {*timing, value, quality} and columns[i]]
        lone = rest[0] if len(rest) == 1 and not readings_of(columns[rest[0]][0]) else None
        tag = lone if (tag := pick("tag_column", _TAG)) is None else tag
        if tag is not None or not rest:
            values = {value: quality if use_codes else None}
            return Layout(time, released, values, tag, pick("unit_column", _UNIT))

    own = {m[1]: i for i, w in enumerate(words) if (m := _OWN_QUALITY.fullmatch(w))}
    own = {w: i for w, i in own.items() if w in words and not known(names[i])}
    taken = {*timing, quality, *own.values()}
    values = {
        i: own.get(words[i], quality) if use_codes else None
        for i, name in enumerate(names)
        if name and i not in taken
    }
    unnamed = [f"column {i + 1}" for i, name in enumerate(names) if columns[i] and not name]
    unnamed = [text for text in unnamed if int(text[7:]) - 1 not in taken]
    grid.log.note("columns with no name, not read", len(unnamed), unnamed)
    if time and not lab and form.time_column is None:
        _refuse_own_times(grid.log.name, names, columns, moments, list(values))
    return Layout(time, released, values)


def _moments(
    words: list[str], columns: list[list[str]], named: int | None, known: Callable[[str], bool]
) -> list[Moment]:
    """The columns of stamps. One of bare dates is joined with the nearest of times of day."""
    dates, clocks, moments = [], [], []
    for i, cells in enumerate(columns):
        # A number is a time only under a name that says so: a fan's flow may look like a date.
        may_be_numbers = i == named or (TIME_NAME.search(words[i]) and not known(words[i]))
        if not cells or not (may_be_numbers or any(map(looks_like_time, cells[:10]))):
            continue
        series = pd.Series(cells, dtype="str")
        stamps, swapped = read_stamps(series, True), read_stamps(series, False)
        if np.isfinite(np.fmax(stamps.day_ms, swapped.day_ms)).mean() >= 0.5:
            (moments if (stamps.clock_ms > 0).any() else dates).append(i)
        elif np.isfinite(stamps.clock_ms).mean() >= 0.5:
            clocks.append(i)
    joined = [Moment(min(dates, key=lambda d: abs(c - d - 0.5)), c) for c in clocks if dates]
    alone = {*moments, *dates} - {moment.date for moment in joined}
    return sorted([*joined, *map(Moment, alone)], key=lambda moment: moment.date)


def _rank(
    moment: Moment, words: list[str], columns: list[list[str]], named: str | None
) -> tuple[bool, ...]:
    """Lowest for the column that says best when a row was measured."""
    name = words[moment.date]
    return (
        named is None or name != word(named),
        moment.clock is None
        and not any(re.search(r"[:.]\d*[1-9]", c) for c in columns[moment.date]),
        not _PREFERRED.search(name),
        bool(_AVOIDED.search(name)),
    )


def _refuse_own_times(
    name: str, names: list[str], columns: list[list[str]], moments: list[Moment], values: list[int]
) -> None:
    """Some trend exports give each tag a time column of its own, which one stamp would misdate."""
    leading = [m.date for m in moments if max(m.date, m.clock or 0) + 1 in values]
    if len({tuple(columns[i]) for i in leading}) > 1:
        raise InputError(
            f"{name} has several time columns that differ: {quoted(names[i] for i in leading)}\n"
            "  help: export it with one time column, or as rows of tag, time and value; or name "
            f"the one that holds for all with {setting('time_column')}"
        )
