"""A simulated year from an empty folder, with nobody touching it; and calls during a retraining.

python -m benchmarks.unattended [--months 12] [--period 60]
"""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.serving_rig import DAY_MS, NOW_MS, print_table, served
from sinterwise.cli.sending import sample_messages
from sinterwise.decision.step import Decider
from sinterwise.plant.sensors.intake import Intake
from sinterwise.plant.simulator import Plant, Simulator
from sinterwise.server.grpc.limits import Limits
from sinterwise.server.live.arrivals import LabReport
from sinterwise.server.served import ServedStrand
from sinterwise.store.journal.reader import Journal
from sinterwise.v1 import sinter_pb2 as pb
from sinterwise.web.launch import SharedClock
from sinterwise.workflows.init import create_folder
from sinterwise.workflows.replay import replay
from sinterwise.workflows.scoring import outcomes_of
from sinterwise.workflows.training import train

MONTH_DAYS, EARLIER_MONTHS = 30, 2
"""A fresh model learns from the two months before its own. The server never sees the first two."""

START_MS = NOW_MS - 500 * DAY_MS


def month(number, strand):
    """Each has another ore, speed and BTT. The thermocouples drift by 5% over the year."""
    random = np.random.default_rng(number)
    speed, btt_c = 2.0 * random.uniform(0.85, 1.15), random.uniform(335, 360)
    plant = Plant(speed=speed, btt_c=btt_c, interval_s=strand.period_s)
    start_ms, ore = START_MS + number * MONTH_DAYS * DAY_MS, random.normal(0, 0.6)
    samples, lab, *_ = Simulator(plant, seed=number, start_ms=start_ms).run(days=MONTH_DAYS)
    season = 2 * np.pi * (samples.time_ms - START_MS) / (365 * DAY_MS)
    boxes = [signal.is_thermocouple for signal in strand.columns]
    samples.values[:, boxes] *= 1 + 0.05 * np.sin(season)[:, None]
    samples.values[:, strand.names.index("mix_fe")] += ore
    return samples, [r._replace(value=r.value + ore * (r.name == "tfe")) for r in lab]


def live_through(server, samples, lab):
    """Three hours at a call. Simulated time stands still while a training runs."""
    period_s = server.live.decider.strand.period_s
    for first in range(0, len(samples.time_ms), count := 3 * 3600 // period_s):
        part = samples.part(slice(first, first + count))
        from_ms, to_ms = part.time_ms[0] - 1000 * period_s, part.time_ms[-1]
        reports = [LabReport(r, True) for r in lab if from_ms < r.released_ms <= to_ms]
        server.clock.set(int(to_ms))
        server.live.settle(server.live.take(part, reports)[1])
        server.tend()
        while server.retrainer.running:
            time.sleep(0.2)
        server.refresh()
        assert not server.problems, server.problems


def skills(decisions, lab, strand):
    """The means of the forecasts and of the lab targets."""
    outcomes = outcomes_of(decisions, lab, strand)
    return [
        fmean(
            o.tally().skill for subject, o in outcomes.items() if bool(subject.horizon_s) == ahead
        )
        for ahead in (True, False)
    ]


def fresh_skills(months, strand, rules):
    history = Intake(strand).history(samples for samples, _ in months)
    lab, day = [r for _, results in months for r in results], 86_400 // strand.period_s
    start = EARLIER_MONTHS * MONTH_DAYS * day
    known = [result for result in lab if result.released_ms <= history.time_ms[start - 1]]
    models, _ = train(history.part(slice(start)), known, strand, rules)
    decisions = replay(
        history.part(slice(start - 2 * day, None)), lab, Decider(strand, rules, models)
    )
    return skills((d for d in decisions if d.time_ms >= history.time_ms[start]), lab, strand)


def year(folder, count):
    strand = folder.strand
    months = [month(number, strand) for number in range(EARLIER_MONTHS)]
    with closing(ServedStrand(folder, Limits(), SharedClock(START_MS))) as server:
        for number in range(count):
            samples, lab = month(EARLIER_MONTHS + number, strand)
            months, before = [*months[-EARLIER_MONTHS:], (samples, lab)], folder.models.history()
            live_through(server, samples, lab)
            with Journal.open(folder.journal_path) as journal:
                periods = journal.periods(samples.time_ms[0].item() - 1)
                ours = skills((entry.decision for entry in periods), journal.lab(), strand)
            fresh = fresh_skills(months, strand, folder.load_rules())
            figures = (f"{s:.3f}" for pair in zip(ours, fresh, strict=True) for s in pair)
            row = number + 1, len(folder.models.history()) - len(before), *figures
            print(row, flush=True)
            yield row


def calls_while_retraining(folder, number):
    """A backfill of three weeks makes a training due. Then 20 calls a second, until it is live."""
    strand = folder.strand
    samples, _ = month(number, strand)
    messages = sample_messages(samples, strand)
    with served(folder) as (_, stub):
        backfill = [next(messages) for _ in range(21 * 86_400 // strand.period_s)]
        old, waits_ms = stub.Predict(pb.PredictRequest(samples=backfill)).model_version, []
        answers_since = 0
        for message in messages:
            started = time.perf_counter()
            answer = stub.Advise(pb.AdviseRequest(samples=[message]), timeout=5)
            waits_ms.append(1000 * (time.perf_counter() - started))
            if (answers_since := answers_since + (answer.prediction.model_version != old)) > 20:
                break
            time.sleep(0.05)
    assert answers_since, "no new model went live"
    p50, p99 = np.percentile(waits_ms, [50, 99])
    print(
        f"{len(waits_ms)} calls: p50 {p50:.1f} ms, p99 {p99:.1f} ms, worst {max(waits_ms):.0f} ms"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", type=int, default=12)
    parser.add_argument("--calls", action="store_true", help="Time calls instead.")
    parser.add_argument(
        "--period", type=int, default=60, help="Seconds. A year of 60 takes an hour."
    )
    options = parser.parse_args()
    strand = Simulator(Plant()).strand.changed(period_s=options.period)
    with tempfile.TemporaryDirectory() as work:
        folder = create_folder(Path(work, "strand"), strand)
        if options.calls:
            samples, lab = month(0, strand)
            history = Intake(strand).history([samples.part(slice(2880))])
            folder.publish_models(train(history, lab, strand, folder.load_rules())[0], "two days")
            return calls_while_retraining(folder, 1)
        headers = "month", "new models", "forecasts", "fresh", "quality", "fresh"
        return print_table(headers, [*year(folder, options.months)])


if __name__ == "__main__":
    main()
