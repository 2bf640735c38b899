"""The findings that say how much a result owes to the way the rows were divided."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from foldwise.refusal import quote
from foldwise.spec.findings import Finding
from foldwise_worker.analysis.comparisons import NEGLIGIBLE
from foldwise_worker.analysis.judging import Judged
from foldwise_worker.analysis.wording import figure, gap, named

_CODE = "split_changes_winner"
# A move of a score that a reader would notice.
_NOTABLE = 0.05


@dataclass(frozen=True)
class Winners:
    splits_by_model: dict[str, list[str]]
    lead: float  # The most by which one split's winner leads another's.
    is_real: bool  # Some split's winner is shown to be worse than another's.


def winners_of(boards: Sequence[Judged]) -> Winners:
    """Of one dataset. A model that ties for first place leads too, so that a tie is no change."""
    leaders = [[it.board.entries[place].name for place in it.board.leaders] for it in boards]
    splits_by_model: dict[str, list[str]] = {}
    for judged, names in zip(boards, leaders, strict=True):
        winner = max(names, key=lambda name: sum(name in others for others in leaders))
        splits_by_model.setdefault(winner, []).append(judged.board.split)
    rivals = [
        (judged, place)
        for judged in boards
        for place in judged.board.ranked
        if judged.board.entries[place].name in splits_by_model
    ]
    return Winners(
        splits_by_model,
        max((abs(it.board.scores[it.board.ranked[0]] - it.board.scores[place]) for it, place in rivals)),
        any(it.verdict(it.board.ranked[0], place) == "better" for it, place in rivals),
    )


def split_findings(of_dataset: Sequence[Judged]) -> Iterator[Finding]:
    boards = [it for it in of_dataset if it.board.ranked]
    if len(boards) > 1:
        yield from _winner_moves(boards)
        yield from _score_moves(boards)
    for judged in boards:
        yield from _repeats_disagree(judged)


def _winner_moves(boards: Sequence[Judged]) -> Iterator[Finding]:
    winners, board = winners_of(boards), boards[0].board
    if len(winners.splits_by_model) == 1:
        return
    leads = ", ".join(f"{quote(name)} under {named(it)}" for name, it in winners.splits_by_model.items())
    advice = (
        "That is more than noise. Quote the split that is most like the way the model will be used."
        if winners.is_real
        else "That is within noise, so treat them as tied, and choose by speed or simplicity."
    )
    yield Finding(
        dataset=board.dataset,
        code=_CODE,
        severity="warning" if winners.is_real else "info",
        message=f"The best model depends on the split: {leads}. The widest lead among them is {gap(winners.lead)} in "
        f"{board.metric}. {advice}",
        evidence={
            "winners": winners.splits_by_model,
            "by": winners.lead,
            "within_noise": not winners.is_real,
        },
    )


def _score_moves(boards: Sequence[Judged]) -> Iterator[Finding]:
    """Speaks of one model: that whose score moves the most, and beyond noise if any does."""
    metric = boards[0].board.metric
    by_model: dict[str, list[tuple[str, float, float, float]]] = {}
    for judged in boards:
        board = judged.board
        for place in board.ranked:
            if interval := judged.intervals[place].get(metric):
                own = (board.split, board.scores[place], *interval[:2])
                by_model.setdefault(board.entries[place].name, []).append(own)
    moves = [
        # The two margins that face each other add as independent errors do.
        (top - bottom > np.hypot(top - low, high - bottom), top - bottom, name, {under: bottom, over: top})
        for name, own in by_model.items()
        for (under, bottom, _, high), (over, top, low, _) in permutations(own, 2)
        if top - bottom > NEGLIGIBLE
    ]
    is_real, by, name, scores = max(moves, key=lambda it: it[:2], default=(False, 0.0, "", {}))
    if not is_real and by < _NOTABLE:
        return
    span = " to ".join(f"{figure(score)} under {quote(split)}" for split, score in scores.items())
    advice = (
        "That is more than noise, so the splits ask different questions. Quote the one that is most like real use."
        if is_real
        else "That is within noise. Quote the split that tests more rows, with its interval."
    )
    yield Finding(
        dataset=boards[0].board.dataset,
        model=name,
        code=_CODE,
        severity="warning" if is_real else "info",
        message=f"The {metric} of {quote(name)} moves by {figure(by)} with the split, from {span}. {advice}",
        evidence={"scores": scores, "by": by, "within_noise": not is_real},
    )


def _repeats_disagree(judged: Judged) -> Iterator[Finding]:
    board = judged.board
    entries = [board.entries[place] for place in board.ranked]
    scores = board.measure.merit(np.array([entry.by_repeat for entry in entries], dtype=np.float64))
    scores = scores[:, ~np.isnan(scores).any(axis=0)]
    repeats = scores.shape[1]
    if repeats < 2:
        return
    # The overall leader is first, and so wins a tie.
    wins, own = np.bincount(scores.argmax(axis=0)), board.sign * scores[0]
    rivals, by = np.flatnonzero(wins[1:]) + 1, float(np.ptp(own))
    if not len(rivals) and by < _NOTABLE:
        return
    names = [entries[it].name for it in rivals]
    rest = f", and {named(names)} in the rest" if names else ""
    yield Finding(
        dataset=board.dataset,
        split=board.split,
        code=_CODE,
        severity="info",
        message=f"{quote(entries[0].name)} comes first in {wins[0]} of {repeats} repeats{rest}; its {board.metric} "
        f"moves by {gap(by)}, from {figure(own.min())} to {figure(own.max())}. Only the shuffle differs between "
        "repeats, so that is noise. Quote the mean with its interval, and not one repeat.",
        evidence={
            "wins": {entries[it].name: int(wins[it]) for it in np.flatnonzero(wins)},
            "by": by,
            "within_noise": True,
        },
    )
