"""Grows a tree on the squared error as scikit-learn's DepthFirstTreeBuilder does.

Sums of real numbers round by the order of their terms, and that rounding chooses among splits that are
equally good. So the rows go through every order that scikit-learn puts them in, and are summed as it does.
"""

from typing import Any, NamedTuple

import numpy as np

from foldwise.arrays import Floats
from foldwise_worker.engine.kernels.compiling import Array, inlined, kernel, unsigned
from foldwise_worker.engine.kernels.forest.draws import NEAR, halve, make_column_search, pick_threshold
from foldwise_worker.engine.kernels.forest.impurity import EPSILON, lowers_enough
from foldwise_worker.engine.kernels.forest.ranks import Ranks
from foldwise_worker.engine.kernels.forest.sorting import ROW, SHORT, move_marked_last, sort_entries
from foldwise_worker.engine.kernels.forest.workspace import BestSplit, TreeRules, push
from foldwise_worker.engine.kernels.trees import NODE, Tree

_DEEPEST_SORT = 64


class _RegressionWorkspace(NamedTuple):
    entries: Array  # Those of a node are side by side. `sorting.py` says what an entry is.
    terms: Floats  # For each row: its weight, its weighted target, and its weighted square.
    cuts: Array  # The places at which a node's sorted rows may be split.
    partitioned_by: Array  # The last column that was drawn for a random threshold, or -1.
    sort_stack: Array
    sort_keys: Array
    sort_copies: Array
    columns: Array
    constant_columns: Array
    stream: Array
    pending: Array  # A stack of (node, start, stop, depth, constant columns known).
    nodes: Array
    impurities: Floats  # Of each node.
    means: Floats  # Of each leaf.


class _NodeSums(NamedTuple):
    start: int
    stop: int
    weight: float
    total: float
    squares: float


class RegressionGrower:
    """Grows trees on one training part, one at a time."""

    def __init__(self, data: Ranks, targets: Floats, rules: TreeRules) -> None:
        columns, rows = data.ranks.shape
        self._inputs = data, np.array(targets, np.float64), rules
        self._work = _RegressionWorkspace(
            entries=np.zeros(rows + 1, np.int64),
            terms=np.empty((rows, 3)),
            cuts=np.empty(rows, np.int64),
            partitioned_by=np.full(1, -1),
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
    data: Ranks, targets: Floats, rules: TreeRules, weights: Floats, work: _RegressionWorkspace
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
            split, constants = _find_split(data, rules, work, node, constants)
            if split.column >= 0:
                # scikit-learn leaves the rows as they are if the last column that it drew is the best.
                middle = _partition(data, work, node, split, work.partitioned_by[0] == split.column)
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
def _start_tree(targets: Floats, weights: Floats, work: _RegressionWorkspace) -> _NodeSums:
    for column in range(len(work.columns)):
        work.columns[column] = column
    rows = 0
    for row in range(len(targets)):
        weighted = weights[row] * targets[row]
        work.terms[row, 0], work.terms[row, 1], work.terms[row, 2] = (
            weights[row],
            weighted,
            weighted * targets[row],
        )
        work.entries[rows] = row
        rows += weights[row] > 0
    root = _sum_rows(work, np.int64(0), rows)
    work.impurities[0] = _variance(root.weight, root.total, root.squares)
    return root


@inlined
def _sum_rows(work: _RegressionWorkspace, start: Any, stop: int) -> _NodeSums:
    weight = total = squares = 0.0
    for entry in work.entries[start:stop]:
        row = unsigned(entry & ROW)
        weight, total, squares = (
            weight + work.terms[row, 0],
            total + work.terms[row, 1],
            squares + work.terms[row, 2],
        )
    return _NodeSums(start, stop, weight, total, squares)


@inlined
def _variance(weight: float, total: float, squares: float) -> float:
    return squares / weight - (total / weight) * (total / weight)


@inlined
def _move_cut(
    work: _RegressionWorkspace, node: _NodeSums, old: int, new: int, weight: float, total: float
) -> tuple[float, float]:
    """The weight and the total before the new cut, given those before the old. It takes the shorter way."""
    if new - old <= node.stop - new:
        for place in range(old, new):
            row = unsigned(work.entries[unsigned(place)] & ROW)
            weight, total = weight + work.terms[row, 0], total + work.terms[row, 1]
        return weight, total
    weight, total = node.weight, node.total
    for place in range(node.stop - 1, new - 1, -1):
        row = unsigned(work.entries[unsigned(place)] & ROW)
        weight, total = weight - work.terms[row, 0], total - work.terms[row, 1]
    return weight, total


@inlined
def _score(node: _NodeSums, weight: float, total: float) -> float:
    """scikit-learn's proxy for the improvement by a split with these sums on its left."""
    return total * total / weight + (node.total - total) * (node.total - total) / (node.weight - weight)


@inlined
def _note_impurities(
    work: _RegressionWorkspace, node: _NodeSums, middle: int, child: int
) -> tuple[tuple[float, float], tuple[float, float]]:
    """The weight and the impurity of each side, which become the nodes `child` and `child + 1`."""
    weight, total = _move_cut(work, node, node.start, middle, 0.0, 0.0)
    squares = _sum_rows(work, node.start, middle).squares
    work.impurities[child] = _variance(weight, total, squares)
    work.impurities[child + 1] = _variance(node.weight - weight, node.total - total, node.squares - squares)
    return (weight, work.impurities[child]), (node.weight - weight, work.impurities[child + 1])


@inlined
def _partition(
    data: Ranks, work: _RegressionWorkspace, node: _NodeSums, split: BestSplit, is_done: Any
) -> int:
    """The place of the first row that goes right, once those that go left are before it."""
    ranks, values = data.ranks[split.column], data.values[data.starts[split.column] :]
    entries, rights = work.entries[node.start : node.stop], np.int64(0)
    for place in range(len(entries)):
        row = entries[place] & ROW
        goes_right = np.int64(values[ranks[unsigned(row)]] > split.threshold)
        entries[place], rights = goes_right << 32 | row, rights + goes_right
    if not is_done:
        move_marked_last(work.entries, node.start, node.stop)
    return node.stop - int(rights)


@inlined
def _try_column(
    data: Ranks, rules: TreeRules, work: _RegressionWorkspace, node: _NodeSums, column: int, best: BestSplit
) -> tuple[bool, BestSplit]:
    """Whether the column varies in the node, and the best split so far."""
    ranks, values = data.ranks[column], data.values[data.starts[column] : data.starts[column + 1]]
    entries, lowest, highest = work.entries[node.start : node.stop], len(values), 0
    for place in range(len(entries)):
        row = entries[place] & ROW
        rank: Any = np.int64(ranks[unsigned(row)])
        entries[place], lowest, highest = rank << 32 | row, min(lowest, rank), max(highest, rank)
    varies = values[highest] > values[lowest] + NEAR
    if not rules.random_thresholds:
        if highest > lowest:
            sort_entries(
                work.entries, node.start, node.stop, work.sort_stack, work.sort_keys, work.sort_copies
            )
        best = _scan(values, rules, work, node, column, best) if varies else best
        return varies, best
    work.partitioned_by[0] = column
    if varies:
        split = BestSplit(0.0, column, pick_threshold(values[lowest], values[highest], work.stream))
        cut = _partition(data, work, node, split, np.bool_(False))
        if min(cut - node.start, node.stop - cut) >= rules.min_samples_leaf:
            weight, total = _move_cut(work, node, node.start, cut, 0.0, 0.0)
            score = _score(node, weight, total)
            if score > best.score:
                best = BestSplit(score, column, split.threshold)
    return varies, best


@inlined
def _scan(
    values: Array, rules: TreeRules, work: _RegressionWorkspace, node: _NodeSums, column: int, best: BestSplit
) -> BestSplit:
    """The best split so far, after trying each cut between the sorted rows."""
    entries, first, count = work.entries, node.start + rules.min_samples_leaf, 0
    previous = values[entries[first - 1] >> 32]
    for place in range(first, node.stop - rules.min_samples_leaf + 1):
        value = values[unsigned(entries[unsigned(place)] >> 32)]
        work.cuts[unsigned(count)] = place
        count, previous = count + (value > previous + NEAR), value
    old, weight, total, top, top_cut = node.start, 0.0, 0.0, best.score, 0
    for cut in work.cuts[:count]:
        weight, total = _move_cut(work, node, old, cut, weight, total)
        old, score = cut, _score(node, weight, total)
        if score > top:
            top, top_cut = score, cut
    if top_cut:
        best = BestSplit(top, column, halve(values, entries[top_cut - 1] >> 32, entries[top_cut] >> 32))
    return best


_find_split = make_column_search(_try_column)
