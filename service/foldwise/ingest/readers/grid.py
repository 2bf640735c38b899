"""Rows of typed cells in which the table has yet to be found: a sheet, or JSON's array of arrays."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import pyarrow as pa

from foldwise.ingest.notes import counted
from foldwise.ingest.readers.extra_rows import drop_footer
from foldwise.ingest.readers.layout import find_layout
from foldwise.ingest.readers.orange import apply_header
from foldwise.ingest.readers.rows import as_text, to_columns
from foldwise.ingest.readers.sample import SAMPLED_ROWS, Row
from foldwise.ingest.readers.stacked import join_stacked
from foldwise.ingest.table import Series, Table
from foldwise.ingest.typing.numbers import restore_labels
from foldwise.ingest.upload import Upload
from foldwise.refusal import Refusal


def read_grid(grid: Iterable[Sequence[object]], upload: Upload) -> Table:
    rows = (
        row for row in _as_rows(grid, upload) if row.filled and row.line > (upload.options.skip_rows or 0)
    )
    sample = list(islice(rows, SAMPLED_ROWS))
    if not sample:
        return []
    width = len(sample[0].cells)
    layout = find_layout(sample, width, upload)
    data = (row.cells for row in chain(sample, rows) if row.line >= layout.first_line)
    columns = to_columns(([cell or None for cell in cells] for cells in data), width, upload)
    names = restore_labels(pa.array(layout.names, pa.string())).to_pylist()
    table = drop_footer(join_stacked(list(map(Series, names, columns)), upload), upload.notes)
    return apply_header(table, layout.declarations, upload.notes)


def _as_rows(grid: Iterable[Sequence[object]], upload: Upload) -> Iterator[Row]:
    width = 0
    for line, cells in enumerate(grid, 1):
        if line == 1:
            width = len(cells)
            upload.check_shape(columns=width)
        if len(cells) != width:
            raise Refusal(f"Row {line} has {counted(len(cells), 'cell')}, but the first has {width}.")
        # One stray cell far down a sheet puts a million blank rows above it.
        if cells.count("") < width:
            yield Row(line, [(as_text(cell) or "").strip() for cell in cells])
