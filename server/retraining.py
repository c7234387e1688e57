"""Decide when a strand's models are due, and have them trained in another process.

All times are those of the strand's samples, so a strand that sends nothing is not trained again.
"""

import logging
import math
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean
from typing import NamedTuple

import msgspec

from sinterwise.decision.answer import Accuracy
from sinterwise.decision.models import PARTS, Models
from sinterwise.plant.settings.strand import Strand
from sinterwise.server.live.strand import LiveStrand
from sinterwise.store.journal.errors import JournalError
from sinterwise.store.journal.schema import PART_BITS
from sinterwise.times import system_clock
from sinterwise.workflows.renewal import Renewal

log = logging.getLogger(__name__)

DAY_MS = 86_400_000
FIRST_MS, LEAST_NEW_PERIODS = DAY_MS // 2, 40
"""No training comes before this much new data."""

REST_MS = 2 * DAY_MS
"""Neither a fall in skill nor a failure starts a training sooner than this after the last."""

LEAST_SCORED = 600
NICENESS = 19
NOTE = "retraining"

_ONE_AT_A_TIME = threading.Lock()


class Attempt(NamedTuple):
    """The last training, as the journal notes it."""

    until_ms: int = 0
    error: str = ""


def due_ms(strand: Strand, models: Models, first_ms: int, last: Attempt, decayed: bool) -> int:
    """When the next training is due. A new strand is trained whenever its history has doubled."""
    since_ms = max(first_ms, last.until_ms, models.trained_to_ms)
    oldest_ms = min(first_ms, models.trained_from_ms) if any(map(models.has, PARTS)) else first_ms
    wait_ms = min(round(strand.retraining.every_days * DAY_MS), since_ms - oldest_ms)
    if decayed or last.error:
        wait_ms = min(wait_ms, REST_MS)
    return since_ms + max(wait_ms, FIRST_MS, LEAST_NEW_PERIODS * strand.period_s * 1000)


def mean_skill(scores: Sequence[Accuracy]) -> float:
    """The mean skill of the forecasts. NaN until enough of them have been scored."""
    telling = [s for s in scores if s.horizon_s and s.scored >= LEAST_SCORED and s.naive_rmse > 0]
    return fmean(1 - (s.rmse / s.naive_rmse) ** 2 for s in telling) if telling else math.nan


class Retrainer:
    """Starts a strand's training when it is due, and records how it went."""

    def __init__(self, live: LiveStrand) -> None:
        self._live, self._last = live, Attempt(*live.note(NOTE) or ())
        self._best_skill = -math.inf
        self._looked_ms = 0
        self._child: subprocess.Popen[bytes] | None = None
        self._thread: threading.Thread | None = None
        self._closed = False

    @property
    def running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    @property
    def problem(self) -> str:
        shown = self._last.error and self._live.decider.strand.retraining.enabled
        return f"the last retraining failed: {self._last.error}" if shown else ""

    def tend(self) -> None:
        """Start a training if one is due, and no other strand's is running."""
        decider, latest_ms = self._live.decider, self._live.latest_ms or 0
        strand, last = decider.strand, self._last
        if self.running or not strand.retraining.enabled or latest_ms == self._looked_ms:
            return
        if last.until_ms > latest_ms:  # Those samples have been set aside.
            last = Attempt()
        skill = mean_skill(self._live.accuracy())
        self._best_skill = max(self._best_skill, skill)
        decayed = skill < self._best_skill - strand.retraining.skill_drop
        first = f"coalesce(min(key), 0) >> {PART_BITS} FROM samples"
        [(first_ms,)] = self._live.read(lambda journal: journal.select(first))
        models = decider.models
        if models.trained_to_ms > system_clock() + DAY_MS:  # A row of its history had a wrong date.
            models = Models()
        if latest_ms < due_ms(strand, models, first_ms, last, decayed):
            self._looked_ms = latest_ms
        elif _ONE_AT_A_TIME.acquire(blocking=False):
            log.info("retraining", extra={"strand": strand.name, "skill_fell": decayed})
            self._thread = threading.Thread(target=self._train, args=(latest_ms,), daemon=True)
            self._thread.start()

    def close(self) -> None:
        self._closed = True
        while self._thread and self._thread.is_alive():
            if self._child:
                self._child.kill()
            self._thread.join(0.1)

    def _train(self, until_ms: int) -> None:
        name, attempt = self._live.decider.strand.name, Attempt(until_ms)
        try:
            renewal = msgspec.json.decode(self._run_child(until_ms), type=Renewal)
            log.info(
                "retrained", extra={"strand": name, "live": renewal.live, "notes": renewal.notes}
            )
        except (OSError, msgspec.DecodeError) as error:
            attempt = Attempt(until_ms, str(error))
        finally:
            _ONE_AT_A_TIME.release()
        if not self._closed:  # Or else the next server tries again.
            self._last, self._best_skill = attempt, -math.inf
            with suppress(JournalError):
                self._live.write(lambda journal: journal.set_note(NOTE, attempt))

    def _run_child(self, until_ms: int) -> bytes:
        """On one core, with the lowest priority, and out of the reach of Ctrl-C."""
        module = "sinterwise.workflows.retraining"
        command = [sys.executable, "-P", "-m", module, str(self._live.folder.path), str(until_ms)]
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        lifeline, our_end = os.pipe()
        try:
            self._child = child = subprocess.Popen(
                command,
                stdin=lifeline,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=os.environ | threads,
                process_group=0 if os.name == "posix" else None,
                creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
            )
            if os.name == "posix":
                os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)
            out, err = child.communicate()
        finally:
            os.close(lifeline)
            os.close(our_end)
        if child.returncode:
            said = err.decode(errors="replace").strip().splitlines()
            raise OSError(said[-1] if said else f"its process ended with code {child.returncode}")
        return out
