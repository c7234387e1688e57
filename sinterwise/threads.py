"""Keep the numerical libraries to one thread each."""

import os


def use_one_thread() -> None:
    """Call it before NumPy is imported. A user's own setting stands.

    The matrices here are small. More threads gain nothing, spin on a core that a server needs, and
    change the last digits of an answer from one machine to the next.
    """
    for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(pool, "1")
