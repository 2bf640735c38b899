"""Grows a tree on gradients as scikit-learn's TreeGrower does.

Sums of floats round, so every sum here takes its terms in scikit-learn's order: a bin adds its rows from
first to last, and the larger child's histogram is its parent's less its sibling's.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from foldwise.arrays import Floats
from foldwise_worker.engine.kernels.boosting.bins import MOST_BINS, Bins
from foldwise_worker.engine.kernels.compiling import Array, inlined, kernel, subroutine, unsigned
from foldwise_worker.engine.kernels.trees import NODE, Tree

# A histogram's entry has the sums of gradients and hessians, the number of rows, and padding.
_FIELDS = 4
ENTRY_BYTES = 8 * _FIELDS
_LEAST_HESSIAN = 1e-3
_COLUMNS_AT_ONCE = 32  # Their entries stay in the processor's cache while all rows pass.
_GROWING_NODE = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "depth", "histogram", "column", "bin")]
    + [
        (name, np.float64)
        for name in ("gradient", "hessian", "value", "gain", "left_gradient", "left_hessian")
    ]
)


class GradientRules(NamedTuple):
    max_leaves: int
    max_depth: int
    min_samples_leaf: int
    l2: float
    learning_rate: float


class _GradientWorkspace(NamedTuple):
    """A grower's arrays."""

    rows: Array  # Those of a node are side by side, in ascending order.
    spare: Array
    histograms: Floats  # A line for each, entry after entry.
    in_use: Array  # Of each histogram.
    flag_gradients: Floats
    flag_hessians: Floats
    flag_rows: Array
    # For each possible split of one column:
    split_bins: Array
    left_gradients: Floats
    left_hessians: Floats
    gains: Floats
    heap: Array  # The nodes that can be split, with the highest gain first.
    growing: Array
    nodes: Array
    values: Floats


class GradientGrower:
    """Grows trees on one training part, one at a time."""

    def __init__(self, bins: Bins, rules: GradientRules, max_bins: int) -> None:
        rows, flags = bins.flags.shape
        self._bins, self._rules, self._first_column = bins, rules, np.empty((2, max_bins + 1))
        self._work = _GradientWorkspace(
            rows=np.empty(rows, np.uint32),
            spare=np.empty(rows, np.uint32),
            histograms=_allocate_histograms(rules.max_leaves, len(bins.thresholds)),
            in_use=np.empty(rules.max_leaves, np.bool_),
            flag_gradients=np.empty(flags),
            flag_hessians=np.empty(flags),
            flag_rows=np.empty(flags, np.uint32),
            split_bins=np.empty(MOST_BINS, np.int64),
            left_gradients=np.empty(MOST_BINS),
            left_hessians=np.empty(MOST_BINS),
            gains=np.empty(MOST_BINS),
            heap=np.empty(rules.max_leaves, np.int64),
            growing=np.empty(2 * rules.max_leaves, _GROWING_NODE),
            nodes=np.empty(2 * rules.max_leaves, NODE),
            values=np.empty((rules.max_leaves, 1)),
        )

    def grow(self, gradients: Array, hessians: Array, allowed: Array, raw: Floats) -> tuple[Tree, int]:
        """The tree, whose values are added to `raw`, and the number of searches for a split.

        Each search takes the next line of `allowed` as the columns that it may use, or else the last line.
        """
        # scikit-learn takes the root's sums from the first column's histogram, in NumPy's order.
        _sum_by_bin(self._bins.by_column[0], gradients, hessians, self._first_column)
        sums = float(self._first_column[0].sum()), float(self._first_column[1].sum())
        work = self._work
        leaves, searches = _grow(self._bins, self._rules, work, gradients, hessians, sums, allowed, raw)
        return Tree(work.nodes[: 2 * leaves - 1].copy(), work.values[:leaves].copy()), searches


def _allocate_histograms(count: int, entries: int) -> Floats:
    """Histograms in which no entry straddles two lines of the processor's cache."""
    size = count * entries * _FIELDS
    memory = np.empty(size + _FIELDS)
    skipped = -memory.ctypes.data % ENTRY_BYTES // 8
    return memory[skipped : skipped + size].reshape(count, -1)


@kernel
def _sum_by_bin(bins: Array, gradients: Array, hessians: Array, sums: Floats) -> None:
    for index in range(sums.shape[1]):
        sums[0, index] = sums[1, index] = 0.0
    for row in range(len(bins)):
        sums[0, bins[row]] += gradients[row]
        sums[1, bins[row]] += hessians[row]


@kernel
def _grow(
    bins: Bins,
    rules: GradientRules,
    work: _GradientWorkspace,
    gradients: Array,
    hessians: Array,
    sums: tuple[float, float],
    allowed: Array,
    raw: Floats,
) -> tuple[int, int]:
    """The number of leaves, and of searches for a split."""
    root = _plant_root(work, sums)
    waiting: Any = np.int64(0)
    searches, count = 0, 1
    newest = range(1 if root.hessian >= _LEAST_HESSIAN else 0)
    _fill_histogram(bins, work, root, gradients, hessians)
    while True:
        for index in newest:
            node = work.growing[index]
            node.gain = 0.0
            if _may_split(node, rules):
                _find_split(bins, rules, work, node, allowed[min(searches, len(allowed) - 1)])
                searches += 1
            if node.gain > 0:
                _sift_up(work.heap, work.growing, waiting, index)
                waiting += 1
            else:
                work.in_use[node.histogram] = False
        if not waiting:
            break
        parent = _pop(work.heap, work.growing, waiting)
        left, right = _split(bins, rules, work, parent, count)
        newest, count, waiting = range(count, count + 2), count + 2, waiting - 1
        if count == 2 * rules.max_leaves - 1:
            break
        if _may_split(left, rules) or _may_split(right, rules):
            small, large = (left, right) if _size(left) < _size(right) else (right, left)
            small.histogram = _claim_histogram(work.in_use)
            _fill_histogram(bins, work, small, gradients, hessians)
            _subtract(work.histograms[large.histogram], work.histograms[small.histogram])
    return _finish_leaves(rules, work, count, raw), searches


@inlined
def _plant_root(work: _GradientWorkspace, sums: tuple[float, float]) -> Any:
    for row in range(len(work.rows)):
        work.rows[row] = row
    for histogram in range(len(work.in_use)):
        work.in_use[histogram] = histogram == 0
    root = work.growing[0]
    root.start, root.stop, root.depth, root.histogram = 0, len(work.rows), 0, 0
    root.gradient, root.hessian, root.value = sums[0], sums[1], 0.0
    work.nodes[0].column = -1
    return root


@inlined
def _claim_histogram(in_use: Array) -> int:
    """The first free histogram. Those that are never used take no memory."""
    free = 0
    while in_use[free]:
        free += 1
    in_use[free] = True
    return free


@inlined
def _size(node: Any) -> int:
    return node.stop - node.start


@inlined
def _may_split(node: Any, rules: GradientRules) -> bool:
    return _size(node) >= 2 * rules.min_samples_leaf and node.depth < rules.max_depth


@inlined
def _value(gradient: float, hessian: float, l2: float) -> float:
    return -gradient / (hessian + l2 + 1e-15)


@intrinsic
def _add_to_entry(typing: Any, histogram: Any, entry: Any, gradient: Any, hessian: Any) -> Any:
    """Add (gradient, hessian, 1, 0) to an entry in one vector instruction, which Numba would not make."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        array = context.make_array(histogram)(context, builder, args[0])
        place = [builder.mul(args[1], context.get_constant(types.intp, _FIELDS))]
        first = cgutils.get_item_pointer(
            context, builder, histogram, array, place, boundscheck=context.enable_boundscheck
        )
        four = ir.VectorType(ir.DoubleType(), _FIELDS)
        terms, pointer = ir.Constant(four, [0.0, 0.0, 1.0, 0.0]), builder.bitcast(first, four.as_pointer())
        for lane, term in enumerate(args[2:]):
            terms = builder.insert_element(terms, term, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(pointer, align=8, typ=four), terms), pointer, align=8)

    return types.void(histogram, types.intp, types.float64, types.float64), generate


@subroutine
def _fill_histogram(
    bins: Bins, work: _GradientWorkspace, node: Any, gradients: Array, hessians: Array
) -> None:
    histogram, rows = work.histograms[node.histogram], work.rows[node.start : node.stop]
    for index in range(len(histogram)):
        histogram[index] = 0.0
    for first in range(0, len(bins.wide_starts), _COLUMNS_AT_ONCE):
        starts = bins.wide_starts[first : first + _COLUMNS_AT_ONCE]
        for row in rows:
            gradient, hessian = gradients[row], hessians[row]
            for column in range(len(starts)):
                entry = starts[column] + bins.wide[row, unsigned(first + column)]
                _add_to_entry(histogram, entry, gradient, hessian)
    if len(bins.flag_starts):
        _sum_flags(bins.flags, work, rows, gradients, hessians)
    for flag in range(len(bins.flag_starts)):
        sums = histogram[_FIELDS * bins.flag_starts[flag] :]
        sums[0], sums[1], sums[2] = work.flag_gradients[flag], work.flag_hessians[flag], work.flag_rows[flag]


@inlined
def _sum_flags(
    flags: Array, work: _GradientWorkspace, rows: Array, gradients: Array, hessians: Array
) -> None:
    """Sum the first bin of all two-bin columns at once. A row in the other bin adds zero, which is exact."""
    for flag in range(flags.shape[1]):
        work.flag_gradients[flag], work.flag_hessians[flag], work.flag_rows[flag] = 0.0, 0.0, 0
    for row in rows:
        gradient, hessian = np.float64(gradients[row]), np.float64(hessians[row])
        for flag in range(flags.shape[1]):
            is_first = flags[row, flag]
            work.flag_gradients[flag] += gradient if is_first else 0.0
            work.flag_hessians[flag] += hessian if is_first else 0.0
            work.flag_rows[flag] += is_first


@inlined
def _subtract(histogram: Floats, other: Floats) -> None:
    for index in range(len(histogram)):
        histogram[index] -= other[index]


@subroutine
def _find_split(
    bins: Bins, rules: GradientRules, work: _GradientWorkspace, node: Any, allowed: Array
) -> None:
    """Note in the node the first of its best splits, or a gain of zero."""
    histogram, gradient, hessian = work.histograms[node.histogram], node.gradient, node.hessian
    loss, best = gradient * node.value, 0.0
    for column in range(len(allowed)):
        if not allowed[column]:
            continue
        # Nothing is to the right of a column's last bin.
        entries = histogram[_FIELDS * bins.starts[column] : _FIELDS * (bins.starts[column + 1] - 1)]
        count = _list_splits(entries, rules, work, node)
        improves = False
        for split in range(count):
            left, left_hessian = work.left_gradients[split], work.left_hessians[split]
            gain = loss - left * _value(left, left_hessian, rules.l2)
            gain -= (gradient - left) * _value(gradient - left, hessian - left_hessian, rules.l2)
            work.gains[split] = gain
            improves |= gain > best
        for split in range(count if improves else 0):
            if work.gains[split] > best:
                best, node.column, node.bin = work.gains[split], column, work.split_bins[split]
                node.left_gradient, node.left_hessian = work.left_gradients[split], work.left_hessians[split]
    node.gain = best


@inlined
def _list_splits(entries: Floats, rules: GradientRules, work: _GradientWorkspace, node: Any) -> int:
    """The number of a column's splits that leave enough on both sides. Fills in their left sums."""
    fewest, most = float(rules.min_samples_leaf), float(_size(node) - rules.min_samples_leaf)
    gradient = hessian = rows = 0.0
    count, total_hessian = 0, node.hessian
    for index in range(len(entries) // _FIELDS):
        gradient += entries[unsigned(_FIELDS * index)]
        hessian += entries[unsigned(_FIELDS * index + 1)]
        rows += entries[unsigned(_FIELDS * index + 2)]
        if rows > most:
            break
        if rows < fewest or hessian < _LEAST_HESSIAN:
            continue
        if total_hessian - hessian < _LEAST_HESSIAN:
            break
        place = unsigned(count)
        work.split_bins[place], work.left_gradients[place], work.left_hessians[place] = (
            index,
            gradient,
            hessian,
        )
        count += 1
    return count


@inlined
def _split(
    bins: Bins, rules: GradientRules, work: _GradientWorkspace, index: int, child: int
) -> tuple[Any, Any]:
    """The two children of a node, which become the nodes `child` and `child + 1`."""
    parent, left, right = work.growing[index], work.growing[child], work.growing[child + 1]
    rows = work.rows[parent.start : parent.stop]
    middle = parent.start + _partition(rows, work.spare, bins.by_column[parent.column], parent.bin)
    left.start, left.stop, right.start, right.stop = parent.start, middle, middle, parent.stop
    left.gradient, right.gradient = parent.left_gradient, parent.gradient - parent.left_gradient
    left.hessian, right.hessian = parent.left_hessian, parent.hessian - parent.left_hessian
    left.value = _value(left.gradient, left.hessian, rules.l2)
    right.value = _value(right.gradient, right.hessian, rules.l2)
    left.depth = right.depth = parent.depth + 1
    left.histogram = right.histogram = parent.histogram
    record = work.nodes[index]
    record.column, record.child = parent.column, child
    record.threshold = bins.thresholds[bins.starts[parent.column] + parent.bin]
    work.nodes[child].column = work.nodes[child + 1].column = -1
    return left, right


@inlined
def _partition(rows: Array, spare: Array, bins: Array, last_left_bin: int) -> int:
    """The number of rows that go left. Moves them to the front, and keeps the order on both sides."""
    lefts = 0
    for place in range(len(rows)):
        row = rows[place]
        rows[unsigned(lefts)] = spare[unsigned(place - lefts)] = row
        lefts += bins[row] <= last_left_bin
    for place in range(len(rows) - lefts):
        rows[unsigned(lefts + place)] = spare[place]
    return lefts


@inlined
def _sift_up(heap: Array, growing: Array, place: int, index: int) -> None:
    """Put a node in the heap's free place, or above it. Equal gains keep the order of Python's heapq."""
    while place > 0 and growing[index].gain > growing[heap[(place - 1) // 2]].gain:
        heap[place] = heap[(place - 1) // 2]
        place = (place - 1) // 2
    heap[place] = index


@inlined
def _pop(heap: Array, growing: Array, size: int) -> int:
    """The node with the highest gain, taken from the heap as heapq does it."""
    top, last, place = heap[0], size - 1, 0
    while 2 * place + 1 < last:
        child = 2 * place + 1
        if child + 1 < last and not growing[heap[child]].gain > growing[heap[child + 1]].gain:
            child += 1
        heap[place] = heap[child]
        place = child
    _sift_up(heap, growing, place, heap[last])
    return top


@inlined
def _finish_leaves(rules: GradientRules, work: _GradientWorkspace, count: int, raw: Floats) -> int:
    """The number of leaves. Notes their values, and adds them to their rows."""
    leaves = 0
    for index in range(count):
        if work.nodes[index].column < 0:
            node = work.growing[index]
            work.nodes[index].child = leaves
            work.values[leaves, 0] = value = node.value * rules.learning_rate
            for row in work.rows[node.start : node.stop]:
                raw[row] += value
            leaves += 1
    return leaves
