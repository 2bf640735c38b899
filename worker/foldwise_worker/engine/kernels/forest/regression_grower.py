"""Grows a tree on the squared error as scikit-learn's DepthFirstTreeBuilder does."""

from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise_worker.engine.kernels.compiling import Array, inlined, kernel, unsigned
from foldwise_worker.engine.kernels.forest.impurity import EPSILON, lowers_enough
from foldwise_worker.engine.kernels.forest.marks import allocate_marks
from foldwise_worker.engine.kernels.forest.ranks import Ranks
from foldwise_worker.engine.kernels.forest.regression_splitter import (
    NodeSums,
    RegressionWorkspace,
    find_split,
    move_cut,
    partition,
)
from foldwise_worker.engine.kernels.forest.sorting import ROW, SHORT
from foldwise_worker.engine.kernels.forest.workspace import TreeRules, push
from foldwise_worker.engine.kernels.trees import NODE, Tree

_DEEPEST_SORT = 64
_EXACT = 2.0**52  # Whole numbers add up exactly as far as twice this.


class RegressionGrower:
    """Grows trees on one training part, one at a time."""

    def __init__(self, data: Ranks, targets: Floats, rules: TreeRules) -> None:
        columns, rows = data.ranks.shape
        widest = int(np.diff(data.starts).max())
        self._inputs = data, np.array(targets, np.float64), rules
        self._work = RegressionWorkspace(
            entries=np.zeros(rows + 1, np.int64),
            terms=np.empty((rows, 3)),
            cuts=np.empty(rows, np.int64),
            partitioned_by=np.full(1, -1),
            is_exact=np.empty(1, np.bool_),
            by_rank=np.zeros((widest, 3)),
            marks=allocate_marks(widest),
            sort_stack=np.empty((_DEEPEST_SORT, 3), np.int64),
            sort_keys=np.empty(SHORT, np.int32),
            sort_copies=np.empty(SHORT, np.int64),
            columns=np.empty(columns, np.int64),
            constant_columns=np.empty(columns, np.int64),
            stream=np.empty(1, np.uint32),
            pending=np.empty((rows + 1, 5), np.int64),
            nodes=np.empty(2 * rows, NODE),
            impurities=np.empty(2 * rows),
            means=np.empty((rows, 1)),
        )

    def grow(self, weights: Array, seed: int) -> tuple[Tree, int]:
        """The tree and its depth, given how much each row counts."""
        self._work.stream[0] = seed or 1
        leaves, depth = _grow(*self._inputs, weights.astype(np.float64), self._work)
        return Tree(self._work.nodes[: 2 * leaves - 1].copy(), self._work.means[:leaves].copy()), depth


@kernel
def _grow(
    data: Ranks, targets: Floats, rules: TreeRules, weights: Floats, work: RegressionWorkspace
) -> tuple[int, int]:
    """The number of leaves, and the depth."""
    root = _start_tree(targets, weights, work)
    pending = push(work.pending, np.int64(0), (0, 0, root.stop, 0, 0))
    nodes, leaves, deepest = 1, 0, 0
    while pending:
        pending -= 1
        index, start, stop, depth, constants = work.pending[pending]
        node, record, impurity = _sum_rows(work, start, stop), work.nodes[index], work.impurities[index]
        deepest = max(deepest, depth)
        if impurity > EPSILON and depth < rules.max_depth and stop - start >= rules.min_samples_split:
            split, constants = find_split(data, rules, work, node, constants)
            if split.column >= 0:
                # scikit-learn leaves the rows as they are if the last column that it drew is the best.
                middle = partition(data, work, node, split, work.partitioned_by[0] == split.column)
                left, right = _note_impurities(work, node, middle, nodes)
                if lowers_enough(rules, root.weight, (node.weight, impurity), left, right):
                    record.column, record.child, record.threshold = split.column, nodes, split.threshold
                    pending = push(work.pending, pending, (nodes + 1, middle, stop, depth + 1, constants))
                    pending = push(work.pending, pending, (nodes, start, middle, depth + 1, constants))
                    nodes += 2
                    continue
        record.column, record.child, record.threshold = -1, leaves, 0.0
        work.means[leaves, 0] = node.total / node.weight
        leaves += 1
    return leaves, deepest


@inlined
def _start_tree(targets: Floats, weights: Floats, work: RegressionWorkspace) -> NodeSums:
    for column in range(len(work.columns)):
        work.columns[column] = column
    rows, are_whole = 0, True
    for row in range(len(targets)):
        are_whole &= (weights[row] == np.floor(weights[row])) & (targets[row] == np.floor(targets[row]))
        weighted = weights[row] * targets[row]
        work.terms[row, 0], work.terms[row, 1], work.terms[row, 2] = (
            weights[row],
            weighted,
            weighted * targets[row],
        )
        work.entries[rows] = row
        rows += weights[row] > 0
    root = _sum_rows(work, np.int64(0), rows)
    work.is_exact[0] = are_whole and max(root.squares, root.weight) < _EXACT
    work.impurities[0] = _variance(root.weight, root.total, root.squares)
    return root


@inlined
def _sum_rows(work: RegressionWorkspace, start: Any, stop: int) -> NodeSums:
    weight = total = squares = 0.0
    for entry in work.entries[start:stop]:
        row = unsigned(entry & ROW)
        weight, total, squares = (
            weight + work.terms[row, 0],
            total + work.terms[row, 1],
            squares + work.terms[row, 2],
        )
    return NodeSums(start, stop, weight, total, squares)


@inlined
def _variance(weight: float, total: float, squares: float) -> float:
    return squares / weight - (total / weight) * (total / weight)


@inlined
def _note_impurities(
    work: RegressionWorkspace, node: NodeSums, middle: int, child: int
) -> tuple[tuple[float, float], tuple[float, float]]:
    """The weight and the impurity of each side, which become the nodes `child` and `child + 1`."""
    weight, total = move_cut(work, node, node.start, middle, 0.0, 0.0)
    squares = _sum_rows(work, node.start, middle).squares
    work.impurities[child] = _variance(weight, total, squares)
    work.impurities[child + 1] = _variance(node.weight - weight, node.total - total, node.squares - squares)
    return (weight, work.impurities[child]), (node.weight - weight, work.impurities[child + 1])
