"""The file settings as options, for the commands that may have no strand.yaml to take them from."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import typer

from sinterwise.errors import InputError

if TYPE_CHECKING:
    from sinterwise.plant.strand import Strand

Text: TypeAlias = str | None

Boxes: TypeAlias = Annotated[
    Text, typer.Option(metavar="3x2,22x3,3x2", help="The wind boxes: count x length in metres.")
]
TimeZone: TypeAlias = Annotated[
    Text, typer.Option(metavar="ZONE", help="The plant's, such as Asia/Shanghai. [default: UTC]")
]
FileTimeZone: TypeAlias = Annotated[
    Text, typer.Option(metavar="ZONE", help="Of the files' stamps, if it is not the plant's.")
]
Encoding: TypeAlias = Annotated[Text, typer.Option(help="Of text files, such as gb18030.")]
Decimal: TypeAlias = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")]
Sheet: TypeAlias = Annotated[Text, typer.Option(help="A workbook's sheet; * reads them all.")]
DayFirst: TypeAlias = Annotated[
    bool | None, typer.Option("--day-first/--month-first", help="How to read 03/09/2024.")
]
Column: TypeAlias = Annotated[
    Text, typer.Option(metavar="NAME", help="That column's name, if it is not found.")
]
Quality: TypeAlias = Annotated[
    Text, typer.Option(help="The quality codes: opc_da, opc_ua, none, or the good ones as 0,1.")
]
StampedAt: TypeAlias = Annotated[
    Literal["end", "start"] | None, typer.Option(help="Where an average's stamp stands.")
]
Start: TypeAlias = Annotated[
    Text, typer.Option(metavar="TIME", help="The first row's time, if there is no time column.")
]
Period: TypeAlias = Annotated[
    Text, typer.Option(metavar="5s", help="From row to row, with --start: 5s, 1min, 2h or 1d.")
]

_FILE_SETTINGS = (
    *("encoding", "decimal", "sheet", "day_first", "quality", "stamped_at", "start"),
    *("time_column", "tag_column", "value_column", "quality_column"),
)
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def with_options(strand: "Strand", options: dict[str, Any]) -> "Strand":
    """The strand, with the settings that a command's options give."""
    from pydantic import ValidationError

    from sinterwise.plant.strand_file import describe

    given = {name: value for name, value in options.items() if value is not None}
    files = {name: given[name] for name in _FILE_SETTINGS if name in given}
    if "file_time_zone" in given:
        files["time_zone"] = given["file_time_zone"]
    if "period" in given:
        if not {"start", "stamped_at"} & (files.keys() | strand.files.model_fields_set):
            raise InputError(
                "--period goes with --start or --stamped-at; the period of decisions is period_s "
                "in strand.yaml"
            )
        files["step_s"] = _seconds(given["period"])
    if not re.fullmatch(r"(?i)opc.*|none", files.get("quality", "none")):
        files["quality"] = files["quality"].split(",")
    top = {name: given[name] for name in ("name", "boxes", "time_zone") if name in given}
    try:
        return strand.changed(**top, files=strand.files.model_dump(exclude_unset=True) | files)
    except ValidationError as error:
        raise InputError("\n".join(map(describe, error.errors()))) from None


def _seconds(text: str) -> float:
    units = r"s|sec|seconds?|m|min|minutes?|h|hours?|d|days?|"
    match = re.fullmatch(rf"(\d+(?:\.\d+)?) *({units})", text.strip().lower())
    if match is None:
        raise InputError(f'the period "{text}" is not a length of time such as 5s, 1min, 2h or 1d')
    return float(match[1]) * _SECONDS[match[2][:1]]
