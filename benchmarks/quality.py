"""Walk-forward scores of the quality advisors on real lab data, through `init` and `backtest`.

python -m benchmarks.quality --data DIR [--quick]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PLANTS = {
    "sinter": (["sinter-lab-process.csv"], "sinter-lab-results.csv"),
    "ore": (
        ["ore-plant-temperature.csv", "ore-plant-process.csv", "ore-plant-parameter.csv"],
        "ore-plant-quality.csv",
    ),
}


def sinterwise(*arguments: object) -> str:
    command = [sys.executable, "-m", "sinterwise", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def backtests(data: Path, plant: str, recipes: list[str]) -> list[Any]:
    history, lab = [data / name for name in PLANTS[plant][0]], data / PLANTS[plant][1]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, plant)
        sinterwise("init", folder, "--from", *history, "--lab", lab)
        command = "backtest", folder, *history, "--lab", lab, "--json", "--recipe"
        return [json.loads(sinterwise(*command, recipe))["quality"] for recipe in recipes]


def rmse(target: Any, forecast: str) -> str:
    return next(f"{s['rmse']:.3g}" for s in target["scores"] if s["forecast"] == forecast)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="leave out the paper's recipe")
    options = parser.parse_args()

    print("| Data | Recipe | Target | Samples | Naive RMSE | RMSE | Skill | Coverage |")
    print("| --- " * 8 + "|")
    for plant in PLANTS:
        recipes = ["default", "paper"] if plant == "sinter" and not options.quick else ["default"]
        for result in backtests(options.data, plant, recipes):
            start = f"| {plant} | {result['recipe']}"
            for t in result["targets"]:
                errors = f"{rmse(t, t['best_naive'])} | {rmse(t, 'advisor')}"
                shares = f"{t['skill']:.3f} | {t['coverage']:.1%}"
                print(f"{start} | {t['name']} | {t['samples']} | {errors} | {shares} |")
            shares = f"{result['mean_skill']:.3f} | {result['coverage']:.1%}"
            print(f"{start} | all | | | | {shares} |", flush=True)


if __name__ == "__main__":
    main()
