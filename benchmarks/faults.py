"""What screening, repair and rules are worth when thermocouples fail, on real wind-box data.

Trains on the first 60% of each file. Spikes, zeros and frozen values then go into the 5 s samples
of one box at a time, at or beside the peak, over a tenth of the rest.
"""

import argparse
from pathlib import Path

import numpy as np

from sinterwise.decision.knowledge import load_rules
from sinterwise.decision.step import Decider
from sinterwise.plant.samples import Fault, Samples
from sinterwise.plant.sensors.intake import Intake
from sinterwise.plant.settings.strand import Strand
from sinterwise.sources.discovery.surveying import survey
from sinterwise.sources.files import read_samples
from sinterwise.workflows.replay import replay
from sinterwise.workflows.rules.thresholds import propose_thresholds, texts_with
from sinterwise.workflows.training import train

EPISODE_MIN = 10
NO_SCREENING = {"min": -1e9, "max": 1e9, "max_jump": 1e9, "frozen_after_s": 1e9}
NO_SCREENING["check_neighbours"] = False


def with_faults(samples, strand, clean, scored_from, random):
    """The samples with faults in them, and which rows hold one."""
    values, faulty = samples.values.copy(), np.zeros(len(clean), bool)
    slots = np.arange(scored_from, len(clean) - EPISODE_MIN, EPISODE_MIN)
    for episode, row in enumerate(random.choice(slots, len(slots) // 10, replace=False)):
        box = np.nanargmax(clean[row].measurement.profile[0]) + 1 + random.integers(-1, 2)
        column = strand.names.index(f"box{min(box, strand.geometry.count):02d}_temp")
        ends = clean[row - 1].time_ms, clean[row + EPISODE_MIN - 1].time_ms
        during = np.arange(*np.searchsorted(samples.time_ms, ends, side="right"))
        if episode % 3 == 0:
            hit = during[random.random(len(during)) < 0.25]
            values[hit, column] += random.choice([-1, 1], len(hit)) * random.uniform(
                80, 300, len(hit)
            )
        else:
            values[during, column] = 0 if episode % 3 == 1 else values[during[0] - 1, column]
        faulty[row : row + EPISODE_MIN] = True
    return samples._replace(values=values), faulty


def decide(samples, decider):
    return list(replay(decider.intake.history([samples]), (), decider))


def forecasts(decisions, field="value"):
    """BTP and BTT at 15 minutes. A row without one counts as the last known value."""
    rows, last = [], (np.nan, np.nan)
    for decision in decisions:
        now = decision.measurement.btp_m, decision.measurement.btt_c
        last = np.where(np.isnan(now), last, now)
        ahead = [(f.btp_m, f.btt_c) for f in decision.forecasts if f.horizon_s == 900]
        given = [getattr(estimate, field) for estimate in ahead[0]] if ahead else last
        rows.append(np.where(np.isnan(given), last, given))
    return np.array(rows)


def measure(path, seeds):
    strand = survey([str(path)], Strand(boxes="3x2,22x3,3x2")).strand
    samples = Samples.join(read_samples([str(path)], strand))
    history = Intake(strand).history([samples])
    split = int(0.6 * len(history))
    texts = texts_with(propose_thresholds(strand, history.part(slice(split))))
    rules = load_rules(strand, texts)
    models, _ = train(history.part(slice(split)), (), strand, rules)
    guarded = Decider(strand, rules, models)
    sensors = {s.name: NO_SCREENING for s in strand.columns if s.is_thermocouple}
    raw = strand.changed(signals=sensors)
    no_rules = dict.fromkeys(("signals.yaml", "advice.yaml"), "rules: []")
    bare = Decider(raw, load_rules(raw, texts | no_rules), models)
    assert raw.names == strand.names

    clean = decide(samples, guarded)
    clean_bare = forecasts(decide(samples, bare), "model_value")
    change, change_bare, agree = [], [], []
    for seed in range(seeds):
        broken, faulty = with_faults(samples, strand, clean, split, np.random.default_rng(seed))
        decisions = decide(broken, guarded)
        change.append((forecasts(decisions) - forecasts(clean))[split:] ** 2)
        change_bare.append(
            (forecasts(decide(broken, bare), "model_value") - clean_bare)[split:] ** 2
        )
        agree += [decisions[i].state == clean[i].state for i in np.flatnonzero(faulty)]
    ratio = np.mean(change, axis=(0, 1)) / np.mean(change_bare, axis=(0, 1))

    later = np.array([(d.measurement.btp_m, d.measurement.btt_c) for d in clean[split + 15 :]])
    ruled, alone = (
        np.sqrt(np.nanmean((forecasts(clean, field)[split:-15] - later) ** 2, axis=0))
        for field in ("value", "model_value")
    )
    failed = np.mean([decision.measurement.failed_sensors > 0 for decision in clean])
    dropped = np.mean((history.faults > Fault.SILENT).any(axis=1))
    cost = ruled / alone - 1
    return (
        f"| {path.stem} | {ratio[0]:.4f} / {ratio[1]:.4f} | {np.mean(agree):.1%} | {failed:.2%} "
        f"| {dropped:.2%} | {cost[0]:+.2%} / {cost[1]:+.2%} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the strand files")
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    print(
        "| File | Squared change of the forecast, guarded over unguarded, BTP / BTT "
        "| Same state in faulty minutes | Clean minutes that flag a sensor as failed "
        "| Clean minutes that set a sample aside "
        "| Cost of the rules in RMSE on clean data, BTP / BTT |"
    )
    print("| --- " * 6 + "|")
    for name in ("strand-march.csv", "strand-may.csv"):
        print(measure(arguments.data / name, 1 if arguments.quick else 10), flush=True)


if __name__ == "__main__":
    main()
