"""`sinterwise init`: make a strand folder."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sinterwise.cli import server_options as reach
from sinterwise.cli.console import note, progress_bars, say, table
from sinterwise.cli.file_options import takes_file_options, with_options
from sinterwise.cli.options import LabSources
from sinterwise.errors import InputError

if TYPE_CHECKING:
    from sinterwise.decision.answer import State
    from sinterwise.plant.settings.strand import Strand

OFTEN = 0.1
"""A reason that keeps the strand from normal for this share of a history is shown."""


@takes_file_options
def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to make.")],
    more: Annotated[list[str] | None, typer.Argument(metavar="FILE", hidden=True)] = None,
    history: Annotated[
        list[str] | None,
        typer.Option(
            "--from",
            metavar="HISTORY...",
            help="Files, folders, a database URL, an OPC UA address.",
        ),
    ] = None,
    lab: LabSources = None,
    boxes: Annotated[
        str | None, typer.Option(metavar="3x2,22x3,3x2", help="Count x length in metres.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="In requests. [default: the folder's]")] = None,
    security: reach.Security = None,
    password_env: reach.PasswordEnv = None,
    password_file: reach.PasswordFile = None,
    pki: reach.PkiFolder = None,
    **options: object,
) -> None:
    """Make a strand folder, whose first rules are live.

    With --from, the signals, the period and provisional thresholds come from the plant's history.
    Without it, the thresholds are the papers', scaled to the strand. Without --boxes, the strand
    is the papers' too. The options for reading files are kept in strand.yaml.

    An address such as opc.tcp://plc:4840, alone or beside a history, becomes the strand's source.
    """
    from sinterwise.plant.settings.strand import Strand
    from sinterwise.store.folder import SETTINGS
    from sinterwise.workflows.init import init

    if more and not history:
        raise InputError("name the history after --from")
    own_name = folder.resolve().name[:100] or "strand"
    strand = with_options(Strand(name=own_name), name=name, boxes=boxes, **options)

    # A shell turns `--from *.csv` into one option and further arguments.
    sources, server = reach.split_server(
        [*(history or ()), *(more or ())],
        strand,
        security=security,
        password_env=password_env,
        password_file=password_file,
        pki=pki,
    )
    if lab and not sources:
        raise InputError("--lab needs --from, the history that the results belong to")
    with progress_bars() as progress:
        made = init(folder, strand, sources, lab or (), progress, server=server)
    for line in made.notes:
        note(line)

    strand = made.folder.strand
    _show_strand(folder, strand, assumed=boxes is None)
    _show_thresholds(made.folder.load_rules().thresholds, strand, from_history=made.from_history)
    if made.states:
        _show_states(made.states)
        if made.from_history and "speed" not in strand.signals:
            say("There is no speed, so a stop is noticed only once the boxes are cold.")
    backtest = f"backtest {folder} HISTORY{' --lab LAB' if lab else ''}"
    step = f"sources check {folder}" if server else backtest
    say(f"\nNext: look over {folder / SETTINGS}, then run `sinterwise {step}`.")


def _show_strand(folder: Path, strand: "Strand", *, assumed: bool) -> None:
    from sinterwise.errors import printable

    geometry = strand.geometry
    say(f'Made {folder} for the strand "{strand.name}".')
    whose = ", the papers' strand; give your own with --boxes" if assumed else ""
    say(f"Boxes: {geometry.count} over {geometry.length_m:.4g} m{whose}")
    offset = f", ending {strand.period_offset_s} s past the whole period in UTC"
    say(f"Period: {strand.period_s} s{offset if strand.period_offset_s else ''}")
    whose = "" if "time_zone" in strand.model_fields_set else "; put the plant's own in time_zone"
    say(f"Time zone: {strand.time_zone}{whose}")
    for name, source in strand.sources.items():
        say(f"Source: {name}, {source.url}, for {len(source.signals(strand.columns))} signals")
    if strand.signals:
        say()
        settings = (
            (name, entry.tag, entry.model_dump(exclude_none=True, exclude={"tag"}))
            for name, entry in strand.signals.items()
        )
        rows = (
            (name, printable(tag or ""), ", ".join(f"{k} {_plain(v)}" for k, v in rest.items()))
            for name, tag, rest in settings
        )
        table(("signal", "tag", "settings"), rows)
    if strand.lab.targets:
        say()
        targets = strand.lab.targets.items()
        table(("lab target", "tag"), ((name, printable(each.tag or "")) for name, each in targets))


def _plain(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _show_thresholds(levels: Mapping[str, float], strand: "Strand", *, from_history: bool) -> None:
    low, high = levels["btp_low"], levels["btp_high"]
    low_m, high_m = map(strand.geometry.to_metres, (low, high))
    origin = (
        "provisional, from the history" if from_history else "the papers', scaled to the strand"
    )
    say(f"\nThresholds ({origin}):")
    say(f"  btp_low {low:g}, btp_high {high:g} (boxes; {low_m:.1f} to {high_m:.1f} m)")
    say(f"  btt_low {levels['btt_low']:g}, btt_hot {levels['btt_hot']:g} (°C)")
    if "speed" in strand.signals:
        say(f"  creep_speed {levels['creep_speed']:g} (m/min)")


def _show_states(counts: Mapping["State", Counter[str]]) -> None:
    periods = sum(reasons.total() for reasons in counts.values())
    named = {state.value.replace("_", "-"): reasons for state, reasons in counts.items()}
    parts = (f"{name} {reasons.total() / periods:.1%}" for name, reasons in named.items())
    say(f"Time in each state over {periods:,} periods: {', '.join(parts)}")
    for name, reasons in named.items():
        for reason, count in reasons.most_common():
            if name != "normal" and count >= OFTEN * periods:
                say(f"  {name} in {count / periods:.0%}: {reason}")
