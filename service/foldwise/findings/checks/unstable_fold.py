from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from foldwise.arrays import Codes, Floats
from foldwise.findings.check import Check, Notice
from foldwise.findings.scale import measure_scale
from foldwise.findings.stages import ScoredSplit
from foldwise.findings.wording import format_score, join_names
from foldwise.refusal import quote

if TYPE_CHECKING:
    from foldwise.results.leaderboard import Entry

_FEWEST_FOLDS = 4
_FEWEST_TEST_ROWS = 20
# How far a collapsed fold lies below all others: as a share of the score's scale, and in their standard deviations.
_DEEP_FALL = 0.25
_DEVIATIONS = 3
_NEARLY_ALL = 0.9


def find(stage: ScoredSplit) -> Iterator[Notice]:
    judgement, board = stage.judgement, stage.judgement.board

    @cache
    def read_merits(entry: "Entry") -> Floats:
        scores = [fold["test"].get(board.metric) for fold in entry.read("folds")]
        return board.sign * np.array(scores, dtype=np.float64)

    for entry in board.models:
        least = _DEEP_FALL * measure_scale(judgement, entry)
        if not _may_collapse(entry, least):
            continue
        merits = read_merits(entry)
        collapsed = _find_collapsed(merits, entry.fold_totals.repeats, least)
        if not len(collapsed):
            continue
        decided = [
            rival.name
            for rival in board.ranked
            if rival is not entry
            # A fold that is as hard for the rival shows no fault of this model.
            and (read_merits(rival) - merits)[collapsed].mean() >= least / 2
            and _is_decided(
                np.delete(merits - read_merits(rival), collapsed),
                board.ranks[rival] < board.ranks[entry],
                judgement.verdict(entry, rival),
            )
        ]
        if decided:
            yield _describe(entry, board.sign * merits, collapsed, decided)


def _may_collapse(entry: "Entry", least: float) -> bool:
    """Tell from the summary alone whether the folds are worth reading."""
    folds = entry.fold_totals.folds
    if folds < _FEWEST_FOLDS or entry.fold_totals.tested < _FEWEST_TEST_ROWS * folds:
        return False
    return bool((entry.score["std"] or 0) * folds**0.5 >= least > 0)


def _find_collapsed(merits: Floats, repeats: int, least: float) -> Codes:
    """Give the folds that lie far below all others. The rows that sink one fold do so again in each repeat."""
    order = np.argsort(merits)[: np.count_nonzero(~np.isnan(merits))]
    for count in range(1, min(repeats, len(order) // _FEWEST_FOLDS) + 1):
        rest = merits[order[count:]]
        if rest[0] - merits[order[count - 1]] >= max(least, _DEVIATIONS * rest.std(ddof=1)):
            return order[:count]
    return order[:0]


def _is_decided(leads: Floats, ranks_lower: bool, verdict: str) -> bool:
    """Tell whether a model's leads over a rival in its sound folds contradict their ranks or their verdict."""
    leads = leads[~np.isnan(leads)]
    if not len(leads):
        return False
    if ranks_lower:
        return bool(leads.mean() > 0 or (verdict == "worse" and (leads < 0).mean() < _NEARLY_ALL))
    return verdict != "better" and bool((leads > 0).mean() >= _NEARLY_ALL)


def _describe(entry: "Entry", scores: Floats, collapsed: Codes, rivals: list[str]) -> Notice:
    repeat, fold = divmod(int(collapsed[0]), len(scores) // entry.fold_totals.repeats)
    worst, usual = float(scores[collapsed[0]]), float(np.nanmean(np.delete(scores, collapsed)))
    metric = entry.board.metric
    where = f"fold {fold}" + (f" of repeat {repeat}" if entry.fold_totals.repeats > 1 else "")
    return Notice(
        "warning",
        f"{quote(entry.name)} collapses in {len(collapsed):,} of {len(scores):,} folds, which decides how it "
        f"compares with {join_names(rivals)}. Its {metric} is {format_score(worst, metric)} in {where}, and "
        f"{format_score(usual, metric)} in the sound folds. Read that fold's predictions: an outlier, or a column that "
        "is constant in its training part, can break a model.",
        {
            "repeat": repeat,
            "fold": fold,
            "score": worst,
            "others": usual,
            "folds": len(collapsed),
            "rivals": rivals,
        },
        entry.name,
    )


CHECK = Check(
    code="unstable_fold",
    meaning="One collapsed fold decides a model's rank or a verdict.",
    gravity=135,
    stages={ScoredSplit: find},
)
