"""Compares models from their stored predictions, on any metric, and whichever experiments they belong to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from foldwise.analysis.judging import ReadRows, make_scoring, read_design
from foldwise.arrays import Codes, Floats, Records
from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.scores import combine
from foldwise.evaluation.splits.counterparts import recode_classes
from foldwise.evaluation.tasks import AnyTask
from foldwise.results.held_out_rows import read_in_row_order
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.results.predictions import Block
from foldwise.statistics.comparisons import Comparisons, compare_pairs
from foldwise.statistics.design import Design
from foldwise.statistics.evidence import HeldOutModel, gather


@dataclass(frozen=True)
class Pairing:
    """The reasons and the comparisons count the first entries and then the others."""

    reasons: list[str | None]  # Why an entry has no score.
    comparisons: Comparisons  # A pair that lacks a score is left out.


def pair_entries(
    entries: Sequence[Entry], others: Sequence[Entry], metric: str, read_rows: ReadRows
) -> Pairing:
    """Compare each of some entries with each of some others that were tested on the same rows.

    All are scored anew as the first entry's dataset asks, since the others' may have another positive label,
    other costs or other metrics.
    """
    board, models, reasons, by_fold = entries[0].board, [], [], []
    for entry in (*entries, *others):
        value, reason, folds = _score_anew(entry, board, metric)
        models.append(HeldOutModel({metric: value}, partial(_read_repeats, entry, board.task)))
        reasons.append(reason)
        by_fold.append(folds)
    pairs = np.array(list(product(range(len(entries)), range(len(entries), len(models))))).T
    design = _join_designs(board, others[0].board, read_rows)
    evidence = gather(models, make_scoring(board.task), design, [metric], pairs)
    return Pairing(reasons, compare_pairs(evidence, metric, np.array(by_fold)))


def predict_alike(entry: Entry, other: Entry, metric: str) -> bool:
    """Tell whether two entries that were tested on the same rows give the same answers for a metric to score."""
    field = "scores" if METRICS[metric].needs in ("ranking", "probabilities") else "predicted"
    own, others = (_read_recoded(model, entry.board.task).records[field] for model in (entry, other))
    return np.allclose(own, others, rtol=1e-12, atol=0)


def _score_anew(entry: Entry, board: Leaderboard, metric: str) -> tuple[float | None, str | None, Floats]:
    """Give an entry's value, the reason if it has none, and each fold's score."""
    block, scorer = _read_recoded(entry, board.task), board.task.scorer([metric], entry.config.scores)
    folds = [scorer.score_records(part) for part in _cut(block.records, block.repeats, block.folds)]
    repeats = [scorer.score_records(part) for part in _cut(block.records, block.repeats)]
    score = combine(metric, folds, repeats, board.finished[0].job.basis)
    return score["value"], score["reason"], np.array([fold.values.get(metric, np.nan) for fold in folds])


def _read_repeats(entry: Entry, task: AnyTask) -> list[Records]:
    block = _read_recoded(entry, task)
    return _cut(block.records, block.repeats)


def _read_recoded(entry: Entry, task: AnyTask) -> Block:
    """Read an entry's predictions, with its classes numbered as `task` numbers them."""
    block = read_in_row_order(entry)
    if entry.job.task.classes != task.classes:
        records, codes = block.records, recode_classes(entry.job.task, task)
        records["actual"], records["predicted"] = codes[records["actual"]], codes[records["predicted"]]
        records["scores"] = records["scores"][:, codes.argsort()]
    return block


def _cut(records: Records, *keys: Codes) -> list[Records]:
    """Cut the records wherever one of the keys changes."""
    return np.split(records, np.flatnonzero(np.diff(keys).any(axis=0)) + 1)


def _join_designs(board: Leaderboard, other_board: Leaderboard, read_rows: ReadRows) -> Design:
    """Give the design under which rows count as dependent if either leaderboard says that they are."""
    own = read_design(board, read_rows)
    if other_board is board:
        return own
    other = read_design(other_board, read_rows)
    groups = other.groups if own.groups is None else own.groups
    if own.groups is not None and other.groups is not None:
        tested = np.concatenate([records["row"] for records in board.finished[0].held_out()])
        groups = _join_groups(own.groups, other.groups, tested)
    return replace(own, groups=groups, times=other.times if own.times is None else own.times)


def _join_groups(own: Codes, others: Codes, tested: Codes) -> Codes:
    """Merge the groups of `own` that a group of `others` links through tested rows."""
    size = int(own.max() + others.max()) + 2
    links = sparse.coo_array(
        (np.ones(len(tested)), (own[tested], own.max() + 1 + others[tested])), (size, size)
    )
    return connected_components(links, directed=False)[1][own]
