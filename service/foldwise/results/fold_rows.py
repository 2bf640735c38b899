"""Writes the rows of each fold of a plan, so that a model can be fitted on them elsewhere."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.job import Job
from foldwise.evaluation.splits.folds import Fold, make_folds
from foldwise.results.exports import Batches, write_table
from foldwise.results.flat import ColumnGroup, FlatColumn
from foldwise.store.database import Database
from foldwise.store.sources import load_rows

_TYPES = {
    "dataset": pa.string(),
    "split": pa.string(),
    "repeat": pa.int64(),
    "fold": pa.int64(),
    "part": pa.string(),
    "row": pa.int64(),
}
_LINES_IN_BATCH = 500_000


def write_fold_rows(
    database: Database, spec: str, jobs: Mapping[tuple[str, str], str], with_actual: bool, file: Path
) -> None:
    """Write a line for each row of each fold. `jobs` has a job of each dataset and split, and `spec` is resolved."""
    parsed = {place: Job.model_validate_json(job) for place, job in jobs.items()}
    has_classes = all(job.data.task == "classification" for job in parsed.values())
    types = _TYPES | ({"actual": pa.string() if has_classes else pa.float64()} if with_actual else {})
    shape = ColumnGroup("", {name: FlatColumn(name, kind) for name, kind in types.items()})
    write_table(_make_batches(database, parsed, with_actual), shape, file, {"spec": spec})


def _make_batches(database: Database, jobs: Mapping[tuple[str, str], Job], with_actual: bool) -> Batches:
    for (dataset, split), job in jobs.items():
        # Folds are a function of the job's data and split, which all models of a spec share.
        rows = load_rows(database, job.data)
        for fold in make_folds(job.split, rows):
            for length, lines in _list_lines(rows, fold, with_actual):
                place = {"dataset": dataset, "split": split, "repeat": fold.repeat, "fold": fold.fold}
                yield length, {name: pa.repeat(value, length) for name, value in place.items()} | lines


def _list_lines(rows: Rows, fold: Fold, with_actual: bool) -> Iterator[tuple[int, dict[str, pa.Array]]]:
    both = np.concatenate((fold.train, fold.test))
    is_tested = (np.arange(len(both)) >= len(fold.train)).astype(np.int8)
    for start in range(0, len(both), _LINES_IN_BATCH):
        some, parts = (values[start : start + _LINES_IN_BATCH] for values in (both, is_tested))
        lines = {
            "part": pa.array(["train", "test"]).take(parts),
            "row": pa.array(rows.numbers[some], pa.int64()),
        }
        if with_actual:
            lines["actual"] = (
                pa.array(rows.classes).take(rows.y[some]) if rows.classes else pa.array(rows.y[some])
            )
        yield len(some), lines
