from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from sinterwise.cli import options
from sinterwise.cli.console import (
    open_folder,
    open_upgraded,
    progress_bars,
    say,
    show_versions,
    table,
)
from sinterwise.threads import collect_rarely

if TYPE_CHECKING:
    from sinterwise.rules.engine import Problem, RuleBase
    from sinterwise.store.folder import StrandFolder

app = typer.Typer(help="Check, test, explain and compare the draft rules, and put them live.")

SECONDS = 60.0
Seconds: TypeAlias = Annotated[
    float, typer.Option(min=0, max=86_400, help="How long the proofs may take in all.")
]
WHICH = "draft, live, or a version from `rules versions`."


@app.command()
def check(directory: options.Folder, seconds: Seconds = SECONDS) -> None:
    """Prove that the draft makes sense for all readings.

    It looks for conflicts, gaps, rules that can never fire, cycles, thresholds in the wrong order
    and broken invariants.
    """
    from sinterwise.workflows.rules.review import check_rules

    rules = _load(open_folder(directory), "draft")
    if summary := _report(check_rules(rules, seconds=seconds)):
        say(f"The check failed: {summary}.")
        raise typer.Exit(1)
    models = [file.model for file in rules.files.values()]
    say(
        f"The check passed: {sum(len(model.rules) for model in models)} rules are consistent and "
        f"complete, and {sum(len(model.invariants) for model in models)} invariants hold."
    )


@app.command("test")
def run_tests(
    directory: options.Folder,
    cases: Annotated[int, typer.Option(min=1, help="Random readings for each file.")] = 200,
) -> None:
    """Run the draft's examples, and then random readings around its thresholds."""
    from sinterwise.workflows.rules import review

    tests = review.run_tests(_load(open_folder(directory), "draft"), cases=cases)
    rows = [
        (
            test.file_name,
            f"{test.examples_passed} of {test.examples_passed + len(test.failed_examples)}",
            f"{test.rule_count - len(test.uncovered)} of {test.rule_count}",
            "failed" if test.breach else "passed",
        )
        for test in tests
    ]
    gaps = [f'{it.place}: "{it.id}" fires in no example' for test in tests for it in test.uncovered]
    summary = _report([problem for test in tests for problem in test.problems])
    table(("file", "examples passed", "rule coverage", "random readings"), rows)
    say("\n".join(["", *gaps]))
    say(f"The tests failed: {summary}." if summary else "The tests passed.")
    raise typer.Exit(1 if summary else 0)


@app.command()
def explain(
    directory: options.Folder,
    readings: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=VALUE]...", help="Such as btp_box=21.5 btt_c=340. The rest are missing."
        ),
    ] = None,
    decision: Annotated[
        str | None,
        typer.Option(metavar="ID", help="A stored decision: its decision_id, a time, or latest."),
    ] = None,
    rule: Annotated[
        str | None, typer.Option(metavar="ID", help="Say why this rule did or did not fire.")
    ] = None,
    version: Annotated[
        str | None, typer.Option(help=f"Which rules: {WHICH} [default: draft]")
    ] = None,
) -> None:
    """Show which rules fire and why, for some steady readings or in a stored decision."""
    from sinterwise.errors import InputError
    from sinterwise.workflows.rules.past import explain_decision
    from sinterwise.workflows.rules.trial import explain_readings

    if decision and (readings or version):
        raise InputError("a stored decision has its own readings and rules; give only --decision")
    if decision:
        say("\n".join(explain_decision(open_upgraded(directory), decision, rule)))
    elif readings:
        folder = open_folder(directory)
        rules = _load(folder, version or "draft")
        say("\n".join(explain_readings(folder.strand, rules, readings, rule)))
    else:
        raise InputError("give readings, such as btp_box=21.5 btt_c=340, or --decision ID")


@app.command()
def diff(
    directory: options.Folder,
    history: Annotated[
        list[str] | None,
        typer.Argument(metavar="[HISTORY]...", help="Also count what would have changed in it."),
    ] = None,
    old: Annotated[str, typer.Option("--from", help=f"The older rules: {WHICH}")] = "live",
    new: Annotated[str, typer.Option("--to", help=f"The newer rules: {WHICH}")] = "draft",
    lab: options.LabSources = None,
    seconds: Seconds = SECONDS,
) -> None:
    """Show where the draft and the live rules, or any two versions, conclude different things."""
    collect_rarely()
    from sinterwise.workflows.rules.comparison import compare

    folder = open_folder(directory)
    before, after = _load(folder, old), _load(folder, new)
    say(f"From {old} ({before.version}) to {new} ({after.version}).\n")
    edits, differences = compare(before, after, seconds=seconds)
    say("\n".join(edits) or "No rule or threshold differs.")
    found = "\n\n".join(map(str, differences))
    say(f"\n{found or 'They conclude the same for all steady readings.'}")
    if history:
        _show_impact(folder, before, after, history, lab)


@app.command()
def apply(
    directory: options.Folder,
    note: Annotated[str, typer.Option(help="Why, for the list of versions.")] = "",
    seconds: Seconds = SECONDS,
) -> None:
    """Put the draft live, if its check and its tests pass. A running server picks it up."""
    from sinterwise.store.folder import StrandFolder
    from sinterwise.workflows.rules.release import apply_draft

    folder = StrandFolder.open(directory)
    version, problems, newly_read = apply_draft(folder, note, seconds=seconds)
    if summary := _report(problems):
        say(f"The draft was not applied: {summary}. The live rules are as they were.")
        raise typer.Exit(1)
    say(f"Rules {version} are live.")
    if newly_read:
        say(
            f"They now read {', '.join(newly_read)}. If you added that to strand.yaml while "
            "the server was running, restart it. Until then, it keeps its old rules."
        )


@app.command()
def upgrade(
    directory: options.Folder,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    seconds: Seconds = SECONDS,
) -> None:
    """Bring newer shipped rules into the draft. Your edits and comments are kept."""
    from sinterwise.store.folder import StrandFolder
    from sinterwise.workflows.rules import upgrade as upgrading

    done = upgrading.upgrade(StrandFolder.open(directory), save=not dry_run, seconds=seconds)
    if not done.texts:
        say("The draft already has the newest shipped rules.")
        return
    say("\n".join([*done.changes, ""]))
    if done.conflicts:
        say("\n  ".join(["Conflicts, where your own text was kept:", *done.conflicts]) + "\n")
    summary = _report(done.problems)
    start = "Nothing was written. The draft would be" if dry_run else "The draft is"
    if summary:
        say(f"{start} upgraded, but with {summary} to mend before it can go live.")
        raise typer.Exit(1)
    say(f"{start} upgraded, and it passes its check and its tests.")
    if not dry_run:
        say(f"See what changes with `sinterwise rules diff {directory}`, and then apply it.")


@app.command()
def propose(
    directory: options.Folder,
    history: Annotated[list[str], typer.Argument(metavar="HISTORY...", help="Of usual running.")],
) -> None:
    """Set the draft's BTP band, BTT limits and creep speed from a history, as `init` does."""
    from sinterwise.store.folder import StrandFolder
    from sinterwise.workflows.inputs import read_rows
    from sinterwise.workflows.rules.thresholds import propose_into_draft

    folder = StrandFolder.open(directory)
    with progress_bars() as progress:
        rows = read_rows(folder.strand, history, progress)
    proposed = propose_into_draft(folder, rows)
    table(("threshold", "was", "proposed"), [(n, f"{a:g}", f"{b:g}") for n, a, b in proposed])
    say(
        "\nThey are in the draft, and say where the strand usually runs, not where it should.\n"
        f"See what changes with `sinterwise rules diff {directory} HISTORY`, and then apply them."
    )


@app.command()
def restore(
    directory: options.Folder,
    version: Annotated[
        str | None,
        typer.Argument(help="From `rules versions`, or its start. Without it, the one before."),
    ] = None,
) -> None:
    """Put an earlier version live again. The draft is left as it is."""
    from sinterwise.store.folder import StrandFolder
    from sinterwise.workflows.rules import release as rule_release

    folder = StrandFolder.open(directory)
    version = rule_release.restore(folder, version)
    say(f"Rules {version} are live.")
    if folder.draft_differs():
        say(
            f"The draft differs from them. To edit them, copy {folder.rules.path / version} "
            f"over {folder.draft_path}."
        )


@app.command()
def versions(directory: options.Folder) -> None:
    """Every version that was ever live, with who applied it and when, oldest first."""
    folder = open_folder(directory)
    show_versions(folder.rules, folder.strand.zone)


@app.command()
def variables(directory: options.Folder) -> None:
    """Every name that each rule file of this strand can read and conclude."""
    from sinterwise.decision.knowledge import rule_files
    from sinterwise.rules.engine.analysis.reference import HEADERS, reference

    for title, rows in reference(rule_files(open_folder(directory).strand)).items():
        table(HEADERS, rows, title=title)
        say()


def _load(folder: "StrandFolder", which: str) -> "RuleBase":
    from sinterwise.workflows.rules.draft import load_version

    return load_version(folder, which)


def _report(problems: Sequence["Problem"]) -> str:
    """Prints each, and counts those that keep the rules from going live."""
    from sinterwise.workflows.rules.review import blocking

    for problem in problems:
        say(f"{problem}\n")
    return blocking(problems)


def _show_impact(
    folder: "StrandFolder",
    before: "RuleBase",
    after: "RuleBase",
    sources: list[str],
    lab: list[str] | None,
) -> None:
    from sinterwise.cli.inputs import read_inputs
    from sinterwise.decision.step import Decider
    from sinterwise.times import iso
    from sinterwise.workflows.rules.impact import changes_over
    from sinterwise.workflows.second_core import second_core

    strand, models = folder.strand, folder.load_models()
    with second_core(changes_over.__module__) as core:
        history, results = read_inputs(strand, sources, lab)
        old, new = Decider(strand, before, models), Decider(strand, after, models)
        with progress_bars() as progress:
            changes = changes_over(history, results, old, new, core=core, progress=progress)
    period_min = strand.period_s / 60
    rows = [
        (
            aspect,
            f"{changed.periods * period_min:.0f}",
            f"{changed.periods / len(history):.1%}",
            "" if changed.first_ms is None else iso(changed.first_ms, strand.zone),
            "\n".join(
                f"{periods * period_min:.0f} min: {kind}"
                for kind, periods in changed.kinds.most_common(3)
            ),
        )
        for aspect, changed in changes.items()
    ]
    title = f"\nOver {len(history) * period_min:.0f} minutes of history:"
    table(("", "minutes changed", "share", "first at", "most often"), rows, title=title)
    if not models.version:
        say("No model is trained, so there were no forecasts or estimates to change.")
