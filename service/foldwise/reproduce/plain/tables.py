"""From a file to the rows that an experiment uses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from sklearn import model_selection

Array = np.ndarray
Table = dict[str, Array]


@dataclass
class Data:
    """Classes are numbered from 0."""

    x: Array
    roles: str
    y: Array
    metric: Any
    positive: int | None = None
    costs: Array | None = None
    groups: Array | None = None
    time: Any = None
    place: Any = None  # In the file. It orders the rows of one time.


def read_parquet(file: str) -> Table:
    table = pq.read_table(file)
    # Straight from a dictionary to NumPy, Arrow would fill the gaps with a value.
    plain = (it.cast(getattr(it.type, "value_type", it.type)) for it in table.columns)
    return {name: it.to_numpy() for name, it in zip(table.column_names, plain, strict=True)}


def read_bunch(bunch: Any) -> Table:
    features = dict(zip(bunch.feature_names, bunch.data.T, strict=True))
    return features | {"target": bunch.target_names[bunch.target]}


def recode(column: Array, values: dict[Any, Any]) -> Array:
    return np.array([values.get(value) for value in column.tolist()], dtype=object)


def without(column: Array, values: list[Any]) -> Array:
    gap: Any = np.datetime64("NaT") if column.dtype.kind == "M" else None
    return np.where(np.isin(column, np.array(values, dtype=column.dtype)), gap, column)


def appended(first: Table, second: Table) -> Table:
    def column(table: Table, name: str) -> Array:
        return table[name] if name in table else np.full(len(next(iter(table.values()))), None)

    return {name: np.concatenate([column(first, name), column(second, name)]) for name in first | second}


def is_missing(column: Array) -> Array:
    return (column != column) | (column.astype(object) == np.array(None))


def complete_rows(table: Table, names: list[str]) -> Array:
    return np.flatnonzero(~np.any([is_missing(table[name]) for name in names], axis=0))


def sample(rows: Array, y: Array, size: int, seed: int) -> Array:
    """Stratified. A class of one row cannot be divided, and is kept."""
    if size == len(rows):
        return rows
    alone = np.bincount(y)[y] == 1
    drawn, _ = model_selection.train_test_split(
        rows[~alone], train_size=size, stratify=y[~alone], random_state=seed
    )
    return np.concatenate([drawn, rows[alone]])


def codes(column: Array) -> Array:
    """Each value's place among the sorted values. Missing ones come last."""
    known, places = ~is_missing(column), np.full(len(column), len(column))
    places[known] = np.unique(column[known], return_inverse=True)[1]
    return places


def floats(column: Array) -> Array:
    if column.dtype.kind == "M":
        return (column - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return column.astype(float)


def matrix(table: Table, rows: Array, numbers: list[str], categories: list[str]) -> Array:
    columns = [floats(table[name][rows]) for name in numbers] + [
        codes(table[name][rows]) for name in categories
    ]
    return np.column_stack(columns).astype(float) if columns else np.empty((len(rows), 0))
