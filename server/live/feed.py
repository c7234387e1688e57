"""What the server has learnt of a strand's feed: how often it sends, and whether it still does."""

from collections.abc import Iterable
from typing import NamedTuple

from sinterwise.plant.sensors.intake import NEVER
from sinterwise.store.journal.schema import FOREVER
from sinterwise.store.journal.timing import CLOCK_SLACK_MS, Currency, Timing

LEAST_PERIODS, LEAST_WAIT_MS = 2, 10_000
"""However fast a feed is, it is not dead before this many periods and this time have passed."""

LONGEST_INTERVAL_MS, LONGEST_DELAY_MS = 1_200_000, 900_000
"""A feed that is always slower or later than this is not learnt as usual."""

OUTAGE_FACTOR = 1.25
REMEMBERED = 5


class Feed(NamedTuple):
    """When a strand's samples arrive. It is immutable, so a failed commit can restore it."""

    period_ms: int
    dead_intervals: float
    stamp_ms: int = NEVER
    """The time stamp of the newest sample."""
    arrived_ms: int = NEVER
    expires_ms: int = NEVER
    live_from_ms: int = FOREVER
    """Decisions from this time stamp on are about the present, until the feed expires."""
    was_live: bool = False
    steps_ms: tuple[int, ...] = ()
    """The times between the stamps of the last few samples."""
    beat_ms: int = NEVER
    """The last beat. Arrivals are timed once a period, so that a burst of calls counts as one."""
    waits_ms: tuple[int, ...] = ()
    """At the last few beats, how long the feed had been quiet."""
    delays_ms: tuple[int, ...] = (0,)
    """At the last few beats, how old the newest sample was when it came."""
    clash_ms: int = FOREVER
    """The stamp of the last reading that contradicted a stored one, since the newest sample."""
    stepped_back: bool = False

    @property
    def wait_ms(self) -> int:
        """How long the next sample may take."""
        longest_ms = max(LONGEST_INTERVAL_MS, self.period_ms)
        interval_ms = max(_usual_up_to(longest_ms, it) for it in (self.steps_ms, self.waits_ms))
        interval_ms = interval_ms or self.period_ms
        missed_ms = round(self.dead_intervals * interval_ms)
        return max(missed_ms, LEAST_PERIODS * self.period_ms, LEAST_WAIT_MS)

    def heard(self, stamps_ms: Iterable[int], now_ms: int, *, present: bool = False) -> "Feed":
        """The feed after samples that are newer than all before. `present` says that they are
        live."""
        stamp_ms, steps_ms = self.stamp_ms, self.steps_ms
        for newer_ms in stamps_ms:
            if stamp_ms != NEVER:
                steps_ms = (*steps_ms[1 - REMEMBERED :], newer_ms - stamp_ms)
            stamp_ms = newer_ms
        beat_ms, waits_ms, delays_ms = self.beat_ms, self.waits_ms, self.delays_ms
        age_ms = now_ms - stamp_ms
        if beat_ms == NEVER or now_ms < beat_ms:
            beat_ms = now_ms
        elif now_ms - beat_ms >= 0.9 * self.period_ms:
            delay_ms = age_ms if 0 < age_ms <= LONGEST_DELAY_MS else 0
            waits_ms = (*waits_ms[1 - REMEMBERED :], now_ms - self.arrived_ms)
            beat_ms, delays_ms = now_ms, (*delays_ms[1 - REMEMBERED :], delay_ms)
        learnt = steps_ms, beat_ms, waits_ms, delays_ms
        heard = self.period_ms, self.dead_intervals, stamp_ms, now_ms
        feed = Feed(*heard, NEVER, FOREVER, self.was_live, *learnt)

        wait_ms, delay_ms = feed.wait_ms, age_ms if present else _usual(delays_ms)
        if age_ms < delay_ms + wait_ms:
            expires_ms = min(now_ms, stamp_ms + delay_ms) + wait_ms
            live_from_ms = min(now_ms - delay_ms, stamp_ms) - wait_ms + 1
            return Feed(*heard, expires_ms, live_from_ms, True, *learnt)
        loading = not self.was_live and (self.stamp_ms == NEVER or not self.is_dead(now_ms))
        expires_ms = now_ms + wait_ms if loading else min(self.expires_ms, now_ms)
        return feed._replace(expires_ms=expires_ms)

    def clashed(self, stamp_ms: int, now_ms: int) -> "Feed":
        """After a call with other readings for stored times, and with nothing newer.

        One may be a correction. Two that go forward in time are a clock that has stepped back.
        """
        feed = self._replace(clash_ms=stamp_ms)
        return feed.lost(now_ms)._replace(stepped_back=True) if stamp_ms > self.clash_ms else feed

    def lost(self, now_ms: int) -> "Feed":
        return self._replace(expires_ms=min(self.expires_ms, now_ms))

    def is_dead(self, now_ms: int) -> bool:
        return not self.arrived_ms - CLOCK_SLACK_MS <= now_ms < self.expires_ms

    def currency(self, time_ms: int, arrived_ms: int) -> Currency:
        """For a decision as of `time_ms`."""
        live = time_ms >= self.live_from_ms and arrived_ms < self.expires_ms
        return Currency(Timing.LIVE if live else Timing.HISTORY, arrived_ms, self.expires_ms)


def recalled(feed: Feed, decided: Iterable[tuple[int, Currency]], was_live: bool) -> Feed:
    """Rebuilds a new `feed` after a restart, from the timing of the last few hundred decisions."""
    for time_ms, (timing, arrived_ms, expires_ms) in decided:
        if time_ms < feed.stamp_ms and timing is Timing.LIVE:  # Samples may have been set aside.
            feed = feed._replace(stamp_ms=NEVER)
        if time_ms > feed.stamp_ms:
            feed = feed.heard([time_ms], arrived_ms, present=timing is Timing.LIVE)
        feed = feed._replace(expires_ms=expires_ms)
    return feed._replace(was_live=was_live or feed.was_live)


def _usual(values: tuple[int, ...]) -> int:
    """The median, or the lower of the middle two."""
    return sorted(values)[(len(values) - 1) // 2] if values else 0


def _usual_up_to(longest_ms: int, intervals_ms: tuple[int, ...]) -> int:
    """A longer silence is an outage, unless the feed is always so slow. Several outages must not
    make the next one look usual."""
    usual = tuple([it for it in intervals_ms if it <= OUTAGE_FACTOR * longest_ms])
    return min(_usual(usual or intervals_ms), longest_ms)
