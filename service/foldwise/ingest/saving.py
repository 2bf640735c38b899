"""A typed table to its Parquet file and its description."""

import hashlib
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldwise.ingest.description import Description
from foldwise.ingest.notes import Notes
from foldwise.ingest.profile import profile
from foldwise.ingest.table import Table, count_rows, is_text

# A page of rows costs a whole row group, and each group costs a footer entry for every column.
_CELLS_IN_GROUP = 4_000_000
_ROWS_IN_GROUP = (2_000, 100_000)
# Writing holds a copy of a group's text, and several more of the column that it is at.
_TEXT_BYTES_IN_GROUP, _TEXT_BYTES_IN_COLUMN = 2**25, 2**23
# A column with more distinct values is quicker to write, and smaller, without a dictionary.
_DICTIONARY_BYTES = 2**16


def save(table: Table, parquet: Path, notes: Notes) -> Description:
    with ThreadPoolExecutor(1) as background:
        written = background.submit(_write, table, parquet)
        description = Description(
            sha256=_hash_table(table),
            rows=count_rows(table),
            columns=[profile(series, notes) for series in table],
            target=next((series.name for series in table if series.is_target), None),
            sparse=any(series.is_sparse for series in table),
            notes=notes.sentences(),
        )
        written.result()
    return description


def _write(table: Table, parquet: Path) -> None:
    group_rows = int(np.clip(_CELLS_IN_GROUP // len(table), *_ROWS_IN_GROUP))
    if text_bytes := [series.values.nbytes for series in table if is_text(series.values)]:
        groups = max(sum(text_bytes) / _TEXT_BYTES_IN_GROUP, max(text_bytes) / _TEXT_BYTES_IN_COLUMN)
        group_rows = min(group_rows, math.ceil(count_rows(table) / groups))
    # A column that is declared free of gaps is quicker to write.
    schema = pa.schema(
        pa.field(series.name, _as_stored(series.values[:0]).type, nullable=series.values.null_count > 0)
        for series in table
    )
    with pq.ParquetWriter(
        parquet,
        schema,
        compression="zstd",
        write_statistics=False,
        dictionary_pagesize_limit=_DICTIONARY_BYTES,
    ) as writer:
        for start in range(0, count_rows(table), group_rows):
            group = [_as_stored(series.values.slice(start, group_rows)) for series in table]
            writer.write_table(pa.table(group, schema=schema))


def _as_stored(values: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if is_text(values):
        # As a dictionary, a category of numeric codes is still one when this file is uploaded again.
        return values.combine_chunks().dictionary_encode()
    return values.cast(pa.int64()) if pa.types.is_integer(values.type) else values


def _hash_table(table: Table) -> str:
    digest = hashlib.sha256()
    for series in table:
        values = series.values
        digest.update(f"{series.name}\0{values.type}\0{len(values)}\0{values.null_count}\0".encode())
        if values.null_count:
            digest.update(np.packbits(values.is_null().to_numpy()).tobytes())
        for part in _canonical_bytes(values.drop_null()):
            digest.update(part)
    return digest.hexdigest()


def _canonical_bytes(values: pa.ChunkedArray) -> Iterator[memoryview]:
    if not is_text(values):
        yield values.to_numpy().view(np.uint8).data
        return
    yield pc.binary_length(values).to_numpy().astype(np.int64).data
    for chunk in filter(len, values.chunks):
        _, offsets, text = chunk.buffers()
        ends = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        yield memoryview(text[ends[0] : ends[-1]])
