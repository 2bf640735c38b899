"""Grows a tree on classes as scikit-learn's DepthFirstTreeBuilder does.

Weights are whole numbers, so sums are exact in any order. A node therefore counts its rows by rank and
class where scikit-learn sorts them.
"""

import numpy as np

from foldwise_worker.engine.kernels.compiling import Array, inlined, kernel, unsigned
from foldwise_worker.engine.kernels.forest.impurity import is_worth_splitting
from foldwise_worker.engine.kernels.forest.marks import allocate_marks
from foldwise_worker.engine.kernels.forest.ranks import Ranks
from foldwise_worker.engine.kernels.forest.splitter import count_up_to, find_split
from foldwise_worker.engine.kernels.forest.workspace import (
    ONE_ROW,
    WEIGHT,
    BestSplit,
    NodeRows,
    TreeRules,
    Workspace,
    push,
)
from foldwise_worker.engine.kernels.trees import NODE, Tree


class Grower:
    """Grows trees on one training part, one at a time."""

    def __init__(self, data: Ranks, labels: Array, classes: int, rules: TreeRules, total_weight: int) -> None:
        columns, rows = data.ranks.shape
        widest = int(np.diff(data.starts).max())
        counts = np.arange(total_weight + 1.0 if rules.by_entropy else 0.0)
        self._inputs = data, labels, labels.argsort(kind="stable"), rules
        self._work = Workspace(
            rows=np.empty(rows, np.uint32),
            spare=np.empty(rows, np.uint32),
            labels=np.empty(rows, np.uint32),
            tallies=np.empty(rows, np.int64),
            row_values=np.empty(rows, np.float32),
            row_flags=np.empty_like(data.flags),
            tree_classes=np.empty(classes, np.int64),
            total=np.empty(classes, np.int64),
            left=np.empty(classes, np.int64),
            histogram=np.zeros(widest * classes, np.int64),
            marks=allocate_marks(widest),
            varying=np.empty(len(data.flags), np.uint64),
            columns=np.empty(columns, np.int64),
            constant_columns=np.empty(columns, np.int64),
            stream=np.empty(1, np.uint32),
            x_log_x=counts * np.log2(np.maximum(counts, 1)),
            pending=np.empty((rows + 1, 5), np.int64),
            nodes=np.empty(2 * rows, NODE),
            shares=np.empty((rows, classes)),
        )

    def grow(self, weights: Array, seed: int) -> tuple[Tree, int]:
        """The tree and its depth, given how often each row counts."""
        self._work.stream[0] = seed or 1
        leaves, depth = _grow(*self._inputs, weights, self._work)
        return Tree(self._work.nodes[: 2 * leaves - 1].copy(), self._work.shares[:leaves].copy()), depth


@kernel
def _grow(
    data: Ranks, labels: Array, by_class: Array, rules: TreeRules, weights: Array, work: Workspace
) -> tuple[int, int]:
    """The number of leaves, and the depth."""
    rows, total_weight = _start_tree(by_class, weights, work)
    pending = push(work.pending, np.int64(0), (0, 0, rows, 0, 0))
    nodes, leaves, deepest = 1, 0, 0
    while pending:
        pending -= 1
        index, start, stop, depth, constants = work.pending[pending]
        node, record = _count_classes(work.rows[start:stop], labels, weights, work), work.nodes[index]
        deepest = max(deepest, depth)
        if node.classes > 1 and depth < rules.max_depth and stop - start >= rules.min_samples_split:
            split, constants = find_split(data, rules, work, node, constants)
            if split.column >= 0:
                middle = start + _partition(data, work, node, split)
                if is_worth_splitting(rules, work, node, total_weight):
                    record.column, record.child, record.threshold = split.column, nodes, split.threshold
                    pending = push(work.pending, pending, (nodes + 1, middle, stop, depth + 1, constants))
                    pending = push(work.pending, pending, (nodes, start, middle, depth + 1, constants))
                    nodes += 2
                    continue
        record.column, record.child, record.threshold = -1, leaves, 0.0
        _note_shares(work, node, work.shares[leaves])
        leaves += 1
    return leaves, deepest


@inlined
def _start_tree(by_class: Array, weights: Array, work: Workspace) -> tuple[int, int]:
    """The number of rows that count, and their weight."""
    for column in range(len(work.columns)):
        work.columns[column] = column
    rows = total_weight = 0
    for row in by_class:
        work.rows[rows] = row
        rows += weights[row] > 0
        total_weight += weights[row]
    return rows, total_weight


@inlined
def _count_classes(rows: Array, labels: Array, weights: Array, work: Workspace) -> NodeRows:
    """The node of these rows. Fills in their labels and tallies, and the classes' totals."""
    label, tally, previous = 0, 0, labels[rows[0]]
    for place in range(len(rows)):
        row = rows[place]
        label += labels[row] != previous
        previous, own = labels[row], ONE_ROW + weights[row]
        tally += own
        work.labels[place], work.tallies[place] = label, own
        work.tree_classes[unsigned(label)], work.total[unsigned(label)] = previous, tally
    for later in range(label, 0, -1):
        work.total[later] -= work.total[later - 1]
    return NodeRows(rows, label + 1, tally)


@inlined
def _note_shares(work: Workspace, node: NodeRows, shares: Array) -> None:
    for label in range(len(shares)):
        shares[label] = 0.0
    for label in range(node.classes):
        shares[work.tree_classes[label]] = (work.total[label] & WEIGHT) / (node.tally & WEIGHT)


@inlined
def _partition(data: Ranks, work: Workspace, node: NodeRows, split: BestSplit) -> int:
    """The number of rows that go left. Moves them to the front, and counts them in `work.left`."""
    ranks, values = data.ranks[split.column], data.values[data.starts[split.column] :]
    lefts = 0
    for place in range(len(node.rows)):
        row = node.rows[place]
        work.row_values[place] = value = values[ranks[row]]
        node.rows[unsigned(lefts)] = work.spare[unsigned(place - lefts)] = row
        lefts += value <= split.threshold
    count_up_to(split.threshold, work, node)
    for place in range(len(node.rows) - lefts):
        node.rows[unsigned(lefts + place)] = work.spare[place]
    return lefts
