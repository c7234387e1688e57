"""How long work reports its progress, without knowing who shows it."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Called with the name of a task and the share of it that is done, from 0 to 1."""


def silent(task: str, done: float) -> None:
    """Show nothing."""
