"""Settings of a whole process: the threads of the numerical libraries, and garbage collection."""

import atexit
import gc
import os


def use_one_thread() -> None:
    """Call it before NumPy is imported. A user's own setting stands.

    The matrices here are small. More threads gain nothing, spin on a core that a server needs, and
    change the last digits of an answer from one machine to the next.
    """
    for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(pool, "1")


def collect_rarely() -> None:
    """For a process that only works through a long history. That makes millions of objects and few
    cycles, and the collector would take a twentieth of the time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # Or leaving walks every object once more.
