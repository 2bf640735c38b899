"""A table on its way from a reader to the Parquet file."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class Series:
    """One column. Plain strings are cells as written; a dictionary is a category that the format declares."""

    name: str | None  # None where the file has no header, "" where its header is blank here
    values: pa.ChunkedArray
    is_target: bool = False
    is_row_index: bool = False


Table = list[Series]


def count_rows(table: Table) -> int:
    return len(table[0].values) if table else 0


def is_text(values: pa.ChunkedArray) -> bool:
    return values.type == pa.string()
