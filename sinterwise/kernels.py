"""How this project compiles a function with numba."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use and keep the result on disk. Division follows NumPy, and never raises.

    numba notices a change only in the kernel's own file, so kernels call no other file's kernels.
    """
    return cast(Callable[P, R], numba.njit(cache=True, error_model="numpy")(function))
