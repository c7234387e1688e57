"""How long three quality stacks take to train on two years of simulated hourly history.

python -m benchmarks.quality_training [--quick]
"""

import argparse
import time

from benchmarks.quality_planted import planted
from sinterwise.advisors.quality.fitting import fit_quality

SIGNALS = 70
"""About as many as a strand has with a thermocouple and a gauge on every box."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    print(
        "| Days | Signals | Lab samples | Stacks | Wall, s | CPU, s |" + "\n" + "| --- " * 6 + "|"
    )
    for days in (14,) if parser.parse_args().quick else (14, 730):
        table, lab, strand = planted(days, decoys=SIGNALS - 6)
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        model, _ = fit_quality(table, lab, strand)
        wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
        stacks = sum(advisor.stack is not None for advisor in model.advisors) if model else 0
        sizes = f"{days} | {len(table.names)} | {len(lab) // 3:,} | {stacks}"
        print(f"| {sizes} | {wall_s:.1f} | {cpu_s:.1f} |")


if __name__ == "__main__":
    main()
