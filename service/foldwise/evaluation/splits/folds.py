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
from foldwise.evaluation.data.rows import Rows, set_singles_apart
from foldwise.evaluation.scores import Basis
from foldwise.evaluation.splits.group_folds import stratified_group_folds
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
    """Each row's fold, one line for each repeat. Leave-one-out so takes n numbers, and not n²."""

    among: Codes
    assigned: Codes
    per_repeat: int

    def __len__(self) -> int:
        return len(self.assigned) * self.per_repeat

    def __getitem__(self, position: int) -> Fold:
        repeat, fold = divmod(position, self.per_repeat)
        tested = self.assigned[repeat] == fold
        return Fold(repeat, fold, self.among[~tested], self.among[tested])

    def __iter__(self) -> Iterator[Fold]:
        return (self[position] for position in range(len(self)))

    def class_counts(self, rows: Rows) -> tuple[Codes, Codes]:
        y, classes = rows.y[self.among], len(rows.classes)
        test = np.concatenate(
            [
                np.bincount((line * classes + y)[line != _NEVER_TESTED], minlength=self.per_repeat * classes)
                for line in self.assigned
            ]
        ).reshape(-1, classes)
        return np.bincount(y, minlength=classes) - test, test

    def tested_rows(self) -> Codes:
        return self.among[(self.assigned != _NEVER_TESTED).any(axis=0)]


class FoldList(list[Fold]):
    def class_counts(self, rows: Rows) -> tuple[Codes, Codes]:
        def count(part: Codes) -> Codes:
            return np.bincount(rows.y[part], minlength=len(rows.classes))

        return np.array([count(fold.train) for fold in self]), np.array([count(fold.test) for fold in self])

    def tested_rows(self) -> Codes:
        return np.flatnonzero(np.bincount(np.concatenate([fold.test for fold in self])))


Folds = FoldAssignment | FoldList


def make_folds(rule: Rule, rows: Rows, among: Codes | None = None) -> Folds:
    """Divides all rows or, for tuning, the training part `among`. Refusals point into the rule."""
    among = np.arange(len(rows)) if among is None else among
    if len(among) < 2:
        raise Refusal.at("", "One row cannot be divided. Use a split that leaves more rows to train on.")
    with warnings.catch_warnings():
        # scikit-learn warns of rare classes; the finding rare_class says more.
        warnings.simplefilter("ignore", UserWarning)
        return _MAKERS[rule.kind](rule, rows, among)


def choose_basis(test_counts: Codes) -> Basis:
    """A mean over folds misleads when a test part lacks a class."""
    return "mean" if test_counts.all() else "pooled"


def count_folds(rule: Rule, rows: Rows, among: Codes) -> int:
    """Quick, so that a limit can be checked before any fold is made."""
    if isinstance(rule, Holdout | KFold) or (isinstance(rule, TimeSeries) and not rows.data.has_tied_times):
        # More folds than rows are left to make_folds, which can say how many would work.
        return min(getattr(rule, "folds", 1), len(among)) * getattr(rule, "repeats", 1)
    if isinstance(rule, LeaveOneOut) and rows.groups is None:
        return len(among)
    return len(make_folds(rule, rows, among))


def _holdout(rule: Holdout, rows: Rows, among: Codes) -> Folds:
    strata = rows.strata[among]
    shared, single = set_singles_apart(strata)
    options = {"n_splits": rule.repeats, "test_size": rule.test_size, "random_state": rule.seed}
    if rows.groups is not None:
        groups = rows.groups.codes[among]
        _check_test_size(rule, len(np.unique(groups)), "groups", at_least=1)
        parts = model_selection.GroupShuffleSplit(**options).split(strata, groups=groups)
    elif rule.stratify and len(shared):
        _check_test_size(rule, len(shared), "rows", at_least=int((np.bincount(strata) > 1).sum()))
        parts = (
            (np.concatenate((shared[train], single)), shared[test])
            for train, test in model_selection.StratifiedShuffleSplit(**options).split(shared, strata[shared])
        )
    else:
        _check_test_size(rule, len(strata), "rows", at_least=1)
        parts = model_selection.ShuffleSplit(**options).split(strata)
    return FoldList(Fold(repeat, 0, among[train], among[test]) for repeat, (train, test) in enumerate(parts))


def _check_test_size(rule: Holdout, total: int, things: str, at_least: int) -> None:
    tested = rule.test_size if isinstance(rule.test_size, int) else math.ceil(rule.test_size * total)
    if at_least <= tested <= total - at_least:
        return
    need = f"each side needs {at_least}" + (", one for each class" if at_least > 1 else "")
    remedy = (
        f"Use a count of {at_least} to {total - at_least:,} {things}."
        if total >= 2 * at_least
        else "Add data."
    )
    raise Refusal.at(
        "/test_size", f"{rule.test_size} tests {tested:,} of {total:,} {things}, but {need}. {remedy}"
    )


def _kfold(rule: KFold, rows: Rows, among: Codes) -> Folds:
    strata = rows.strata[among]
    groups = None if rows.groups is None else rows.groups.codes[among]
    most, things = (len(strata), "rows") if groups is None else (len(np.unique(groups)), "groups")
    if rule.folds <= most and (assigned := _assign_folds(rule, rule.folds, strata, groups)) is not None:
        return FoldAssignment(among, assigned, rule.folds)
    raise Refusal.at(
        "/folds",
        f"{rule.folds:,} folds of {most:,} {things} leave a fold empty. {_fewer_folds(rule, most, strata, groups)}",
    )


def _fewer_folds(rule: KFold, most: int, strata: Codes, groups: Codes | None) -> str:
    fewer = range(min(rule.folds - 1, most), 1, -1)
    if groups is not None and len(fewer) > _MOST_FOLDS_SEARCHED:
        return 'Use far fewer, or "leave_one_out", which tests one group at a time.'
    # Only groups can leave a fold empty while there is one for each.
    for folds in fewer:
        if groups is None or _assign_folds(rule, folds, strata, groups) is not None:
            return f'Use {{"kind": "kfold", "folds": {folds}}}, the most that works.'
    return "Not even 2 folds can be made; add data."


def _assign_folds(rule: KFold, folds: int, strata: Codes, groups: Codes | None) -> Codes | None:
    """None if a fold is empty."""
    stratified = rule.stratifies(folds, np.bincount(strata).max())
    # One generator runs through all repeats, as in RepeatedStratifiedKFold.
    random = np.random.RandomState(rule.seed)
    ungrouped = model_selection.StratifiedKFold if stratified else model_selection.KFold
    splitter = ungrouped if groups is None else model_selection.GroupKFold
    assigned = np.empty((rule.repeats, len(strata)), dtype=np.int32)
    for line in assigned:
        if stratified and groups is not None:
            line[:] = stratified_group_folds(strata, groups, folds, random)
        else:
            for fold, (_, test) in enumerate(
                splitter(folds, shuffle=True, random_state=random).split(strata, strata, groups)
            ):
                line[test] = fold
        if not np.bincount(line, minlength=folds).all():
            return None
    return assigned


def _leave_one_out(rule: LeaveOneOut, rows: Rows, among: Codes) -> Folds:
    if rows.groups is None:
        return FoldAssignment(among, np.arange(len(among))[None], len(among))
    return _fold_for_each(rows.groups.codes[among], among, "group")


def _fold_for_each(codes: Codes, among: Codes, thing: str) -> FoldAssignment:
    distinct, assigned = np.unique(codes, return_inverse=True)
    if len(distinct) < 2:
        raise Refusal.at("", f"All rows have one {thing}, so none is left to train on. Use another split.")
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
    parts = model_selection.TimeSeriesSplit(rule.folds, gap=rule.gap).split(timeline)
    moments, folds = rows.moments[timeline], FoldList()
    for train, test in parts:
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
    return _with_whole_groups(folds, rows)


def _predefined(rule: Predefined, rows: Rows, among: Codes) -> Folds:
    column = rows.complete(rule.column, "/column")
    codes = column.codes[among]
    if rule.test is None:
        return _with_whole_groups(_fold_for_each(codes, among, f"value of {quote(rule.column)}"), rows)
    marks = [
        find_label(value, column.labels, f"/test/{at}", rule.column) for at, value in enumerate(rule.test)
    ]
    tested = np.isin(codes, [column.labels.index(mark) for mark in marks])
    if tested.all() or not tested.any():
        raise Refusal.at(
            "/test", f"{quote(marks)} marks {tested.sum():,} of {len(codes):,} rows. Mark some, and not all."
        )
    return _with_whole_groups(FoldAssignment(among, np.where(tested, 0, _NEVER_TESTED)[None], 1), rows)


def _test_set(rule: TestSet, rows: Rows, among: Codes) -> Folds:
    tested = rows.is_of_test_file[among]
    if not tested.any():
        raise Refusal.at(
            "", "test_set needs the dataset's `test` file, and is no inner split. Use holdout or kfold."
        )
    return _with_whole_groups(FoldAssignment(among, np.where(tested, 0, _NEVER_TESTED)[None], 1), rows)


def _with_whole_groups(folds: Folds, rows: Rows) -> Folds:
    """These splits cannot move a row, so a group on both sides can only be refused."""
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
