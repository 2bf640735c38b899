"""Reads the values that a spec lists under `missing_values` as gaps."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.evaluation.data.labels import as_number, to_label
from foldwise.evaluation.data.source import Coded, Source
from foldwise.ingest.description import Column
from foldwise.ingest.identifiers import explain_identifier
from foldwise.ingest.notes import Notes
from foldwise.ingest.profile import profile
from foldwise.ingest.table import Series


def with_gaps(source: Source, missing_values: Mapping[str, Sequence[str]]) -> Source:
    """The table with those values missing. Their columns lose the upload's notes, which the spec has settled."""
    changed = []
    for name, listed in missing_values.items():
        if name in source.columns:
            column, coded = source.columns[name], source.coded(name)
            cells = _blank(coded, listed)
            changed.append((_profile(column, cells, _find_declared_reason(column, coded)), cells))
    return source.with_columns(changed)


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
    numbers = pa.array([as_number(text) if text else None for text in texts.to_pylist()], pa.float64())
    # "007" and "7" are two codes.
    return numbers if pc.count_distinct(numbers) == pc.count_distinct(texts) else texts


def _find_declared_reason(column: Column, coded: Coded) -> str | None:
    """Why the column is no feature, if its file says so and its values alone would not."""
    if column.identifier is None:
        return None
    from_values = explain_identifier(Series(column.name, coded.spread(coded.values)), column)
    return None if from_values == column.identifier else column.identifier


def _profile(column: Column, cells: pa.ChunkedArray, set_aside: str | None) -> Column:
    if cells.null_count == len(cells):
        return Column(name=column.name, type=column.type, missing=len(cells), distinct=0)
    return profile(Series(column.name, cells, set_aside=set_aside), Notes())
