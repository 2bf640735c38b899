"""From a file to the rows that an experiment uses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from sklearn import model_selection

Array = np.ndarray
Table = dict[str, Array]


@dataclass
class ExperimentData:
    """The rows in use, and how they are scored. Classes are numbered from 0."""

    x: Array
    roles: str  # A letter for each column of x: n number, d date, b 0 or 1, c category, t text.
    y: Array
    metric: Any
    classes: int  # Their number, or 0 if y holds the numbers of a regression.
    weights: Array | None = None
    positive: int | None = None  # The positive class, if there are two.
    costs: Array | None = None  # By actual, then predicted class.
    groups: Array | None = None
    time: Any = None  # Each row's rank in time.
    position: Any = None  # Each row's position in the file, which orders the rows of one time.
    is_in_time: bool = False  # Whether steps that split a training part keep to the order of time.


def read_parquet(file: str) -> Table:
    table = pq.read_table(file)
    # Categories become plain text first, or Arrow would fill their gaps with a value.
    columns = (column.cast(getattr(column.type, "value_type", column.type)) for column in table.columns)
    return {name: column.to_numpy() for name, column in zip(table.column_names, columns, strict=True)}


def read_bunch(bunch: Any) -> Table:
    """One of scikit-learn's own datasets as a table."""
    features = dict(zip(bunch.feature_names, bunch.data.T, strict=True))
    target = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    return features | {"target": target}


def recode(column: Array, values: dict[Any, Any]) -> Array:
    """The column with each value replaced by its entry in `values`, or by None if it has none."""
    return np.array([values.get(value) for value in column.tolist()], dtype=object)


def with_gaps(column: Array, values: list[Any]) -> Array:
    """The column with these values missing."""
    gap: Any = np.datetime64("NaT") if column.dtype.kind == "M" else None
    return np.where(np.isin(column, np.array(values, dtype=column.dtype)), gap, column)


def append_rows(first: Table, second: Table) -> Table:
    """The rows of both tables. A column that one table lacks is missing in its rows."""

    def column(table: Table, name: str) -> Array:
        return table[name] if name in table else np.full(len(next(iter(table.values()))), None)

    return {name: np.concatenate([column(first, name), column(second, name)]) for name in first | second}


def is_missing(column: Array) -> Array:
    """For each row, whether it holds NaN, which differs from itself, or None."""
    return (column != column) | (column.astype(object) == np.array(None))


def complete_rows(table: Table, names: list[str]) -> Array:
    """The positions of the rows that have a value in each of these columns."""
    return np.flatnonzero(~np.any([is_missing(table[name]) for name in names], axis=0))


def sample_rows(rows: Array, y: Array | None, size: int, seed: int) -> Array:
    """A sample, stratified by any classes `y`. The only row of a class cannot be divided, and is kept."""
    if size == len(rows):
        return rows
    if y is None:
        return model_selection.train_test_split(rows, train_size=size, random_state=seed)[0]
    is_alone = np.bincount(y)[y] == 1
    drawn, _ = model_selection.train_test_split(
        rows[~is_alone], train_size=size, stratify=y[~is_alone], random_state=seed
    )
    return np.concatenate([drawn, rows[is_alone]])


def to_codes(column: Array) -> Array:
    """Each value's position among the sorted distinct values. Missing ones come last."""
    is_known, codes = ~is_missing(column), np.full(len(column), len(column))
    codes[is_known] = np.unique(column[is_known], return_inverse=True)[1]
    return codes


def to_floats(column: Array) -> Array:
    """The column as numbers, with NaN for a gap. A date becomes seconds since 1970."""
    if column.dtype.kind == "M":
        return (column - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return column.astype(float)


def feature_matrix(table: Table, rows: Array, numbers: list[str], categories: list[str]) -> Array:
    """The features side by side: numbers first, then the codes of categories."""
    columns = [to_floats(table[name][rows]) for name in numbers]
    columns += [to_codes(table[name][rows]) for name in categories]
    return np.column_stack(columns).astype(float) if columns else np.empty((len(rows), 0))


def with_texts(x: Array, table: Table, rows: Array, texts: list[str]) -> Array:
    """The features with these columns of text after them. A gap is an empty text."""
    return np.column_stack([x, *(np.where(is_missing(table[name]), "", table[name])[rows] for name in texts)])


def number_copies(x: Array) -> Array:
    """A number for each row, which rows with equal features share. They are numbered as they first appear."""
    numbers: dict[bytes, int] = {}
    # Equal values must have equal bytes: -0 and 0, and all gaps.
    rows = np.where(np.isnan(x), np.nan, x + 0.0)
    return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows])


def number_repeated_texts(column: Array) -> Array:
    """A number for each row, which rows with an equal text share. A gap, or a text of over 20 rows, joins none."""
    codes = to_codes(column)
    is_own = ~is_missing(column) & (np.bincount(codes)[codes] <= 20)
    return number_copies(np.where(is_own, codes, -1 - np.arange(len(codes)))[:, None].astype(float))
