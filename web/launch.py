"""Start and stop the page, in a process of its own so that drawing never holds up a decision.

The server imports this file, so it stays light.
"""

import gc
import logging
import multiprocessing
import os
import signal
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from pathlib import Path
from threading import Event, Thread

from sinterwise.errors import InputError
from sinterwise.server.access import Access, Address

log = logging.getLogger(__name__)

RESTART_AFTER_S = 5


@contextmanager
def serving_page(
    folders: Sequence[Path], address: str, access: Access, *, names: Sequence[str] = ()
) -> Iterator[str]:
    """Yields the page's URL at once; requests wait until its process is ready.

    `names` are host names that it answers to, besides its address and this machine's own.
    """
    wanted = Address.parse(address)
    access.check(wanted)
    try:
        family = socket.AF_INET6 if ":" in wanted.host else socket.AF_INET
        listener = socket.create_server(wanted, family=family)
    except OSError as error:
        raise InputError(
            f"cannot serve the page on {wanted}: {error.strerror}\n"
            "  help: choose another address with --web"
        ) from None
    bound = wanted._replace(port=listener.getsockname()[1])
    stopping = Event()
    arguments = listener, list(folders), access, bound, list(names)
    keeper = Thread(target=_keep_running, args=(arguments, stopping), name="page", daemon=True)
    keeper.start()
    try:
        everywhere = bound.host in ("0.0.0.0", "::")
        shown = bound._replace(host=socket.gethostname()) if everywhere else bound
        yield f"{'https' if access.certificate else 'http'}://{shown}/"
    finally:
        stopping.set()
        keeper.join()
        listener.close()


def _keep_running(arguments: tuple[object, ...], stopping: Event) -> None:
    while not stopping.is_set():
        # Spawned and not forked, which gRPC's threads would not survive.
        page = multiprocessing.get_context("spawn").Process(
            target=_run, args=arguments, daemon=True
        )
        page.start()
        while page.is_alive() and not stopping.wait(1):
            pass
        page.kill()  # It only reads, so it has nothing to finish.
        page.join()
        if not stopping.wait(RESTART_AFTER_S):
            log.error("the page's process ended with status %s; starting it again", page.exitcode)


def _run(
    listener: socket.socket, folders: list[Path], access: Access, bound: Address, names: list[str]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this.
    Thread(target=_end_with, args=(multiprocessing.parent_process(),), daemon=True).start()
    from sinterwise.web.app import serve
    from sinterwise.web.guard import host_names

    # A week of decisions is half a million objects, and collecting among them doubles its time.
    gc.set_threshold(500_000)
    serve(listener, folders, access, host_names(bound, names))


def _end_with(server: BaseProcess) -> None:
    """Even if it was killed: a page left behind would hold the port, and look alive."""
    server.join()
    os._exit(0)
