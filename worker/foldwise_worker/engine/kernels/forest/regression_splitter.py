"""Finds the split that lowers a node's squared error most.

Sums of real numbers round by the order of their terms, and that rounding chooses among splits that are
equally good. So the rows go through every order that scikit-learn puts them in, and are summed as it does.
Only where targets and weights are whole numbers are the sums exact in any order, and a node then sums by rank.
"""

from typing import Any, NamedTuple

import numpy as np

from foldwise.arrays import Floats
from foldwise_worker.engine.kernels.compiling import Array, inlined, unsigned
from foldwise_worker.engine.kernels.forest.draws import NEAR, halve, make_column_search, pick_threshold
from foldwise_worker.engine.kernels.forest.marks import Marks, list_marked, mark
from foldwise_worker.engine.kernels.forest.ranks import Ranks
from foldwise_worker.engine.kernels.forest.sorting import ROW, move_marked_last, sort_entries
from foldwise_worker.engine.kernels.forest.workspace import BestSplit, TreeRules


class RegressionWorkspace(NamedTuple):
    entries: Array  # Those of a node are side by side. `sorting.py` says what an entry is.
    terms: Floats  # For each row: its weight, its weighted target, and its weighted square.
    cuts: Array  # The places at which a node's sorted rows may be split.
    partitioned_by: Array  # The last column that was drawn for a random threshold, or -1.
    is_exact: Array  # Whether this tree's sums are.
    by_rank: Floats  # The weight, the total and the number of rows. All zero between uses.
    marks: Marks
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


class NodeSums(NamedTuple):
    start: int
    stop: int
    weight: float
    total: float
    squares: float


@inlined
def move_cut(
    work: RegressionWorkspace, node: NodeSums, old: int, new: int, weight: float, total: float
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
def _score(node: NodeSums, weight: float, total: float) -> float:
    """scikit-learn's proxy for the improvement by a split with these sums on its left."""
    return total * total / weight + (node.total - total) * (node.total - total) / (node.weight - weight)


@inlined
def partition(data: Ranks, work: RegressionWorkspace, node: NodeSums, split: BestSplit, is_done: Any) -> int:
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
    data: Ranks, rules: TreeRules, work: RegressionWorkspace, node: NodeSums, column: int, best: BestSplit
) -> tuple[bool, BestSplit]:
    """Whether the column varies in the node, and the best split so far."""
    ranks, values = data.ranks[column], data.values[data.starts[column] : data.starts[column + 1]]
    # Two rows have one sum in either order.
    if (work.is_exact[0] or node.stop - node.start == 2) and not rules.random_thresholds:
        return _try_by_rank(ranks, values, rules, work, node, column, best)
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
        cut = partition(data, work, node, split, np.bool_(False))
        if min(cut - node.start, node.stop - cut) >= rules.min_samples_leaf:
            weight, total = move_cut(work, node, node.start, cut, 0.0, 0.0)
            score = _score(node, weight, total)
            if score > best.score:
                best = BestSplit(score, column, split.threshold)
    return varies, best


@inlined
def _scan(
    values: Array, rules: TreeRules, work: RegressionWorkspace, node: NodeSums, column: int, best: BestSplit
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
        weight, total = move_cut(work, node, old, cut, weight, total)
        old, score = cut, _score(node, weight, total)
        if score > top:
            top, top_cut = score, cut
    if top_cut:
        best = BestSplit(top, column, halve(values, entries[top_cut - 1] >> 32, entries[top_cut] >> 32))
    return best


@inlined
def _try_by_rank(
    ranks: Array,
    values: Array,
    rules: TreeRules,
    work: RegressionWorkspace,
    node: NodeSums,
    column: int,
    best: BestSplit,
) -> tuple[bool, BestSplit]:
    """What `_try_column` gives, with no sort."""
    sums, rows = work.by_rank, node.stop - node.start
    for entry in work.entries[node.start : node.stop]:
        row = unsigned(entry & ROW)
        rank = ranks[row]
        sums[rank, 0] += work.terms[row, 0]
        sums[rank, 1] += work.terms[row, 1]
        sums[rank, 2] += 1
    if rows >= 2 * len(values):
        for known in range(len(values)):
            if sums[known, 2]:
                mark(work.marks, known)
    else:
        for entry in work.entries[node.start : node.stop]:
            mark(work.marks, np.int64(ranks[unsigned(entry & ROW)]))
    present = work.marks.present[: list_marked(work.marks, len(values))]
    weight = total = left = 0.0
    for place in range(len(present)):
        rank = present[place]
        weight, total, left = weight + sums[rank, 0], total + sums[rank, 1], left + sums[rank, 2]
        sums[rank, 0] = sums[rank, 1] = sums[rank, 2] = 0.0
        if min(left, rows - left) >= rules.min_samples_leaf:
            score = _score(node, weight, total)
            if score > best.score and values[present[place + 1]] > values[rank] + NEAR:
                best = BestSplit(score, column, halve(values, rank, present[place + 1]))
    return values[present[-1]] > values[present[0]] + NEAR, best


find_split = make_column_search(_try_column)
