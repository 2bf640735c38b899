"""The findings that need no fit. Each is one function, listed at the end."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from foldwise.ingest.description import Column
from foldwise.planning.columns import left_out_because
from foldwise.planning.datasets import DatasetPlan
from foldwise.planning.model_findings import model_findings
from foldwise.planning.models import ModelPlan
from foldwise.planning.splits import SplitPlan
from foldwise.planning.upload_findings import respelled_test_file, suspect_column
from foldwise.refusal import listing, quote
from foldwise.spec.experiment import Group
from foldwise.spec.findings import Finding, percent
from foldwise.spec.splits import LeaveOneOut, Predefined, TestSet, TimeSeries

_SUBJECT_WORDS = {
    "id",
    "subject",
    "patient",
    "participant",
    "person",
    "speaker",
    "user",
    "customer",
    "session",
}
_FEWEST_GROUPS = 8
_IMBALANCED = 4
_FEWEST_TEST_ROWS = 50
_FEWEST_TEST_ROWS_OF_A_CLASS = 10


def identifier_column(dataset: DatasetPlan) -> Iterator[Finding]:
    for column in dataset.left_out:
        reason = left_out_because(column)
        yield Finding(
            dataset=dataset.name,
            code="identifier_column",
            severity="info",
            message=f"{quote(column.name)} was left out, because {reason}. To use it, name it in `features`.",
            evidence={"column": column.name, "reason": reason},
        )


def rows_dropped(dataset: DatasetPlan) -> Iterator[Finding]:
    rows = dataset.rows
    total = rows.source.description.rows
    for dropped, reason, remedy in (
        (rows.without_target, f"they have no {quote(rows.data.target)}", "Label them to use them."),
        (rows.incomplete, "they lack a feature", 'To keep them, set `missing` to "impute".'),
    ):
        if dropped:
            yield Finding(
                dataset=dataset.name,
                code="rows_dropped",
                severity="warning" if dropped > total / 10 else "info",
                message=f"{dropped:,} of {total:,} rows were left out, because {reason}. {remedy}",
                evidence={"rows": dropped, "of": total, "reason": reason},
            )


def possible_groups(dataset: DatasetPlan) -> Iterator[Finding]:
    if dataset.spec.group:
        return
    for column in dataset.rows.source.description.columns:
        if column.name == dataset.spec.target or not (found := _grouping(column, dataset)):
            continue
        group, count = found
        written = group.model_dump() if group.before_last else group.column
        yield Finding(
            dataset=dataset.name,
            code="possible_groups",
            severity="warning",
            message=f"{quote(column.name)} seems to put the rows in {count:,} groups. If so, a model can score by "
            f'recognising the group. To test on unseen groups, add "group": {quote(written)}.',
            evidence={"column": column.name, "groups": count, "group": written},
        )


def _grouping(column: Column, dataset: DatasetPlan) -> tuple[Group, int] | None:
    total = dataset.rows.source.description.rows
    if _names_a_subject(column) and _FEWEST_GROUPS <= column.distinct <= total / 2:
        # A count of the word "patient" in documents is mostly 0.
        sizes = np.unique(dataset.rows.column(column.name).codes, return_counts=True)[1]
        return (Group(column=column.name), column.distinct) if sizes.max() <= len(dataset.rows) / 2 else None
    if column.identifier and column.type == "category":
        names = dataset.rows.column(column.name).values
        for separator in "_-":
            if all(separator in name for name in names[:20].to_pylist()):
                count = len({name.rsplit(separator, 1)[0] for name in names.to_pylist()})
                if _FEWEST_GROUPS <= count <= total / 2:
                    return Group(column=column.name, before_last=separator), count
    return None


def _names_a_subject(column: Column) -> bool:
    """True of "patient", "PatientID" and "Speaker Number", but not of "customer_age" or "region_id"."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column.name)]
    suffixes = {"id", "no", "number", "nbr", "name", "code"}
    return bool(words) and words[0] in _SUBJECT_WORDS and set(words[1:]) <= suffixes


def class_imbalance(dataset: DatasetPlan) -> Iterator[Finding]:
    counts, labels = dataset.rows.class_counts, dataset.rows.classes
    rarest, largest = int(counts.argmin()), int(counts.argmax())
    if counts[largest] < _IMBALANCED * counts[rarest]:
        return
    share = float(counts[largest] / counts.sum())
    effect = (
        f"always answering {quote(labels[largest])} is right for {percent(share)} of rows"
        if share > 1 / 2
        else "accuracy hardly feels the small classes"
    )
    yield Finding(
        dataset=dataset.name,
        code="class_imbalance",
        severity="info",
        message=f"{quote(labels[largest])} has {counts[largest]:,} rows and {quote(labels[rarest])} only "
        f"{counts[rarest]:,}, so {effect}. Go by f1_macro or balanced_accuracy, and read the table of classes.",
        evidence={
            "largest": labels[largest],
            "rarest": labels[rarest],
            "ratio": float(counts[largest] / counts[rarest]),
            "share": share,
        },
    )


def small_test_set(split: SplitPlan) -> Iterator[Finding]:
    rows = split.dataset.rows
    # A row that is tested again in a repeat is no new evidence.
    tested = np.bincount(rows.y[split.tested], minlength=len(rows.classes))
    total = int(tested.sum())
    few = {
        rows.classes[code]: int(tested[code])
        for code in np.flatnonzero(tested < _FEWEST_TEST_ROWS_OF_A_CLASS)
    }
    if total < _FEWEST_TEST_ROWS:
        fact = f"only {total} of the rows, too few to tell models apart"
    elif few:
        fact = f"too few rows of {listing(few)} ({listing(few.values())}) for a steady score by class"
    else:
        return
    remedy = "Use kfold, which tests every row, or add rows." if total < 0.7 * len(rows) else "Add rows."
    yield Finding(
        dataset=split.dataset.name,
        split=split.name,
        code="small_test_set",
        # Where a class is absent from test parts, rare_class is the alarm.
        severity="warning" if total < _FEWEST_TEST_ROWS or not any(rare_class(split)) else "info",
        message=f"The split {quote(split.name)} tests {fact}. {remedy}",
        evidence={"rows": total, "classes": few},
    )


def rare_class(split: SplitPlan) -> Iterator[Finding]:
    rows = split.dataset.rows
    untrained = (split.train_counts == 0).any(axis=0)
    # Leave-one-out lacks classes in every test part by design.
    untested = (split.test_counts == 0).any(axis=0) & (not isinstance(split.rule, LeaveOneOut))
    rare = {rows.classes[code]: int(rows.class_counts[code]) for code in np.flatnonzero(untrained | untested)}
    if not rare:
        return
    parts = "test parts" if not untrained.any() else "training parts" if not untested.any() else "parts"
    yield Finding(
        dataset=split.dataset.name,
        split=split.name,
        code="rare_class",
        severity="warning",
        message=f"Some {parts} have no row of {listing(rare)} ({listing(rare.values())} rows in all), so scores "
        f"are {split.basis if split.basis == 'pooled' else 'averaged'} over the folds and say little about "
        f"{'it' if len(rare) == 1 else 'them'}. Add rows, or merge classes with `labels`.",
        evidence={"classes": rare},
    )


def time_order_ignored(split: SplitPlan) -> Iterator[Finding]:
    column = split.dataset.spec.order_by
    if column is not None and not isinstance(split.rule, TimeSeries | Predefined | TestSet):
        yield Finding(
            dataset=split.dataset.name,
            split=split.name,
            code="time_order_ignored",
            severity="warning",
            message=f"{quote(split.name)} ignores the order of {quote(column)}, so models train on the future of "
            "the rows that they are tested on. Use time_series.",
            evidence={"column": column},
        )


def findings_before_fitting(
    dataset: DatasetPlan, splits: Sequence[SplitPlan], models: Sequence[ModelPlan]
) -> Iterator[Finding]:
    for of_dataset in (
        suspect_column,
        respelled_test_file,
        identifier_column,
        rows_dropped,
        possible_groups,
        class_imbalance,
    ):
        yield from of_dataset(dataset)
    for split in splits:
        for of_split in (rare_class, small_test_set, time_order_ignored):
            yield from of_split(split)
    yield from model_findings(dataset, models)
