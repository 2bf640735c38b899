import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from foldwise.findings.check import Check, Notice
from foldwise.findings.patches import Patch, SpecPart
from foldwise.findings.stages import ScoredSplit
from foldwise.findings.weights import count_effective_rows
from foldwise.findings.wording import format_score
from foldwise.refusal import quote

if TYPE_CHECKING:
    from foldwise.results.leaderboard import Entry

_RANKING = "roc_auc"
_PLAIN_GAP = 0.03


def find(stage: ScoredSplit) -> Iterator[Notice]:
    board = stage.judgement.board
    # Costs of several classes have no threshold to tune, and a ranking metric would ignore them.
    if board.measure.needs != "counts" or (board.measure.needs_costs and board.task.positive is None):
        return
    areas = {entry: area for entry in board.models if (area := entry.value(_RANKING)) is not None}
    if not areas or (leader := board.models[0]) not in areas:
        return
    # A model with a tuned threshold has had its chance.
    rivals = [entry for entry in areas if entry.rank != leader.rank and entry.config.threshold != "tune"]
    rival = max(rivals, key=areas.__getitem__, default=leader)
    gap = areas[rival] - areas[leader]
    if gap < _PLAIN_GAP:
        return
    # The most that the standard error of a ROC AUC can be.
    error = math.sqrt(areas[leader] * (1 - areas[leader]) / _count_rarest(leader))
    if gap < 2 * error:
        return
    remedy, fix = _choose_remedy(stage.spec, board.measure.needs_costs)
    yield Notice(
        "warning",
        f"{quote(leader.name)} leads on {board.metric}, but {quote(rival.name)} ranks the rows better, with a "
        f"{_RANKING} of {format_score(areas[rival])} against {format_score(areas[leader])}. So the lead may come "
        f"only from where each model's scores are cut into labels. {remedy}",
        {"metric": _RANKING, "value": areas[leader], "rival": rival.name, "rival_value": areas[rival]},
        leader.name,
        fix,
    )


def _count_rarest(entry: "Entry") -> float:
    """Give the tested rows in a repeat of the class that has fewest. Uneven weights make them fewer."""
    if not entry.board.task.is_weighted:
        tested = entry.counts.actual[0]
        return float(tested[tested > 0].min() / entry.fold_totals.repeats)
    records = entry.held_out()[0]
    return min(
        count_effective_rows(records["weight"][records["actual"] == code])
        for code in np.unique(records["actual"])
    )


def _choose_remedy(spec: SpecPart, ranks_by_cost: bool) -> tuple[str, Patch | None]:
    tuning = 'give each model "threshold": "tune"'
    can_tune = all(dataset["positive_label"] is not None for dataset in spec["datasets"])
    if ranks_by_cost or any(model["threshold"] == "tune" for model in spec["models"]):
        scoring = [model for model in spec.each("models") if model.value.get("prediction_column") is None]
        fix = [operation for model in scoring for operation in model.set(threshold="tune")]
        return f"For a fair comparison, {tuning}.", fix if can_tune else None
    return f"Set `metric` to {_RANKING}{f', or {tuning}' if can_tune else ''}.", spec.set(metric=_RANKING)


CHECK = Check(
    code="threshold_decides",
    meaning="The leader on a metric of labels ranks the rows worse than another model does.",
    gravity=155,
    stages={ScoredSplit: find},
    tasks=("classification",),
)
