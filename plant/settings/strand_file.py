"""`strand.yaml`: read with errors that point at the line, and written for people to edit."""

import math
from io import StringIO
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, events
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError

from sinterwise.errors import InputError, did_you_mean
from sinterwise.plant.settings.strand import Strand
from sinterwise.yamlfile import read_text

MOST_VALUES = 200_000

MOST_DEPTH = 20

_ALWAYS_WRITTEN = {"format", "name", "boxes", "time_zone", "period_s"}
_COMMENTS = {
    "boxes": "count x length in metres, from the ignition hood",
    "time_zone": "of time stamps that carry no offset",
    "period_s": "one decision is remembered for each period",
}
_CONTROLS = """\
controls:  # the limits of advised moves. Put in your own, and remove the first # of the line
#  speed: {min: 1.6, max: 2.4, largest_step: 0.08}  # m/min
#  damper: {min: 40, max: 95}  # %
#  bed_depth: {advise: false}
"""


def read_strand(path: Path) -> Strand:
    try:
        # Text pasted from a word processor has spaces that only look like spaces.
        text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")
        _check_size(text, path)
        document = YAML().load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}:{mark.line + 1}" if mark else str(path)
        problem = str(getattr(error, "problem", error))
        help = "indent with spaces, and quote text that holds #, : or {"
        if isinstance(error, DuplicateKeyError):
            problem, help = problem.partition(" with value")[0], "join the two entries into one"
        raise InputError(f"{where}: {problem}\n  help: {help}") from None
    if not isinstance(document, dict):
        raise InputError(f'{path}: expected settings such as "boxes: 3x2,22x3,3x2"')
    try:
        return Strand.model_validate(document)
    except ValidationError as error:
        problems = (_located(path, document, details) for details in error.errors())
        raise InputError("\n".join(problems)) from None


def _check_size(text: str, path: Path) -> None:
    """Counts the values with each alias written out: a few lines can stand for billions."""
    sizes: dict[str | None, float] = {}
    open_nodes: list[tuple[str | None, float]] = []
    total = 0.0
    for event in YAML().parse(text):
        if isinstance(event, events.AliasEvent):
            total += sizes.get(event.anchor, 1)
        elif isinstance(event, events.CollectionStartEvent):
            open_nodes.append((event.anchor, total))
            sizes[event.anchor], total = math.inf, total + 1  # It may not hold itself.
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            sizes[anchor] = total - before
        else:
            total += 1
        if total > MOST_VALUES:
            raise InputError(
                f"{path}: with its aliases (*name), it has over {MOST_VALUES:,} values"
            )
        if len(open_nodes) > MOST_DEPTH:
            raise InputError(
                f"{path}: the settings are nested too deeply, over {MOST_DEPTH} levels"
            )


def strand_text(strand: Strand) -> str:
    """The settings that differ from their defaults, and the few that everyone should see."""
    changed = strand.model_dump(mode="json", exclude_defaults=True)
    document = CommentedMap(strand.model_dump(mode="json", include=_ALWAYS_WRITTEN) | changed)
    for key, comment in _COMMENTS.items():
        document.yaml_add_eol_comment(comment, key)
    yaml, text = YAML(), StringIO()
    yaml.default_flow_style, yaml.width = None, 200
    document.fa.set_block_style()
    yaml.dump(document, text)
    return text.getvalue() + ("" if "controls" in changed else _CONTROLS)


def describe(error: ErrorDetails) -> str:
    """One refused setting, in the user's words."""
    setting = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        hint = did_you_mean(str(error["loc"][-1]), _setting_names())
        return f'there is no setting "{setting}"' + (f"\n  help: {hint}" if hint else "")
    if setting == "format":
        help = "write 1 without quotes" if error["input"] == "1" else "upgrade for a later one"
        return f"this sinterwise reads format 1, not {error['input']!r}; {help}"
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] != "value_error" and isinstance(error["input"], str | int | float):
        message += f', not "{error["input"]}"'
    return f"{setting}: {message}" if setting else message


def _setting_names() -> set[str]:
    schema = Strand.model_json_schema()
    sections = (schema, *schema["$defs"].values())
    return {name for section in sections for name in section.get("properties", ())}


def _located(path: Path, node: Any, error: ErrorDetails) -> str:
    where = str(path)
    for key in error["loc"]:
        if not isinstance(node, CommentedMap) or key not in (node.lc.data or ()):
            break
        where, node = f"{path}:{node.lc.key(key)[0] + 1}", node[key]
    return f"{where}: {describe(error)}"
