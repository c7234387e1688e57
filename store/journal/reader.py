"""A strand's journal in SQLite: every sample, lab result and decision. This file reads it.

Readers never hold up the server that writes, and may be in other processes.
"""

import json
import math
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import zstandard

from sinterwise.arrays import Ints
from sinterwise.decision.answer import Accuracy, Decision
from sinterwise.plant.lab import LabResult
from sinterwise.plant.samples import Samples
from sinterwise.plant.sensors.intake import NEVER
from sinterwise.sources.following import SourceState, SourceStatus
from sinterwise.sources.readings import merge_parts
from sinterwise.store.journal import records
from sinterwise.store.journal.connecting import connect
from sinterwise.store.journal.errors import explained
from sinterwise.store.journal.event_reader import EventReader
from sinterwise.store.journal.schema import FOREVER, PART_BITS
from sinterwise.store.journal.timing import Currency, Timing
from sinterwise.store.packing import unpack

SOURCES_NOTE = "sources"

_CHUNK = 20_000
_SAMPLES = "SELECT s.key, layout, decision, body FROM samples s"
_CURRENCY = f"""
coalesce(timing, iif(arrived_ms - decisions.time_ms < 900000, '{Timing.LIVE}', '{Timing.HISTORY}')),
arrived_ms, coalesce(expires_ms, arrived_ms + 180000)
"""
"""A decision of format 1 has neither timing nor expiry. It gets those of a feed by the minute."""


class StoredDecision(NamedTuple):
    """A decision as the journal keeps it."""

    number: int
    digest: str
    """A hash of its content, so that an id keeps its meaning after a backup is restored."""
    currency: Currency
    names: tuple[str, ...]
    """The signals of `decision.row`. They are the strand's at that time."""
    decision: Decision
    event_ids: Sequence[int] = ()
    """Of its alerts, and then of its actions. One that was never the present decision has none."""

    @property
    def id(self) -> str:
        return f"{self.number}-{self.digest}"

    @property
    def alert_ids(self) -> Sequence[int]:
        count = len(self.decision.alerts)
        return self.event_ids[:count] or [0] * count

    @property
    def action_ids(self) -> Sequence[int]:
        return self.event_ids[len(self.decision.alerts) :] or [0] * len(self.decision.actions)


def number_in(decision_id: str) -> int | None:
    found = re.fullmatch(r"([0-9]{1,18})-[0-9a-f]+", decision_id.strip())
    return int(found[1]) if found else None


class _Reading(NamedTuple):
    """What it takes to read the decisions of one context."""

    names: tuple[str, ...]
    like: zstandard.ZstdDecompressor
    decode: Callable[[bytes], Decision]


class Journal(EventReader):
    """One connection, for one thread at a time. Opening one is cheap."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        super().__init__(path, connection)
        self._plain = records.decompressor()
        self._context = lru_cache(maxsize=8)(self._read_context)

    @classmethod
    def open(cls, path: Path, *, mode: str = "ro") -> Self:
        """`mode` is SQLite's: `ro` to read, `rw` to write, `rwc` to create the journal too."""
        db = connect(path, mode)
        try:
            return cls(path, db)
        except BaseException:
            db.close()
            raise

    @classmethod
    def open_any_format(cls, path: Path) -> Self:
        """Only for its samples and lab results, which every format holds in the same way."""
        return cls(path, connect(path, "ro", oldest_format=1))

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def samples(
        self, names: Sequence[str], after_ms: int = NEVER, until_ms: int = FOREVER
    ) -> Iterator[Samples]:
        """Chunks in time order, with a column for each of `names`, whatever was stored."""
        query = f"{_SAMPLES} WHERE key >= ? AND key < ? ORDER BY key LIMIT {_CHUNK}"
        while rows := self._query(query, _first_key(after_ms + 1), _first_key(until_ms + 1)):
            chunk = merge_parts(self.parts(names, rows))
            # A full chunk may end among the parts of one time; the next one then starts with it.
            chunk = chunk.part(slice(-1)) if len(rows) == _CHUNK else chunk
            after_ms = int(chunk.time_ms[-1])
            yield chunk

    def parts_at(self, names: Sequence[str], time_ms: Ints) -> tuple[Samples, Ints]:
        """What was stored for these times, part by part, and the decision that answered each."""
        rows = self._query(
            f"{_SAMPLES}, json_each(?) t WHERE s.key BETWEEN t.value AND t.value + ?",
            json.dumps((time_ms << PART_BITS).tolist()),
            2**PART_BITS - 1,
        )
        return self.parts(names, rows), np.array([row[2] for row in rows], np.int64)

    def parts(self, names: Sequence[str], rows: list[Any]) -> Samples:
        """From rows of the samples' table."""
        time_ms = np.array([row[0] >> PART_BITS for row in rows], np.int64)
        shape = len(rows), len(names)
        parts = Samples(time_ms, np.full(shape, np.nan), np.zeros(shape, np.bool_))
        start = 0
        for layout, group in groupby(rows, itemgetter(1)):
            stored = self._layout(layout)
            with explained(self.path):
                bodies = [self._plain.decompress(row[3]) for row in group]
            values, sent = records.decode_samples(bodies, len(stored))
            into = parts.part(slice(start, start := start + len(bodies)))
            was = {name: column for column, name in enumerate(stored)}
            targets = [column for column, name in enumerate(names) if name in was]
            sources = [was[names[column]] for column in targets]
            into.values[:, targets], into.sent[:, targets] = values[:, sources], sent[:, sources]
        return parts

    def lab(
        self, *, sampled_after_ms: int = NEVER, after_number: int = 0, until_number: int = FOREVER
    ) -> list[LabResult]:
        """By release time, and then as reported. A retest is one more; a withdrawal is NaN."""
        rows = self._query(
            "SELECT name, sampled_ms, released_ms, value FROM lab "
            "WHERE sampled_ms > ? AND number > ? AND number <= ? ORDER BY released_ms, number",
            sampled_after_ms,
            after_number,
            until_number,
        )
        return [LabResult._make((*row, math.nan if v is None else v)) for *row, v in rows]

    def latest_lab_ms(self) -> int | None:
        """When the newest lab sample with a result was taken."""
        rows = self.select("sampled_ms FROM lab WHERE value NOT NULL ORDER BY 1 DESC LIMIT 1")
        return rows[0][0] if rows else None

    def latest(self, *, dead: bool = True) -> StoredDecision | None:
        """The strand's newest decision; with `dead` false, the newest that was made on samples."""
        which = "" if dead else f"WHERE timing IS NOT '{Timing.DEAD}'"
        return next(self._entries(f"{which} ORDER BY number DESC LIMIT 1"), None)

    def currencies(self, count: int) -> list[tuple[int, Currency]]:
        """The time and `Currency` of the newest decisions, in the order that they were made."""
        rows = self.select(
            f"time_ms, {_CURRENCY} FROM decisions ORDER BY number DESC LIMIT ?", count
        )
        return [(time_ms, Currency(Timing(timing), *ms)) for time_ms, timing, *ms in rows[::-1]]

    def select(self, what: str, *arguments: object) -> list[Any]:
        return self._query(f"SELECT {what}", *arguments)

    def numbered(self, number: int) -> StoredDecision | None:
        return next(self._entries("WHERE number = ?", number), None)

    def find(self, decision_id: str) -> StoredDecision | None:
        entry = self.numbered(number_in(decision_id) or 0)
        return entry if entry and entry.id == decision_id.strip() else None

    def continues(self, decision_id: str) -> bool:
        """Whether it holds this decision, or has pruned it. One restored from a backup may not."""
        number = number_in(decision_id) or 0
        if entry := self.numbered(number):
            return entry.id == decision_id.strip()
        return number < self.last_number()

    def last_number(self) -> int:
        return int(self._row("SELECT coalesce(max(number), 0) FROM decisions")[0])

    def decisions_after(
        self, number: int, most: int, *, periods_only: bool = False
    ) -> tuple[list[StoredDecision], int]:
        """The new decisions among the next `most`, and the number to continue from.

        A late sample has old periods decided again, which is no news: their first decision stands.
        """
        query = "SELECT number, decision FROM decisions LEFT JOIN periods USING (time_ms)"
        standing = dict(self._query(f"{query} WHERE number > ? ORDER BY 1 LIMIT ?", number, most))
        wanted = [n for n, at_end in standing.items() if not periods_only or (at_end or 0) >= n]
        which = "WHERE number IN (SELECT value FROM json_each(?)) ORDER BY number"
        news = [
            entry
            for entry in self._entries(which, json.dumps(wanted))
            if (
                (standing[entry.number] or 0) >= entry.number
                if entry.decision.row.closed
                else not periods_only
            )
        ]
        return news, max(standing, default=number)

    def periods(
        self, after_ms: int = NEVER, until_ms: int = FOREVER, *, limit: int = -1
    ) -> Iterator[StoredDecision]:
        """The decision at the end of each closed period, in time order."""
        return self._entries(
            "JOIN periods p ON number = p.decision "
            "WHERE p.time_ms > ? AND p.time_ms <= ? ORDER BY p.time_ms LIMIT ?",
            *(after_ms, until_ms, limit),
        )

    def period_figures(self, after_ms: int, until_ms: int) -> list[Any]:
        """The end, state, operation, BTP and BTT of each period, with no decision decoded."""
        return self._query(
            "SELECT time_ms, state, operation, btp_m, btt_c FROM periods "
            "WHERE time_ms > ? AND time_ms <= ? AND state NOT NULL ORDER BY time_ms",
            after_ms,
            until_ms,
        )

    def period_ends(self, after_ms: int = NEVER, until_ms: int = FOREVER) -> tuple[int, int]:
        """Of the first and the last period in the range. Both are 0 if it has none."""
        query = "SELECT coalesce({}(time_ms), 0) FROM periods WHERE time_ms > ? AND time_ms <= ?"
        first, last = (self._row(query.format(e), after_ms, until_ms)[0] for e in ("min", "max"))
        return first, last

    def period_cuts(self, after_ms: int, until_ms: int, count: int) -> list[int]:
        """Times that cut the range's periods into spans of `count`, with both of its ends."""
        query = "time_ms FROM periods WHERE time_ms > ? ORDER BY 1 LIMIT 1 OFFSET ?"
        cuts, (_, last_ms) = [after_ms], self.period_ends(after_ms, until_ms)
        while last_ms and cuts[-1] < last_ms:
            cuts += min([(last_ms,), *self.select(query, cuts[-1], count - 1)])
        return cuts

    def period_at(self, time_ms: int) -> StoredDecision | None:
        """The last period that had closed by `time_ms`."""
        end_ms = self._row("SELECT max(time_ms) FROM periods WHERE time_ms <= ?", time_ms)[0]
        return None if end_ms is None else next(self.periods(end_ms - 1, end_ms), None)

    def decision_at(self, time_ms: int) -> StoredDecision | None:
        """The last that had been made by `time_ms`, in mid-period too."""
        answered = "SELECT decision FROM samples WHERE key < ? ORDER BY key DESC LIMIT 1"
        answer = self._entries(f"WHERE number = ({answered})", _first_key(time_ms + 1))
        found = filter(None, (self.period_at(time_ms), *answer, self.latest(dead=False)))
        made = [entry for entry in found if entry.decision.time_ms <= time_ms]
        return max(made, key=lambda entry: entry.decision.time_ms, default=None)

    def period_before(self, time_ms: int, count: int) -> int:
        """The end of the period that lies `count` stored ones before `time_ms`, or else `NEVER`."""
        query = "SELECT time_ms FROM periods WHERE time_ms <= ? ORDER BY 1 DESC LIMIT 1 OFFSET ?"
        return next((end_ms for (end_ms,) in self._query(query, time_ms, count)), NEVER)

    def accuracy(self) -> tuple[Accuracy, ...]:
        """The live scores, which a running server renews within a second of each period's end."""
        rows = self._query("SELECT body FROM notes WHERE name = 'accuracy'")
        return unpack(rows[0][0], tuple[Accuracy, ...]) if rows else ()

    def note(self, name: str) -> Any:
        """What `set_note` last stored, or None."""
        rows = self._query("SELECT body FROM notes WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def sources(self) -> list[SourceStatus]:
        """As the server last said. They are true only while one is serving the strand."""
        return [
            SourceStatus(**s | {"state": SourceState(s["state"]), "warnings": tuple(s["warnings"])})
            for s in self.note(SOURCES_NOTE) or ()
        ]

    def _entries(self, which: str, *arguments: object) -> Iterator[StoredDecision]:
        query = f"SELECT number, digest, context, body, event_ids, {_CURRENCY} FROM decisions"
        rows = self._query(f"{query} {which}", *arguments)
        with explained(self.path):
            for number, digest, context, body, ids, timing, *times_ms in rows:
                names, like, decode = self._context(context)
                decision, ids = decode(like.decompress(body)), (*map(int, (ids or "").split()),)
                currency = Currency(Timing(timing), *times_ms)
                yield StoredDecision(number, digest, currency, names, decision, ids)

    def _read_context(self, context: int) -> _Reading:
        query = "SELECT layout, fields, example FROM contexts WHERE id = ?"
        layout, fields, example = self._row(query, context)
        like = records.decompressor(self._plain.decompress(example))
        return _Reading(self._layout(layout), like, self._decoder(self._names_at(fields)))

    @staticmethod
    @lru_cache(maxsize=8)
    def _decoder(fields: str) -> Callable[[bytes], Decision]:
        return records.decision_decoder(json.loads(fields))

    def _layout(self, layout: int) -> tuple[str, ...]:
        return tuple(json.loads(self._names_at(layout)))

    def _names_at(self, layout: int) -> str:
        return str(self._row("SELECT names FROM layouts WHERE id = ?", layout)[0])


def _first_key(time_ms: int) -> int:
    return max(time_ms, 0) << PART_BITS
