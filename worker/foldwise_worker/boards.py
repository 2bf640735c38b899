"""Loads the stored results of one dataset and split as a board for the analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import Connection

from foldwise.arrays import Floats, Records
from foldwise.catalog.metrics import Counts
from foldwise.spec.models import find_sweep
from foldwise.store import results, tables
from foldwise.store.database import AnyRow
from foldwise_worker.analysis.board import Board, Entry, design_of
from foldwise_worker.cell import Cell
from foldwise_worker.workspace import Workspace


def load_board(workspace: Workspace, spec: Mapping[str, Any], links: Sequence[AnyRow]) -> Board:
    """`spec` is the resolved one, as JSON; `links` are those that succeeded."""
    first = workspace.cell(links[0].cell)
    job, rows = first.job, workspace.table(first).rows
    with workspace.database.read() as connection:
        totals = results.fold_totals(connection, [link.cell for link in links])
        entries = [_entry(workspace, connection, spec, link, totals[link.cell]) for link in links]
    own, groups = totals[links[0].cell], None if rows.groups is None else rows.groups.codes
    support = entries[0].counts.actual[0]
    design = design_of(job.basis, own.folds, int(own.trained), support, rows.y, rows.numbers, groups)
    metrics = [name for name in spec["metrics"] if name in first.metrics]
    required = list(dict.fromkeys(line["metric"] for line in spec["require"]))
    return Board(
        links[0].dataset,
        links[0].split,
        design,
        job.task,
        metrics,
        spec["metric"],
        spec["seed"],
        entries,
        required,
    )


def _entry(
    workspace: Workspace, connection: Connection, spec: Mapping[str, Any], link: AnyRow, totals: AnyRow
) -> Entry:
    cell, metric = workspace.cell(link.cell), spec["metric"]
    folds = partial(results.all_rows, connection, tables.folds, link.cell)
    by_folds = cell.job.basis == "mean" and totals.folds > 1
    entry = Entry(
        link.model,
        cell.job.model,
        {name: score for name, score in link.summary["test"].items() if name in spec["metrics"]},
        link.summary["train"],
        _counts(cell, results.all_rows(connection, tables.classes, link.cell, "item")),
        held_out=partial(_held_out, workspace, cell, link.cell),
        by_fold=_floats([row.test.get(metric) for row in folds("test")]) if by_folds else None,
        chosen=[row.params for row in folds("params")] if cell.job.search else [],
        unconverged=totals.unconverged,
        sweep=find_sweep(link.model, (it["name"] for it in spec["models"] if it.get("sweep"))),
        is_baseline=link.is_baseline,
    )
    if totals.repeats == 1:
        return entry
    return replace(entry, by_repeat=_by_repeat(entry, cell, metric, totals.repeats))


def _by_repeat(entry: Entry, cell: Cell, metric: str, repeats: int) -> list[float]:
    if entry.by_fold is not None:
        return entry.by_fold.reshape(repeats, -1).mean(axis=1).tolist()
    return [cell.scorer.score_records(records).values.get(metric, np.nan) for records in entry.held_out()]


def _floats(numbers: Any) -> Floats:
    """None becomes NaN."""
    return np.array(numbers, dtype=np.float64)


def _counts(cell: Cell, classes: Sequence[AnyRow]) -> Counts:
    confusion = _floats([list(row.item["predicted_as"].values()) for row in classes])
    return Counts.of(confusion, cell.job.task.positive)


def _held_out(workspace: Workspace, cell: Cell, number: int) -> list[Records]:
    with workspace.database.read() as connection:
        return results.held_out(connection, number, cell.job.task)
