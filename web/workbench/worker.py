"""A process for slow work, so that a proof or a replay holds up no other page."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, ParamSpec, TypeVar

from anyio import to_thread

from sinterwise.errors import InputError
from sinterwise.threads import collect_rarely
from sinterwise.web import pipes

P = ParamSpec("P")
T = TypeVar("T")

IDLE_S = 1800
"""After this long without a job, the process ends and gives its memory back."""

LONGEST_JOB_S = 600


class Worker:
    """It starts with its first job, and does one at a time."""

    def __init__(self) -> None:
        self._running: tuple[BaseProcess, Connection] | None = None
        self._turn = asyncio.Lock()
        self._ending: asyncio.TimerHandle | None = None

    async def run(self, job: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        async with self._turn:
            self._end_in(LONGEST_JOB_S)
            try:
                result: T = await to_thread.run_sync(self._ask, job, arguments, options)
            except (EOFError, OSError):
                self._end()
                raise InputError("The work was stopped before it was done. Try again.") from None
            finally:
                self._end_in(IDLE_S)
            return result

    def _ask(self, *request: object) -> Any:
        if not (self._running and self._running[0].is_alive()):
            self._running = pipes.spawn(_work)
        return pipes.ask(self._running[1], *request)

    def _end_in(self, seconds: float) -> None:
        if self._ending:
            self._ending.cancel()
        self._ending = asyncio.get_running_loop().call_later(seconds, self._end)

    def _end(self) -> None:
        running, self._running = self._running, None
        if running:
            running[0].kill()


def _work(pipe: Connection) -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # The plant's calls come first.
    collect_rarely()
    with suppress(EOFError, OSError):
        while True:
            pipes.answer(pipe, lambda job, arguments, options: job(*arguments, **options))
