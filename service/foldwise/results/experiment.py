"""An experiment's stored results, arranged as leaderboards."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

import orjson
from sqlalchemy import Connection

from foldwise.evaluation.scores import TRAIN_PREFIX
from foldwise.results.items import Item
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.store import diagnostics, results
from foldwise.store.database import AnyRow


@dataclass(eq=False)
class StoredExperiment:
    connection: Connection
    row: AnyRow  # Of the SQL table `experiments`.
    # Gives a result table's items, by its name and filters, so that the report says what the API says.
    read: Callable[..., Iterator[Item]]
    url: str = ""

    @cached_property
    def metric(self) -> str:
        return self.row.metric

    @cached_property
    def metrics(self) -> list[str]:
        return self.row.metrics

    def keep_asked(self, by_metric: Item | None) -> Any:
        """Keep the values of the experiment's own metrics. A cell that it shares may have more."""
        return by_metric and {
            name: value
            for name, value in by_metric.items()
            if name.removeprefix(TRAIN_PREFIX) in self.metrics
        }

    @cached_property
    def spec(self) -> Item:
        return orjson.loads(self.row.spec)

    @cached_property
    def sweeps(self) -> dict[str, Item]:
        return {model["name"]: model for model in self.spec["models"] if model.get("sweep")}

    @cached_property
    def boards(self) -> list[Leaderboard]:
        links = results.list_summaries(self.connection, self.row.number)
        return [Leaderboard(self, list(run)) for _, run in groupby(links, attrgetter("dataset", "split"))]

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for board in self.boards for entry in board.entries]

    @cached_property
    def by_dataset(self) -> dict[str, list[Leaderboard]]:
        return {dataset: list(run) for dataset, run in groupby(self.boards, attrgetter("dataset"))}

    def main_board(self, dataset: str) -> Leaderboard:
        """Give the leaderboard of the split that the conclusion quotes, so that both speak of the same numbers."""
        boards = self.by_dataset[dataset]
        return min(boards, key=lambda board: (not board.models, board.split != self.row.main_split))

    @cached_property
    def diagnostics(self) -> list[AnyRow]:
        return list(diagnostics.list_all(self.connection, self.row.number))

    @cached_property
    def diagnosed(self) -> dict[tuple[str, int], int]:
        """The cell of each diagnostic that has succeeded, by its kind and its model's position."""
        return {(row.kind, row.link): row.cell for row in self.diagnostics if row.status == "succeeded"}
