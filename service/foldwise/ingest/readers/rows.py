"""From rows of cells to columns of text, for the readers that go row by row."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from foldwise.ingest.typing.numbers import format_unambiguously
from foldwise.ingest.upload import Upload

_CELLS_IN_BATCH = 500_000
_CHARACTERS_IN_BATCH = 2**24
# Each batch costs a little for every column, which on a wide table must be spread over enough rows.
_FEWEST_ROWS_IN_BATCH = 100


def to_columns(rows: Iterable[Sequence[str | None]], width: int, upload: Upload) -> list[pa.ChunkedArray]:
    """The columns of rows that each have `width` cells. Only one batch is held as Python objects."""
    upload.check_shape(columns=width)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    total = 0
    for cells in _gather_cells(iter(rows), upload):
        height = len(cells) // width
        total += height
        upload.check_shape(rows=total)
        by_column = pa.array(cells, pa.string()).take(np.arange(len(cells)).reshape(height, width).T.ravel())
        for position, column in enumerate(chunks):
            column.append(by_column.slice(position * height, height))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _gather_cells(rows: Iterator[Sequence[str | None]], upload: Upload) -> Iterator[list[str | None]]:
    """The cells of the rows in batches. Merged cells and sparse rows can repeat a long text without end."""
    cells, size, yielded_size = list[str | None](), 0, 0
    while more := list(chain.from_iterable(islice(rows, _FEWEST_ROWS_IN_BATCH))):
        cells += more
        upload.check_text_bytes(size := size + sum(map(len, filter(None, more))))
        if len(cells) >= _CELLS_IN_BATCH or size - yielded_size >= _CHARACTERS_IN_BATCH:
            yield cells
            cells, yielded_size = [], size
    if cells:
        yield cells


def as_text(value: object) -> str | None:
    """A typed cell as a clean CSV file would hold it, so that one set of rules types every format."""
    if value is None or isinstance(value, str):
        return value or None
    if isinstance(value, float):
        return None if math.isnan(value) else format_unambiguously(value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)
