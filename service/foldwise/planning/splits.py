"""Resolves the spec's splits, and makes each dataset's real folds to learn their sizes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.arrays import Codes
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.scores import Basis
from foldwise.evaluation.splits.folds import Folds, choose_basis, count_folds, make_folds
from foldwise.evaluation.tasks import TASKS
from foldwise.planning.datasets import DatasetPlan
from foldwise.refusal import Refusal, quote, refusing_at
from foldwise.settings import Limits
from foldwise.spec.splits import (
    AUTO_LEAVE_ONE_OUT_ROWS,
    SPLITS,
    Auto,
    KFold,
    LeaveOneOut,
    Predefined,
    Rule,
    Shuffled,
    Split,
    TestSet,
    TimeSeries,
)

# Inner folds are made in this many outer ones, the smallest first. A fault in another fails the model.
_MOST_OUTER_FOLDS_TRIED = 25
# With this many rows or groups in each, training parts are too alike for a second to be worth trying.
_PLENTY_OF_ROWS = 20_000
_PLENTY_OF_GROUPS = 2_000


@dataclass(frozen=True)
class InnerSplitPlan:
    rule: Rule
    counts: list[int]  # The number of inner folds in each outer fold.
    training_parts: list[Codes]  # The smallest in each outer fold that was tried.
    tests_every_stratum: bool  # In each outer fold that was tried.
    has_fold_of_one_class: bool  # In one that was tried.


@dataclass(frozen=True)
class SplitPlan:
    """One dataset under one split."""

    dataset: DatasetPlan
    written: Split
    rule: Rule
    folds: Folds
    train_counts: Codes  # Folds × strata, which are the classes of a classification.
    test_counts: Codes
    inner: InnerSplitPlan | None = None

    @property
    def name(self) -> str:
        return str(self.written.name)

    @cached_property
    def basis(self) -> Basis:
        return choose_basis(self.folds, self.dataset.rows, self.test_counts)

    @cached_property
    def tested(self) -> Codes:
        """The distinct rows that some fold tests."""
        return self.folds.tested_rows()

    def training_parts(self) -> Iterator[Codes]:
        for position in _smallest_first(self.train_counts):
            yield self.folds[position].train


def reserved_columns(splits: Sequence[Split]) -> dict[str, str]:
    """The columns that define folds, by their pointers."""
    rules = {f"/splits/{at}": split for at, split in enumerate(splits)}
    inner = {f"{at}/inner": split.inner for at, split in rules.items()}
    return {
        f"{at}/column": rule.column for at, rule in (rules | inner).items() if isinstance(rule, Predefined)
    }


def resolve_splits(splits: Sequence[Split], seed: int, datasets: Sequence[DatasetPlan]) -> list[Split]:
    for position, dataset in enumerate(datasets):
        if dataset.spec.test and not any(isinstance(split, TestSet) for split in splits):
            raise Refusal.at(
                f"/datasets/{position}/test", 'No split uses the test file. Add "test_set" to `splits`.'
            )
    return [_resolve_split(split, seed, datasets) for split in splits]


def _resolve_split(split: Split, seed: int, datasets: Sequence[DatasetPlan]) -> Split:
    """The split with its defaults filled in. `auto` stays only where it differs between datasets."""
    first, *others = (_resolve_rule(split.rule, seed, dataset.rows) for dataset in datasets)
    rule = first if all(other == first for other in others) else split.rule
    inner = split.inner if isinstance(rule, Auto) else _choose_inner(split, rule)
    return SPLITS[rule.kind](
        name=split.name or split.kind,
        inner=inner and _settle_shuffling(inner, seed, datasets[0].rows),
        **dict(rule),
    )


def _choose_inner(split: Split, outer: Rule) -> Rule:
    """The rule for inner folds. Inside time_series, tuning shuffles only if the spec names a split that does."""
    if isinstance(outer, TimeSeries) and isinstance(split.inner, Auto | None):
        return TimeSeries(gap=outer.gap)
    return split.inner or KFold(folds=5)


def _resolve_rule(rule: Rule, seed: int, rows: Rows) -> Rule:
    if isinstance(rule, Auto):
        if rows.data.order_by is not None:
            return TimeSeries()
        rule = LeaveOneOut() if len(rows) <= AUTO_LEAVE_ONE_OUT_ROWS else KFold()
    return _settle_shuffling(rule, seed, rows)


def _settle_shuffling(rule: Rule, seed: int, rows: Rows) -> Rule:
    """The rule with its seed, and unstratified if the task has no strata."""
    if not isinstance(rule, Shuffled):
        return rule
    stratify = rule.stratify and TASKS[rows.data.task].is_stratified
    return rule.model_copy(update={"seed": seed if rule.seed is None else rule.seed, "stratify": stratify})


def plan_split(
    split: Split, at: str, dataset: DatasetPlan, seed: int, tuned: bool, limits: Limits
) -> SplitPlan:
    if isinstance(split, TestSet) and dataset.with_test_rows:
        dataset = replace(dataset, rows=dataset.with_test_rows)
    rows = dataset.rows
    rule = _resolve_rule(split.rule, seed, rows)
    with refusing_at(at, f"On {quote(dataset.name)}: "):
        _check_size(rule, rows, limits)
        folds = make_folds(rule, rows)
    plan = SplitPlan(dataset, split, rule, folds, *folds.count_strata(rows))
    with refusing_at(f"{at}/inner", f"For tuning, in a training part of {quote(dataset.name)}: "):
        return with_inner_folds(plan, seed, limits) if tuned else plan


def with_inner_folds(split: SplitPlan, seed: int, limits: Limits) -> SplitPlan:
    """The split with the folds that tuning uses. Refusals point into the inner rule."""
    rows = split.dataset.rows
    rule = _resolve_rule(_choose_inner(split.written, split.rule), seed, rows)
    _check_size(rule, rows, limits, times=len(split.folds))
    return replace(split, inner=_plan_inner(rule, rows, split.folds, split.train_counts))


def _check_size(rule: Rule, rows: Rows, limits: Limits, times: int = 1) -> None:
    count = count_folds(rule, rows, np.arange(len(rows))) * times
    if count > limits.max_fits:
        raise Refusal.at("", f"{count:,} folds are past the limit of {limits.max_fits:,} fits. Use fewer.")
    repeats = getattr(rule, "repeats", 1)
    if repeats > 1 and repeats * len(rows) > limits.max_repeated_rows:
        raise Refusal.at(
            "/repeats",
            f"{repeats} repeats of {len(rows):,} rows are past the limit of {limits.max_repeated_rows:,} rows. "
            f"Use at most {max(1, limits.max_repeated_rows // len(rows))}.",
        )


def _plan_inner(rule: Rule, rows: Rows, outer: Folds, train_counts: Codes) -> InnerSplitPlan:
    if rows.groups is None:
        has_plenty = train_counts.sum(axis=1).min() > _PLENTY_OF_ROWS
    else:
        has_plenty = len(np.unique(rows.groups.codes)) > _PLENTY_OF_GROUPS
    positions = _smallest_first(train_counts)[: 1 if has_plenty and isinstance(rule, Shuffled) else None]
    tried = [make_folds(rule, rows, outer[position].train) for position in positions]
    sizes = [folds.count_strata(rows) for folds in tried]
    smallest = [
        folds[_smallest_first(train)[0]].train for folds, (train, _) in zip(tried, sizes, strict=True)
    ]
    if isinstance(rule, LeaveOneOut | Predefined | TimeSeries):
        counts = [count_folds(rule, rows, outer[position].train) for position in range(len(outer))]
    else:
        counts = [len(tried[0])] * len(outer)
    has_fold_of_one_class = bool(rows.classes) and any(
        np.count_nonzero(test, axis=1).min() < 2 for _, test in sizes
    )
    return InnerSplitPlan(
        rule, counts, smallest, all(test.any(axis=0).all() for _, test in sizes), has_fold_of_one_class
    )


def _smallest_first(train_counts: Codes) -> list[int]:
    return np.argsort(train_counts.sum(axis=1), kind="stable")[:_MOST_OUTER_FOLDS_TRIED].tolist()
