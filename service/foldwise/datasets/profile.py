"""What a column holds, in enough detail to write a spec without opening the file."""

from datetime import datetime, time

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.datasets.description import Column, ValueCount
from foldwise.datasets.identifiers import identifier_reason
from foldwise.datasets.table import Series, is_text

_MOST_VALUES = 10
_LONGEST_VALUE = 200


def profile(series: Series) -> Column:
    describe = _describe_category if is_text(series.values) else _describe_range
    column = describe(str(series.name), series.values)
    column.identifier = identifier_reason(series, column)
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
    low, high = pc.min_max(values).as_py().values()
    is_date = pa.types.is_timestamp(values.type)
    # Hashing every value is the slow part, and columns of 0 and 1 do not need it.
    no_room_between = pa.types.is_integer(values.type) and high - low <= 1
    return Column(
        name=name,
        type="date" if is_date else "number",
        missing=values.null_count,
        distinct=high - low + 1 if no_room_between else pc.count_distinct(values).as_py(),
        min=_spell(low) if is_date else low,
        max=_spell(high) if is_date else high,
    )


def _spell(moment: datetime) -> str:
    return (moment.date() if moment.time() == time.min else moment).isoformat()
