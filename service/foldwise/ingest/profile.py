"""What a column holds, in enough detail to write a spec without opening the file."""

from datetime import datetime, time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.description import Column, ValueCount
from foldwise.ingest.identifiers import explain_identifier
from foldwise.ingest.notes import Notes
from foldwise.ingest.prose import is_prose
from foldwise.ingest.table import Series, is_text

_MOST_VALUES = 10
_LONGEST_VALUE = 200


def profile(series: Series, notes: Notes) -> Column:
    describe = _describe_category if is_text(series.values) else _describe_range
    column = describe(str(series.name), series.values)
    column.is_prose = is_prose(series.values)
    column.identifier = explain_identifier(series, column)
    column.notes = notes.for_column(column.name)
    return column


def _describe_category(name: str, values: pa.ChunkedArray) -> Column:
    counts = pa.Table.from_struct_array(pc.value_counts(values.drop_null()))
    top = pc.select_k_unstable(counts, _MOST_VALUES, [("counts", "descending"), ("values", "ascending")])
    commonest = [
        ValueCount(value=entry["values"][:_LONGEST_VALUE], count=entry["counts"])
        for entry in counts.take(top).to_pylist()
    ]
    return Column(
        name=name, type="category", missing=values.null_count, distinct=len(counts), commonest=commonest
    )


def _describe_range(name: str, values: pa.ChunkedArray) -> Column:
    distinct = _sorted_distinct(values.drop_null().to_numpy())
    low, high = distinct[[0, -1]].tolist()
    is_date = pa.types.is_timestamp(values.type)
    return Column(
        name=name,
        type="date" if is_date else "number",
        missing=values.null_count,
        distinct=len(distinct),
        min=_format_date(low) if is_date else low,
        max=_format_date(high) if is_date else high,
    )


def _sorted_distinct(values: np.ndarray) -> np.ndarray:
    """The distinct values, in order.

    Sorting is several times quicker than the hashing of Arrow and numpy.unique. Flags need neither.
    """
    is_flags = values.dtype == np.int8 and int(values.max()) - int(values.min()) <= 1
    ordered = np.array([values.min(), values.max()]) if is_flags else np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])]


def _format_date(timestamp: datetime) -> str:
    return (timestamp.date() if timestamp.time() == time.min else timestamp).isoformat()
