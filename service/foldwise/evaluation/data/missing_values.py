"""Reads the values that a spec lists under `missing_values` as gaps."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.evaluation.data.labels import as_number, to_label
from foldwise.evaluation.data.source import Coded, Source
from foldwise.ingest.description import Column
from foldwise.ingest.notes import Notes
from foldwise.ingest.profile import profile
from foldwise.ingest.table import Series


def with_gaps(source: Source, missing_values: Mapping[str, Sequence[str]]) -> Source:
    """The table with those values missing. Their columns lose the upload's notes, which the spec has settled."""
    changed = {
        name: _blank(source.coded(name), listed)
        for name, listed in missing_values.items()
        if name in source.columns
    }
    return source.with_columns(
        [(_profile(source.columns[name], cells), cells) for name, cells in changed.items()]
    )


def find_gap_values(column: Coded, listed: Sequence[str]) -> list[object]:
    """The column's own values that are listed. A listed -999 also finds the text "-999.0"."""
    numbers = {as_number(label) for label in listed} - {None}
    if pa.types.is_floating(column.values.type):
        return column.values.filter(
            pc.is_in(column.values, pa.array(numbers, column.values.type))
        ).to_pylist()
    if pa.types.is_string(column.values.type):
        return [text for text in column.labels if text in listed or as_number(text) in numbers]
    return [value for value in column.values.to_pylist() if to_label(value) in listed or value in numbers]


def _blank(column: Coded, listed: Sequence[str]) -> pa.ChunkedArray:
    gap_values = find_gap_values(column, listed)
    is_gap = pc.is_in(column.values, pa.array(gap_values, column.values.type))
    values = pc.if_else(is_gap, None, column.values)
    if any(isinstance(value, str) and as_number(value) is None for value in gap_values):
        values = _as_numbers_if_all_are(values)
    return column.spread(values)


def _as_numbers_if_all_are(texts: pa.Array) -> pa.Array:
    """Numbers, if a word such as "unknown" was all that made the column a category."""
    numbers = pa.array([text and as_number(text) for text in texts.to_pylist()], pa.float64())
    # "007" and "7" are two codes.
    return numbers if pc.count_distinct(numbers) == pc.count_distinct(texts) else texts


def _profile(column: Column, cells: pa.ChunkedArray) -> Column:
    if cells.null_count == len(cells):
        return Column(name=column.name, type=column.type, missing=len(cells), distinct=0)
    return profile(Series(column.name, cells), Notes())
