"""Decide whether a strand's answers are about the present. Only this file reads its clock."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from sinterwise.arrays import Ints
from sinterwise.decision.answer import Alert, Decision
from sinterwise.plant.samples import Samples
from sinterwise.plant.sensors.intake import NEVER
from sinterwise.server.live.arrivals import Arrivals, sort_out
from sinterwise.server.live.clocks import Lags, overlapping, stamped_ahead
from sinterwise.server.live.feed import LONGEST_DELAY_MS, Feed, recalled
from sinterwise.server.live.recording import Recorder, Reply
from sinterwise.server.live.silence import dead_feed_alert, server_alert, unknown_since
from sinterwise.server.live.timeline import Timeline
from sinterwise.store.journal.reader import StoredDecision
from sinterwise.store.journal.schema import FOREVER
from sinterwise.store.journal.set_aside import add_aside, move_aside, take_back
from sinterwise.store.journal.timing import Currency, Timing
from sinterwise.store.journal.writer import JournalWriter
from sinterwise.times import Clock

AHEAD = "Stamped by a clock that ran ahead."
CLASHING = "Other readings were already stored for that time."

_WAS_LIVE = "was_live"
_RECALLED_DECISIONS = 400
_LAGS_KEPT_MS = 3_600_000


class Awareness(NamedTuple):
    """All that `Presence` remembers. It is put back when a commit fails."""

    feed: Feed
    flags: tuple[Alert, ...] = ()
    lags: Lags | None = None


class Presence:
    """Takes a strand's samples, and detects a dead feed or a wrong clock."""

    def __init__(self, journal: JournalWriter, timeline: Timeline, clock: Clock) -> None:
        self._journal, self._timeline, self._clock = journal, timeline, clock
        self.recorder = Recorder(journal, timeline, self._add)
        strand, decided = timeline.now.decider.strand, journal.currencies(_RECALLED_DECISIONS)
        feed = Feed(strand.period_s * 1000, strand.screening.dead_intervals)
        feed = recalled(feed, decided, bool(journal.note(_WAS_LIVE)))
        self.awareness = Awareness(feed._replace(stamp_ms=timeline.now.memory.latest_ms))
        self._begin()

    def take(self, samples: Samples, *, quality: bool) -> Reply:
        self._begin()
        self._follow_lags(samples)
        if samples.time_ms[0] > self.awareness.feed.stamp_ms:
            self._hear(samples.time_ms)
            return self._checked(self.recorder.take_new(samples, quality))
        arrivals = self._sort_out(samples)
        feed, new_ms = self.awareness.feed, arrivals.new.time_ms
        if len(newer_ms := new_ms[new_ms > feed.stamp_ms]):
            self._hear(newer_ms)
        elif len(clashing_ms := arrivals.conflicting.time_ms):
            add_aside(self._journal, arrivals.conflicting, CLASHING)
            self._note(feed.clashed(int(clashing_ms[-1]), self._now_ms))
        return self._checked(self.recorder.take_again(arrivals, quality))

    def take_each(self, calls: Sequence[Samples]) -> list[Reply]:
        """As `take` without quality on one after another; but together where that is the same."""
        self._begin()
        samples, (feed, _, lags) = Samples.join(calls), self.awareness
        in_order = (np.diff(samples.time_ms, prepend=feed.stamp_ms) > 0).all()
        catching_up = feed.was_live and samples.time_ms[0] < self._now_ms - feed.wait_ms
        if not in_order or len(samples.time_ms) > len(calls) or lags or catching_up:
            return [self.take(call, quality=False) for call in calls]
        self._hear(samples.time_ms)
        return self.recorder.take_each(samples)

    def present(self) -> StoredDecision | None:
        """The decision for now. None before the first sample."""
        self._begin()
        feed = self.awareness.feed
        if feed.stamp_ms == NEVER:
            return None
        return self._dead() if feed.is_dead(self._now_ms) else self.recorder.present(self._flags)

    def flag(self, name: str, reason: str | None) -> None:
        standing = {alert.name: alert for alert in self.awareness.flags}
        if reason is None:
            standing.pop(name, None)
        else:
            since_ms = standing[name].since_ms if name in standing else self._clock()
            standing[name] = server_alert(name, since_ms, reason)
        self.awareness = self.awareness._replace(flags=tuple(standing.values()))

    def lose_feed(self) -> None:
        self._note(self.awareness.feed.lost(self._clock()))

    def set_aside(self, from_ms: int, until_ms: int, reason: str) -> int:
        count = self._move_aside(from_ms, until_ms, self._names, reason)
        if count and until_ms >= self.awareness.feed.stamp_ms:
            self.lose_feed()
            self.present()
        return count

    def take_back(self, from_ms: int, until_ms: int) -> int:
        """Undoes `set_aside`. Samples that conflict with stored readings are set aside again."""
        self._begin()
        if not (samples := take_back(self._journal, self._names, from_ms, until_ms, self._now_ms)):
            return 0
        arrivals = sort_out(samples, self._names, self._journal)
        add_aside(self._journal, arrivals.conflicting, CLASHING)
        self.recorder.take_again(arrivals, quality=False)
        self._note(self.awareness.feed._replace(stamp_ms=self._timeline.now.memory.latest_ms))
        return len(arrivals.new.time_ms)

    @property
    def _names(self) -> tuple[str, ...]:
        return self._timeline.now.decider.strand.names

    @property
    def _flags(self) -> tuple[Alert, ...]:
        feed, flags, _ = self.awareness
        return flags if feed.stamp_ms >= feed.live_from_ms else ()

    def _begin(self) -> None:
        self._now_ms, self._was_live = self._clock(), self.awareness.feed.was_live

    def _note(self, feed: Feed) -> None:
        self.awareness = Awareness(feed, *self.awareness[1:])

    def _hear(self, stamps_ms: Ints) -> None:
        feed = self.awareness.feed.heard(stamps_ms[-6:].tolist(), self._now_ms)
        if feed.was_live and not self._was_live:
            self._journal.set_note(_WAS_LIVE, True)
        self._note(feed)

    def _add(self, decisions: Iterable[Decision], arrived_ms: int = 0) -> list[StoredDecision]:
        feed, flags, _ = self.awareness
        if flags:
            decisions = (
                d._replace(alerts=d.alerts + flags) if d.time_ms >= feed.live_from_ms else d
                for d in decisions
            )
        currency = partial(feed.currency, arrived_ms=arrived_ms or self._now_ms)
        return self._journal.add_decisions(decisions, currency, backfill=self._was_live)

    def _checked(self, reply: Reply) -> Reply:
        """Only a strand that has never been live answers old samples in full."""
        feed, entry = self.awareness.feed, reply.entry
        if feed.is_dead(self._now_ms) and (feed.was_live or feed.stepped_back):
            return reply._replace(entry=self._dead() or entry, earlier=())
        if entry.currency.timing is Timing.LIVE and self._now_ms >= entry.currency.expires_ms:
            past = entry.currency._replace(timing=Timing.HISTORY)
            return reply._replace(entry=entry._replace(currency=past))
        return reply

    def _dead(self) -> StoredDecision | None:
        (feed, flags, _), last = self.awareness, self._journal.latest()
        cause = dead_feed_alert(feed, self._now_ms, self._timeline.now.decider.strand.zone)
        if not last:
            return None
        if last.currency.timing is Timing.DEAD:
            cause = cause._replace(since_ms=last.decision.alerts[0].since_ms)
            if (last.decision.time_ms, last.decision.alerts) == (feed.stamp_ms, (cause, *flags)):
                return last
        said = last.decision
        if said.time_ms != feed.stamp_ms:  # Its sample was set aside.
            said = self._timeline.decide_again(feed.stamp_ms) or said
        currency = Currency(Timing.DEAD, feed.arrived_ms, feed.expires_ms)
        dead = unknown_since(said, (cause, *flags))
        since_ms = min(cause.since_ms, feed.stamp_ms + feed.wait_ms)  # By the samples' clock.
        return self._journal.add_dead(dead, currency, since_ms if feed.was_live else None)

    def _sort_out(self, samples: Samples) -> Arrivals:
        """For a call that does not start after the newest stored sample."""
        journal, names, feed = self._journal, self._names, self.awareness.feed
        arrivals, newest = sort_out(samples, names, journal), samples.part(slice(-1, None))
        time_ms = int(newest.time_ms[0])
        unheard = time_ms in arrivals.new.time_ms or time_ms in arrivals.conflicting.time_ms
        if unheard and time_ms > journal.oldest_checkpoint_ms():
            signals = stamped_ahead(newest, names, feed, self._now_ms, journal)
            if signals is not None:
                self._move_aside(time_ms, FOREVER, [*compress(names, signals)], AHEAD)
                return sort_out(samples, names, journal)
        return arrivals.without(overlapping(arrivals.new, names, feed, journal))

    def _move_aside(self, from_ms: int, until_ms: int, names: Sequence[str], reason: str) -> int:
        journal, timeline = self._journal, self._timeline
        if count := move_aside(journal, from_ms, until_ms, names, reason, self._clock()):
            if until_ms > journal.oldest_checkpoint_ms():
                timeline.rewind(from_ms)
            feed = self.awareness.feed._replace(stamp_ms=timeline.now.memory.latest_ms)
            self.awareness = Awareness(feed, self.awareness.flags)
        return count

    def _follow_lags(self, samples: Samples) -> None:
        feed, _, lags = self.awareness
        front_ms = max(feed.stamp_ms, int(samples.time_ms[-1]))
        if lags is None and samples.time_ms[-1] >= feed.stamp_ms:
            self._timeline.awaited_ms = None
            return
        if lags is None or len(lags.seen_ms) != len(self._names):
            lags = Lags.none(len(self._names))
        lags = lags.after(samples, front_ms)
        over = front_ms - lags.front_ms > _LAGS_KEPT_MS and lags.front_ms
        self.awareness = self.awareness._replace(lags=None if over else lags)
        self._timeline.awaited_ms = lags.awaited_ms
        lag_ms = 0 if over else lags.steady_ms.max()
        signal = self._names[lags.steady_ms.argmax()]
        reason = (
            f"The feed of {signal} runs too far behind the others to be used. "
            "Check the clocks of the senders."
        )
        self.flag("feeds_apart", reason if lag_ms > LONGEST_DELAY_MS else None)
