"""The models of one dataset under one split, ranked. The tables, the report and the analysis all read them here.

Scores and ranks cost no further query. All else is read from the store when it is first asked for.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Floats, Records
from foldwise.catalog.metrics import METRICS, Counts
from foldwise.evaluation.job import Job, ModelConfig
from foldwise.evaluation.tasks import AnyTask, Classification
from foldwise.results.descriptions import describe_dataset
from foldwise.results.items import Item
from foldwise.spec.models import find_sweep
from foldwise.store import datasets, results, tables
from foldwise.store.database import AnyRow

if TYPE_CHECKING:
    from foldwise.results.experiment import StoredExperiment

_NO_INTERVAL = (None, None, None)


class Entry:
    """One model on a leaderboard."""

    def __init__(self, board: "Leaderboard", link: AnyRow) -> None:
        self.board = board
        self.experiment = board.experiment
        self.link = link  # Its row of `results.list_summaries`.
        self.name: str = link.model

    @property
    def place(self) -> dict[str, str]:
        return {"dataset": self.board.dataset, "split": self.board.split, "model": self.name}

    @property
    def has_succeeded(self) -> bool:
        return self.link.status == "succeeded"

    @property
    def rank(self) -> int | None:
        return self.board.ranks.get(self)

    def value(self, metric: str) -> float | None:
        """Give its test score by a metric, if it has one."""
        summary = self.link.summary
        is_there = summary and metric in summary["test"] and metric in self.experiment.metrics
        return summary["test"][metric]["value"] if is_there else None

    @property
    def score(self) -> Item:
        """Its test score by the experiment's metric, with the interval."""
        return self.test[self.board.metric]

    @cached_property
    def test(self) -> Any:
        """Its test scores by metric, or None until its folds are done."""
        return self._add_intervals("test", self.link.bounds or {})

    @cached_property
    def train(self) -> Any:
        return self._add_intervals("train", {})

    def _add_intervals(self, part: str, bounds: Item) -> Item | None:
        scores = self.experiment.keep_asked(self.link.summary and self.link.summary[part])
        for metric, score in (scores or {}).items():
            score["low"], score["high"], score["interval"] = bounds.get(metric, _NO_INTERVAL)
        return scores

    @cached_property
    def sweep(self) -> Item | None:
        """The spec's model of which this is one combination."""
        return self.experiment.sweeps.get(find_sweep(self.name, self.experiment.sweeps) or "")

    @cached_property
    def written(self) -> Item:
        """Its model in the resolved spec. The baseline has none."""
        return self.sweep or next(
            model for model in self.experiment.spec["models"] if model["name"] == self.name
        )

    @cached_property
    def job(self) -> Job:
        return results.get_job(self.experiment.connection, self.link.cell)

    @cached_property
    def config(self) -> ModelConfig:
        return self.job.model

    @property
    def fold_totals(self) -> AnyRow:
        """The numbers of its folds, repeats, training rows and fits that did not converge."""
        return self.board.fold_totals[self.link.cell]

    @cached_property
    def counts(self) -> Counts:
        """Its hits and errors by class, over all held-out predictions. Rows count by their weights."""
        task = self.job.task
        if isinstance(task, Classification) and task.is_weighted:
            return Counts.of(task.confusion(self.held_out(), weighted=True), task.positive)
        confusion = [
            list(item["predicted_as"].values()) for item in self._read_column(tables.classes, "item")
        ]
        return Counts.of(np.array(confusion, dtype=np.float64), self.job.task.positive)

    @cached_property
    def by_fold(self) -> Floats:
        """Each fold's score. An undefined one is NaN."""
        scores = [test.get(self.board.metric) for test in self._read_column(tables.folds, "test")]
        return np.array(scores, dtype=np.float64)

    @cached_property
    def by_repeat(self) -> list[float]:
        """Each repeat's score, or none if the split does not repeat."""
        if self.fold_totals.repeats == 1:
            return []
        if self.job.basis == "mean":
            return self.by_fold.reshape(self.fold_totals.repeats, -1).mean(axis=1).tolist()
        metric = self.board.metric
        scorer = self.job.task.scorer([metric], self.config.scores)
        return [scorer.score_records(records).values.get(metric, np.nan) for records in self.held_out()]

    @cached_property
    def chosen(self) -> list[Item]:
        """Each fold's parameters, if it was tuned."""
        return self._read_column(tables.folds, "params") if self.job.search else []

    def held_out(self) -> list[Records]:
        """Read each repeat's held-out predictions. They are not kept, since they may be large."""
        return results.held_out(self.experiment.connection, self.link.cell, self.job.task)

    def read(self, table: str, **filters: Any) -> Iterator[Item]:
        """Yield its items of a result table."""
        return self.experiment.read(table, **self.place, **filters)

    def has(self, diagnostic: str) -> bool:
        return (diagnostic, self.link.position) in self.experiment.diagnosed

    def pieces(self, diagnostic: str) -> list[Item]:
        """Read what each step of a diagnostic made, or nothing until it has succeeded."""
        cell = self.experiment.diagnosed.get((diagnostic, self.link.position))
        rows = results.all_rows(self.experiment.connection, tables.pieces, cell, "item") if cell else ()
        return [row.item for row in rows]

    def _read_column(self, table: Any, column: str) -> list[Any]:
        return [row[0] for row in results.all_rows(self.experiment.connection, table, self.link.cell, column)]


class Leaderboard:
    def __init__(self, experiment: "StoredExperiment", links: Sequence[AnyRow]) -> None:
        self.experiment = experiment
        self.dataset: str = links[0].dataset
        self.split: str = links[0].split
        self.metric = experiment.metric
        self.measure = METRICS[self.metric]
        self.sign = self.measure.sign
        # In the order of the spec, the baseline last.
        self.entries = [Entry(self, link) for link in links]

    @cached_property
    def finished(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.has_succeeded]

    @cached_property
    def merits(self) -> dict[Entry, float]:
        """What the entries that have a score are ranked by. Higher is better."""
        scored = {entry: value for entry in self.entries if (value := entry.value(self.metric)) is not None}
        return dict(zip(scored, self.measure.merit(np.array(list(scored.values()))).tolist(), strict=True))

    @cached_property
    def ranks(self) -> dict[Entry, int]:
        """The best has rank 1, and equal scores share a rank."""
        losses = -np.array(list(self.merits.values()))
        return dict(zip(self.merits, (1 + np.sort(losses).searchsorted(losses)).tolist(), strict=True))

    @cached_property
    def ranked(self) -> list[Entry]:
        """The entries that have a score, the best first."""
        return sorted(self.ranks, key=self.ranks.__getitem__)

    @cached_property
    def models(self) -> list[Entry]:
        """The ranked entries without the baseline."""
        return [entry for entry in self.ranked if not entry.link.is_baseline]

    @cached_property
    def baseline(self) -> Entry | None:
        return next((entry for entry in self.ranked if entry.link.is_baseline), None)

    @property
    def leaders(self) -> list[Entry]:
        """The models that share the best score."""
        return [entry for entry in self.models if entry.rank == self.models[0].rank]

    @cached_property
    def sweeps(self) -> dict[str, list[Entry]]:
        """The models of each sweep by its name, the best first."""
        sweeps: dict[str, list[Entry]] = {}
        for entry in self.models:
            if entry.sweep:
                sweeps.setdefault(entry.sweep["name"], []).append(entry)
        return sweeps

    def members(self, sweep: Item | None) -> list[Entry]:
        """List the finished entries of a sweep, or those of no sweep, in the order of the spec."""
        return [entry for entry in self.finished if entry.sweep is sweep]

    @cached_property
    def task(self) -> AnyTask:
        return self.entries[0].job.task

    @cached_property
    def description(self) -> Item:
        """That of its dataset's upload."""
        written = next(
            dataset for dataset in self.experiment.spec["datasets"] if dataset["name"] == self.dataset
        )
        return describe_dataset(datasets.get(self.experiment.connection, written["id"]))

    @cached_property
    def metrics(self) -> list[str]:
        """The experiment's metrics that apply to this dataset."""
        first = (self.finished or self.entries)[0]
        return [metric for metric in self.experiment.metrics if metric in first.link.metrics]

    @cached_property
    def fold_totals(self) -> dict[int, AnyRow]:
        return results.fold_totals(self.experiment.connection, [entry.link.cell for entry in self.finished])
