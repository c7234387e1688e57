"""YAML text to lists, mappings and texts that know their line.

It is built from the parser's events, so nothing is ever constructed from a tag, and every scalar
stays the text that was typed: `no` is not false, nor `020` sixteen.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from sinterwise.errors import did_you_mean
from sinterwise.rules.engine.problems import Place, Problem, Problems, RuleErrors, Text, listed

MOST_CHARS = 500_000
MOST_DEPTH = 10


@dataclass(frozen=True)
class Items:
    """A YAML list, with its place in the file."""

    nodes: tuple["Node", ...]
    place: Place


@dataclass(frozen=True)
class Pairs:
    """A YAML mapping, with its place in the file."""

    pairs: tuple[tuple[Text, "Node"], ...]
    place: Place


Node = Text | Items | Pairs


@lru_cache(maxsize=32)  # An edit leaves most files as they were.
def read_document(text: str, file: str) -> Node:
    if len(text) > MOST_CHARS:
        message = f"the file has {len(text):,} characters, and the limit is {MOST_CHARS:,}"
        raise RuleErrors([Problem(Place(file), message, help="is it really a rule file?")])
    # Text pasted from a word processor has spaces that only look like spaces.
    text = text.replace("\N{NO-BREAK SPACE}", " ").replace("\N{IDEOGRAPHIC SPACE}", "  ")
    lines = text.split("\n")
    try:
        stream = YAML(typ="safe", pure=True).parse(text)
        documents = [
            _node(next(stream), stream, file, lines, 0)
            for event in stream
            if isinstance(event, events.DocumentStartEvent)
        ]
    except MarkedYAMLError as error:
        raise _syntax_error(error, file, lines) from None
    except ReaderError as error:
        place = Place(file, text.count("\n", 0, error.position) + 1)
        message = f"this line has an invisible control character (code {error.character})"
        raise RuleErrors([Problem(place, message, help="type the line again")]) from None
    documents = [node for node in documents if not is_blank(node)]
    if len(documents) > 1:
        raise refuse(documents[1], "a second document starts here", 'remove the line "---" above')
    return documents[0] if documents else Text("", Place(file))


def _node(
    event: events.Event, stream: Iterator[events.Event], file: str, lines: list[str], depth: int
) -> Node:
    place = Place(file, event.start_mark.line + 1)
    if getattr(event, "anchor", None) or getattr(event, "ctag", None):
        raise Text(lines[place.line - 1].strip(), place).error(
            "a value cannot start with &, * or !",
            'write "not" for !, and write repeated values out in full; or put the text in quotes',
        )
    if isinstance(event, events.ScalarEvent):
        return Text(_unquoted(" ".join(event.value.split())), place)
    if depth == MOST_DEPTH:
        message = f"lists are nested more than {MOST_DEPTH} deep"
        raise RuleErrors([Problem(place, message, help="check the brackets and the indentation")])
    nodes: list[Node] = []
    while not isinstance(child := next(stream), events.CollectionEndEvent):
        if nodes and isinstance(nodes[-1], Text) and nodes[-1].value.lower() == "because":
            _refuse_cut_text(child, file, lines)
        nodes.append(_node(child, stream, file, lines, depth + 1))
    if isinstance(event, events.SequenceStartEvent):
        return Items(tuple(nodes), place)
    keys = [as_text(key, "a name") for key in nodes[::2]]
    return Pairs(tuple(zip(keys, nodes[1::2], strict=True)), place)


def _refuse_cut_text(event: events.Event, file: str, lines: list[str]) -> None:
    """Of `Check mixer #2`, YAML would keep `Check mixer` and take the rest for a comment."""
    if isinstance(event, events.ScalarEvent) and not event.style:
        line, end = lines[event.end_mark.line], event.end_mark.column
        if cut := re.compile(r"(?<!\.) +(#(?: ?\d|\w).*)").match(line, end):
            raise Text(line, Place(file, event.end_mark.line + 1)).error(
                "the text would end at the #, which starts a comment",
                'put the whole text in straight double quotes, as in because: "Check fan #2."',
                cut.span(1),
            )


def _unquoted(value: str) -> str:
    """Without the curly quotes that a word processor puts where YAML wants straight ones."""
    inner = value[1:-1]
    if value[:1] + value[-1:] in ("“”", "‘’", "„“") and value[0] not in inner:
        return inner
    return value


def _syntax_error(error: MarkedYAMLError, file: str, lines: list[str]) -> RuleErrors:
    problem = str(error.problem)
    # These are noticed only on a later line than the one that needs mending.
    unclosed = "quoted scalar" in str(error.context) or "could not find expected ':'" in problem
    mark = error.context_mark if unclosed else error.problem_mark
    number = min(mark.line, len(lines) - 1)
    line = lines[number]
    if "\t" in line:
        message, help = "this line has a tab", "use spaces in place of tabs"
    elif "mapping values" in problem and ": " in line[: mark.column]:
        message = "a colon in the middle of a text"
        help = 'put the whole text in straight double quotes, as in because: "Late: slow down."'
    elif re.match(r"(?i)[ -]*because: *\{", line):
        message = "a text that starts with a brace needs quotes"
        help = 'put it in straight double quotes, as in because: "{main_temp} is too cold."'
    elif "quoted scalar" in str(error.context):
        message, help = "a quote is opened here and not closed", "close it with a straight quote"
    elif unclosed:
        message = "this line is not of the form name: value"
        help = "put a colon and a space after the name"
    else:
        message = f"this line cannot be read ({problem})"
        help = "line it up with the lines around it, and put a space after each name's colon"
    return Text(line.replace("\t", "→").rstrip(), Place(file, number + 1)).error(
        message, help, (mark.column, mark.column + 1)
    )


def refuse(node: Node, message: str, help: str | None) -> RuleErrors:
    if isinstance(node, Text):
        return node.error(message, help)
    return RuleErrors([Problem(node.place, message, help=help)])


def is_blank(node: Node) -> bool:
    return isinstance(node, Text) and not node.value


def as_text(node: Node, what: str) -> Text:
    if not isinstance(node, Text):
        help = "if it has a colon, or starts with a brace, put it in quotes"
        raise refuse(node, f"{what} must be a plain text", help)
    if not node.value:
        raise refuse(node, f"{what} is empty", "if it starts with #, put it in quotes")
    return node


def as_items(node: Node | None) -> tuple[Node, ...]:
    """A single entry counts as a list of one."""
    if node is None or is_blank(node):
        return ()
    return node.nodes if isinstance(node, Items) else (node,)


def as_pairs(node: Node | None, what: str, problems: Problems) -> list[tuple[Text, Node]]:
    if node is None or is_blank(node):
        return []
    if not isinstance(node, Pairs):
        help = "write each on a line of its own, with a space after the colon"
        raise refuse(node, f"{what} must be made of name: value pairs", help)
    pairs: dict[str, tuple[Text, Node]] = {}
    for key, value in node.pairs:
        first, _ = pairs.setdefault(key.value.lower(), (key, value))
        if first is not key:
            help = (
                f'it is on line {first.place.line} too. Remove one, or start a new entry with "-"'
            )
            problems.add(key.error(f'"{key.value}" is given twice', help))
    return list(pairs.values())


def as_fields(
    node: Node, what: str, problems: Problems, *, needs: Sequence[str], may: Sequence[str] = ()
) -> dict[str, Node]:
    """The fields of a mapping, by their names in lower case."""
    known = [*needs, *may]
    fields = {}
    for key, value in as_pairs(node, what, problems):
        name = key.value.lower()
        if name in known:
            fields[name] = value
        else:
            help = did_you_mean(name, known) or f"it can have {listed(known)}"
            problems.add(key.error(f'{what} has no field "{key.value}"', help))
    if absent := [name for name in needs if name not in fields]:
        help = f"{what} needs {listed(needs)}"
        raise refuse(node, f"{what} lacks {listed(f'{name}:' for name in absent)}", help)
    return fields
