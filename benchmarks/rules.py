"""The rule engine beside CLIPS, zen-engine and plain experta, and the time of `rules check`.

It needs `pip install clipspy zen-engine`. Every engine gets the same rules and the same calls, and
must fire the same rules. Ours starts from a cold cache. Times are CPU time.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.rules_peers import clips_engine, experta_engine, timed_input, zen_engine
from sinterwise.decision.knowledge import load_rules, rule_files
from sinterwise.decision.step import Decider
from sinterwise.plant.settings.strand import Strand
from sinterwise.rules.engine import FileSpec, RuleFile, Variable, load
from sinterwise.rules.engine.runtime.network import Network, network_of
from sinterwise.rules.engine.runtime.timers import Timer
from sinterwise.rules.engine.variables import is_missing
from sinterwise.sources.discovery.surveying import survey
from sinterwise.workflows.init import create_folder
from sinterwise.workflows.inputs import read_rows
from sinterwise.workflows.replay import replay
from sinterwise.workflows.rules.thresholds import propose_thresholds, texts_with
from sinterwise.workflows.training import train

INPUTS = [f"x{number}" for number in range(25)]
PEERS = {"CLIPS": clips_engine, "zen-engine": zen_engine, "plain experta": experta_engine}
EXPERTA_EVERY = 25
"""Plain experta keeps nothing between calls, and is slow, so it is timed on a share of them."""
TURN = 1000
"""The engines take turns, this many calls each, so that other load falls on all alike."""


def real_calls(data, quick):
    """Every run of a rule file in a replay of each month, with models trained on its start."""
    for month in ("march", "may"):
        sources = [str(data / f"strand-{month}.csv")]
        strand = survey(sources, Strand(boxes="3x2,22x3,3x2")).strand
        history = read_rows(strand, sources)
        start = history.part(slice(len(history) * 6 // 10))
        texts = texts_with(propose_thresholds(strand, start))
        rules = load_rules(strand, texts)
        decider = Decider(strand, rules, train(start, [], strand, rules)[0])
        network_of.cache_clear()  # Or it would share what `rules` has asked experta.
        cold, calls, run = load(texts, rule_files(strand)), [], RuleFile.run

        def record(file, values, *timing, cold=cold, calls=calls, run=run):
            outcome = run(file, values, *timing)
            timed = {
                timed_input(r): Timer.of(r).on in outcome.timers for r in file.rules if r.timing
            }
            plain = {name: None if is_missing(it) else it for name, it in values.items()}
            calls.append((cold[file.name], (dict(values), *timing), plain | timed))
            return outcome

        with patch.object(RuleFile, "run", record):
            list(replay(history.part(slice(300 if quick else None)), [], decider))
        yield calls


def made_rules(count, facts_in_a_layer):
    """Three layers. Each rule has two or three comparisons, or one or two and an earlier fact.

    The thresholds lie where the inputs are densest, so that conditions flip often.
    """
    rng = np.random.default_rng(0)
    lines, earlier = ["rules:"], []
    for layer in range(3):
        facts = [f"fact{layer}_{number}" for number in range(facts_in_a_layer)]
        for number, fact in zip(range(count // 3), cycle(facts), strict=False):
            parts = [
                f"{name} {rng.choice(['<', '>'])} {rng.uniform(-1, 1):.2f}"
                for name in rng.choice(INPUTS, rng.integers(2, 4), replace=False)
            ]
            if earlier:
                parts[0] = rng.choice(["", "", "not "]) + rng.choice(earlier)
            when = f"{parts[0]} and ({rng.choice([' and ', ' or ']).join(parts[1:])})"
            lines.append(f"- {{id: r{layer}_{number}, when: {when}, then: {fact}, because: Made.}}")
        earlier = facts
    return "\n".join(lines)


def made_calls(samples, facts_in_a_layer):
    inputs = tuple(Variable(name, "") for name in INPUTS)
    texts = {"thresholds.yaml": "", "made.yaml": made_rules(30, facts_in_a_layer)}
    network_of.cache_clear()
    file = load(texts, [FileSpec("made", inputs=inputs, outputs=())])["made"]
    rows = np.random.default_rng(1).normal(size=(samples, len(INPUTS)))
    for at in range(1, samples):
        rows[at] = 0.9 * rows[at - 1] + (1 - 0.9**2) ** 0.5 * rows[at]
    values = [dict(zip(INPUTS, row, strict=True)) for row in rows.tolist()]
    return [(file, (row,), row) for row in values]


def race(title, calls):
    files = list(dict.fromkeys(file for file, _, _ in calls))
    assert not any(any(file.cache_counts()) for file in files), "the caches must start cold"
    lacking = {file: set() for file in files}
    for file, _, plain in calls:
        lacking[file].update(name for name in file.reads if plain.get(name) is None)
    peers = {name: {it: make(it, lacking[it]) for it in files} for name, make in PEERS.items()}
    spent = dict.fromkeys(["ours", "misses", *peers], 0.0)
    derive = Network.derive

    def timed_derive(network, given):
        start = time.process_time()
        atoms = derive(network, given)
        spent["misses"] += time.process_time() - start
        return atoms

    for at in range(0, len(calls), TURN):
        turn = calls[at : at + TURN]
        with patch.object(Network, "derive", timed_derive):
            start = time.process_time()
            outcomes = [file.run(*arguments) for file, arguments, _ in turn]
            spent["ours"] += time.process_time() - start
        for name, engines in peers.items():
            every = EXPERTA_EVERY if name == "plain experta" else 1
            start = time.process_time()
            answers = [engines[file](plain) for file, _, plain in turn[::every]]
            spent[name] += (time.process_time() - start) * len(turn) / len(answers)
            for answer, outcome in zip(answers, outcomes[::every], strict=True):
                fired = {it for it in answer if type(it) is str}
                assert fired == {rule.id for rule in outcome.fired}, (name, fired, outcome)

    hits, misses = map(sum, zip(*(file.cache_counts() for file in files), strict=True))
    cells = (
        title,
        f"{len(calls):,}",
        *(f"{spent[name] / len(calls) * 1e6:.1f}" for name in ("ours", *peers)),
        f"{min(spent[name] for name in peers) / spent['ours']:.1f}×",
        f"{hits / (hits + misses):.2%}",
        f"{spent['misses'] / misses * 1e6:.0f}",
    )
    print(f"| {' | '.join(cells)} |", flush=True)


def time_check(title, more_rules):
    """The whole command, from the start of Python."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = create_folder(Path(scratch), Strand(signals=dict.fromkeys(INPUTS)))
        path = folder.draft_path / "advice.yaml"
        added = "".join(f"\n  {line}" for line in more_rules.splitlines()[1:])
        text = path.read_text("utf-8").replace("\nrules:", f"\nrules:{added}", 1)
        path.write_text(text, "utf-8")
        times = []
        for _ in range(3):
            start = time.perf_counter()
            command = [sys.executable, "-m", "sinterwise", "rules", "check", scratch]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            times.append(time.perf_counter() - start)
    print(f"| {title} | {min(times):.1f} | {done.stdout.splitlines()[-1]} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of strand-*.csv")
    parser.add_argument("--quick", action="store_true", help="a tenth of the calls")
    arguments = parser.parse_args()
    print(
        f"| Rules and calls | Calls | Ours, µs | {', µs | '.join(PEERS)}, µs "
        "| Against the fastest | Cache hits | One miss, µs |\n" + "| --- " * 9 + "|"
    )
    if arguments.data:
        months = real_calls(arguments.data, arguments.quick)
        race("Shipped rules, March and May", [call for calls in months for call in calls])
    samples = 5000 if arguments.quick else 50_000
    race("30 rules for 30 facts, 25 inputs", made_calls(samples, 10))
    race("30 rules for 3 facts, 25 inputs", made_calls(samples, 1))
    print("\n| `rules check` on | Seconds, by the clock | Its last line |\n| --- | --- | --- |")
    time_check("the shipped rules", "")
    time_check("those and 300 more", made_rules(300, 100))


if __name__ == "__main__":
    main()
