"""What each strand of the shared server went through, before that server was started."""

from tests.readings import hump
from tests.web.served import live_through
from tests.web.strands import EARLY_M, LATE_M, NORMAL_M, burning


def dead_for(minutes):
    def live(folder):
        live_through(folder, [burning(folder, LATE_M)] * 20, minutes_ago=minutes)

    return live


def stopped(folder):
    cooling = [hump(folder.strand, NORMAL_M, 340 - 8 * at) | {"speed": 0} for at in range(30)]
    live_through(folder, [burning(folder, NORMAL_M)] * 10 + cooling)


def restarting(folder):
    running, standing = burning(folder, NORMAL_M), burning(folder, NORMAL_M, speed=0)
    live_through(folder, [running] * 10 + [standing] * 30 + [burning(folder, LATE_M)] * 10)


def without_speed(folder):
    readings = [burning(folder, NORMAL_M)] * 12 + [burning(folder, LATE_M)] * 4
    live_through(folder, [{n: v for n, v in it.items() if n != "speed"} for it in readings])


def blind(folder):
    live_through(folder, [burning(folder, NORMAL_M)] * 10 + [{"speed": 2.0}] * 6)


def swung(folder):
    live_through(folder, [burning(folder, LATE_M)] * 14 + [burning(folder, EARLY_M)] * 7)


def with_an_outage(folder):
    """Cold from 17:55 to 18:09, under `btt_low: 345`. Then nothing until 18:55."""
    texts = folder.rule_texts()
    changed = texts["thresholds.yaml"].replace("btt_low: 320", "btt_low: 345")
    folder.publish_rules(texts | {"thresholds.yaml": changed}, "a higher limit")
    live_through(folder, [burning(folder, NORMAL_M)] * 15, minutes_ago=51)
    folder.publish_rules(texts, "the usual limit")
    live_through(folder, [burning(folder, NORMAL_M)] * 6)


def nothing(folder):
    pass


DAYS = {
    "dead": dead_for(10),
    "long-dead": dead_for(240),
    "stopped": stopped,
    "restarting": restarting,
    "no-speed": without_speed,
    "blind": blind,
    "swung": swung,
    "outage": with_an_outage,
    **dict.fromkeys(("old", "new", "guarded", "edited", "trained", "shared"), nothing),
}
