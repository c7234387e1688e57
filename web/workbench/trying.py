"""What edited rules would do. These run in a `Worker`, and write nothing.

The page's own process imports this file too, so z3 and hypothesis are imported only when used.
"""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sinterwise.decision.dependence import advice_needs_estimates
from sinterwise.decision.knowledge import load_rules
from sinterwise.decision.models import PARTS, Models
from sinterwise.decision.step import Decider
from sinterwise.errors import InputError
from sinterwise.plant.lab import LabResult
from sinterwise.plant.samples import History
from sinterwise.plant.sensors.intake import Intake
from sinterwise.rules.engine import RuleErrors
from sinterwise.store.folder import StrandFolder
from sinterwise.store.journal.reader import Journal, StoredDecision
from sinterwise.web.charts.state_map import changed_map_chart
from sinterwise.web.charts.timed import DAY_MS
from sinterwise.web.limits import normal_zone
from sinterwise.web.rendering import render
from sinterwise.web.workbench.changing import Reply, marked, refused
from sinterwise.workflows.rules.impact import Said, changes_between, models_that_matter, said_over

KEPT_S = 1800
"""An expert tries one edit after another, and all are compared over the same days."""

MOST_POINTS = 500
LAB_LEAD_MS = 7 * DAY_MS


class _Past(NamedTuple):
    """The last days of a journal, and what the live rules say over them."""

    read_s: float
    models: Models
    history: History
    lab: list[LabResult]
    said: dict[tuple[bool, ...], list[Said]]
    """By which of the models an edit needed."""
    periods: list[StoredDecision]
    """A selection, for the state map."""


_kept: dict[tuple[object, ...], _Past] = {}


def prepare_proofs(path: Path) -> None:
    """Loads what the first check would have to."""
    import sinterwise.rules.engine.analysis.fuzzing
    import sinterwise.workflows.rules.comparison  # noqa: F401

    StrandFolder.open(path).load_rules()


def prepare_effect(path: Path, days: int) -> None:
    """For the usual edit, which reaches the forecasts and not the quality rules."""
    if past := _past(folder := StrandFolder.open(path), days):
        live = Decider(folder.strand, folder.load_rules(), past.models)
        quality = past.models.quality if advice_needs_estimates(live) else None
        _said_live(folder, past, replace(past.models, quality=quality))


def proofs(path: Path, texts: Mapping[str, str]) -> Reply:
    from sinterwise.workflows.rules.review import blocking, check_rules, run_tests

    try:
        rules = load_rules(StrandFolder.open(path).strand, texts)
    except RuleErrors as errors:
        return refused(errors.problems)
    problems, tests = check_rules(rules), run_tests(rules)
    problems += [problem for test in tests for problem in test.problems]
    html = render(
        "workbench/proofs.html",
        problems=sorted(problems, key=lambda problem: not problem.blocks),
        blocking=blocking(problems),
        tests=tests,
        invariants=sum(len(file.model.invariants) for file in rules.files.values()),
    )
    return marked(problems) | {"html": html}


def differences(path: Path, texts: Mapping[str, str]) -> Reply:
    from sinterwise.workflows.rules.comparison import compare

    folder = StrandFolder.open(path)
    changes = compare(folder.load_rules(), load_rules(folder.strand, texts))
    return {"html": render("workbench/differences.html", changes=changes)}


def effect(path: Path, texts: Mapping[str, str], days: int) -> Reply:
    folder = StrandFolder.open(path)
    try:
        strand, rules = folder.strand, load_rules(folder.strand, texts)
    except RuleErrors as errors:
        return refused(errors.problems)
    past = _past(folder, days)
    periods = past.periods if past else []
    live, new = (
        normal_zone(strand, it, periods[-1] if periods else None)
        for it in (folder.load_rules(), rules)
    )
    figure = changed_map_chart(live, new, [entry.decision for entry in periods])
    if past is None:
        words = "The journal has no samples to try the rules on."
        return {"html": render("empty.html", words=words), "map": figure}
    live_rules = folder.load_rules()
    models = models_that_matter(*(Decider(strand, it, past.models) for it in (live_rules, rules)))
    said = said_over(past.history, past.lab, Decider(strand, rules, models))
    html = render(
        "workbench/effect.html",
        strand=strand,
        changes=changes_between(past.history, _said_live(folder, past, models), said),
        time_ms=past.history.time_ms,
    )
    return {"html": html, "map": figure}


def _said_live(folder: StrandFolder, past: _Past, models: Models) -> list[Said]:
    if (parts := tuple(map(models.has, PARTS))) not in past.said:
        decider = Decider(folder.strand, folder.load_rules(), models)
        past.said[parts] = list(said_over(past.history, past.lab, decider))
    return past.said[parts]


def _past(folder: StrandFolder, days: int) -> _Past | None:
    key = (
        folder.path,
        folder.strand.model_dump_json(),
        folder.rules.live(),
        folder.models.live(),
        days,
    )
    if key not in _kept or time.monotonic() - _kept[key].read_s > KEPT_S:
        _kept.clear()
        if past := _read_past(folder, days):
            _kept[key] = past
    return _kept.get(key)


def _read_past(folder: StrandFolder, days: int) -> _Past | None:
    if not folder.journal_path.exists():
        return None
    strand = folder.strand
    with Journal.open(folder.journal_path) as journal:
        if (newest := journal.latest()) is None:
            return None
        end_ms = newest.decision.time_ms
        start_ms = end_ms - days * DAY_MS
        history = Intake(strand).history(journal.samples(strand.names, start_ms, end_ms))
        if not len(history):
            return None
        lab = journal.lab(sampled_after_ms=start_ms - LAB_LEAD_MS)
        chosen_ms = history.time_ms[:: len(history) // MOST_POINTS + 1].tolist()
        periods = [*filter(None, map(journal.period_at, chosen_ms)), newest]
    try:
        models = folder.load_models()
    except InputError:  # The server goes on without them too.
        models = Models()
    return _Past(time.monotonic(), models, history, lab, {}, periods)
