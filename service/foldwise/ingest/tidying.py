"""Giving every column a name, and dropping the rows and columns that hold no data."""

from dataclasses import replace
from itertools import count

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.notes import Notes, counted
from foldwise.ingest.table import Series, Table, count_rows, is_text, keep_rows
from foldwise.ingest.typing.cells import clean_text

# The second is what pandas calls an index that it wrote and read again.
_INDEX_NAMES = ("", "Unnamed: 0")


def name_columns(table: Table, notes: Notes) -> Table:
    """The table with a unique name for each column.

    Empty columns with no name are dropped first, so that they shift no column's number.
    """
    kept = [series for series in map(_clean_name, table) if series.name or not _is_blank(series.values)]
    if len(kept) < len(table):
        notes.add(f"Dropped {counted(len(table) - len(kept), 'empty column')} with no name.")
    names = _unique_names([series.name for series in kept], notes)
    for series, name in zip(kept, names, strict=True):
        for note in series.notes:
            notes.about(name, note.text, note.is_doubt)
    return [
        replace(series, name=name, may_be_row_index=series is kept[0] and series.name in _INDEX_NAMES)
        for series, name in zip(kept, names, strict=True)
    ]


def _clean_name(series: Series) -> Series:
    return replace(series, name=" ".join(clean_text(series.name).splitlines())) if series.name else series


def _is_blank(values: pa.ChunkedArray) -> bool:
    if values.null_count == len(values):
        return True
    # The first cell nearly always settles it.
    return is_text(values) and not any(
        pc.any(pc.match_substring_regex(cells, r"\S")).as_py() for cells in (values[:1], values)
    )


def _unique_names(given: list[str | None], notes: Notes) -> list[str]:
    reserved, names = set(given), dict[str, None]()
    for position, written in enumerate(given, 1):
        name = stem = written or f"column_{position}"
        if name in names or (not written and name in reserved):
            # Numbering by position finds a free name at once, however many columns share one.
            name = next(free for n in count(position) if (free := f"{stem}_{n}") not in reserved)
            notes.about(name, "renamed, because another column has the same name.")
        reserved.add(name)
        names[name] = None
    return list(names)


def drop_empty(table: Table, notes: Notes, keep_empty_rows: bool) -> Table:
    kept = []
    for series in table:
        if series.values.null_count < len(series.values):
            kept.append(series)
        else:
            notes.about(str(series.name), "dropped, because every cell is missing.")
    if keep_empty_rows or not kept or any(series.values.null_count == 0 for series in kept):
        return kept
    filled = pa.scalar(False)
    for series in kept:
        filled = pc.or_(filled, series.values.is_valid())
    if empty := count_rows(kept) - pc.sum(filled).as_py():
        notes.add(f"Dropped {counted(empty, 'empty row')}.")
    return keep_rows(kept, filled) if empty else kept
