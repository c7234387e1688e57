from pathlib import Path
from typing import Annotated

import typer

from sinterwise.cli import options
from sinterwise.threads import collect_rarely


def command(
    directory: options.Folder,
    shift: Annotated[
        str | None,
        typer.Option(metavar="WHICH", help="A shift's name, a time in it, last or now."),
    ] = None,
    day: Annotated[
        str | None, typer.Option(metavar="DATE", help="Such as 2026-03-01, last or now.")
    ] = None,
    month: Annotated[
        str | None, typer.Option("--month", metavar="MONTH", help="Such as 2026-03, last or now.")
    ] = None,
    start: options.From = None,
    end: options.To = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .html or .json file.", show_default="in DIR/reports"),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Report on a shift, a day, a month or any range, beside the one before.

    With no option, it takes the last finished shift that has data. For a shift of another day, give
    both, as in --day 2026-03-01 --shift night.
    """
    collect_rarely()
    from sinterwise.cli.console import note, open_upgraded, say
    from sinterwise.errors import InputError
    from sinterwise.files import write_whole
    from sinterwise.store.journal.reader import Journal
    from sinterwise.times import system_clock
    from sinterwise.web.shift_report import report_html
    from sinterwise.workflows.record.choosing import Asked, choose_span
    from sinterwise.workflows.record.report import report_on

    if out and out.suffix.lower() not in (".html", ".htm", ".json"):
        raise InputError(f"the name of {out} must end in .html or .json")
    folder, now_ms = open_upgraded(directory), system_clock()
    with Journal.open(folder.journal_path) as journal:
        held = journal.period_ends()
    span = choose_span(folder.strand, Asked(shift, day, month, start, end), held, now_ms)
    report = report_on(folder, span, now_ms)
    if as_json:
        say(report.as_json())
    elif not out:
        out = directory / "reports" / f"{span.file_name}.html"
        out.parent.mkdir(exist_ok=True)
    if out:
        text = report.as_json() if out.suffix.lower() == ".json" else report_html(report)
        write_whole(out, text.encode())
        (note if as_json else say)(f"{span.title}: wrote the report to {out}.")
    if not report.this.periods:
        note("The journal has no decisions for that time.")
