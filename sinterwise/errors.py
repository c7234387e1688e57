"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Something that the user gave is wrong. The message names the cause, and is shown as it is."""


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A line of help that names the known word nearest to `word`, if any is near."""
    matches = get_close_matches(word.lower(), list(known), n=1)
    return f'did you mean "{matches[0]}"?' if matches else None
