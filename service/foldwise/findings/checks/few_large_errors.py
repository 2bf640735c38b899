import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats, weights_in
from foldwise.findings.check import Check, Notice
from foldwise.findings.scale import measure_scale
from foldwise.findings.stages import ScoredSplit
from foldwise.findings.wording import format_amount, format_score, percent
from foldwise.refusal import quote

_FEWEST_ROWS = 50
_FEW = 0.01
# Among so many rows, one alone is notable with this share.
_MANY_ROWS, _LONE_SHARE = 500, 0.2
_MOST_LISTED = 10
_ROUNDING = 1e-6  # Of the scale. Smaller errors are no errors.


class _Loss(NamedTuple):
    """What a metric adds up over the rows."""

    name: str
    compute: Callable[[Floats, Floats], Floats]  # From the errors' sizes and the actual values.
    steadier: str  # A metric that such rows move less.


_SQUARED = _Loss("squared error", lambda errors, actual: errors**2, "mae")
# A median feels no outlier.
_LOSSES = {
    "rmse": _SQUARED,
    "r2": _SQUARED,
    "mae": _Loss("absolute error", lambda errors, actual: errors, "median_absolute_error"),
    "mape": _Loss("relative error", lambda errors, actual: errors / np.abs(actual), "mae"),
}


def find(stage: ScoredSplit) -> Iterator[Notice]:
    """Look at the leader's first repeat. The rows that are hard for it are mostly hard for all."""
    board = stage.judgement.board
    leader, perfect = board.models[0], board.measure.high or 0.0
    if board.metric not in _LOSSES or abs(leader.score["value"] - perfect) <= _ROUNDING * measure_scale(
        stage.judgement, leader
    ):
        return
    records, loss = leader.held_out()[0], _LOSSES[board.metric]
    losses, weights = loss.compute(board.task.rank_errors(records), records["actual"]), weights_in(records)
    losses = losses if weights is None else losses * weights
    if len(records) < _FEWEST_ROWS or not 0 < losses.sum() < math.inf:
        return
    order = np.argsort(-losses, kind="stable")
    shares = losses[order].cumsum() / losses.sum()
    count = int(shares.searchsorted(0.5, "right")) + 1
    if count > math.ceil(_FEW * len(records)):
        if len(records) < _MANY_ROWS or shares[0] < _LONE_SHARE:
            return
        count = 1
    worst, share = records[order[0]], min(float(shares[count - 1]), 1.0)
    scorer = board.task.scorer([board.metric])
    without = scorer.score_records(records[order[count:]]).values.get(board.metric)
    rest = (
        ""
        if without is None
        else f" On the other rows, its {board.metric} is {format_score(without, board.metric)}."
    )
    yield Notice(
        "warning",
        f"{count:,} of the {len(records):,} test rows make{'s' * (count == 1)} {percent(share)} of the "
        f"{'' if weights is None else 'weighted '}{loss.name} of {quote(leader.name)}, which sways its "
        f"{board.metric}.{rest} The worst is row {worst['row']} (from 0), where it predicts "
        f"{format_amount(worst['predicted'])} for {format_amount(worst['actual'])}. Check such rows for mistakes. "
        f"If they are right and matter no more than others, rank by {loss.steadier}.",
        {
            "count": count,
            "of": len(records),
            "share": share,
            "rows": records["row"][order[: min(count, _MOST_LISTED)]].tolist(),
            "without": without,
        },
        leader.name,
    )


CHECK = Check(
    code="few_large_errors",
    meaning="A few rows make most of the leading model's error.",
    gravity=137,
    stages={ScoredSplit: find},
    tasks=("regression",),
)
