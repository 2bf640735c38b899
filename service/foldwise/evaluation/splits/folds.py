"""Carries out a split rule with scikit-learn's splitters. A new kind is one entry in _MAKERS.

Outer and inner folds come from the same function, so groups bind both.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import model_selection

from foldwise.arrays import Codes
from foldwise.evaluation.data.labels import find_label
from foldwise.evaluation.data.rows import Rows, separate_single_rows
from foldwise.evaluation.scores import Basis
from foldwise.evaluation.splits.group_folds import stratified_group_folds
from foldwise.evaluation.tasks import TASKS
from foldwise.refusal import Refusal, quote
from foldwise.spec.splits import Holdout, KFold, LeaveOneOut, Predefined, Rule, TestSet, TimeSeries

_NEVER_TESTED = -1
_MOST_FOLDS_SEARCHED = 100


@dataclass(frozen=True)
class Fold:
    repeat: int
    fold: int
    train: Codes
    test: Codes


@dataclass(frozen=True)
class FoldAssignment:
    """Folds kept as each row's fold number in each repeat, so that leave-one-out takes n numbers, and not n²."""

    among: Codes  # The rows that are divided.
    assigned: Codes  # Repeats × those rows.
    per_repeat: int

    def __len__(self) -> int:
        return len(self.assigned) * self.per_repeat

    def __getitem__(self, position: int) -> Fold:
        repeat, fold = divmod(position, self.per_repeat)
        tested = self.assigned[repeat] == fold
        return Fold(repeat, fold, self.among[~tested], self.among[tested])

    def __iter__(self) -> Iterator[Fold]:
        return (self[position] for position in range(len(self)))

    def count_strata(self, rows: Rows) -> tuple[Codes, Codes]:
        """The rows of each stratum in the training parts and in the test parts, as folds × strata."""
        strata, size = rows.strata[self.among], int(rows.strata.max()) + 1
        test = np.concatenate(
            [
                np.bincount((folds * size + strata)[folds != _NEVER_TESTED], minlength=self.per_repeat * size)
                for folds in self.assigned
            ]
        ).reshape(-1, size)
        return np.bincount(strata, minlength=size) - test, test

    def tested_rows(self) -> Codes:
        return self.among[(self.assigned != _NEVER_TESTED).any(axis=0)]


class FoldList(list[Fold]):
    """Folds kept one by one, for splits in which a row is not simply in the test part or the training part."""

    def count_strata(self, rows: Rows) -> tuple[Codes, Codes]:
        size = int(rows.strata.max()) + 1

        def count(part: Codes) -> Codes:
            return np.bincount(rows.strata[part], minlength=size)

        return np.array([count(fold.train) for fold in self]), np.array([count(fold.test) for fold in self])

    def tested_rows(self) -> Codes:
        return np.flatnonzero(np.bincount(np.concatenate([fold.test for fold in self])))


Folds = FoldAssignment | FoldList


def make_folds(rule: Rule, rows: Rows, among: Codes | None = None) -> Folds:
    """The folds of all rows or, for tuning, of the training part `among`. Refusals point into the rule."""
    among = np.arange(len(rows)) if among is None else among
    if len(among) < 2:
        raise Refusal.at("", "One row cannot be divided. Use a split that leaves more rows to train on.")
    with warnings.catch_warnings():
        # scikit-learn warns of rare classes; the finding rare_class says more.
        warnings.simplefilter("ignore", UserWarning)
        return _MAKERS[rule.kind](rule, rows, among)


def choose_basis(folds: Folds, rows: Rows, test_counts: Codes) -> Basis:
    """How the folds' scores are combined."""

    def count_fewest_units() -> int:
        if (groups := rows.groups) is None:
            return int(test_counts.sum(axis=1).min())
        sizes = (len(np.unique(groups.codes[fold.test])) for fold in folds)
        # Leave-one-out may have very many folds, and its first tells all.
        return 1 if (first := next(sizes)) == 1 else min([first, *sizes])

    return TASKS[rows.data.task].choose_basis(test_counts, count_fewest_units)


def count_folds(rule: Rule, rows: Rows, among: Codes) -> int:
    """The number of folds, mostly without making them, so that a limit is checked quickly."""
    if isinstance(rule, Holdout | KFold) or (isinstance(rule, TimeSeries) and not rows.data.has_tied_times):
        # More folds than rows are left to make_folds, which can say how many would work.
        return min(getattr(rule, "folds", 1), len(among)) * getattr(rule, "repeats", 1)
    if isinstance(rule, LeaveOneOut) and rows.groups is None:
        return len(among)
    return len(make_folds(rule, rows, among))


def _holdout(rule: Holdout, rows: Rows, among: Codes) -> Folds:
    strata = rows.strata[among]
    shared, single = separate_single_rows(strata)
    options = {"n_splits": rule.repeats, "test_size": rule.test_size, "random_state": rule.seed}
    if rows.groups is not None:
        groups = rows.groups.codes[among]
        _check_test_size(rule, len(np.unique(groups)), "groups", at_least=1)
        splits = model_selection.GroupShuffleSplit(**options).split(strata, groups=groups)
    elif rule.stratify and rows.classes and len(shared):
        _check_test_size(rule, len(shared), "rows", at_least=int((np.bincount(strata) > 1).sum()))
        splits = (
            (np.concatenate((shared[train], single)), shared[test])
            for train, test in model_selection.StratifiedShuffleSplit(**options).split(shared, strata[shared])
        )
    else:
        _check_test_size(rule, len(strata), "rows", at_least=1)
        splits = model_selection.ShuffleSplit(**options).split(strata)
    return FoldList(Fold(repeat, 0, among[train], among[test]) for repeat, (train, test) in enumerate(splits))


def _check_test_size(rule: Holdout, total: int, noun: str, at_least: int) -> None:
    tested = rule.test_size if isinstance(rule.test_size, int) else math.ceil(rule.test_size * total)
    if at_least <= tested <= total - at_least:
        return
    need = f"each side needs {at_least}" + (", one for each class" if at_least > 1 else "")
    remedy = (
        f"Use a count of {at_least} to {total - at_least:,} {noun}." if total >= 2 * at_least else "Add data."
    )
    raise Refusal.at(
        "/test_size", f"{rule.test_size} tests {tested:,} of {total:,} {noun}, but {need}. {remedy}"
    )


def _kfold(rule: KFold, rows: Rows, among: Codes) -> Folds:
    strata = rows.strata[among]
    rule = rule if rows.classes else rule.model_copy(update={"stratify": False})
    groups = None if rows.groups is None else rows.groups.codes[among]
    most, noun = (len(strata), "rows") if groups is None else (len(np.unique(groups)), "groups")
    if rule.folds <= most and (assigned := _assign_folds(rule, rule.folds, strata, groups)) is not None:
        return FoldAssignment(among, assigned, rule.folds)
    raise Refusal.at(
        "/folds",
        f"{rule.folds:,} folds of {most:,} {noun} leave a fold empty. "
        + _suggest_fewer_folds(rule, most, strata, groups),
    )


def _suggest_fewer_folds(rule: KFold, most: int, strata: Codes, groups: Codes | None) -> str:
    fewer = range(min(rule.folds - 1, most), 1, -1)
    if groups is not None and len(fewer) > _MOST_FOLDS_SEARCHED:
        return 'Use far fewer, or "leave_one_out", which tests one group at a time.'
    # Only groups can leave a fold empty while there is one for each.
    for folds in fewer:
        if groups is None or _assign_folds(rule, folds, strata, groups) is not None:
            return f'Use {{"kind": "kfold", "folds": {folds}}}, the most that works.'
    return "Not even 2 folds can be made; add data."


def _assign_folds(rule: KFold, folds: int, strata: Codes, groups: Codes | None) -> Codes | None:
    """Each row's fold in each repeat, or None if a fold is empty."""
    stratified = rule.stratifies(folds, np.bincount(strata).max())
    # One generator runs through all repeats, as in RepeatedStratifiedKFold.
    random = np.random.RandomState(rule.seed)
    ungrouped = model_selection.StratifiedKFold if stratified else model_selection.KFold
    splitter = ungrouped if groups is None else model_selection.GroupKFold
    assigned = np.empty((rule.repeats, len(strata)), dtype=np.int32)
    for row_folds in assigned:
        if stratified and groups is not None:
            row_folds[:] = stratified_group_folds(strata, groups, folds, random)
        else:
            for fold, (_, test) in enumerate(
                splitter(folds, shuffle=True, random_state=random).split(strata, strata, groups)
            ):
                row_folds[test] = fold
        if not np.bincount(row_folds, minlength=folds).all():
            return None
    return assigned


def _leave_one_out(rule: LeaveOneOut, rows: Rows, among: Codes) -> Folds:
    if rows.groups is None:
        return FoldAssignment(among, np.arange(len(among))[None], len(among))
    return _make_fold_per_value(rows.groups.codes[among], among, "group")


def _make_fold_per_value(codes: Codes, among: Codes, noun: str) -> FoldAssignment:
    distinct, assigned = np.unique(codes, return_inverse=True)
    if len(distinct) < 2:
        raise Refusal.at("", f"All rows have one {noun}, so none is left to train on. Use another split.")
    return FoldAssignment(among, assigned[None], len(distinct))


def _time_series(rule: TimeSeries, rows: Rows, among: Codes) -> Folds:
    total = len(among)
    if rule.folds >= total:
        raise Refusal.at(
            "/folds", f"{total:,} rows allow at most {total - 1:,} folds in time, not {rule.folds:,}."
        )
    first_training = total - rule.folds * (total // (rule.folds + 1))
    if rule.gap >= first_training:
        raise Refusal.at(
            "/gap",
            f"A gap of {rule.gap:,} leaves the first fold no past. Use at most {first_training - 1:,}.",
        )
    timeline = among[np.argsort(rows.time[among])]
    splits = model_selection.TimeSeriesSplit(rule.folds, gap=rule.gap).split(timeline)
    moments, folds = rows.moments[timeline], FoldList()
    for train, test in splits:
        # Training stops before the time of the first test row. A fold with no earlier row is left out.
        if past := min(len(train), int(moments.searchsorted(moments[test[0]]))):
            # Slices share the timeline's memory, however many folds there are.
            folds.append(Fold(0, len(folds), timeline[:past], timeline[test[0] : test[-1] + 1]))
    if not folds:
        raise Refusal.at(
            "",
            f"Nearly all of these {total:,} rows share one value of {quote(rows.data.order_by)}, so no test part "
            "has a past to train on. Order by a finer time, or use fewer folds outside and kfold inside.",
        )
    return _require_whole_groups(folds, rows)


def _predefined(rule: Predefined, rows: Rows, among: Codes) -> Folds:
    column = rows.complete(rule.column, "/column")
    codes = column.codes[among]
    if rule.test is None:
        return _require_whole_groups(
            _make_fold_per_value(codes, among, f"value of {quote(rule.column)}"), rows
        )
    marks = [
        find_label(value, column.labels, f"/test/{position}", rule.column)
        for position, value in enumerate(rule.test)
    ]
    tested = np.isin(codes, [column.labels.index(mark) for mark in marks])
    if tested.all() or not tested.any():
        raise Refusal.at(
            "/test", f"{quote(marks)} marks {tested.sum():,} of {len(codes):,} rows. Mark some, and not all."
        )
    return _require_whole_groups(FoldAssignment(among, np.where(tested, 0, _NEVER_TESTED)[None], 1), rows)


def _test_set(rule: TestSet, rows: Rows, among: Codes) -> Folds:
    tested = rows.is_of_test_file[among]
    if not tested.any():
        raise Refusal.at(
            "", "test_set needs the dataset's `test` file, and is no inner split. Use holdout or kfold."
        )
    return _require_whole_groups(FoldAssignment(among, np.where(tested, 0, _NEVER_TESTED)[None], 1), rows)


def _require_whole_groups(folds: Folds, rows: Rows) -> Folds:
    """The folds, or a refusal if a group is on both sides of one, since these splits cannot move a row."""
    if rows.groups is None:
        return folds
    for fold in folds:
        tested = rows.groups.codes[fold.test]
        both = np.unique(tested[np.isin(tested, rows.groups.codes[fold.train], kind="table")])
        if len(both):
            raise Refusal.at(
                "",
                f"The group {quote(rows.groups.labels[both[0]])} is on both sides of fold {fold.fold} "
                f"({len(both):,} in all are). Use holdout, kfold or leave_one_out, which keep groups whole, "
                "or leave `group` out if a model may learn from a group's other rows.",
            )
    return folds


_MAKERS: dict[str, Callable[[Any, Rows, Codes], Folds]] = {
    "holdout": _holdout,
    "kfold": _kfold,
    "leave_one_out": _leave_one_out,
    "time_series": _time_series,
    "predefined": _predefined,
    "test_set": _test_set,
}
