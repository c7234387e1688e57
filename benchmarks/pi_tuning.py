"""Tune the closed-loop benchmark's PI controller, on seeds that the benchmark does not report.

The search needs thousands of runs, so each adds the controller's moves to a recorded run of the
uncontrolled strand, as ramps over the transit. The benchmark then runs the winner for real.
"""

import argparse

import numba
import numpy as np
from scipy.optimize import differential_evolution

from benchmarks import control_loop as loop

SEEDS = range(100, 120)
MOST_MOVES_A_DAY = 25
BOUNDS = loop.Tuning((0, 3), (15, 300), (1, 10), (0.5, 3), (0, 30))


@numba.njit
def replayed(tuning, records):
    """The share of minutes outside the band, and the moves a day."""
    transit_min = round(loop.AIM_M / loop.SPEED)
    outside = moves = 0
    for record in records:
        state, speed, chosen, due = np.zeros(3), loop.SPEED, 0.0, -1
        speeds, mean = np.full(transit_min, speed), speed
        for minute, alone_m in enumerate(record):
            mean += (speed - speeds[minute % transit_min]) / transit_min
            speeds[minute % transit_min] = speed
            btp_m = alone_m * mean / loop.SPEED
            outside += abs(btp_m - loop.AIM_M) > loop.BAND_M
            wanted = loop.pi_step(state, tuning, btp_m, speed, not chosen)
            if wanted:
                chosen, due, moves = wanted, minute + loop.DELAY_MIN, moves + 1
            if minute == due:
                speed, chosen = chosen, 0.0
    return outside / records.size, moves / records.size * 1440


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    decider = loop.decider()
    runs = (loop.run(decider, None, seed, 3)[0] for seed in SEEDS[: 2 if quick else None])
    records = np.array([[decision.measurement.btp_m for decision in run] for run in runs])

    def cost(values):
        outside, moves_a_day = replayed(loop.Tuning(*values.tolist()), records)
        return outside + 0.01 * max(moves_a_day - MOST_MOVES_A_DAY, 0)

    rounds = 3 if quick else 60
    best = differential_evolution(cost, BOUNDS, maxiter=rounds, tol=0, rng=0, polish=False)
    tuning = loop.Tuning(*best.x.round(2).tolist())
    outside, moves_a_day = replayed(tuning, records)
    print("| Tuning | Minutes outside | Moves a day |\n| --- | --- | --- |")
    print(f"| {tuning} | {outside:.1%} | {moves_a_day:.1f} |")


if __name__ == "__main__":
    main()
