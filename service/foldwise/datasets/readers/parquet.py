"""Parquet."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldwise.datasets.source import Source, refusing_damage
from foldwise.datasets.table import Series, Table

_KEPT_AS_THEY_ARE = (
    pa.types.is_floating,
    pa.types.is_timestamp,
    pa.types.is_date,
    pa.types.is_signed_integer,
)


def read(source: Source) -> Table:
    with refusing_damage("Parquet file"):
        return _arrange(_load(source), source)


def _load(source: Source) -> pa.Table:
    footer = pq.read_metadata(source.path)
    source.check_expansion(footer.num_rows, footer.num_columns)
    source.check_bytes(sum(footer.row_group(at).total_byte_size for at in range(footer.num_row_groups)))
    with pq.ParquetFile(source.path, metadata=footer) as file:
        batches, size = [], 0
        # Repeated text is stored once, so only reading it tells how large it is.
        for batch in file.iter_batches():
            batch.validate(full=True)
            size += batch.nbytes
            source.check_bytes(size, "The table")
            batches.append(batch)
        return pa.Table.from_batches(batches, file.schema_arrow)


def _arrange(stored: pa.Table, source: Source) -> Table:
    while any(pa.types.is_struct(kind) for kind in stored.schema.types):
        stored = stored.flatten()
    index, columns = [], []
    for name, values in zip(stored.column_names, stored.columns, strict=True):
        simple = _simplify(values)
        if simple is None:
            source.notes.about(name, "dropped, because it holds lists or bytes.")
        elif name.startswith("__index_level_"):
            index.append(Series("", simple, is_row_index=True))
        else:
            columns.append(Series(name, simple))
    return index + columns


def _simplify(values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    if any(is_kind(values.type) for is_kind in _KEPT_AS_THEY_ARE):
        return values
    try:
        texts = values.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    return pc.dictionary_encode(texts) if pa.types.is_dictionary(values.type) else texts
