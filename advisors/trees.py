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

LANES = 8
BLOCK_ROWS = 64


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
    """A row for each group of `LANES` trees, which are walked side by side."""
    depths: Ints
    """Of each group's deepest tree."""
    starts: Ints
    """Ensemble k has the groups `roots[starts[k]:starts[k + 1]]`."""

    def __post_init__(self) -> None:
        # The walk checks no index, so arrays from a damaged file must never reach it.
        nodes = len(self.left)
        if not (
            len(self.feature) == len(self.threshold) == len(self.value) == nodes
            and self.roots.shape == (len(self.depths), LANES)
            and np.all(np.diff(self.starts, prepend=0, append=len(self.roots)) >= 0)
            and np.all(self.feature < self.width)
            and np.all(self.roots < nodes)
            and np.all(self.left < nodes - (self.threshold < np.inf))
        ):
            raise ValueError("these arrays do not describe trees")

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def join(cls, parts: Sequence["Trees"]) -> "Trees":
        """All the ensembles of `parts`, in order, to be answered in one call."""
        nodes = np.cumsum([0, *(len(part.left) for part in parts[:-1])]).tolist()
        groups = np.cumsum([0, *(len(part.roots) for part in parts[:-1])]).tolist()
        return cls(
            width=max(part.width for part in parts),
            feature=np.concatenate([part.feature for part in parts]),
            threshold=np.concatenate([part.threshold for part in parts]),
            left=np.concatenate([p.left + n for p, n in zip(parts, nodes, strict=True)]),
            value=np.concatenate([part.value for part in parts]),
            roots=np.concatenate([p.roots + n for p, n in zip(parts, nodes, strict=True)]),
            starts=np.concatenate(
                [[0], *(p.starts[1:] + n for p, n in zip(parts, groups, strict=True))]
            ),
            depths=np.concatenate([part.depths for part in parts]),
        )

    def predict(self, rows: Floats) -> Floats:
        """A column for each ensemble; or, for a single row, a number for each.

        A row with a NaN gets NaN from every ensemble: what stands in for it is the caller's choice.
        """
        if rows.shape[-1] != self.width:
            raise ValueError(f"the trees read {self.width} inputs, not {rows.shape[-1]}")
        table = np.ascontiguousarray(rows, np.float64).reshape(-1, self.width)
        sums = np.zeros((len(table), len(self.starts) - 1))
        _walk(
            table,
            self.feature,
            self.threshold,
            self.left,
            self.value,
            self.roots,
            self.starts,
            self.depths,
            sums,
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
    sums: Floats,
) -> None:
    def down(row: Floats, node: int) -> int:
        return np.uint32(left[node] + (row[feature[node]] > threshold[node]))  # type: ignore[return-value]

    # A block of rows goes through each group while that is in the cache. The lanes are spelt out
    # so that they stay in registers, and the processor overlaps their waits for memory.
    for first in range(0, len(rows), BLOCK_ROWS):
        for k in range(len(starts) - 1):
            for group in range(starts[k], starts[k + 1]):
                for i in range(first, min(first + BLOCK_ROWS, len(rows))):
                    row, top = rows[i], roots[group]
                    a, b, c, d = top[0], top[1], top[2], top[3]
                    e, f, g, h = top[4], top[5], top[6], top[7]
                    for _ in range(depths[group]):
                        a, b, c, d = down(row, a), down(row, b), down(row, c), down(row, d)
                        e, f, g, h = down(row, e), down(row, f), down(row, g), down(row, h)
                    sums[i, k] += value[a] + value[b] + value[c] + value[d]
                    sums[i, k] += value[e] + value[f] + value[g] + value[h]
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            if np.isnan(rows[i, j]):
                sums[i].fill(np.nan)
