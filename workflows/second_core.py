"""Long work in a process of its own, beside the command that needs its results."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import islice
from multiprocessing.connection import Connection
from typing import ParamSpec, TypeVar

from sinterwise.threads import collect_rarely

P = ParamSpec("P")
T = TypeVar("T")


class SecondCore:
    """Does one piece of work."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def stream(
        self, work: Callable[P, Iterable[T]], *arguments: P.args, **options: P.kwargs
    ) -> Iterator[T]:
        """Begins at once. Its arguments must pickle, and it should yield large parts."""
        with suppress(OSError):
            self._connection.send((work, arguments, options))

        def received() -> Iterator[T]:
            done = 0
            try:
                while (part := self._connection.recv()) is not None:
                    done += 1
                    yield part
            except (EOFError, OSError):
                # The process has died. If that was a fault of the work, it now shows here.
                yield from islice(work(*arguments, **options), done, None)

        return received()


@contextmanager
def second_core(module: str, *, wanted: bool = True) -> Iterator[SecondCore | None]:
    """Enter it early: the process imports `module` while the caller reads its input.

    It gives None on a machine with one core.
    """
    if not wanted or (os.cpu_count() or 1) < 2:
        yield None
        return
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, module), daemon=True)
    process.start()
    theirs.close()
    try:
        yield SecondCore(ours)
    finally:
        process.terminate()
        process.join()
        ours.close()


def _serve(connection: Connection, module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the first process.
    import_module(module)
    collect_rarely()
    with suppress(Exception):  # The first process does the work again, and reports the error.
        work, arguments, options = connection.recv()
        for part in work(*arguments, **options):
            connection.send(part)
        connection.send(None)
