"""A sum of decision trees as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from showerproof.arrays import Floats, Ints, compute_offsets
from showerproof.compiled import compile_kernel
from showerproof.models.algorithms.training_set import Inputs

__all__ = ["NODE", "Forest"]

_BLOCK_SIZE = 256

NODE = np.dtype(
    [
        ("feature", np.int32),
        ("threshold", np.float64),
        ("left", np.int32),
        ("right", np.int32),
        ("value", np.float64),
        ("is_leaf", np.bool_),
    ]
)
"""A jet goes left if its feature is at most the threshold. Child indices start at the root."""


@dataclass(frozen=True)
class Forest:
    """Trees whose leaves, with the baseline, add up to the log odds of signal."""

    nodes: NDArray[np.void]
    roots: Ints
    baseline: float

    @classmethod
    def join_trees(cls, trees: Sequence[NDArray[np.void]], baseline: float) -> Self:
        """Return the forest of `trees`, each an array of `NODE`."""
        roots = compute_offsets(np.array([len(tree) for tree in trees]))[:-1]
        return cls(np.concatenate(trees), roots, baseline)

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read the file that `save` wrote."""
        with np.load(directory / "trees.npz") as stored:
            return cls(stored["nodes"], stored["roots"], float(stored["baseline"]))

    def save(self, directory: Path) -> None:
        """Write the arrays."""
        np.savez(
            directory / "trees.npz", nodes=self.nodes, roots=self.roots, baseline=self.baseline
        )

    def score(self, inputs: Inputs) -> Floats:
        """Return the probability of signal."""
        rows = np.ascontiguousarray(inputs, np.float64)
        nodes, sizes = self.nodes, np.diff(self.roots, append=len(self.nodes))
        children = np.repeat(self.roots, sizes) + np.array([nodes["left"], nodes["right"]])
        next_nodes = np.where(nodes["is_leaf"], np.arange(len(nodes)), children).T.astype(np.uint32)
        splits = np.maximum(nodes["feature"], 0).astype(np.uint32), nodes["threshold"].copy()
        total = _sum_leaves(self.roots, next_nodes.copy(), *splits, nodes["value"].copy(), rows)
        return np.asarray(expit(self.baseline + total))


@compile_kernel
def _sum_leaves(
    roots: Ints, next_nodes: Ints, feature: Ints, threshold: Floats, value: Floats, rows: Floats
) -> Floats:
    """Move a block of jets down each tree together, branch-free. A leaf's next node is itself."""
    total, node_indices = np.zeros(len(rows)), np.empty(_BLOCK_SIZE, np.uint32)
    for start in range(0, len(rows), _BLOCK_SIZE):
        block, sums = rows[start : start + _BLOCK_SIZE], total[start : start + _BLOCK_SIZE]
        for root in roots:
            node_indices[:], has_moved = root, True
            while has_moved:
                has_moved = False
                for jet in range(len(block)):
                    node = node_indices[jet]
                    goes_right = np.uint8(block[jet, feature[node]] > threshold[node])
                    node_indices[jet] = next_nodes[node, goes_right]
                    has_moved |= node_indices[jet] != node
            for jet in range(len(block)):
                sums[jet] += value[node_indices[jet]]
    return total
