"""The result tables: each is one entry in TABLES, and yields its items in a fixed order with their keys."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, Table

from foldwise.api import answers, study_tables
from foldwise.api.paging import Key, Keyed, Paging, Text
from foldwise.report.study import Study
from foldwise.spec.comparisons import NUMBERS, PAIR, REASONS, VERDICTS
from foldwise.spec.findings import Finding
from foldwise.spec.metrics import METRICS, ONE_ROW
from foldwise.store import results, tables, verdicts
from foldwise.store.database import AnyRow
from foldwise.store.packing import unpack

_NO_SUMMARY = dict.fromkeys(("test", "train", "fit_seconds", "predict_seconds"))
_NO_INTERVAL = (None, None, None)


class Filters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dataset: Text | None = None
    split: Text | None = None
    model: Text | None = None


class PredictionFilters(Filters):
    wrong: bool = Field(default=False, description="Keeps each model's errors, the most confident first.")


class KindFilters(Filters):
    kind: Text | None = None


@dataclass(frozen=True)
class Reading:
    connection: Connection
    experiment: AnyRow
    filters: Mapping[str, Any]
    since: Key = Paging().since
    base_url: str = "/"

    def wants(self, link: AnyRow) -> bool:
        named = (name for name in ("dataset", "split", "model") if name in self.filters)
        return link.position >= self.since[0] and all(getattr(link, it) == self.filters[it] for it in named)

    def links(self) -> Iterator[tuple[AnyRow, Key]]:
        """Each cell that is asked for, and the key to start from within it."""
        for link in results.links_of(self.connection, self.experiment.number):
            if self.wants(link):
                yield link, self.since[1:] if link.position == self.since[0] else ()

    def scoring(self, link: AnyRow) -> dict[str, Any]:
        job = results.job_of(self.connection, link.cell)
        return orjson.loads(job)["scoring"] if job else {"classes": [], "metrics": []}


@dataclass(frozen=True)
class ResultTable:
    item: type[BaseModel]
    read: Callable[[Reading], Keyed]
    description: str
    filters: type[Filters] = Filters


def _head(link: AnyRow) -> dict[str, Any]:
    return {"dataset": link.dataset, "split": link.split, "model": link.model}


def _summary(reading: Reading) -> Keyed:
    cells = results.summaries_of(reading.connection, reading.experiment.number)
    metric = reading.experiment.metric
    sign = METRICS[metric].sign
    boards: dict[tuple[str, str], dict[int, float]] = {}
    for cell in cells:
        if cell.summary and (value := cell.summary["test"][metric]["value"]) is not None:
            # Rounded, so that the order of a sum cannot break a tie.
            boards.setdefault((cell.dataset, cell.split), {})[cell.position] = round(sign * value, 12)
    for cell in filter(reading.wants, cells):
        board = boards.get((cell.dataset, cell.split), {})
        own = board.get(cell.position)
        rank = None if own is None else 1 + sum(other > own for other in board.values())
        state = {"status": cell.status, "error": cell.error, "rank": rank, "reused": cell.reused}
        yield (cell.position,), _head(cell) | state | _with_intervals(cell)


def _with_intervals(cell: AnyRow) -> dict[str, Any]:
    if not cell.summary:
        return _NO_SUMMARY
    for side, bounds in (("test", cell.bounds or {}), ("train", {})):
        for name, score in (cell.summary[side] or {}).items():
            score["low"], score["high"], score["interval"] = bounds.get(name, _NO_INTERVAL)
    return cell.summary


def _folds(reading: Reading) -> Keyed:
    for link, since in reading.links():
        head, nulls = _head(link), dict.fromkeys(reading.scoring(link)["metrics"])
        for row in results.rows_of(reading.connection, tables.folds, link.cell, since):
            fold = row._mapping
            test, train = fold["test"], fold["train"]
            yield (
                (link.position, fold["position"]),
                head
                | {name: fold[name] for name in ("repeat", "fold", "n_train", "n_test", "params")}
                | {
                    "test": nulls | test,
                    "train": None if train is None else nulls | train,
                    "undefined": {name: ONE_ROW for name in nulls if name not in test} | fold["undefined"],
                    "fit_seconds": fold["fit_seconds"],
                    "predict_seconds": fold["predict_seconds"],
                },
            )


def _predictions(reading: Reading) -> Keyed:
    for link, since in reading.links():
        labels = reading.scoring(link)["classes"]
        if reading.filters.get("wrong"):
            yield from _errors(reading, link, labels, since[0] if since else 0)
            continue
        for chunk in results.rows_of(reading.connection, tables.predictions, link.cell, since, batch=2):
            first = since[2] if since[:2] == (chunk.position, chunk.chunk) else 0
            for offset, item in enumerate(_unpacked(link, chunk, labels, first), first):
                yield (link.position, chunk.position, chunk.chunk, offset), item


def _unpacked(link: AnyRow, chunk: AnyRow, labels: list[str], first: int) -> Iterator[dict[str, Any]]:
    head, ids = _head(link) | {"repeat": chunk.repeat, "fold": chunk.fold}, chunk.ids
    records = unpack(chunk.packed, len(labels))[first:]
    columns = (records[name].tolist() for name in ("row", "actual", "predicted", "scores"))
    for offset, record in enumerate(zip(*columns, strict=True), first):
        yield _prediction(head, labels, ids and [ids[offset]], *record)


def _prediction(
    head: dict[str, Any],
    labels: list[str],
    own_id: list[Any] | None,
    row: int,
    actual: int,
    predicted: int,
    scores: list[float],
) -> dict[str, Any]:
    return {
        **head,
        "row": row,
        **({"id": own_id[0]} if own_id else {}),
        "actual": labels[actual],
        "predicted": labels[predicted],
        "scores": dict(zip(labels, scores, strict=True)),
    }


def _errors(reading: Reading, link: AnyRow, labels: list[str], first: int) -> Keyed:
    """By the score of the predicted label, highest first; equal ones as they stand in the table."""
    kept, origins = [], []
    for chunk in results.rows_of(reading.connection, tables.predictions, link.cell):
        records, ids = unpack(chunk.packed, len(labels)), chunk.ids
        wrong = np.flatnonzero(records["actual"] != records["predicted"])
        head = _head(link) | {"repeat": chunk.repeat, "fold": chunk.fold}
        kept.append(records[wrong])
        origins += [(head, ids and [ids[offset]]) for offset in wrong.tolist()]
    if not origins:
        return
    errors = np.concatenate(kept)
    order = np.argsort(-errors["scores"][np.arange(len(errors)), errors["predicted"]], kind="stable")
    for rank in range(first, len(order)):
        (head, own_id), (*codes, scores) = origins[order[rank]], errors[order[rank]].tolist()
        yield (link.position, rank), _prediction(head, labels, own_id, *codes, scores.tolist())  # type: ignore[call-arg]


def _stored_items(table: Table, reading: Reading) -> Keyed:
    key = [column.name for column in table.primary_key if column.name != "cell"]
    for link, since in reading.links():
        for row in results.rows_of(reading.connection, table, link.cell, since):
            yield (link.position, *(getattr(row, name) for name in key)), _head(link) | row.item


def _comparisons(reading: Reading) -> Keyed:
    """The filter `model` keeps the pairs in which a model is `model`, and not those in which it is `other`."""
    connection, experiment = reading.connection, reading.experiment
    names = [link.model for link in results.links_of(connection, experiment.number)]
    for link, since in reading.links():
        if (row := verdicts.comparisons_of(connection, experiment.number, link.position)) is None:
            continue
        pairs = np.frombuffer(row.packed, PAIR)
        for _, other, *numbers, verdict, doubt in pairs[pairs["other"] >= (since or (0,))[0]].tolist():
            yield (
                (link.position, other),
                _head(link)
                | {"other": names[other], "metric": experiment.metric, "method": row.method}
                | {name: it if math.isfinite(it) else None for name, it in zip(NUMBERS, numbers, strict=True)}
                | {"verdict": VERDICTS[verdict], "reason": REASONS[doubt]},
            )


def _analysed_items(table: Table, reading: Reading) -> Keyed:
    for link, since in reading.links():
        items = verdicts.items_of(reading.connection, table, reading.experiment.number, link.position)
        for position in range(since[0] if since else 0, len(items)):
            yield (link.position, position), _head(link) | items[position]


def _rankings(reading: Reading) -> Keyed:
    for row in verdicts.rankings_of(reading.connection, reading.experiment.number, reading.since[0]):
        if all(row.item[name] in (value, None) for name, value in reading.filters.items()):
            yield (row.position,), row.item


def _findings(reading: Reading) -> Keyed:
    for row in results.findings_of(
        reading.connection, reading.experiment.number, reading.filters, reading.since[0]
    ):
        yield (row.position,), row.item


def study_of(connection: Connection, experiment: AnyRow, base_url: str = "/") -> Study:
    def read(name: str, **filters: Any) -> Iterator[dict[str, Any]]:
        return (item for _, item in TABLES[name].read(Reading(connection, experiment, filters)))

    return Study(connection, experiment, read, f"{base_url}v1/experiments/{experiment.id}")


def _of_study(rows: Callable[[Study, Mapping[str, Any], Key], Keyed], reading: Reading) -> Keyed:
    study = study_of(reading.connection, reading.experiment, reading.base_url)
    return rows(study, reading.filters, reading.since)


TABLES = {
    "summary": ResultTable(answers.SummaryRow, _summary, "Each model under each split: the leaderboard."),
    "folds": ResultTable(answers.FoldRow, _folds, "Each fit, with its scores."),
    "predictions": ResultTable(
        answers.PredictionRow, _predictions, "Each held-out row, in the order of its fold.", PredictionFilters
    ),
    "classes": ResultTable(
        answers.ClassRow, partial(_stored_items, tables.classes), "Each class, over all held-out predictions."
    ),
    "candidates": ResultTable(
        answers.CandidateRow,
        partial(_stored_items, tables.candidates),
        "Each tuning candidate in each outer fold.",
    ),
    "comparisons": ResultTable(
        answers.ComparisonRow, _comparisons, "Each pair of models, tested on `metric`."
    ),
    "rankings": ResultTable(
        answers.RankingRow, _rankings, "Each model over all datasets, if there are several."
    ),
    "segments": ResultTable(
        answers.SegmentRow, partial(_analysed_items, tables.segments), "Each value of each segment column."
    ),
    "requirements": ResultTable(
        answers.RequirementRow,
        partial(_analysed_items, tables.requirements),
        "Each line of `require`, on each dataset and split.",
    ),
    "findings": ResultTable(Finding, _findings, "What to know before trusting the scores."),
    "curves": ResultTable(
        answers.CurveRow, partial(_of_study, study_tables.curve_rows), "Each curve, as points.", KindFilters
    ),
    "importances": ResultTable(
        answers.ImportanceRow,
        partial(_of_study, study_tables.importance_rows),
        "Each feature of each model, the most important first. It needs the diagnostic `importance`.",
    ),
    "diagnostics": ResultTable(
        answers.DiagnosticRow,
        partial(_of_study, study_tables.diagnostic_rows),
        "How far each diagnostic has come, or why it failed.",
        KindFilters,
    ),
    "models": ResultTable(
        answers.ModelRow,
        partial(_of_study, study_tables.model_rows),
        "Each model, tuned and fitted on all rows. It needs the diagnostic `final_model`.",
    ),
    "plots": ResultTable(
        answers.PlotRow,
        partial(_of_study, study_tables.plot_rows),
        "Each picture, with its address.",
        KindFilters,
    ),
}
