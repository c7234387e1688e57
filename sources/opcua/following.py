"""Follow an OPC UA server for as long as one connection lasts.

Every connection starts afresh: find the nodes, subscribe, fill the gap from the history. Nothing
rests on the server remembering an earlier session, which it does not after a restart.
"""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from statistics import median_high

from asyncua import ua

from sinterwise.errors import InputError
from sinterwise.sources.following import Outlet, SourceState, StrandSource
from sinterwise.sources.opcua.clock import AHEAD_MS, StampClock
from sinterwise.sources.opcua.connection import Session, connected
from sinterwise.sources.opcua.history import HistoryReader
from sinterwise.sources.opcua.nodes import Nodes, find_nodes
from sinterwise.sources.opcua.sampling import LEAST_QUIET_MS, Cadence, Change, Sampler
from sinterwise.sources.opcua.subscription import Subscription
from sinterwise.times import system_clock

INTERVAL_S, CATCH_UP_S = 1, 3600

LOOK_AGAIN_S = 10
"""Nodes come, go and move when a controller gets a new program, even on a live connection."""


def follow_server(source: StrandSource, outlet: Outlet) -> None:
    async def follow() -> None:
        async with connected(source.settings, source.folder) as session:
            await _Follower(source, outlet, session).run()

    async def until_stopping() -> None:
        task = asyncio.create_task(follow())
        while not (task.done() or outlet.stopping.is_set()):
            await asyncio.wait([task], timeout=0.2)
        while task.cancel():  # A cancellation is lost if it strikes just as a wait ends.
            await asyncio.wait([task], timeout=3)
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(until_stopping())


class _Follower:
    _nodes: Nodes
    _clock: StampClock
    _sampler: Sampler

    def __init__(self, source: StrandSource, outlet: Outlet, session: Session) -> None:
        self._source, self._outlet, self._session = source, outlet, session
        self._signals = source.settings.signals(source.strand.columns)
        self._step_ms = round((source.settings.interval_s or INTERVAL_S) * 1000)
        self._words = {i for i, signal in enumerate(source.strand.columns) if signal.word}
        self._subscription = Subscription(
            session, self._step_ms, source.settings.timeout_s, self._words
        )
        self._gap_warnings: list[str] = []
        self._opened_ms: int | None = None
        """The tick of the subscription's first values, until the first change has come."""

    async def run(self) -> None:
        self._nodes = await self._find_nodes()
        if not self._nodes.found:
            command = f"sinterwise inspect {self._source.folder} {self._source.settings.url}"
            raise InputError(
                "none of the strand's tags can be read\n  "
                + "\n  ".join(self._by_cause(self._nodes.missing))
                + f"\n  help: `{command}` lists the nodes"
            )
        await self._catch_up(await self._subscription.open(self._nodes.found))
        look_at = time.monotonic() + LOOK_AGAIN_S
        while True:
            await self._take_news()
            faults = self._by_cause(self._nodes.missing | self._subscription.faults)
            warnings = faults + self._clock.warnings() + self._gap_warnings
            await asyncio.to_thread(self._outlet.report, SourceState.CONNECTED, warnings)
            if time.monotonic() > look_at:
                if await self._nodes_have_changed():
                    return
                look_at = time.monotonic() + LOOK_AGAIN_S

    async def _find_nodes(self) -> Nodes:
        learnt = self._outlet.position.get("namespaces", {})
        known = {
            int(index): uri for index, uri in learnt.items()
        } | self._source.settings.namespaces
        return await find_nodes(self._session, self._signals, known)

    async def _nodes_have_changed(self) -> bool:
        found = (await self._find_nodes()).found
        # A node that was deleted and made again is there, but its subscription is dead.
        return found != self._nodes.found or any(c in found for c in self._subscription.lost())

    async def _catch_up(self, first: list[Change]) -> None:
        """From the last stored sample to `first`, the values with which the subscription began."""
        source, position = self._source, self._outlet.position
        error_ms, now_ms = await self._session.clock_error_ms(), system_clock()
        # A server stamps a bad value with the time at which it was asked.
        stamps = [c.stamp_ms for c in first if c.stamp_ms and not math.isnan(c.value)]
        newest_ms = max(stamps, default=now_ms - error_ms)
        self._clock = StampClock(position.get("offset_ms", 0), error_ms, now_ms - newest_ms)
        offset_ms = self._clock.offset_ms
        newest_ms = min(newest_ms + offset_ms, now_ms + AHEAD_MS)

        catch_up_s = (
            CATCH_UP_S if source.settings.catch_up_s is None else source.settings.catch_up_s
        )
        start_ms = max(newest_ms - round(catch_up_s * 1000) - 1, source.stored_ms)
        after_ms = position.get("after_ms", start_ms - start_ms % self._step_ms)
        settle_ms, usual_ms = self._subscription.settle_ms, position.get("usual_ms", LEAST_QUIET_MS)
        columns = [self._signals.get(i, other) for i, other in enumerate(source.strand.columns)]
        cadence = Cadence(self._step_ms, source.strand.period_s * 1000, settle_ms)
        self._sampler = sampler = Sampler(columns, cadence, after_ms, usual_ms)
        steady = [c for c in first if c.stamp_ms and c.stamp_ms + offset_ms <= after_ms]
        sampler.recorded(steady, offset_ms)
        await self._fill(after_ms, sampler.tick_of(newest_ms) - self._step_ms)
        sampler.opened(first, newest_ms, now_ms)
        self._opened_ms = sampler.tick_of(newest_ms)

    async def _fill(self, after_ms: int, until_ms: int) -> None:
        history = HistoryReader(self._session, self._nodes.found, self._words)
        offset_ms = self._clock.offset_ms
        after_ms -= after_ms % self._step_ms
        windows = history.windows(after_ms - offset_ms, until_ms - offset_ms, self._step_ms)
        try:
            async for changes in windows:
                await asyncio.to_thread(self._outlet.report, SourceState.CATCHING_UP)
                self._sampler.recorded(changes, offset_ms)
                await self._store(0)
        except (ua.UaStatusCodeError, TimeoutError):
            await self._session.namespaces()  # If the connection is lost, the next one fills it.
            history.nodes.clear()
        unfilled = len(self._nodes.found) - len(history.nodes)
        if unfilled and self._outlet.position and until_ms - after_ms > 60_000:
            self._gap_warnings = [
                f"the server gave no history for {unfilled} of {len(self._nodes.found)} tags, so "
                f"they lack the {(until_ms - after_ms) / 60_000:,.0f} min before this connection"
            ]

    async def _take_news(self) -> None:
        arrivals, confirmed_ms = await self._subscription.news()
        for arrived_ms, changes in arrivals:
            if stamps := [change.stamp_ms for change in changes if change.stamp_ms]:
                self._clock.observe(median_high(stamps), arrived_ms)
                await self._fill_before(min(min(stamps) + self._clock.offset_ms, arrived_ms))
            self._sampler.arrived(changes, self._clock.offset_ms, arrived_ms)
        await self._store(confirmed_ms)

    async def _fill_before(self, change_ms: int) -> None:
        """A server that has just started may write a backlog at once. A subscription sees only the
        last of those values, so the history is read again up to the first change."""
        opened_ms, self._opened_ms = self._opened_ms, None
        until_ms = self._sampler.tick_of(change_ms) - self._step_ms
        if opened_ms is not None and until_ms > opened_ms >= self._sampler.latest_ms:
            await self._fill(opened_ms, until_ms)

    async def _store(self, confirmed_ms: int) -> None:
        if (samples := self._sampler.take(confirmed_ms)) is None:
            return
        position = {
            "after_ms": self._sampler.latest_ms,
            "usual_ms": self._sampler.usual_ms,
            "offset_ms": self._clock.offset_ms,
            "namespaces": {str(index): uri for index, uri in self._nodes.namespaces.items()},
        }
        # In a thread, so that messages are still timed as they arrive.
        await asyncio.to_thread(self._outlet.store, position, samples)

    def _by_cause(self, faults: Mapping[int, str]) -> list[str]:
        columns = defaultdict(list)
        for column, cause in sorted(faults.items()):
            columns[cause].append(column)
        names = self._source.strand.names
        return [
            f"{names[first]} ({self._signals[first].tag})"
            + (f" and {len(others)} more" if others else "")
            + f": {cause}"
            for cause, (first, *others) in columns.items()
        ]
