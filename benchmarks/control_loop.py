"""The simulated strand of the closed-loop benchmark, and the three ways to run it."""

import math
from typing import NamedTuple

import numpy as np

from sinterwise.decision.creating import texts_with
from sinterwise.decision.knowledge import load_rules
from sinterwise.decision.models import Models
from sinterwise.decision.step import Decider, feed
from sinterwise.decision.training import train
from sinterwise.plant.controls import USUAL
from sinterwise.plant.intake import Intake
from sinterwise.plant.simulator import CALM, Plant, Simulator, Swing

PLANT = Plant()
SPEED, DEPTH, _ = PLANT.usual
UPSETS = CALM._replace(permeability=Swing(drift=1 / PLANT.btp_m, step=1 / PLANT.btp_m))
AIM_M, BAND_M = 72.6, 1.5
"""The aim is the mean measured BTP of the strand when it is left alone."""

DELAY_MIN, WARM_UP_MIN = 3, 120
TRAINING_SEED, TRAINING_DAYS = 999, 14


class Score(NamedTuple):
    outside: float
    """The share of minutes whose measured BTP is outside the band."""
    moves_a_day: float
    output: float
    """Speed times depth, as a multiple of the usual."""


class Tuning(NamedTuple):
    proportional: float
    integral_min: float
    filter_min: float
    deadband_m: float
    """A move is made once the controller's output is this far from the present speed."""
    wait_min: float


class PI:
    """On measured BTP, with the advice's step sizes. It takes BTP to be `gain` times as
    sensitive to speed as it is."""

    def __init__(self, tuning, gain=1.0):
        self.tuning, self.gain = tuning, gain
        self.error_m = self.integral_m = 0.0
        self.waited_min = math.inf

    def decide(self, btp_m, speed, free):
        """Takes one minute's BTP, and gives the new speed if it wants one and is `free` to move."""
        proportional, integral_min, filter_min, deadband_m, wait_min = self.tuning
        self.error_m += (btp_m - AIM_M - self.error_m) / filter_min
        self.integral_m += self.error_m / integral_min
        self.waited_min += free
        shift_m = -proportional * self.error_m - self.integral_m
        wanted = SPEED * (1 + shift_m / AIM_M / self.gain) / speed - 1
        if not free or self.waited_min < wait_min or abs(wanted) * AIM_M * self.gain < deadband_m:
            return None
        self.waited_min = 0
        size = min(max(abs(wanted), USUAL["speed"].smallest_step), USUAL["speed"].largest_step)
        return round(speed * (1 + math.copysign(size, wanted)), 2)


def decider(models=None, gain=1.0, **thresholds):
    """The product as shipped, but for its band, and with its gains `gain` times the true ones."""
    strand = Simulator(PLANT).strand
    controls = strand.controls.model_dump(exclude_none=True)
    for name, settings in controls.items():
        settings["gain"] = gain * USUAL[name].gain
    strand = strand.changed(controls=controls)
    low, high = (strand.geometry.to_box(AIM_M + side * BAND_M) for side in (-1, 1))
    texts = texts_with({"btp_low": low, "btp_high": high, **thresholds})
    return Decider(strand, load_rules(strand, texts), models or Models())


def trained():
    """Models from the plant's past, when an operator moved the controls by eye."""
    untrained = decider()
    past = Simulator(PLANT, UPSETS._replace(operator=True), seed=TRAINING_SEED)
    history = Intake(untrained.strand).history([past.run(days=TRAINING_DAYS).samples])
    return train(history, (), untrained.strand, untrained.rules)[0]


def following_advice(decision, setting, free):
    move = next((action for action in decision.actions if action.direction), None)
    return move and setting._replace(**{move.control: move.suggested})


def under_pi(tuning, gain=1.0):
    controller = PI(tuning, gain)

    def operate(decision, setting, free):
        speed = controller.decide(decision.measurement.btp_m, setting.speed, free)
        return speed and setting._replace(speed=speed)

    return operate


def run(decider, operate, seed, days):
    """Each minute's decision, and the score. A move is made `DELAY_MIN` after it was chosen, and
    meanwhile no other is. With no `operate`, the strand is left alone."""
    simulator, memory = Simulator(PLANT, UPSETS, seed=seed), decider.resume()
    decisions, settings = [], []
    chosen, due = None, 0
    total = WARM_UP_MIN + round(days * 1440)
    while len(decisions) < total:
        # Nothing that is chosen within the delay can take effect within it.
        minutes = due - len(decisions) if chosen else DELAY_MIN
        samples = simulator.run(minutes=minutes if operate else total).samples
        memory, new = feed(memory, samples, decider, quality=False)
        for decision in new:
            decisions.append(decision)
            settings.append(simulator.setting)
            wanted = operate and operate(decision, simulator.setting, free=not chosen)
            if wanted and not chosen:
                chosen, due = wanted, len(decisions) + DELAY_MIN
        if chosen and len(decisions) == due:
            simulator.setting, chosen = chosen, None

    decisions, settings = decisions[WARM_UP_MIN:total], np.array(settings[WARM_UP_MIN:total])
    btp_m = np.array([decision.measurement.btp_m for decision in decisions])
    return decisions, Score(
        1 - np.mean(np.abs(btp_m - AIM_M) <= BAND_M),
        np.diff(settings, axis=0).any(axis=1).sum() / days,
        np.mean(settings[:, 0] * settings[:, 1]) / (SPEED * DEPTH),
    )
