"""Names for the array types that every part passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
SmallFloats: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[np.uint8]
Records: TypeAlias = NDArray[np.void]
"""A structured array: kernels read it as fast as a table, and each column has a name."""
Record: TypeAlias = np.void


def float_fields(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.float64) for name in names])


def copied(records: Records) -> Records:
    """`records.copy()` goes field by field, which takes several times as long."""
    return np.frombuffer(bytearray(records.tobytes()), records.dtype)


def joined(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Told the type, NumPy spares records a slow search for one that fits both."""
    return np.concatenate((first, second), dtype=first.dtype)
