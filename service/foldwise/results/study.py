"""An experiment's stored results, arranged by dataset, split and model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Connection

from foldwise.arrays import Records
from foldwise.evaluation.job import Job
from foldwise.spec.models import find_sweep
from foldwise.store import diagnostics, results, tables
from foldwise.store.database import AnyRow

Item = dict[str, Any]
# Gives a result table's items, by its name and filters: the report says what the API says.
Reader = Callable[..., Iterator[Item]]


@dataclass(eq=False)
class Entry:
    """A model under a split."""

    study: "Study"
    link: AnyRow
    summary: Item

    @property
    def name(self) -> str:
        return self.link.model

    @property
    def place(self) -> dict[str, str]:
        return {"dataset": self.link.dataset, "split": self.link.split, "model": self.link.model}

    @property
    def has_succeeded(self) -> bool:
        return self.summary["status"] == "succeeded"

    @property
    def score(self) -> Item:
        return self.summary["test"][self.study.metric]

    @cached_property
    def cell(self) -> AnyRow:
        return results.get_cell(self.study.connection, self.link.cell)

    @cached_property
    def job(self) -> Job:
        return Job.model_validate_json(self.cell.job)

    @property
    def board(self) -> "Board":
        return next(it for it in self.study.by_dataset[self.link.dataset] if it.split == self.link.split)

    @cached_property
    def sweep(self) -> Item | None:
        """The spec's model of which this is one combination."""
        return self.study.sweeps.get(find_sweep(self.name, self.study.sweeps) or "")

    def read(self, table: str, **options: Any) -> Iterator[Item]:
        return self.study.read(table, **self.place, **options)

    def held_out(self) -> Records:
        """Of all repeats together."""
        repeats = results.held_out(self.study.connection, self.link.cell, self.job.task)
        return repeats[0] if len(repeats) == 1 else np.concatenate(repeats)

    def has(self, diagnostic: str) -> bool:
        return (diagnostic, self.link.position) in self.study.diagnosed

    def pieces(self, diagnostic: str) -> list[Item]:
        """What each step of a diagnostic made; nothing until it has succeeded."""
        cell = self.study.diagnosed.get((diagnostic, self.link.position))
        rows = results.all_rows(self.study.connection, tables.pieces, cell, "item") if cell else ()
        return [row.item for row in rows]


@dataclass(eq=False)
class Board:
    """The models of one dataset and split."""

    dataset: str
    split: str
    entries: list[Entry]

    @property
    def position(self) -> int:
        return self.entries[0].link.position

    @cached_property
    def ranked(self) -> list[Entry]:
        """Those with a score, the best first."""
        return sorted((it for it in self.entries if it.summary["rank"]), key=lambda it: it.summary["rank"])

    @cached_property
    def models(self) -> list[Entry]:
        return [it for it in self.ranked if not it.link.is_baseline]

    @property
    def baseline(self) -> Entry | None:
        return next((it for it in self.ranked if it.link.is_baseline), None)

    def members(self, sweep: Item | None) -> list[Entry]:
        return [it for it in self.entries if it.sweep is sweep and it.has_succeeded]


@dataclass(eq=False)
class Study:
    connection: Connection
    experiment: AnyRow
    read: Reader
    url: str = ""

    @property
    def metric(self) -> str:
        return self.experiment.metric

    @cached_property
    def spec(self) -> Item:
        return orjson.loads(self.experiment.spec)

    @cached_property
    def sweeps(self) -> dict[str, Item]:
        return {model["name"]: model for model in self.spec["models"] if model.get("sweep")}

    @cached_property
    def entries(self) -> list[Entry]:
        links = results.list_links(self.connection, self.experiment.number)
        return [Entry(self, *it) for it in zip(links, self.read("summary"), strict=False)]

    @cached_property
    def boards(self) -> list[Board]:
        runs = groupby(self.entries, lambda it: (it.link.dataset, it.link.split))
        return [Board(*names, list(run)) for names, run in runs]

    @cached_property
    def by_dataset(self) -> dict[str, list[Board]]:
        return {dataset: list(run) for dataset, run in groupby(self.boards, lambda it: it.dataset)}

    def main_board(self, dataset: str) -> Board:
        """Under the split that the conclusion quotes, so that both speak of the same numbers."""
        boards = self.by_dataset[dataset]
        return min(boards, key=lambda it: (not it.models, it.split != self.experiment.main_split))

    @cached_property
    def diagnostics(self) -> list[AnyRow]:
        return list(diagnostics.list_all(self.connection, self.experiment.number))

    @cached_property
    def diagnosed(self) -> dict[tuple[str, int], int]:
        """The cell of each diagnostic that has succeeded, by its kind and its model's position."""
        return {(it.kind, it.link): it.cell for it in self.diagnostics if it.status == "succeeded"}
