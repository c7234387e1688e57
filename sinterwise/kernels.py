"""How this project compiles a function with numba."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import EnumType
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

P = ParamSpec("P")
R = TypeVar("R")


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's own fails every call once a power cut has truncated a file, or the disk is full."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own first loads its whole compiler, which adds over a second to a command."""
        try:
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)

    def _index_key(self, *arguments: Any) -> Any:
        """numba's own notices a change only in the kernel's own file."""
        return super()._index_key(*arguments), tuple(_built_in(self._py_func))


def _built_in(function: Any) -> Iterator[str]:
    """The constants and the other kernels that become part of its machine code."""
    for value in map(function.__globals__.get, function.__code__.co_names):
        if called := getattr(value, "py_func", None):
            yield str(Path(called.__code__.co_filename).stat().st_mtime)
            yield from _built_in(called)
        elif isinstance(value, EnumType):
            yield repr(value.__members__)
        elif isinstance(value, int | float | tuple | np.ndarray):
            yield repr(np.asarray(value).tolist())


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use and keep the result on disk. Division follows NumPy, and never raises.

    Kernels hash nothing: the code for sets and dicts cannot be loaded without the compiler.
    """
    # No kernel is called from C, so none needs the time that a wrapper for that takes to compile.
    options: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # With no folder that it may write, each start compiles.
        compiled._cache = _Cache(function)
    return cast(Callable[P, R], compiled)
