from pathlib import Path
from typing import Annotated, Literal

import typer

from sinterwise.cli import options
from sinterwise.threads import collect_rarely

app = typer.Typer(help="Export, explain, check, back up, prune or correct a strand's journal.")


@app.command()
def explain(
    directory: options.Folder,
    decision_id: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="An answer's decision_id. [default: newest]"),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """A decision as it was made: its readings, the rules that fired, and their versions."""
    from sinterwise.cli.calling import show
    from sinterwise.cli.console import open_upgraded
    from sinterwise.server.grpc.responses import ResponseWriter
    from sinterwise.server.live.recording import Reply
    from sinterwise.workflows.rules.past import LATEST, find_decision

    folder = open_upgraded(directory)
    entry = find_decision(folder, decision_id or LATEST)
    response = ResponseWriter(folder.strand).advice(Reply(entry), entry.id, readings=True)
    show(response, folder.strand.zone, as_json)


@app.command()
def export(
    directory: options.Folder,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .parquet or .xlsx file.")],
    start: options.From = None,
    end: options.To = None,
    table: Annotated[
        Literal["periods", "events", "lab"] | None,
        typer.Option(help="[default: periods; in a workbook, all three]"),
    ] = None,
) -> None:
    """Write what was said, a row a period; or the events, or the lab's results."""
    collect_rarely()
    from sinterwise.cli.console import open_upgraded, progress_bars, say
    from sinterwise.cli.inputs import refuse_to_overwrite
    from sinterwise.workflows.record.export import export
    from sinterwise.workflows.record.spans import parse_range
    from sinterwise.workflows.second_core import second_core

    folder = open_upgraded(directory)
    refuse_to_overwrite(out, folder, ())
    after_ms, until_ms = parse_range(folder.strand, start, end)
    with second_core(export.__module__) as core, progress_bars() as progress:
        counts = export(folder, out, after_ms, until_ms, table=table, core=core, progress=progress)
    nouns = {"periods": "periods", "events": "events", "lab": "lab results"}
    say(f"Wrote {', '.join(f'{n:,} {nouns[name]}' for name, n in counts.items())} to {out}.")


@app.command()
def check(directory: options.Folder) -> None:
    """Read the whole journal against its checksums, and say what it holds."""
    from sinterwise.cli.console import open_upgraded, say
    from sinterwise.store.journal.care import JournalCare
    from sinterwise.times import iso

    folder = open_upgraded(directory)
    with JournalCare.open(folder.journal_path) as journal:
        held = journal.check()
    say(f"{folder.journal_path} is sound.")
    say(f"{held.samples:,} samples, {held.lab_results:,} lab results, {held.decisions:,} decisions")
    if held.first_ms is not None and held.last_ms is not None:
        zone = folder.strand.zone
        say(f"from {iso(held.first_ms, zone)} to {iso(held.last_ms, zone)}")


@app.command()
def backup(
    directory: options.Folder,
    out: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.", show_default=False)],
) -> None:
    """Copy the journal as it is at one moment. A server may go on running."""
    from sinterwise.cli.console import open_folder, say
    from sinterwise.store.journal.care import JournalCare

    with JournalCare.open_any_format(open_folder(directory).journal_path) as journal:
        journal.back_up(out)
    say(f"Wrote {out}, {out.stat().st_size / 1e6:,.1f} MB.")


@app.command()
def prune(
    directory: options.Folder,
    before: Annotated[str, typer.Option(metavar="TIME", help="Such as 2026-01-01.")],
    history: Annotated[
        bool, typer.Option("--history", help="Also the samples and each period's decision.")
    ] = False,
) -> None:
    """Delete old mid-period decisions, for good. New records then reuse their space."""
    from sinterwise.cli.console import open_upgraded, say
    from sinterwise.server.live.chores import Prune, request
    from sinterwise.times import parse_time

    folder = open_upgraded(directory)
    done = request(folder, Prune(parse_time(before, folder.strand.zone), history))
    say(f"Deleted {done.decisions:,} decisions and {done.samples:,} samples.")


@app.command()
def set_aside(
    directory: options.Folder,
    first: Annotated[str, typer.Option("--from", metavar="TIME", help="The first sample's time.")],
    last: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="The last one's. [default: --from]")
    ] = None,
    reason: Annotated[str, typer.Option(help="For the log.")] = "Set aside by a command.",
    undo: Annotated[bool, typer.Option("--undo", help="Let such samples count again.")] = False,
) -> None:
    """Take wrong samples out of the strand's memory and history. They are kept, for --undo."""
    from sinterwise.cli.console import open_upgraded, say
    from sinterwise.errors import InputError
    from sinterwise.server.live.chores import SetAside, TakeBack, request
    from sinterwise.times import iso, parse_time

    folder = open_upgraded(directory)
    zone = folder.strand.zone
    # A time that is typed to the second stands for all of that second.
    span = parse_time(first, zone), parse_time(last or first, zone) // 1000 * 1000 + 999
    done = request(folder, TakeBack(*span) if undo else SetAside(*span, reason))
    if not done.samples:
        between = f"from {iso(span[0], zone)} to {iso(span[1], zone)}"
        raise InputError(f"there is no sample to {'take back' if undo else 'set aside'} {between}")
    say(f"{'Took back' if undo else 'Set aside'} {done.samples:,} samples.")
