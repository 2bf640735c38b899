"""What the steps of growing a tree share: its rules, its arrays and the node at hand."""

from typing import Any, NamedTuple

from foldwise_worker.engine.kernels.compiling import Array, inlined
from foldwise_worker.engine.kernels.forest.marks import Marks

# A tally counts rows in its upper half and their weight in its lower half, so one addition does both.
ONE_ROW = 1 << 32
WEIGHT = ONE_ROW - 1


class TreeRules(NamedTuple):
    by_entropy: bool
    random_thresholds: bool
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    max_features: int
    min_impurity_decrease: float


class Workspace(NamedTuple):
    """A grower's arrays. A node numbers its classes anew, since a deep one has few of them."""

    rows: Array  # Those of a node are side by side, class after class.
    spare: Array
    labels: Array  # For each of the node's rows, its class.
    tallies: Array  # For each of the node's rows.
    row_values: Array  # For each of the node's rows, in one column.
    row_flags: Array  # Words × the node's rows.
    tree_classes: Array  # The tree's number for each of the node's classes.
    total: Array  # Tallies by the node's classes.
    left: Array
    histogram: Array  # Tallies by rank and class. All zero between uses.
    marks: Marks
    varying: Array  # A bit for each flagged column that varies in the node.
    columns: Array
    constant_columns: Array
    stream: Array
    x_log_x: Array
    pending: Array  # A stack of (node, start, stop, depth, constant columns known).
    nodes: Array
    shares: Array


class NodeRows(NamedTuple):
    rows: Array
    classes: int
    tally: int


class BestSplit(NamedTuple):
    score: float
    column: int
    threshold: float


@inlined
def push(stack: Array, height: Any, entry: tuple[int, ...]) -> int:
    for field in range(len(entry)):
        stack[height, field] = entry[field]
    return height + 1
