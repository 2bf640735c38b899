"""Which model comes first under each split of a dataset. A check and the conclusion both speak of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foldwise.analysis.judging import Judgement


@dataclass(frozen=True)
class Winners:
    splits_by_model: dict[str, list[str]]
    lead: float  # The most by which one split's winner leads another's.
    is_real: bool  # Some split's winner is shown to be worse than another's.


def find_winners(judgements: Sequence["Judgement"]) -> Winners:
    """Find each split's winner. A model that ties for first place leads too, so that a tie is no change."""
    leaders = [[entry.name for entry in judgement.board.leaders] for judgement in judgements]
    splits_by_model: dict[str, list[str]] = {}
    for judgement, names in zip(judgements, leaders, strict=True):
        winner = max(names, key=lambda name: sum(name in others for others in leaders))
        splits_by_model.setdefault(winner, []).append(judgement.board.split)
    pairs = [
        (judgement, judgement.board.models[0], rival)
        for judgement in judgements
        for rival in judgement.board.models
        if rival.name in splits_by_model
    ]
    return Winners(
        splits_by_model,
        max(abs(best.score["value"] - rival.score["value"]) for _, best, rival in pairs),
        any(judgement.verdict(best, rival) == "better" for judgement, best, rival in pairs),
    )
