"""Forecasts on real wind-box data, through the commands, scored by code that shares none of theirs.

`init` and `train` see the first 60% of each file. The rest is scored 15 minutes ahead, against the
plain parabola of the minute means. A withheld row scores as the naive forecast.

python -m benchmarks.forecast_real --data DIR [--recipe paper] [--quick]
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

BOXES = "3x2,22x3,3x2"
LENGTHS_M = np.array([2] * 3 + [3] * 22 + [2] * 3)
CENTRES_M = np.cumsum(LENGTHS_M) - LENGTHS_M / 2
STATES = ("over_burning", "normal", "under_burning")
AHEAD = 15


def sinterwise(*arguments):
    command = [sys.executable, "-m", "sinterwise", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def plain_parabola(samples):
    means = samples.resample("1min", closed="right", label="right").mean()
    centres_m = CENTRES_M[[int(name[3:5]) - 1 for name in means]]
    peaks = []
    for profile in means.to_numpy():
        top = profile.argmax()
        if top == len(profile) - 1:
            peaks.append((centres_m[top], profile[top]))
            continue
        a, b, c = np.polyfit(centres_m[top - 1 : top + 2], profile[top - 1 : top + 2], 2)
        peaks.append((-b / (2 * a), c - b * b / (4 * a)))
    return pd.DataFrame(peaks, means.index, ["btp_m", "btt_c"])


def best_naive(actual, trained, scored):
    """Of the last value, the training mean, and an exponential average tuned in training."""
    later = actual.shift(-AHEAD)
    averages = [actual.ewm(halflife=2 ** (step / 2)).mean() for step in range(20)]
    average = min(averages, key=lambda said: ((said - later)[trained][:-AHEAD] ** 2).mean())
    candidates = actual, actual * 0 + actual[trained].mean(), average
    return min(candidates, key=lambda said: ((said - later)[scored] ** 2).mean())[scored]


def briers(decisions, first_states):
    """Of the probabilities, of "same as now", and of the states' shares in training."""
    now = np.column_stack([decisions.state == state for state in STATES]).astype(float)
    said = decisions[[f"p_{state}_{AHEAD}min" for state in STATES]].to_numpy()
    said = np.where(np.isnan(said), now, said)
    shares = np.tile([np.mean(first_states == state) for state in STATES], (len(now), 1))
    return [np.mean(np.sum((p[:-AHEAD] - now[AHEAD:]) ** 2, axis=1)) for p in (said, now, shares)]


def replayed(folder, history):
    sinterwise("replay", folder / "strand", history, "--out", folder / "decisions.csv")
    decisions = pd.read_csv(folder / "decisions.csv", index_col="time", parse_dates=True)
    return decisions.tz_localize(None)


def measure(path, recipe, quick):
    """Rows of the table, and the skills in them by what was replayed."""
    samples = pd.read_csv(path, index_col="time", parse_dates=True).tz_localize(None)
    actual, cut = plain_parabola(samples), int(0.6 * len(samples))
    trained = actual.index <= samples.index[cut - 1]
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        samples[:cut].to_csv(folder / "first.csv")
        samples[cut:].to_csv(folder / "rest.csv")
        sinterwise("init", folder / "strand", "--boxes", BOXES, "--from", folder / "first.csv")
        sinterwise("train", folder / "strand", folder / "first.csv", "--recipe", recipe)
        runs = {"the whole file": replayed(folder, path)}
        if not quick:
            runs["the last 40%"] = replayed(folder, folder / "rest.csv")
    first_states = runs["the whole file"].state[: samples.index[cut - 1]]

    for run, decisions in runs.items():
        decisions = decisions[decisions.index > samples.index[cut - 1]]
        scored = decisions.index[:-AHEAD]
        brier = " / ".join(f"{score:.3f}" for score in briers(decisions, first_states))
        for name, label in (("btp_m", "BTP, m"), ("btt_c", "BTT, °C")):
            later, naive = (
                actual[name].shift(-AHEAD)[scored],
                best_naive(actual[name], trained, scored),
            )
            value, lower, upper, model = (
                decisions[f"{name}_{AHEAD}min{part}"][scored]
                for part in ("", "_lower", "_upper", "_model")
            )
            mse, model_mse, naive_mse = (
                ((said.fillna(naive) - later) ** 2).mean() for said in (value, model, naive)
            )
            covered = later.between(lower, upper)[value.notna()].mean()
            yield (
                run,
                1 - mse / naive_mse,
                (
                    f"| {run} | {path.stem} | {label} | {mse**0.5:.3g} | {naive_mse**0.5:.3g} "
                    f"| {1 - mse / naive_mse:.3f} | {1 - model_mse / naive_mse:.3f} "
                    f"| {value.notna().mean():.1%} | {covered:.1%} | {brier} |"
                ),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the strand files")
    parser.add_argument("--recipe", choices=("default", "paper"), default="default")
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    print(
        "| Replayed | File | Forecast | RMSE | Best naive | Skill | Skill without rules | Answered "
        "| Coverage | Brier: ours / same as now / base rates |\n" + "| --- " * 10 + "|"
    )
    skills = {}
    for name in ("strand-march.csv", "strand-may.csv"):
        for run, skill, row in measure(arguments.data / name, arguments.recipe, arguments.quick):
            skills.setdefault(run, []).append(skill)
            print(row, flush=True)
    print()
    for run, each in skills.items():
        print(f"Mean skill, replaying {run}: {np.mean(each):.3f}")


if __name__ == "__main__":
    main()
