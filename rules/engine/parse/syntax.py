"""The text of a condition or a conclusion to an untyped tree."""

import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from sinterwise.rules.engine.problems import Text

MOST_CHARS = 4000
MOST_DEPTH = 80
"""Each term of a sum is one level, and a strand may have 60 wind boxes to add up."""

Syntax = Tree[Token]


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("grammar.lark").read_text("utf-8")
    return Lark(
        grammar,
        parser="lalr",
        lexer="basic",
        start=["expression", "conclusions"],
        propagate_positions=True,
        maybe_placeholders=False,
    )


@lru_cache(maxsize=4096)
def _tree(text: str, start: str) -> Syntax:
    return _parser().parse(text, start)


def parse(text: Text, start: Literal["expression", "conclusions"] = "expression") -> Syntax:
    split = "split it into several rules that each derive a fact"
    if len(text.value) > MOST_CHARS:
        raise text.error(f"this is longer than {MOST_CHARS:,} characters", split)
    if comma := re.search(r"(?<![\w.])[0-9]+,[0-9]+", text.value):
        help = (
            f"write {comma[0].replace(',', '.')} for a decimal, {comma[0].replace(',', '')} for "
            "thousands, or put a space after the comma for two numbers"
        )
        raise text.error(f'"{comma[0]}" has a comma in it', help, comma.span())
    try:
        tree = _tree(text.value, start)
    except UnexpectedInput as error:
        raise text.error(*_diagnose(error, text.value, start)) from None
    level = [tree]
    for _ in range(MOST_DEPTH):
        if not (level := [branch for node in level for branch in branches(node)]):
            return tree
    raise text.error(f"this is nested more than {MOST_DEPTH} deep", split)


def branches(tree: Syntax) -> list[Syntax]:
    return [child for child in tree.children if isinstance(child, Tree)]


def tokens(tree: Syntax) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]


def span(node: Syntax | Token) -> tuple[int, int]:
    where = node.meta if isinstance(node, Tree) else node
    return where.start_pos or 0, where.end_pos or 0


def _diagnose(error: UnexpectedInput, text: str, start: str) -> tuple[str, str, tuple[int, int]]:
    token = error.token if isinstance(error, UnexpectedToken) else None
    if token is not None and token.type == "$END":
        unclosed = text.count("(") > text.count(")")
        help = 'add the closing ")"' if unclosed else "finish it, or remove its last word"
        return "this ends too early", help, (len(text), len(text) + 1)
    at = error.pos_in_stream or 0
    found = str(token or text[at])
    if start == "conclusions":
        help = 'a conclusion is a flag\'s name, or "name = value"'
    elif re.search(r"(?<!\w)[0-9.]+ ?$", text[:at]) and (found.isalpha() or found in "°%℃"):
        help = 'write numbers without their units, and join conditions with "and" or "or"'
    elif token is not None and token.type == "RELATION":
        help = 'name the reading in each comparison, or write a range: "1 <= x <= 2"'
    else:
        help = 'a condition looks like "x > 2 and not (1 <= y <= 3 or missing(z))"'
    return f'"{found}" is not expected here', help, (at, at + len(found))
