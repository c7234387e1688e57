from pathlib import Path
from typing import Annotated

import typer

from sinterwise.cli import options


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
    as_json: options.Json = False,
) -> None:
    """Score walk-forward forecasts beside the baselines, and write a report with plots.

    It trains models of its own, under the live rules, and puts none of them live.
    """
    import json

    from sinterwise.cli.console import note, open_folder, progress_bars, say, table
    from sinterwise.cli.inputs import read_inputs, refuse_to_overwrite
    from sinterwise.decision.backtest.quality_tables import quality_tables
    from sinterwise.decision.backtest.running import backtest
    from sinterwise.decision.backtest.tables import forecast_tables
    from sinterwise.files import replacing
    from sinterwise.plant.reading import shown
    from sinterwise.web.report import render_report

    folder = open_folder(directory)
    out, strand, sources = out or directory / "backtest.html", folder.strand, history + (lab or [])
    refuse_to_overwrite(out, folder, sources)
    rules = folder.load_rules()
    # Opened first, so that a path that cannot be written fails before the work and not after it.
    with replacing(out) as file:
        rows, results = read_inputs(strand, history, lab)
        with progress_bars() as progress:
            found = backtest(
                rows, results, strand, rules, recipe=recipe, seed=seed, progress=progress
            )
        shown_sources = [*map(shown, sources)]
        report = render_report(
            strand, found.forecasts, found.quality, sources=shown_sources, notes=found.notes
        )
        file.write(report.encode())

    if as_json:
        say(json.dumps(found.as_json() | {"simulated": strand.simulated}, indent=2))
    else:
        tables = forecast_tables(found.forecasts) if found.forecasts else []
        tables += quality_tables(found.quality) if found.quality else []
        for title, headers, cells in tables:
            table(headers, cells, title=title) if cells else say(f"{title}.")
            say()
        for line in ("These figures are of a simulated strand.",) * strand.simulated + found.notes:
            say(line)
    note(f"Wrote the report to {out}.")
