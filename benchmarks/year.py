"""Make a strand folder with a year in its journal: one simulated fortnight, over and over."""

import argparse
from pathlib import Path

from benchmarks.serving_rig import NOW_MS, demo_folder
from sinterwise.decision.step import feed, report_lab
from sinterwise.plant.simulator import Plant, Simulator, Yard
from sinterwise.server.live.strand import LiveStrand
from sinterwise.store.journal.timing import Currency, Timing
from sinterwise.store.journal.writer import JournalWriter
from sinterwise.workflows.demo import DAY_MS

DAYS = 14


def year_folder(root, days=365):
    """It ends at the last midnight. The folder is `root/demo`."""
    folder = demo_folder(root)
    decider, start_ms = folder.decider(), NOW_MS - DAYS * DAY_MS
    made = Simulator(Plant(two_sides=True), yard=Yard(), seed=1, start_ms=start_ms).run(days=DAYS)
    _, decisions = feed(report_lab(decider.resume(), made.lab, decider), made.samples, decider)
    with JournalWriter.open(folder.journal_path, mode="rwc") as journal:
        journal.bind(folder.strand)
        for back_ms in reversed(range(0, days * DAY_MS, DAYS * DAY_MS)):
            first = max(back_ms // DAY_MS + DAYS - days, 0) * 1440
            entries = journal.add_decisions(
                (_earlier(d, back_ms) for d in decisions[first:]), _live
            )
            samples = made.samples.part(slice(first, None))
            samples = samples._replace(time_ms=samples.time_ms - back_ms)
            journal.add_samples(samples, [0] * len(entries), (e.number for e in entries))
            for name, sampled_ms, released_ms, value in made.lab:
                journal.add_lab((name, sampled_ms - back_ms, released_ms - back_ms, value))
            journal.commit()
    LiveStrand(folder).close()  # It rebuilds its memory, once.
    return folder


def _live(time_ms):
    return Currency(Timing.LIVE, time_ms, time_ms + 180_000)


def _earlier(decision, by_ms):
    time_ms = decision.time_ms - by_ms
    return decision._replace(time_ms=time_ms, row=decision.row._replace(time_ms=time_ms))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    print(year_folder(parser.parse_args().root).path)
