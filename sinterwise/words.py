"""The one table of words for each state and fault, on the command line, the page and in reports.

It is keyed by name, so that a client can use it without loading the rest.
"""

import math
from typing import NamedTuple

STATES = {
    "normal": "normal",
    "under_burning": "under-burning",
    "over_burning": "over-burning",
    "unknown": "unknown",
}


class FaultWords(NamedTuple):
    """What one kind of fault is called, in the API and for people."""

    problem: str
    """Its name in the API."""
    words: str


FAULTS = {
    "SILENT": FaultWords("PROBLEM_SILENT", "no reading"),
    "BAD": FaultWords("PROBLEM_NOT_A_NUMBER", "bad reading"),
    "IMPOSSIBLE": FaultWords("PROBLEM_IMPOSSIBLE", "impossible reading"),
    "SPIKE": FaultWords("PROBLEM_SPIKE", "spike"),
    "FROZEN": FaultWords("PROBLEM_FROZEN", "frozen"),
    "MISFIT": FaultWords("PROBLEM_UNLIKE_NEIGHBOURS", "unlike its neighbours"),
    "WRONG_UNIT": FaultWords("PROBLEM_WRONG_UNIT", "in another unit"),
    "UNKNOWN_SIGNAL": FaultWords("PROBLEM_UNKNOWN_SIGNAL", "not a signal of this strand"),
}
"""By the names of `Fault`. The last is a fault of a request, and has no column."""

_VERBS = {1: "raise", -1: "lower", 0: "diagnosis"}


def action_name(direction: int, control: str) -> str:
    """As in the tables of periods and events, such as `lower speed`."""
    return f"{_VERBS[direction]} {control}".strip()


EVENTS = {
    "state": "The state became {name}. {text}",
    "operation running": "The strand is running.",
    "operation stopped": "The strand stopped.",
    "operation restarting": "The strand is restarting.",
    "operation unknown": "It is not known whether the strand is running.",
    "alert": "Alert: {text}",
    "move": "Advice: {move} {text}",
    "diagnosis": "Advice: {text}",
    "rules": "Rules {name} came into use.",
    "model": "Model {name} came into use.",
    "set_aside": "{samples:,} samples from {first} to {last} were set aside. {text}",
    "set_aside undone": "{samples:,} samples from {first} to {last} were taken back.",
    "acknowledged": "{person} acknowledged the alert “{name}”. {text}",
    "shelved": "{person} shelved the alert “{name}” until {until}: {text}",
    "unshelved": "{person} took the alert “{name}” off the shelf.",
    "accepted": "{person} accepted the advice to {name}. {text}",
    "declined": "{person} declined the advice to {name}: {text}",
    "note": "{person} noted: {text}",
    "followed": "The advice to {name} was followed.",
    "lapsed": "The advice to {name} ended, and the control had not been moved.",
    "unseen": "The advice to {name} ended. The control's signal did not come, so no move was seen.",
}
"""By an event's kind and name, or else by its kind."""

ON_HISTORY = "(Decided afterwards, on old samples.)"
ALERT_CLEARED = "The alert “{name}” cleared after {lasted}."

UNKNOWN = "–"

_TITLES = {
    "btp_m": "BTP",
    "btt_c": "BTT",
    "brp_m": "Burn-rise point",
    "box_temps": "Wind-box temperatures",
    "box_suctions": "Wind-box suctions",
    "lab_trend": "Trend of the lab's results",
    "speed": "Strand speed",
    "main_temp": "Main duct",
    "ignition_temp": "Ignition",
}
_FORMULAS = {
    name.lower(): name for name in ("TFe", "Fe", "FeO", "CaO", "MgO", "SiO2", "Al2O3", "LOI")
}


def spaced(name: str) -> str:
    return name.replace("_", " ")


def title(name: str) -> str:
    """Of a signal or a lab target, such as `TFe` or `Strand speed`."""
    text = _TITLES.get(name) or " ".join(_FORMULAS.get(word, word) for word in name.split("_"))
    return text[:1].upper() + text[1:]


def duration(seconds: float) -> str:
    if not math.isfinite(seconds):
        return UNKNOWN
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 48:
        return f"{round(hours / 24)} days"
    if not hours:
        return f"{minutes} min"
    return f"{hours} h {minutes} min" if minutes else f"{hours} h"


_TARGETS = {"tfe": "TFe", "feo": "FeO", "cao": "CaO", "sio2": "SiO₂", "mgo": "MgO", "btp": "BTP"}


def target_name(name: str) -> str:
    """A lab result's name, as it stands in a sentence."""
    return _TARGETS.get(name, spaced(name))
