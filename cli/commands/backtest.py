from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sinterwise.cli import options
from sinterwise.cli.console import note, open_folder, progress_bars, say, table
from sinterwise.threads import collect_rarely

if TYPE_CHECKING:
    from sinterwise.workflows.backtest.tables import TextTable


def command(
    directory: options.Folder,
    history: options.HistorySources,
    lab: options.LabSources = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.html",
            help="Where to write the report.",
            show_default="DIR/backtest.html",
        ),
    ] = None,
    recipe: options.Recipe = "default",
    seed: options.Seed = 0,
    papers: Annotated[
        bool,
        typer.Option(
            "--papers", help="Add the papers' baselines, rankings and tables. It is slower."
        ),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Test the forecasts on a history, say what to trust, and write a report with plots.

    It trains models of its own, under the live rules, and puts none of them live.
    """
    collect_rarely()
    import json
    from textwrap import fill

    from sinterwise.cli.inputs import read_inputs, refuse_to_overwrite
    from sinterwise.files import replacing
    from sinterwise.sources.files import Report, shown
    from sinterwise.web.report import render_report
    from sinterwise.workflows.backtest.quality_tables import target_tables
    from sinterwise.workflows.backtest.tables import forecast_tables
    from sinterwise.workflows.backtest.whole import backtest, summary_tables
    from sinterwise.workflows.second_core import second_core

    folder = open_folder(directory)
    out, strand, sources = out or directory / "backtest.html", folder.strand, history + (lab or [])
    refuse_to_overwrite(out, folder, sources)
    rules, papers = folder.load_rules(), papers or as_json or recipe == "paper"
    # Opened first, so that a path that cannot be written fails before the work and not after it.
    with replacing(out) as file, second_core(backtest.__module__, wanted=bool(lab)) as core:
        reading = Report()
        rows, results = read_inputs(strand, history, lab, reading)
        with progress_bars() as progress:
            found = backtest(
                rows,
                results,
                strand,
                rules,
                recipe=recipe,
                seed=seed,
                papers=papers,
                core=core,
                progress=progress,
            )
        shown_sources, notes = [*map(shown, sources)], [*found.notes, *reading.summary()]
        report = render_report(
            strand,
            found.forecasts,
            found.quality,
            sources=shown_sources,
            notes=notes,
            verdict=found.verdict,
        )
        file.write(report.encode())

    if as_json:
        say(json.dumps(found.as_json() | {"simulated": strand.simulated}, indent=2))
    else:
        if strand.simulated:
            say("These figures are of a simulated strand.\n")
        say(
            "".join(
                fill(line, 100, initial_indent="- ", subsequent_indent="  ") + "\n"
                for line in found.verdict
            )
        )
        _show(summary_tables(found.forecasts, found.quality))
        for line in found.notes:
            say(f"{line}\n")
        if papers:
            _show(forecast_tables(found.forecasts) if found.forecasts else [])
            for target in found.quality.targets if found.quality else ():
                _show(target_tables(target))
    note(f"Wrote the report to {out}.")


def _show(tables: Iterable["TextTable"]) -> None:
    for title, headers, cells, _ in tables:
        table(headers, cells, title=title) if cells else say(f"{title}.")
        say()
