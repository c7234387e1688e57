"""A simulated strand, for the demo, the tests and the closed-loop benchmark."""

from sinterwise.plant.simulator.scenario import CALM, Plant, Swing, Upsets
from sinterwise.plant.simulator.simulation import Simulator, Stretch

__all__ = ["CALM", "Plant", "Simulator", "Stretch", "Swing", "Upsets"]
