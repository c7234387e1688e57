"""Ensembles of regression trees as flat arrays, and the walk that answers from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sinterwise.arrays import Floats, Ints
from sinterwise.kernels import kernel

Indices: TypeAlias = NDArray[np.uint32]
"""Unsigned, which spares the walk a check for negative indices at every node."""


@dataclass(frozen=True, eq=False)
class Trees:
    """One or more ensembles that read the same row. Each answers with the sum of its trees' leaves.

    A node's children stand side by side, and a leaf is its own left child under an infinite
    threshold. So a step down a tree is arithmetic, with no branch for the processor to guess.
    """

    width: int
    """The number of inputs in a row."""
    feature: Indices
    threshold: Floats
    left: Indices
    value: Floats
    roots: Indices
    starts: Ints
    """Ensemble k has the trees `roots[starts[k]:starts[k + 1]]`."""
    depths: Ints
    """Of each ensemble's deepest tree."""

    def __post_init__(self) -> None:
        # The walk checks no index, so arrays from a damaged file must never reach it.
        nodes = len(self.left)
        if not (
            len(self.feature) == len(self.threshold) == len(self.value) == nodes
            and len(self.starts) == len(self.depths) + 1
            and np.all(np.diff(self.starts, prepend=0, append=len(self.roots)) >= 0)
            and np.all(self.feature < self.width)
            and np.all(self.roots < nodes)
            and np.all(self.left < nodes - (self.threshold < np.inf))
        ):
            raise ValueError("these arrays do not describe trees")

    def __len__(self) -> int:
        return len(self.depths)

    @classmethod
    def join(cls, parts: Sequence["Trees"]) -> "Trees":
        """All the ensembles of `parts`, in order, to be answered in one call."""
        nodes = np.cumsum([0, *(len(part.left) for part in parts[:-1])]).tolist()
        trees = np.cumsum([0, *(len(part.roots) for part in parts[:-1])]).tolist()
        return cls(
            width=max(part.width for part in parts),
            feature=np.concatenate([part.feature for part in parts]),
            threshold=np.concatenate([part.threshold for part in parts]),
            left=np.concatenate([p.left + n for p, n in zip(parts, nodes, strict=True)]),
            value=np.concatenate([part.value for part in parts]),
            roots=np.concatenate([p.roots + n for p, n in zip(parts, nodes, strict=True)]),
            starts=np.concatenate(
                [[0], *(p.starts[1:] + n for p, n in zip(parts, trees, strict=True))]
            ),
            depths=np.concatenate([part.depths for part in parts]),
        )

    def predict(self, rows: Floats) -> Floats:
        """A column for each ensemble; or, for a single row, a number for each.

        A row with a NaN gets NaN from every ensemble: what stands in for it is the caller's choice.
        """
        if rows.shape[-1] != self.width:
            raise ValueError(f"the trees read {self.width} inputs, not {rows.shape[-1]}")
        sums = _walk(
            np.ascontiguousarray(rows, np.float64).reshape(-1, self.width),
            self.feature,
            self.threshold,
            self.left,
            self.value,
            self.roots,
            self.starts,
            self.depths,
        )
        return sums[0] if rows.ndim == 1 else sums


@kernel
def _walk(
    rows: Floats,
    feature: Indices,
    threshold: Floats,
    left: Indices,
    value: Floats,
    roots: Indices,
    starts: Ints,
    depths: Ints,
) -> Floats:
    # All trees go down one level together, so the processor overlaps their waits for memory.
    sums = np.empty((len(rows), len(depths)))
    places = np.empty(len(roots), np.uint32)
    for i in range(len(rows)):
        row = rows[i]
        start = 0.0
        for reading in row:
            if np.isnan(reading):
                start = np.nan
        for k in range(len(depths)):
            tops = roots[starts[k] : starts[k + 1]]
            for tree in range(len(tops)):
                places[tree] = tops[tree]
            for _ in range(depths[k]):
                for tree in range(len(tops)):
                    node = places[tree]
                    places[tree] = left[node] + (row[feature[node]] > threshold[node])
            total = start
            for tree in range(len(tops)):
                total += value[places[tree]]
            sums[i, k] = total
    return sums
