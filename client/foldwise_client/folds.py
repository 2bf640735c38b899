"""Fetches the rows of each fold, as the service will use them for a spec."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from foldwise_client.service import Json, Service

Positions = NDArray[np.int64]


@dataclass(frozen=True)
class Fold:
    split: str
    repeat: int
    fold: int
    train: Positions
    test: Positions
    tests_other_file: bool  # `test` counts the rows of the dataset's test file.


@dataclass(frozen=True)
class DatasetFolds:
    spec: Json  # The dataset's part of the resolved spec.
    folds: list[Fold]
    labels: list[str] | None  # Its classes. Regression has none.
    actual: NDArray[Any]  # By row: a position in `labels`, or a number. A row that no fold uses has -1.

    @property
    def name(self) -> str:
        return self.spec["name"]


def fetch_folds(service: Service, spec: bytes) -> list[DatasetFolds]:
    with TemporaryDirectory() as folder:
        service.save_folds(spec, file := Path(folder, "folds.parquet"))
        with file.open("rb") as opened:
            table = pq.ParquetFile(opened, read_dictionary=["dataset", "split", "part"]).read()
    resolved = json.loads(table.schema.metadata[b"spec"])
    of_test_file = {split["name"] for split in resolved["splits"] if split["kind"] == "test_set"}
    return [
        _read_dataset(dataset, table.filter(pc.equal(table["dataset"], dataset["name"])), of_test_file)
        for dataset in resolved["datasets"]
    ]


def _read_dataset(spec: Json, lines: pa.Table, of_test_file: set[str]) -> DatasetFolds:
    rows, actual, labels = lines["row"].to_numpy(), lines["actual"], None
    if pa.types.is_string(actual.type):
        labels = pc.unique(actual).sort()
        actual = pc.index_in(actual, value_set=labels)
    splits, parts = (lines[name].combine_chunks() for name in ("split", "part"))
    repeats, numbers = lines["repeat"].to_numpy(), lines["fold"].to_numpy()
    # Each fold is a run of training rows and then one of test rows.
    starts = [0, *np.flatnonzero(np.diff(parts.indices.to_numpy())) + 1, len(rows)]
    is_own, folds = np.ones(len(rows), dtype=bool), []
    for start, middle, stop in zip(starts[::2], starts[1::2], starts[2::2]):
        split = splits[start].as_py()
        is_own[middle:stop] = split not in of_test_file
        place = (split, int(repeats[start]), int(numbers[start]))
        folds.append(Fold(*place, rows[start:middle], rows[middle:stop], split in of_test_file))
    values = actual.to_numpy()
    by_row = np.full(rows[is_own].max() + 1, -1, dtype=values.dtype)
    by_row[rows[is_own]] = values[is_own]
    return DatasetFolds(spec, folds, None if labels is None else labels.to_pylist(), by_row)
