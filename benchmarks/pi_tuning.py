"""Tune the closed-loop benchmark's PI controller, on seeds that the benchmark does not report.

The search needs hundreds of runs, so each adds the controller's moves to a recorded run of the
uncontrolled strand, as ramps over the transit. The benchmark then runs the winner for real.
"""

import argparse
import math
from collections import deque

import numpy as np
from scipy.optimize import differential_evolution

from benchmarks import control_loop as loop

SEEDS = range(100, 120)
MOST_MOVES_A_DAY = 25
BOUNDS = loop.Tuning((0, 3), (15, 300), (1, 10), (0.5, 3), (0, 30))


def replayed(tuning, records):
    """The share of minutes outside the band, and the moves a day."""
    usual = loop.SPEED
    transit_min = round(loop.AIM_M / usual)
    outside = moves = 0
    for record in records:
        controller, speed, chosen, due = loop.PI(tuning), usual, None, -1
        speeds, excess = deque([usual] * transit_min), 0.0
        for minute, alone_m in enumerate(record):
            speeds.append(speed)
            excess += speed - speeds.popleft()
            btp_m = alone_m * (1 + excess / transit_min / usual)
            outside += abs(btp_m - loop.AIM_M) > loop.BAND_M
            if wanted := controller.decide(btp_m, speed, free=not chosen):
                chosen, due, moves = wanted, minute + loop.DELAY_MIN, moves + 1
            if minute == due:
                speed, chosen = chosen, None
    minutes = math.prod(np.shape(records))
    return outside / minutes, moves / minutes * 1440


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    decider = loop.decider()
    runs = (loop.run(decider, None, seed, 3)[0] for seed in SEEDS[: 2 if quick else None])
    records = [[decision.measurement.btp_m for decision in run] for run in runs]

    def cost(values):
        outside, moves_a_day = replayed(loop.Tuning(*values.tolist()), records)
        return outside + 0.01 * max(moves_a_day - MOST_MOVES_A_DAY, 0)

    rounds = 3 if quick else 20
    best = differential_evolution(cost, BOUNDS, maxiter=rounds, popsize=6, rng=0, polish=False)
    tuning = loop.Tuning(*best.x.round(2).tolist())
    outside, moves_a_day = replayed(tuning, records)
    print("| Tuning | Minutes outside | Moves a day |\n| --- | --- | --- |")
    print(f"| {tuning} | {outside:.1%} | {moves_a_day:.1f} |")


if __name__ == "__main__":
    main()
