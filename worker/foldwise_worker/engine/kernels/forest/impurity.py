"""Scores a split by Gini impurity or entropy, and decides whether it is made, in scikit-learn's order of operations."""

import math
import sys

from foldwise_worker.engine.kernels.compiling import inlined
from foldwise_worker.engine.kernels.forest.workspace import (
    WEIGHT,
    NodeRows,
    TreeRules,
    Workspace,
)

EPSILON = sys.float_info.epsilon
_Part = tuple[float, float]  # The weight and the impurity of some rows.


@inlined
def score_split(rules: TreeRules, work: Workspace, node: NodeRows, to_beat: float) -> float:
    """scikit-learn's proxy for the improvement by `work.left`, or -inf if that split cannot win."""
    tally = _sum_left(work, node)
    if min(tally, node.tally - tally) >> 32 < rules.min_samples_leaf:
        return -math.inf
    left, right = tally & WEIGHT, (node.tally - tally) & WEIGHT
    # The estimate spares most logarithms. The margin is far above its rounding error.
    if rules.by_entropy and _estimate_entropy_score(work, node, left, right) < to_beat - 1e-8 * (
        left + right
    ):
        return -math.inf
    left_impurity, right_impurity = _impurities(rules, work, node, left, right)
    return -right * right_impurity - left * left_impurity


@inlined
def _sum_left(work: Workspace, node: NodeRows) -> int:
    tally = 0
    for label in range(node.classes):
        tally += work.left[label]
    return tally


@inlined
def _class_weights(work: Workspace, label: int) -> tuple[int, int]:
    """A class's weight on the left and on the right."""
    return work.left[label] & WEIGHT, (work.total[label] - work.left[label]) & WEIGHT


@inlined
def _estimate_entropy_score(work: Workspace, node: NodeRows, left: int, right: int) -> float:
    score = -work.x_log_x[left] - work.x_log_x[right]
    for label in range(node.classes):
        on_left, on_right = _class_weights(work, label)
        score += work.x_log_x[on_left] + work.x_log_x[on_right]
    return score


@inlined
def _impurities(
    rules: TreeRules, work: Workspace, node: NodeRows, left: int, right: int
) -> tuple[float, float]:
    """The impurity of each side, given its weight."""
    if rules.by_entropy:
        left_entropy = right_entropy = 0.0
        for label in range(node.classes):
            on_left, on_right = _class_weights(work, label)
            left_entropy -= _entropy_term(on_left, left)
            right_entropy -= _entropy_term(on_right, right)
        return left_entropy, right_entropy
    left_squares = right_squares = 0
    for label in range(node.classes):
        on_left, on_right = _class_weights(work, label)
        left_squares += on_left * on_left
        right_squares += on_right * on_right
    return 1.0 - left_squares / (left * left), 1.0 - right_squares / (right * right)


@inlined
def _entropy_term(part: int, whole: int) -> float:
    return part / whole * (math.log(part / whole) / math.log(2.0)) if part else 0.0


@inlined
def is_worth_splitting(rules: TreeRules, work: Workspace, node: NodeRows, total_weight: int) -> bool:
    """Whether the split in `work.left` lowers the tree's impurity enough. Clears `work.left`."""
    weight, left = node.tally & WEIGHT, _sum_left(work, node) & WEIGHT
    right = weight - left
    left_impurity, right_impurity = _impurities(rules, work, node, left, right)
    for label in range(node.classes):
        work.left[label] = 0
    _, impurity = _impurities(rules, work, node, weight, weight)
    return lowers_enough(
        rules, total_weight, (weight, impurity), (left, left_impurity), (right, right_impurity)
    )


@inlined
def lowers_enough(rules: TreeRules, total_weight: float, node: _Part, left: _Part, right: _Part) -> bool:
    """Whether a split reaches `min_impurity_decrease`."""
    weight, impurity = node
    decrease = impurity - right[0] / weight * right[1] - left[0] / weight * left[1]
    return not weight / total_weight * decrease + EPSILON < rules.min_impurity_decrease
