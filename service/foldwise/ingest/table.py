"""A table on its way from a reader to the Parquet file."""

from dataclasses import dataclass, replace

import pyarrow as pa


@dataclass(frozen=True)
class Series:
    """One column. Plain strings are cells as written; a dictionary is a category that the format declares."""

    name: str | None  # None where the file has no header, "" where its header is blank here
    values: pa.ChunkedArray
    is_target: bool = False
    is_row_index: bool = False
    set_aside: str | None = None  # Why its format says that it is no feature.
    is_sparse: bool = False  # Its format leaves out zeros, so a column that a file lacks is all zeros.
    delimiter: str | None = None  # Of its file, which hints at the decimal mark.
    # A reader's notes, which wait here until the column has its final name.
    remark: str | None = None
    doubt: str | None = None


Table = list[Series]

IN_SECONDS = "its durations or times of day were read as seconds."


def count_rows(table: Table) -> int:
    return len(table[0].values) if table else 0


def is_text(values: pa.ChunkedArray) -> bool:
    return values.type == pa.string()


def keep_rows(table: Table, chosen: pa.Array | pa.ChunkedArray) -> Table:
    return [replace(series, values=series.values.filter(chosen)) for series in table]
