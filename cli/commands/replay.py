from pathlib import Path
from typing import Annotated

import typer

from sinterwise.cli import options
from sinterwise.threads import collect_rarely


def command(
    directory: options.Folder,
    history: options.HistorySources,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where to write the decisions.")],
    lab: options.LabSources = None,
) -> None:
    """Write the decisions that the server would have made, one row a period."""
    from sinterwise.workflows.second_core import second_core

    collect_rarely()
    with second_core("sinterwise.workflows.replay_file") as core:
        from sinterwise.cli.console import open_folder, progress_bars, say
        from sinterwise.cli.inputs import read_inputs, refuse_to_overwrite
        from sinterwise.files import replacing
        from sinterwise.workflows.replay_file import write_replay

        folder = open_folder(directory)
        refuse_to_overwrite(out, folder, [*history, *(lab or ())])
        decider = folder.decider()
        rows, results = read_inputs(folder.strand, history, lab)
        with replacing(out) as file, progress_bars() as progress:
            write_replay(file, rows, results, decider, core=core, progress=progress)
    say(f"Wrote {len(rows):,} decisions to {out}.")
