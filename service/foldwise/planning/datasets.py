"""Resolves one of the spec's datasets: its target, features, rows and classes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from foldwise.evaluation.data.append_test_file import (
    align_test_file,
    check_test_columns,
    match_spellings,
    with_test_file,
)
from foldwise.evaluation.data.labels import find_label, to_label
from foldwise.evaluation.data.missing_values import with_gaps
from foldwise.evaluation.data.rows import Rows, select_rows
from foldwise.evaluation.data.source import Source
from foldwise.evaluation.job import Data, TestTable
from foldwise.evaluation.tasks import AnyTask
from foldwise.ingest.description import Column
from foldwise.planning import columns
from foldwise.planning.classes import check_target, plan_classification
from foldwise.planning.regression import check_numeric_target, plan_regression
from foldwise.planning.texts import choose_texts
from foldwise.refusal import Fault, Refusal, listing, pointer_to, quote, refusing_at
from foldwise.settings import Limits
from foldwise.spec.experiment import DatasetSpec

_MOST_SEGMENTS = 200
_LABEL_FIELDS = ("/labels", "/positive_label", "/costs")

# Gives the dataset with an id, or refuses at the pointer.
Finder = Callable[[str, str], Source]


@dataclass(frozen=True)
class DatasetPlan:
    name: str
    spec: DatasetSpec
    rows: Rows
    task: AnyTask
    left_out: list[Column]  # Would be features, were they not identifiers or dates.
    with_test_rows: Rows | None = None
    used: Sequence[str] = ()  # The columns that have any role.
    test_file: Source | None = None


def plan_dataset(
    spec: DatasetSpec,
    find: Finder,
    at: str,
    reserved: dict[str, str],
    seed: int,
    limits: Limits,
    learns: bool,
    takes_dates: bool,
) -> DatasetPlan:
    """The dataset with every default filled in, and its rows.

    `learns` is false if no model reads a feature. With `takes_dates`, dates are features by default.
    """
    stored = find(spec.id, f"{at}/id")
    source = training = with_gaps(stored, list_missing_values(spec))
    spec = _add_gap_codes(spec, stored)
    test = with_gaps(find(spec.test.id, f"{at}/test/id"), list_missing_values(spec)) if spec.test else None
    spec = spec.model_copy(update={"target": columns.find_target(spec, training, at)})
    table = None
    if test:
        with refusing_at(at):
            table = _make_test_table(spec, training, test)
        test = align_test_file(training, test, table, list_missing_values(spec))
        source = with_test_file(
            training, test, str(spec.target), None if spec.task == "regression" else table.labels
        )
    columns.check_names(spec, source, at, reserved)
    columns.check_target_places_no_row(spec, at, reserved)
    with refusing_at(at):
        if spec.task == "regression":
            check_numeric_target(spec, training, "/target")
            if test:
                check_numeric_target(spec, test, "/test/id")
        else:
            check_target(spec, training if spec.target in training.columns else source, limits)
    spec = spec.model_copy(update={"text": choose_texts(spec, training, at, reserved)})
    left_out = columns.find_left_out(spec, source, reserved, takes_dates)
    features = columns.choose_features(spec, source, at, reserved, left_out, learns)
    resolved: dict[str, object] = {
        "name": spec.name or source.name,
        "features": features or None,
        "text": [name for name in spec.text or [] if name in features],
    }
    if spec.sample and spec.sample.seed is None:
        resolved["sample"] = spec.sample.model_copy(update={"seed": seed})
    chosen_by_default = spec.features is None
    spec = spec.model_copy(update=resolved)
    with refusing_at(at), _naming_corrections(source.columns[str(spec.target)]):
        rows = select_rows(source, _make_data(spec, source, training, table))
        task = plan_regression(spec, rows) if spec.task == "regression" else plan_classification(spec, rows)
        _check_groups(rows)
        _check_time(rows)
        if test:
            check_test_columns(training, test, _tested_columns(spec, reserved), str(spec.target))
        with_test_rows = _with_test_rows(rows)
        _check_segments(spec, with_test_rows or rows)
    spec = spec.model_copy(
        update={"positive_label": None if task.positive is None else task.classes[task.positive]}
    )
    return DatasetPlan(
        str(spec.name),
        spec,
        rows,
        task,
        left_out if chosen_by_default else [],
        with_test_rows,
        used=[*_tested_columns(spec, reserved), *reserved.values()],
        test_file=test,
    )


@contextmanager
def _naming_corrections(target: Column) -> Iterator[None]:
    """Adds the upload's corrections of the target to the refusal of a label, which may have its old spelling."""
    try:
        yield
    except Refusal as refusal:
        said = "".join(f" At upload, {note.text}" for note in target.notes if not note.is_doubt)
        if not (said and refusal.faults and refusal.faults[0].pointer.startswith(_LABEL_FIELDS)):
            raise
        raise Refusal.of(Fault(fault.pointer, fault.detail + said) for fault in refusal.faults) from None


def _add_gap_codes(spec: DatasetSpec, stored: Source) -> DatasetSpec:
    """The spec with the codes that the upload read as gaps, which are then gaps in a test file and new rows too."""
    listed = dict(spec.missing_values)
    for column in stored.description.columns:
        for code in (note.gap_code for note in column.notes if note.gap_code is not None):
            if code not in listed.get(column.name, []):
                listed[column.name] = [*listed.get(column.name, []), int(code) if code.is_integer() else code]
    return spec.model_copy(update={"missing_values": listed})


def list_missing_values(spec: DatasetSpec) -> dict[str, list[str]]:
    return {name: sorted(map(to_label, values)) for name, values in sorted(spec.missing_values.items())}


def _make_test_table(spec: DatasetSpec, training: Source, test: Source) -> TestTable:
    assert spec.test
    target = str(spec.target)
    # If the file lacks the target, that is refused later, with the other columns that it lacks.
    mapped = spec.test.labels if target in test.columns else {}
    of_features = {name: listed for name, listed in list_missing_values(spec).items() if name != target}
    spellings = match_spellings(training, test, of_features)
    labels = spellings.pop(target, {}) | _resolve_renaming(mapped, test, target, "test", "labels")
    return TestTable(
        sha256=test.description.sha256,
        labels=dict(sorted(labels.items())),
        spellings=spellings,
        is_sparse=test.description.sparse and training.description.sparse,
    )


def _resolve_renaming(
    labels: Mapping[str, object], source: Source, target: str, *path: str
) -> dict[str, str]:
    known = source.coded(target).labels if labels else []
    return {
        find_label(old, known, pointer_to(*path, old), target): to_label(new)
        for old, new in sorted(labels.items())
    }


def _tested_columns(spec: DatasetSpec, reserved: dict[str, str]) -> list[str]:
    of_models = [name for pointer, name in reserved.items() if pointer.startswith("/models")]
    roles = [
        spec.target,
        spec.group.column if spec.group else None,
        spec.order_by,
        spec.id_column,
        spec.weight,
    ]
    return [*filter(None, roles), *(spec.features or []), *spec.segments, *of_models]


def _with_test_rows(rows: Rows) -> Rows | None:
    if rows.data.test is None:
        return None
    tested = rows.data.test.model_copy(update={"is_tested": True})
    return select_rows(rows.source, rows.data.model_copy(update={"test": tested}))


def _check_segments(spec: DatasetSpec, rows: Rows) -> None:
    for position, name in enumerate(spec.segments):
        if (count := len(rows.column(name).values)) > _MOST_SEGMENTS:
            raise Refusal.at(
                f"/segments/{position}",
                f"{quote(name)} has {count:,} values; the limit for segments is {_MOST_SEGMENTS}. Put them in bands.",
            )


def _make_data(spec: DatasetSpec, source: Source, training: Source, test: TestTable | None) -> Data:
    target, time = str(spec.target), training.columns.get(spec.order_by or "")
    return Data(
        sha256=source.description.sha256,
        roles=columns.assign_roles(spec, source),
        target=target,
        task=spec.task or "classification",
        weight=spec.weight,
        labels=_resolve_renaming(spec.labels, source, target, "labels"),
        test=test,
        drop_rows=spec.missing == "drop_rows",
        sample=spec.sample,
        group=spec.group,
        order_by=spec.order_by,
        id_column=spec.id_column,
        missing_values=list_missing_values(spec),
        has_tied_times=time is not None and time.distinct + time.missing < training.description.rows,
    )


def _check_groups(rows: Rows) -> None:
    if rows.groups is None or rows.data.group is None:
        return
    column, count = quote(rows.data.group.column), len(np.unique(rows.groups.codes))
    if rows.data.group.copies:
        if count == 1:
            raise Refusal.at(
                "/group", "All rows have the same features, so they are one group. Leave `group` out."
            )
        return
    if count == len(rows):
        first = rows.groups.labels[0]
        separator = max("_-./ :", key=first.rfind)
        by_start = {"column": rows.data.group.column, "before_last": separator}
        raise Refusal.at(
            "/group",
            f"{column} differs in every row ({listing(rows.groups.labels[:2])}, …), so it groups nothing. "
            f'If a value\'s start names the group, write {{"column": {column}, "before_last": "_"}} '
            "with the character that ends it.",
            by_start if separator in first and rows.data.group.before_last is None else None,
        )
    if count == 1:
        raise Refusal.at("/group", f"{column} puts all rows in one group. Name a column with two or more.")


def _check_time(rows: Rows) -> None:
    name = rows.data.order_by
    if name is None:
        return
    if rows.source.columns[name].type == "category":
        raise Refusal.at(
            "/order_by",
            f"{quote(name)} holds text ({listing(rows.column(name).labels[:2])}, …), whose order need not be that "
            "of time. Name a column of numbers or dates, or sort the file and use time_series with no `order_by`.",
        )
    rows.complete(name, "/order_by")
