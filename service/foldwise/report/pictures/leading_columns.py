"""Finds the columns that tell most about the target, each taken alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest

import numpy as np
import pyarrow as pa

from foldwise.arrays import Codes
from foldwise.catalog.roles import Role
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.data.rows import Rows, select_rows
from foldwise.evaluation.data.source import Coded
from foldwise.report.pictures.layout import FigureLayout
from foldwise.store.sources import open_job_source

_MOST_ROWS = 5_000
_MOST_COLUMNS = 5
_BINS = 8


@dataclass(frozen=True)
class Feature:
    name: str
    coded: Coded
    is_numeric: bool


def read_sample(layout: FigureLayout) -> tuple[Rows, Codes]:
    """Read the dataset's rows, and choose those that are drawn."""
    job = layout.picture.entries[0].job
    rows = select_rows(open_job_source(layout.database, job.data), job.data)
    if rows.weights is not None:
        layout.notes.append("Each row counts once here, whatever its weight.")
    if {Role.DATE, Role.TEXT} & set(rows.data.roles):
        layout.notes.append("Dates and free text are left out.")
    if len(rows) <= _MOST_ROWS:
        return rows, np.arange(len(rows))
    # The rows of a rare class are drawn more often, so that it still has a distribution.
    sizes = np.bincount(rows.strata)
    chance = np.maximum(_MOST_ROWS / len(rows), min(100, _MOST_ROWS / len(sizes)) / sizes[rows.strata])
    taken = np.flatnonzero(np.random.default_rng(job.model.seed).random(len(rows)) < chance)
    layout.notes.append(f"Columns are drawn from a sample of {len(taken):,} rows (seed {job.model.seed}).")
    return rows, taken


def find_leading(rows: Rows, taken: Codes, levels: Codes) -> list[Feature]:
    """List the strongest columns. `levels` has the class, or the band of the target, of each row that is taken."""
    return nlargest(_MOST_COLUMNS, _features(rows, taken), key=lambda feature: _association(feature, levels))


def cut_into_bands(values: np.ndarray) -> Codes:
    """Give each value's band, of a few that hold about equally many."""
    return np.sort(values)[(len(values) - 1) * np.arange(1, _BINS) // _BINS].searchsorted(values)


def _features(rows: Rows, taken: Codes) -> Iterator[Feature]:
    positions = pa.array(rows.positions[taken])
    for role in (Role.NUMBER, Role.ZERO_ONE, Role.CATEGORY):
        columns = columns_with(rows.data.roles, rows.source, role)
        for column, values in zip(columns, rows.source.read_each(columns), strict=True):
            if column.type != "date" or role == Role.CATEGORY:
                yield Feature(column.name, Coded.of(values.take(positions)), role == Role.NUMBER)


def _association(feature: Feature, y: Codes) -> float:
    """Give chi-square less its degrees of freedom, so that many values are no merit."""
    codes = feature.coded.codes + 1
    if feature.is_numeric:
        codes = cut_into_bands(codes)
    classes = y.max() + 1
    table = np.bincount(codes * classes + y, minlength=(codes.max() + 1) * classes).reshape(-1, classes)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(y)
    return float(((table - expected) ** 2 / expected).sum()) - (table.shape[0] - 1) * (table.shape[1] - 1)
