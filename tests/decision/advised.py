"""Advice on readings a minute apart, on the papers' strand: normal from 70.9 to 74.5 m."""

from sinterwise.decision.knowledge import load_rules, shipped_texts
from sinterwise.decision.models import Models
from sinterwise.decision.step import Decider, feed
from sinterwise.plant.settings.strand import Strand
from tests.readings import samples

RULES = load_rules(Strand(), shipped_texts())
EARLY, MIDDLE, LATE = 69.5, 72.7, 76.0


def reading(btp_m, btt_c=340, **others):
    usual = {"speed": 2.0, "damper": 70, "bed_depth": 650}
    values = {"btp_m": btp_m, "btt_c": btt_c} | usual | others
    return {name: value for name, value in values.items() if value is not None}


def decide(readings, rules=RULES, every_s=None, **settings):
    strand = Strand(**settings)
    decider = Decider(strand, rules, Models())
    by_second = {(every_s or strand.period_s) * i: values for i, values in enumerate(readings)}
    return feed(decider.resume(), samples(strand, by_second), decider)[1]


def moves(decision):
    return [action for action in decision.actions if action.direction]


def said(decision):
    return [action.rule.id for action in decision.actions]
