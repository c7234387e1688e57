"""What commands print. Results go to standard output; notes and progress to standard error.

Users' text is printed as it is: nothing in it is read as markup.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

from sinterwise.progress import Progress

if TYPE_CHECKING:
    from sinterwise.store.folder import StrandFolder
    from sinterwise.store.versions import Versions


def say(text: str = "") -> None:
    print(text, flush=True)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in rows:
        grid.add_row(*map(str, row))
    if title:
        say(title)
    # Into a file or a pipe, a row stays on one line.
    width = None if sys.stdout.isatty() else 1000
    Console(markup=False, emoji=False, highlight=False, width=width).print(grid)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each task, on a terminal only."""
    from rich.console import Console
    from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bars

    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    tasks: dict[str, TaskID] = {}
    with Bars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def show(task: str, done: float) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task, total=1)
            bars.update(tasks[task], completed=done)

        yield show


def open_folder(path: Path) -> "StrandFolder":
    from sinterwise.store.folder import StrandFolder
    from sinterwise.workflows.rules.lineage import upgrade_available

    folder = StrandFolder.open(path)
    if upgrade_available(folder, draft=True):
        note(
            "note: newer shipped rules are available; "
            f"`sinterwise rules upgrade {path}` merges them into the draft"
        )
    if folder.draft_differs():
        note(
            f"note: the draft in {folder.draft_path} differs from the live rules; "
            f"`sinterwise rules apply {path}` puts it live"
        )
    return folder


def open_upgraded(path: Path) -> "StrandFolder":
    """For a command that needs the journal in today's format."""
    from sinterwise.store.migrations import is_outdated, upgrade

    folder = open_folder(path)
    if is_outdated(folder.journal_path):
        note(f"note: upgrading {folder.journal_path}, which takes a minute or two for each year")
        with progress_bars() as progress:
            backup = upgrade(folder, progress)
        note(f"note: done. The journal as it was is in {backup}; delete that when you are content")
    return folder


def show_versions(versions: "Versions", zone: tzinfo) -> None:
    entries = versions.history()
    if not entries:
        return say("There are none yet.")
    live = next((entry for entry in reversed(entries) if entry.live), None)
    rows = (
        (
            entry.version,
            "live" if entry is live else "earlier" if entry.live else "kept only",
            f"{entry.at.astimezone(zone):%Y-%m-%d %H:%M %Z}",
            entry.by,
            entry.note,
        )
        for entry in entries
    )
    return table(("version", "status", "when", "by", "note"), rows)
