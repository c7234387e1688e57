"""From cells to numbers. In the result NaN is an empty cell, and BAD one that holds no number."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinterwise.arrays import Floats
from sinterwise.errors import quoted
from sinterwise.sources.files.report import Log, setting
from sinterwise.sources.names.units import is_unit

BAD = math.inf

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_GROUPS = {mark: rf"[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+" for mark, other in (".,", ",.")}
_WRITTEN = {
    mark: re.compile(rf"[+-]?(?:(?:{groups}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}", re.ASCII)
    for mark, groups in _GROUPS.items()
}
_ACCOUNTANTS_MINUS = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")
_SHAPE = str.maketrans("456789", "111111")
SWITCHES = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0}


def readings_of(text: str) -> dict[str, float]:
    """The number that a cell would be under each decimal mark with which it can be read."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip().removeprefix("'")
    text = _ACCOUNTANTS_MINUS.sub(r"-\1\2", text.removesuffix("%").strip())
    return {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
        for mark, written in _WRITTEN.items()
        if written.fullmatch(text)
    }


def split_cell(text: str) -> tuple[str, str]:
    """`708.4 mm` gives the number and the unit."""
    match = re.fullmatch(r"(.*?\d) ?([^\d\s.,+-].{0,11})", text.strip()[:60])
    # Dashboards write K for a thousand.
    found = match and match[2] != "%" and (is_unit(match[2]) or match[2] in ("m", "C"))
    return (match[1], match[2]) if match and found else (text, "")


def is_number(cell: str) -> bool:
    return _is_number(cell.translate(_SHAPE))


@lru_cache(maxsize=4096)
def _is_number(shape: str) -> bool:
    return bool(readings_of(split_cell(shape)[0]))


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """The mark, if the cells show one and not the other. 1,234 shows neither."""
    shapes = {cell.translate(_SHAPE): cell for cell in cells}  # One cell of each is enough.
    marked = {split_cell(cell)[0] for cell in shapes.values() if "," in cell or "." in cell}
    shown = {next(iter(found)) for cell in marked if len(found := readings_of(cell)) == 1}
    if not shown and delimiter == ";" and any("," in cell for cell in marked):
        return ","
    return shown.pop() if len(shown) == 1 else None


def plain_numbers(texts: pa.Array, mark: str | None) -> Floats:
    """The quick way, which gives NaN for every text that needs `read_number`."""
    trimmed = pc.utf8_trim_whitespace(texts)
    plain = pc.match_substring_regex(trimmed, rf"^-?\d+(?:[{mark or '.'}]\d+)?{_EXPONENT}$")
    numbers = pc.if_else(plain, pc.replace_substring(trimmed, ",", "."), None).cast(pa.float64())
    return np.array(numbers, np.float64)


def read_number(text: str, mark: str | None, log: Log) -> float:
    found = readings_of(text)
    if len(set(found.values())) < 2:
        empty = math.nan if text == "" else BAD
        return next(iter(found.values()), SWITCHES.get(text.strip().lower(), empty))
    if mark is None and "," in text:
        problem = f"{quoted(text)} may be {found[',']:g} or {found['.']:g}"
        raise log.stop(problem, f'give the decimal mark, "." or ",", with {setting("decimal")}')
    return found[mark or "."]
