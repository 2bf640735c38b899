from collections.abc import Iterator
from itertools import permutations
from typing import TYPE_CHECKING

import numpy as np

from foldwise.findings.check import Check, Notice
from foldwise.findings.scale import measure_scale
from foldwise.findings.stages import (
    ScoredDataset,
    ScoredSplit,
)
from foldwise.findings.winners import find_winners
from foldwise.findings.wording import format_gap, format_score, join_names
from foldwise.refusal import quote

if TYPE_CHECKING:
    from foldwise.analysis.judging import Judgement

# A move of a score that a reader would notice, as a share of its scale.
_NOTABLE = 0.05


def find_between_splits(stage: ScoredDataset) -> Iterator[Notice]:
    if len(stage.judgements) > 1:
        yield from _find_moved_winner(stage)
        yield from _find_moved_score(stage)


def _find_moved_winner(stage: ScoredDataset) -> Iterator[Notice]:
    winners, metric = find_winners(stage.judgements), stage.judgements[0].board.metric
    if len(winners.splits_by_model) == 1:
        return
    leads = ", ".join(
        f"{quote(name)} under {join_names(splits)}" for name, splits in winners.splits_by_model.items()
    )
    advice = (
        "That is more than noise. Quote the split that is most like the way the model will be used."
        if winners.is_real
        else "That is within noise, so treat them as tied, and choose by speed or simplicity."
    )
    yield Notice(
        "warning" if winners.is_real else "info",
        f"The best model depends on the split: {leads}. The widest lead among them is "
        f"{format_gap(winners.lead, metric)} in {metric}. {advice}",
        {"winners": winners.splits_by_model, "by": winners.lead, "within_noise": not winners.is_real},
    )


def _find_moved_score(stage: ScoredDataset) -> Iterator[Notice]:
    """Name one model: that whose score moves the most, and beyond noise if any does."""
    first, metric = stage.judgements[0], stage.judgements[0].board.metric
    by_model: dict[str, list[tuple[str, float, float, float]]] = {}
    for judgement in stage.judgements:
        for entry in judgement.board.models:
            if interval := judgement.interval(entry):
                by_model.setdefault(entry.name, []).append(
                    (entry.board.split, entry.score["value"], *interval)
                )
    moves = [
        # The two margins that face each other add as independent errors do.
        (top - bottom > np.hypot(top - low, high - bottom), top - bottom, name, {under: bottom, over: top})
        for name, own in by_model.items()
        for (under, bottom, _, high), (over, top, low, _) in permutations(own, 2)
        if top - bottom > first.negligible
    ]
    is_real, by, name, scores = max(moves, key=lambda move: move[:2], default=(False, 0.0, "", {}))
    if not is_real and not _is_notable(by, first):
        return
    span = " to ".join(
        f"{format_score(score, metric)} under {quote(split)}" for split, score in scores.items()
    )
    advice = (
        "That is more than noise, so the splits ask different questions. Quote the one that is most like real use."
        if is_real
        else "That is within noise. Quote the split that tests more rows, with its interval."
    )
    yield Notice(
        "warning" if is_real else "info",
        f"The {metric} of {quote(name)} moves by {format_score(by, metric)} with the split, "
        f"from {span}. {advice}",
        {"scores": scores, "by": by, "within_noise": not is_real},
        name,
    )


def find_between_repeats(stage: ScoredSplit) -> Iterator[Notice]:
    board, models = stage.judgement.board, stage.judgement.board.models
    merits = board.measure.merit(np.array([entry.by_repeat for entry in models], dtype=np.float64))
    merits = merits[:, ~np.isnan(merits).any(axis=0)]
    repeats = merits.shape[1]
    if repeats < 2:
        return
    # The overall leader is first, and so wins a tie.
    times, scores = np.bincount(merits.argmax(axis=0)), board.sign * merits[0]
    wins, by = (
        {models[index].name: int(times[index]) for index in np.flatnonzero(times)},
        float(np.ptp(scores)),
    )
    rivals = [name for name in wins if name != models[0].name]
    if not rivals and not _is_notable(by, stage.judgement):
        return
    rest = f", and {join_names(rivals)} in the rest" if rivals else ""
    yield Notice(
        "info",
        f"{quote(models[0].name)} comes first in {times[0]} of {repeats} repeats{rest}; its {board.metric} moves "
        f"by {format_gap(by, board.metric)}, from {format_score(scores.min(), board.metric)} to "
        f"{format_score(scores.max(), board.metric)}. Only the shuffle "
        "differs between repeats, so that is noise. Quote the mean with its interval, and not one repeat.",
        {"wins": wins, "by": by, "within_noise": True},
    )


def _is_notable(move: float, judgement: "Judgement") -> bool:
    return move > 0 and move >= _NOTABLE * measure_scale(judgement, judgement.board.models[0])


CHECK = Check(
    code="split_changes_winner",
    meaning="The best model, or a score, moves with the split or between repeats.",
    gravity=130,
    stages={ScoredDataset: find_between_splits, ScoredSplit: find_between_repeats},
)
