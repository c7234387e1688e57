"""Store models and memory as JSON and plain arrays, laid out by their type annotations.

Nothing is pickled: a stored value runs no code, and outlives library upgrades.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Any, TypeVar, get_origin

import numpy as np
from cattrs import cols
from cattrs.preconf.json import make_converter
from numpy.typing import NDArray

T = TypeVar("T")

_ARRAY = "$array"


def _is_array(annotation: Any) -> bool:
    return (get_origin(annotation) or annotation) in (np.ndarray, NDArray)


_converter = make_converter()
_converter.register_unstructure_hook_func(_is_array, lambda array: array)
_converter.register_structure_hook_func(_is_array, lambda array, _: array)
# By name and not by position, so that a later release can add a field with a default.
_converter.register_unstructure_hook_factory(
    cols.is_namedtuple, cols.namedtuple_dict_unstructure_factory
)
_converter.register_structure_hook_factory(
    cols.is_namedtuple, cols.namedtuple_dict_structure_factory
)


def to_json(value: object, put: Callable[[NDArray[Any]], object], indent: int | None = None) -> str:
    """`put` stores an array, and returns what the JSON should hold in its place."""

    def encode(leaf: object) -> object:
        if isinstance(leaf, np.generic):
            return leaf.item()
        if isinstance(leaf, np.ndarray) and not leaf.dtype.hasobject:
            return {_ARRAY: put(leaf)}
        raise TypeError(f"cannot store {leaf!r}")

    return json.dumps(_converter.unstructure(value), default=encode, indent=indent)


def from_json(text: str | bytes, kind: type[T], get: Callable[[Any], NDArray[Any]]) -> T:
    """`get` finds an array again, from what `put` returned."""
    tree = json.loads(text, object_hook=lambda node: get(node[_ARRAY]) if _ARRAY in node else node)
    return _converter.structure(tree, kind)


def pack(value: object) -> bytes:
    """One document, with the arrays inside it."""
    return to_json(value, _inline).encode()


def unpack(data: bytes, kind: type[T]) -> T:
    return from_json(data, kind, _from_inline)


def _inline(array: NDArray[Any]) -> object:
    return array.dtype.str, array.shape, b64encode(array.tobytes()).decode()


def _from_inline(stored: tuple[str, list[int], str]) -> NDArray[Any]:
    dtype, shape, data = stored
    return np.frombuffer(bytearray(b64decode(data)), dtype).reshape(shape)
