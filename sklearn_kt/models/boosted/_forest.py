"""Regression trees as plain arrays, which predict one row in microseconds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sklearn_kt._compute.jit import kernel

Array = np.ndarray

_BLOCK = 64  # rows that descend a tree together, so that their loads overlap


class Forest(NamedTuple):
    """Complete binary trees of one depth. Node ``n`` leads to ``2n`` or ``2n + 1``, from 1."""

    features: Array  # int32 (trees, leaves)
    thresholds: Array  # float32 (trees, leaves); a value above it goes right
    leaves: Array  # float32 (trees, leaves)

    @classmethod
    def blank(cls, n_trees: int, depth: int) -> "Forest":
        shape = n_trees, 2**depth
        thresholds = np.full(shape, np.inf, np.float32)
        return cls(np.zeros(shape, np.int32), thresholds, np.zeros(shape, np.float32))

    @classmethod
    def of(cls, booster: Any, edges: Sequence[Array], depth: int) -> "Forest":
        """The trees of a fitted HistGradientBoostingRegressor whose inputs were bin numbers."""
        forest = cls.blank(len(booster._predictors), depth)
        for tree, (predictor,) in enumerate(booster._predictors):
            fields = ["is_leaf", "value", "feature_idx", "num_threshold", "left", "right"]
            nodes, waiting = predictor.nodes[fields].tolist(), [(0, 1)]
            while waiting:
                node, place = waiting.pop()
                is_leaf, value, feature, threshold, left, right = nodes[node]
                if is_leaf:  # below an early leaf, every row goes left
                    forest.leaves[tree, (place << depth + 1 - place.bit_length()) - 2**depth] = (
                        value
                    )
                else:
                    forest.features[tree, place] = feature
                    forest.thresholds[tree, place] = edges[feature][int(threshold)]
                    waiting += [(left, 2 * place), (right, 2 * place + 1)]
        forest.leaves[0] += booster._baseline_prediction.item()
        return forest

    @classmethod
    def join(cls, forests: Sequence["Forest"]) -> "Forest":
        return cls(*(np.concatenate(arrays) for arrays in zip(*forests, strict=True)))

    @property
    def n_trees(self) -> int:
        return len(self.leaves)

    @property
    def depth(self) -> int:
        return self.leaves.shape[1].bit_length() - 1

    def fits(self, n_features: int) -> bool:
        """Whether every descent stays within the arrays, which the kernel takes on trust."""
        shapes = {array.shape for array in self}
        inside = (self.features >= 0) & (self.features < n_features)
        return shapes == {(self.n_trees, 2**self.depth)} and bool(inside.all())

    def trees(self, first: int, stop: int) -> "Forest":
        return Forest(*(array[first:stop] for array in self))

    def predict(self, values: Array) -> Array:
        """The sum of the trees for each row of float32 values."""
        return _descend(*self, self.depth, values)


@kernel
def _descend(features: Array, thresholds: Array, leaves: Array, depth: int, values: Array) -> Array:
    sums, nodes = np.zeros(len(values)), np.empty(_BLOCK, np.uint64)
    n_leaves = np.uint64(leaves.shape[1])
    # Unsigned indices spare the check for negative ones.
    for first in range(0, len(values), _BLOCK):
        rows = values[first : first + _BLOCK]
        totals = sums[first : first + _BLOCK]
        for tree in range(len(leaves)):
            for row in range(len(rows)):
                nodes[row] = 1
            for _ in range(depth):
                for row in range(len(rows)):
                    node = nodes[row]
                    right = rows[row, np.uint32(features[tree, node])] > thresholds[tree, node]
                    nodes[row] = node + node + np.uint64(right)
            for row in range(len(rows)):
                totals[row] += leaves[tree, nodes[row] - n_leaves]
    return sums
