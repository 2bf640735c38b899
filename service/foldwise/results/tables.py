"""The result tables: each is one entry in TABLES, and yields its items in a fixed order with their keys."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, Table

from foldwise.catalog.metrics import ONE_ROW
from foldwise.evaluation.tasks import AnyTask
from foldwise.evaluation.tasks.task import Task
from foldwise.findings.finding import Finding
from foldwise.results import derived_tables
from foldwise.results import items as shapes
from foldwise.results.comparisons import show_pairs
from foldwise.results.experiment import StoredExperiment
from foldwise.results.keys import START, Key, Keyed
from foldwise.results.predictions import Block, error_blocks
from foldwise.spec.base import Text
from foldwise.spec.comparisons import PAIR
from foldwise.store import analyses, results, tables
from foldwise.store.database import AnyRow

_NO_SUMMARY = dict.fromkeys(("test", "train", "fit_seconds", "predict_seconds"))


class Filters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dataset: Text | None = None
    split: Text | None = None
    model: Text | None = None


class PredictionFilters(Filters):
    wrong: bool = Field(
        default=False,
        description="Keeps each model's errors, the most confident first; in a regression, the largest.",
    )


class KindFilters(Filters):
    kind: Text | None = None


@dataclass(frozen=True)
class Reading:
    connection: Connection
    experiment: AnyRow
    filters: Mapping[str, Any]
    since: Key = START
    base_url: str = "/"

    @cached_property
    def stored(self) -> StoredExperiment:
        return open_experiment(self.connection, self.experiment, self.base_url)

    def wants(self, link: AnyRow) -> bool:
        place = self.place("dataset", "split", "model")
        return link.position >= self.since[0] and all(getattr(link, name) == place[name] for name in place)

    def place(self, *names: str) -> dict[str, str]:
        return {name: self.filters[name] for name in names if name in self.filters}

    def links(self) -> Iterator[tuple[AnyRow, Key]]:
        """Yield each cell that is asked for, and the key to start from within it."""
        place = self.place("dataset", "split", "model")
        for link in results.list_links(self.connection, self.experiment.number, **place):
            if self.wants(link):
                yield link, self.since[1:] if link.position == self.since[0] else ()

    def task(self, link: AnyRow) -> AnyTask:
        return results.get_job(self.connection, link.cell).task


@dataclass(frozen=True)
class ResultTable:
    item: type[BaseModel]
    read: Callable[[Reading], Keyed]
    description: str
    filters: type[Filters] = Filters
    # Whether a page with these filters reads all of a model's predictions, and so belongs in the pool.
    is_heavy: Callable[[Mapping[str, Any]], bool] = lambda filters: False


def name_cell(link: AnyRow) -> dict[str, Any]:
    return {"dataset": link.dataset, "split": link.split, "model": link.model}


def _summary(reading: Reading) -> Keyed:
    for entry in reading.stored.entries:
        if reading.wants(link := entry.link):
            state = {"status": link.status, "error": link.error, "rank": entry.rank, "reused": link.reused}
            scores = {"test": entry.test, "train": entry.train}
            yield (link.position,), entry.place | state | (link.summary or _NO_SUMMARY) | scores


def _folds(reading: Reading) -> Keyed:
    for link, since in reading.links():
        head, nulls = (
            name_cell(link),
            reading.stored.keep_asked(dict.fromkeys(results.get_cell(reading.connection, link.cell).metrics)),
        )
        for row in results.iter_rows(reading.connection, tables.folds, link.cell, since):
            fold = row._mapping
            test, train = fold["test"], fold["train"]
            yield (
                (link.position, fold["position"]),
                head
                | {name: fold[name] for name in ("repeat", "fold", "n_train", "n_test", "params")}
                | {
                    "test": {name: test.get(name) for name in nulls},
                    "train": None if train is None else {name: train.get(name) for name in nulls},
                    "undefined": {name: ONE_ROW for name in nulls if name not in test}
                    | reading.stored.keep_asked(fold["undefined"]),
                    "fit_seconds": fold["fit_seconds"],
                    "predict_seconds": fold["predict_seconds"],
                },
            )


def _predictions(reading: Reading) -> Keyed:
    read = _errors if reading.filters.get("wrong") else _held_out
    for link, since in reading.links():
        head = name_cell(link)
        for key, item in read(reading.connection, link.cell, reading.task(link), since):
            yield (link.position, *key), head | item


def _held_out(connection: Connection, cell: int, task: Task, since: Key) -> Keyed:
    for chunk in results.iter_rows(connection, tables.predictions, cell, since, batch=2):
        first = since[2] if since[:2] == (chunk.position, chunk.chunk) else 0
        for offset, item in enumerate(Block.of([chunk], task)[first:].items(task), first):
            yield (chunk.position, chunk.chunk, offset), item


def _errors(connection: Connection, cell: int, task: Task, since: Key) -> Keyed:
    first = since[0] if since else 0
    items = (item for block in error_blocks(connection, cell, task, first) for item in block.items(task))
    return (((rank,), item) for rank, item in enumerate(items, first))


def _stored_items(table: Table, reading: Reading) -> Keyed:
    key = [column.name for column in table.primary_key if column.name != "cell"]
    for link, since in reading.links():
        for row in results.iter_rows(reading.connection, table, link.cell, since):
            yield (link.position, *(getattr(row, name) for name in key)), name_cell(link) | row.item


def _candidates(reading: Reading) -> Keyed:
    for key, item in _stored_items(tables.candidates, reading):
        scores = {side: reading.stored.keep_asked(item[side]) for side in ("validation", "train")}
        yield key, item | scores | {"inner_folds": item.get("inner_folds")}


def _comparisons(reading: Reading) -> Keyed:
    """Yield the pairs. The filter `model` matches their field `model`, and not `other`."""
    connection, experiment = reading.connection, reading.experiment
    rivals = results.list_links(connection, experiment.number, **reading.place("dataset", "split"))
    names = {link.position: link.model for link in rivals}
    for link, since in reading.links():
        if (row := analyses.find_comparisons(connection, experiment.number, link.position)) is None:
            continue
        pairs = np.frombuffer(row.packed, PAIR)
        head = {"metric": experiment.metric, "method": row.method}
        for _, other, numbers in show_pairs(pairs[pairs["other"] >= (since or (0,))[0]]):
            yield (link.position, other), name_cell(link) | {"other": names[other]} | head | numbers


def _analysed_items(table: Table, reading: Reading) -> Keyed:
    for link, since in reading.links():
        items = analyses.list_items(reading.connection, table, reading.experiment.number, link.position)
        for position in range(since[0] if since else 0, len(items)):
            yield (link.position, position), name_cell(link) | items[position]


def _requirements(reading: Reading) -> Keyed:
    for key, item in _analysed_items(tables.requirements, reading):
        # An item that 0.1.0 stored has no `against`.
        yield key, {name: item.get(name) for name in shapes.RequirementRow.model_fields}


def _rankings(reading: Reading) -> Keyed:
    for row in analyses.list_rankings(reading.connection, reading.experiment.number, reading.since[0]):
        if all(row.item[name] in (value, None) for name, value in reading.filters.items()):
            yield (row.position,), row.item


def _findings(reading: Reading) -> Keyed:
    for row in results.list_findings(
        reading.connection, reading.experiment.number, reading.filters, reading.since[0]
    ):
        # A finding that 0.1.0 stored has no `fix`.
        yield (row.position,), row.item | {"fix": row.item.get("fix")}


def open_experiment(connection: Connection, experiment: AnyRow, base_url: str = "/") -> StoredExperiment:
    def read(name: str, **filters: Any) -> Iterator[dict[str, Any]]:
        return (item for _, item in TABLES[name].read(Reading(connection, experiment, filters)))

    return StoredExperiment(connection, experiment, read, f"{base_url}v1/experiments/{experiment.id}")


def _derived(rows: Callable[[StoredExperiment, Mapping[str, Any], Key], Keyed], reading: Reading) -> Keyed:
    return rows(reading.stored, reading.filters, reading.since)


TABLES = {
    "summary": ResultTable(shapes.SummaryRow, _summary, "Each model under each split: the leaderboard."),
    "folds": ResultTable(shapes.FoldRow, _folds, "Each fit, with its scores."),
    "predictions": ResultTable(
        shapes.PredictionRow,
        _predictions,
        "Each held-out row, in the order of its fold.",
        PredictionFilters,
        lambda filters: filters["wrong"],
    ),
    "classes": ResultTable(
        shapes.ClassRow, partial(_stored_items, tables.classes), "Each class, over all held-out predictions."
    ),
    "candidates": ResultTable(
        shapes.CandidateRow,
        _candidates,
        "Each tuning candidate in each outer fold.",
    ),
    "comparisons": ResultTable(
        shapes.ComparisonRow, _comparisons, "Each pair of models, tested on `metric`."
    ),
    "rankings": ResultTable(
        shapes.RankingRow, _rankings, "Each model but the baseline over all datasets, if there are several."
    ),
    "segments": ResultTable(
        shapes.SegmentRow, partial(_analysed_items, tables.segments), "Each value of each segment column."
    ),
    "requirements": ResultTable(
        shapes.RequirementRow,
        _requirements,
        "Each line of `require`, on each dataset and split.",
    ),
    "findings": ResultTable(Finding, _findings, "What to know before trusting the scores."),
    "curves": ResultTable(
        shapes.CurveRow,
        partial(_derived, derived_tables.curve_rows),
        "Each curve, as points.",
        KindFilters,
        lambda filters: True,
    ),
    "importances": ResultTable(
        shapes.ImportanceRow,
        partial(_derived, derived_tables.importance_rows),
        "Each feature of each model, the most important first. It needs the diagnostic `importance`.",
    ),
    "diagnostics": ResultTable(
        shapes.DiagnosticRow,
        partial(_derived, derived_tables.diagnostic_rows),
        "How far each diagnostic has come, or why it failed.",
        KindFilters,
    ),
    "models": ResultTable(
        shapes.ModelRow,
        partial(_derived, derived_tables.model_rows),
        "Each model, tuned and fitted on all rows. It needs the diagnostic `final_model`.",
    ),
    "plots": ResultTable(
        shapes.PlotRow,
        partial(_derived, derived_tables.plot_rows),
        "Each picture, with its address.",
        KindFilters,
    ),
}
