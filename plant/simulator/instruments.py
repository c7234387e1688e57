"""What the plant's instruments make of the truth: offsets, noise and failures."""

from enum import IntEnum

import numpy as np
from numpy.random import Generator

from sinterwise.arrays import Floats
from sinterwise.plant.signals import box_signal_name
from sinterwise.plant.simulator.bed import WET_GAS_C
from sinterwise.plant.simulator.chance import Spells, Wander, events
from sinterwise.plant.simulator.scenario import Plant, Upsets

NOISE = {
    "speed": 0.001,
    "bed_depth": 0.001,
    "damper": 0.0,
    "main_suction": 0.005,
    "fan_flow": 0.01,
    "main_temp": 0.005,
    "ignition_temp": 0.008,
    "moisture": 0.006,
    "coke_rate": 0.005,
    "mix_fe": 0.001,
    "mix_cao": 0.004,
    "mix_sio2": 0.004,
}
"""The signals beside the thermocouples, each with its noise as a share of its value."""

ANALYSER_DRIFT, ANALYSER_MIN = {"coke_rate": 0.02, "mix_fe": 0.08, "mix_cao": 0.05}, 2880.0
"""These readings wander from the truth over days, in %, and only the lab can show by how much."""

OFFSET_C, NOISE_C = 1.0, 1.5
LEAK_SHARE, LEAK_MIN = 0.003, 3.0
"""False air comes and goes at each box, and changes its rise above the wet gas by this share."""

SPIKE_C = -132.0


class Failure(IntEnum):
    DEAD = 0
    FROZEN = 1
    SPIKING = 2
    BAD = 3


class Instruments:
    def __init__(self, plant: Plant, upsets: Upsets, rng: Generator) -> None:
        boxes = range(1, plant.geometry.count + 1)
        thermocouples = [box_signal_name(b, "temp", side) for side in plant.sides for b in boxes]
        self.names = (*thermocouples, *NOISE)
        count = len(thermocouples)
        own, leaks, self._noise, failures, analyser = rng.spawn(5)
        self._offsets_c = own.normal(0, OFFSET_C, count)
        self._leaks = Wander(leaks, plant.interval_s, [LEAK_MIN] * 2 * count)
        self._analyser = Wander(analyser, plant.interval_s, [ANALYSER_MIN] * len(ANALYSER_DRIFT))
        kinds = count * len(Failure)
        self._failures = Spells(events(failures, upsets.fault_every_h, (0.3, 3.0), kinds))
        self._last_c = np.full(count, WET_GAS_C)

    def read(self, hours: Floats, temps_c: Floats, others: dict[str, Floats]) -> Floats:
        """Samples × `names`, from the true temperatures and the true value of each of `NOISE`."""
        temps_c = temps_c.reshape(len(hours), -1)
        leaks, noise = np.hsplit(self._leaks.next(len(hours)), 2)
        read_c = temps_c + (temps_c - WET_GAS_C) * LEAK_SHARE * leaks + NOISE_C * noise
        read_c = (read_c + self._offsets_c).round(1)
        self._fail(hours, read_c)
        drifts = self._analyser.next(len(hours)) * tuple(ANALYSER_DRIFT.values())
        errors = dict(zip(ANALYSER_DRIFT, drifts.T, strict=True))
        values = np.column_stack([others[name] + errors.get(name, 0) for name in NOISE])
        values *= 1 + self._noise.standard_normal(values.shape) * tuple(NOISE.values())
        return np.hstack((read_c, values.round(3)))

    def _fail(self, hours: Floats, read_c: Floats) -> None:
        failures = self._failures.at(hours)
        for i in np.flatnonzero(failures).tolist():
            sensor, failure = divmod(int(failures[i]) - 1, len(Failure))
            if failure == Failure.FROZEN:
                read_c[i, sensor] = (read_c[i - 1] if i else self._last_c)[sensor]
            elif failure != Failure.SPIKING:
                read_c[i, sensor] = 0.0 if failure == Failure.DEAD else np.nan
            # The reading's last digit is as good as a die, and needs no state.
            elif round(read_c[i, sensor] * 10) % 5 == 0:
                read_c[i, sensor] = SPIKE_C
        self._last_c = read_c[-1].copy()
