"""Finds the split that parts a node's classes best."""

import numpy as np

from foldwise_worker.engine.kernels.compiling import Array, inlined, unsigned
from foldwise_worker.engine.kernels.forest.draws import NEAR, halve, make_column_search, pick_threshold
from foldwise_worker.engine.kernels.forest.impurity import (
    score_split,
)
from foldwise_worker.engine.kernels.forest.marks import bit, list_marked, mark
from foldwise_worker.engine.kernels.forest.ranks import Ranks
from foldwise_worker.engine.kernels.forest.workspace import (
    BestSplit,
    NodeRows,
    TreeRules,
    Workspace,
)


@inlined
def find_split(
    data: Ranks, rules: TreeRules, work: Workspace, node: NodeRows, known: int
) -> tuple[BestSplit, int]:
    """The best split among randomly drawn columns, and how many columns are now known to be constant."""
    _read_flags(data.flags, work, node)
    return _search_columns(data, rules, work, node, known)


@inlined
def _read_flags(flags: Array, work: Workspace, node: NodeRows) -> None:
    """Fill in `work.row_flags` and `work.varying`."""
    for word in range(len(flags)):
        first, differences = flags[word, node.rows[0]], unsigned(0)
        for place in range(len(node.rows)):
            work.row_flags[word, place] = own = flags[word, node.rows[place]]
            differences |= own ^ first
        work.varying[word] = differences


@inlined
def _try_column(
    data: Ranks, rules: TreeRules, work: Workspace, node: NodeRows, column: int, best: BestSplit
) -> tuple[bool, BestSplit]:
    """Whether the column varies in the node, and the best split so far."""
    flag = data.flag_places[column]
    if flag >= 0 and not work.varying[flag >> 6] & bit(flag):
        return False, best
    ranks, values = data.ranks[column], data.values[data.starts[column] : data.starts[column + 1]]
    if flag >= 0:
        if values[1] <= values[0] + NEAR:
            return False, best
        _count_unflagged(flag, work, node)
        threshold = (
            pick_threshold(values[0], values[1], work.stream)
            if rules.random_thresholds
            else halve(values, 0, 1)
        )
    elif rules.random_thresholds:
        low, high = _read_values(ranks, values, work, node)
        if high <= low + NEAR:
            return False, best
        threshold = pick_threshold(low, high, work.stream)
        count_up_to(threshold, work, node)
    else:
        return _try_thresholds(ranks, values, rules, work, node, column, best)
    score = score_split(rules, work, node, best.score)
    return True, BestSplit(score, column, threshold) if score > best.score else best


_search_columns = make_column_search(_try_column)


@inlined
def _count_unflagged(flag: int, work: Workspace, node: NodeRows) -> None:
    """Put the rows with the lower of a column's two values on the left."""
    words, start = work.row_flags[flag >> 6], 0
    for label in range(node.classes):
        rows, tally = work.total[label] >> 32, 0
        for offset in range(rows):
            place = unsigned(start + offset)
            tally += work.tallies[place] & (((np.int64(words[place]) >> (flag & 63)) & 1) - 1)
        work.left[label], start = tally, start + rows


@inlined
def _read_values(ranks: Array, values: Array, work: Workspace, node: NodeRows) -> tuple[float, float]:
    """The node's lowest and highest value. Fills in `work.row_values`."""
    for place in range(len(node.rows)):
        work.spare[place] = rank = ranks[node.rows[place]]
        work.row_values[place] = values[rank]
    low = high = work.spare[0]
    for place in range(len(node.rows)):
        low, high = min(low, work.spare[place]), max(high, work.spare[place])
    return values[low], values[high]


@inlined
def count_up_to(threshold: float, work: Workspace, node: NodeRows) -> None:
    """Put the rows whose value is at most the threshold on the left."""
    start = 0
    for label in range(node.classes):
        rows, tally = work.total[label] >> 32, 0
        for offset in range(rows):
            place = unsigned(start + offset)
            tally += work.tallies[place] * (work.row_values[place] <= threshold)
        work.left[label], start = tally, start + rows


@inlined
def _try_thresholds(
    ranks: Array,
    values: Array,
    rules: TreeRules,
    work: Workspace,
    node: NodeRows,
    column: int,
    best: BestSplit,
) -> tuple[bool, BestSplit]:
    """Whether the column varies in the node, and the best split once all its thresholds are tried."""
    for place in range(len(node.rows)):
        rank = np.int64(ranks[node.rows[place]])
        work.histogram[unsigned(rank * node.classes + work.labels[place])] += work.tallies[place]
    many_rows = len(node.rows) >= 2 * len(values)
    count = (
        _list_counted(len(values), work, node) if many_rows else _list_marked(ranks, len(values), work, node)
    )
    present = work.marks.present[:count]
    varies = values[present[-1]] > values[present[0]] + NEAR
    # With a constant for the number of classes, the compiler unrolls the loops over them.
    if node.classes == 2:
        return varies, _scan(present, values, rules, work, NodeRows(node.rows, 2, node.tally), column, best)
    return varies, _scan(present, values, rules, work, node, column, best)


@inlined
def _list_counted(width: int, work: Workspace, node: NodeRows) -> int:
    """The number of ranks in the node, found by reading the whole histogram. Fills in `work.marks.present`."""
    count = 0
    for rank in range(width):
        tally = 0
        for label in range(node.classes):
            tally |= work.histogram[unsigned(rank * node.classes + label)]
        work.marks.present[unsigned(count)] = rank
        count += tally != 0
    return count


@inlined
def _list_marked(ranks: Array, width: int, work: Workspace, node: NodeRows) -> int:
    for row in node.rows:
        mark(work.marks, np.int64(ranks[row]))
    return list_marked(work.marks, width)


@inlined
def _scan(
    present: Array,
    values: Array,
    rules: TreeRules,
    work: Workspace,
    node: NodeRows,
    column: int,
    best: BestSplit,
) -> BestSplit:
    """The best split so far, after moving rank after rank from the histogram to the left."""
    for label in range(node.classes):
        work.left[label] = 0
    for place in range(len(present)):
        rank = present[place]
        for label in range(node.classes):
            entry = unsigned(np.int64(rank) * node.classes + label)
            work.left[label] += work.histogram[entry]
            work.histogram[entry] = 0
        if place + 1 < len(present):
            score = score_split(rules, work, node, best.score)
            if score > best.score and values[present[place + 1]] > values[rank] + NEAR:
                best = BestSplit(score, column, halve(values, rank, present[place + 1]))
    return best
