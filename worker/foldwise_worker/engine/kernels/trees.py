"""A fitted tree, of a forest or of boosting, and the way of rows to its leaves."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats
from foldwise_worker.engine.kernels.compiling import Array, inlined, kernel, unsigned

# A row goes to `child` if its value is at most the threshold, and else to the node after that.
# A leaf has a negative column, and its `child` is its line in the tree's values.
NODE = np.dtype([("column", np.int32), ("child", np.int32), ("threshold", np.float64)], align=True)
BLOCK_ROWS = 8192  # Few enough to stay in the processor's cache from one tree to the next.
_WALKERS = 128


class Tree(NamedTuple):
    nodes: Array
    values: Floats  # Leaves × outputs.
    first_output: int = 0


def fits_in_32_bits(x: Floats) -> bool:
    """Whether every value is finite as a tree reads it."""
    return bool(max(-x.min(initial=0), x.max(initial=0)) < float(np.finfo(np.float32).max))


def add_leaf_values(trees: Iterable[Tree], x: Floats, sums: Floats) -> None:
    """Add to each row of `sums` the values of the leaves that its row of `x` reaches, tree after tree."""
    x, walkers = np.require(x, np.float64, ["C", "W"]), np.empty((3, _WALKERS), np.uint32)
    for tree in trees:
        _add_tree(tree.nodes, tree.values, tree.first_output, x, sums, walkers)


@kernel
def _add_tree(
    nodes: Array, values: Floats, first_output: int, x: Floats, sums: Floats, walkers: Array
) -> None:
    reached = walkers[0]
    for start in range(0, len(x), _WALKERS):
        rows = min(_WALKERS, len(x) - start)
        _walk(nodes, x[start : start + rows], reached, walkers[1], walkers[2])
        for row in range(rows):
            leaf = unsigned(nodes[reached[row]].child)
            for output in range(values.shape[1]):
                sums[unsigned(start + row), unsigned(first_output + output)] += values[leaf, output]


@inlined
def _walk(nodes: Array, x: Floats, reached: Array, rows: Array, places: Array) -> None:
    """Find each row's leaf. All rows take a step together, so that no branch depends on a value."""
    for row in range(len(x)):
        rows[row], places[row], reached[row] = row, 0, 0
    walking = len(x) if nodes[0].column >= 0 else 0
    while walking:
        kept = 0
        for walker in range(walking):
            row, node = rows[walker], nodes[places[walker]]
            place = unsigned(node.child + (x[row, unsigned(node.column)] > node.threshold))
            rows[unsigned(kept)], places[unsigned(kept)], reached[row] = row, place, place
            kept += nodes[place].column >= 0
        walking = kept
