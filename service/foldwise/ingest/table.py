"""A table on its way from a reader to the Parquet file."""

from dataclasses import dataclass, replace

import pyarrow as pa

from foldwise.ingest.description import ColumnNote


@dataclass(frozen=True)
class Series:
    """One column. Plain strings are cells as written; a dictionary is a category that the format declares."""

    name: str | None  # None where the file has no header, "" where its header is blank here
    values: pa.ChunkedArray
    is_target: bool = False
    may_be_row_index: bool = False  # It comes first and has no name.
    set_aside: str | None = None  # Why its format says that it is no feature.
    is_sparse: bool = False  # Its format leaves out zeros, so a column that a file lacks is all zeros.
    delimiter: str | None = None  # That of its file, which hints at the decimal mark.
    notes: tuple[ColumnNote, ...] = ()  # A reader's notes wait here until the column has its final name.

    def with_note(self, text: str, is_doubt: bool = False) -> "Series":
        return replace(self, notes=(*self.notes, ColumnNote(text=text, is_doubt=is_doubt)))


Table = list[Series]


def count_rows(table: Table) -> int:
    return len(table[0].values) if table else 0


def is_text(values: pa.ChunkedArray) -> bool:
    return values.type == pa.string()


def keep_rows(table: Table, chosen: pa.Array | pa.ChunkedArray) -> Table:
    return [replace(series, values=series.values.filter(chosen)) for series in table]
