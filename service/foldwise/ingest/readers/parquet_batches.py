"""Loading a Parquet file in batches that stay small. It stores a repeated text once, so its size says little."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.ingest.text_size import count_text_bytes, measure_longest
from foldwise.ingest.upload import Upload
from foldwise.refusal import quote

_ROWS_IN_BATCH = 2**16
_WIDEST_NUMBER = 32  # Bytes. Any wider column of a fixed width holds text.

_Chunks = dict[int, pq.ColumnChunkMetaData]  # A row group's columns of text, by their position.


def load_without_lists(footer: pq.FileMetaData, upload: Upload) -> pa.Table:
    """The file's table. Lists are never read, since one row's list may be of any length."""
    leaves = [
        leaf for leaf in range(footer.num_columns) if not footer.schema.column(leaf).max_repetition_level
    ]
    groups = range(footer.num_row_groups)
    upload.check_dense_size(footer.num_rows, len(leaves))
    upload.check_bytes(sum(footer.row_group(group).total_byte_size for group in groups))
    texts = [leaf for leaf in leaves if footer.schema.column(leaf).physical_type == "BYTE_ARRAY"]
    chunks = [{leaf: footer.row_group(group).column(leaf) for leaf in texts} for group in groups]
    size = 0
    for more in _measure_ahead(footer, leaves, chunks, upload):
        upload.check_text_bytes(size := size + more)
    # In nanoseconds, the dates of Spark and Hive would wrap around outside the years 1677 to 2262.
    with pq.ParquetFile(upload.path, metadata=footer, coerce_int96_timestamp_unit="us") as file:
        batches, size, text_size = [], 0, 0
        for batch in file.reader.iter_batches(_choose_batch_rows(chunks, upload), groups, leaves):
            batch.validate(full=True)
            upload.check_bytes(size := size + batch.nbytes, "The table")
            upload.check_text_bytes(text_size := text_size + count_text_bytes(batch.columns))
            batches.append(batch)
        table = pa.Table.from_batches(batches, None if batches else file.schema_arrow)
        return table.replace_schema_metadata(file.schema_arrow.metadata)


def _measure_ahead(
    footer: pq.FileMetaData, leaves: list[int], chunks: list[_Chunks], upload: Upload
) -> Iterator[int]:
    """The sizes of the texts that could make a single batch too large, found without writing them out."""
    widths = (footer.schema.column(leaf).length for leaf in leaves)
    yield footer.num_rows * sum(width for width in widths if width > _WIDEST_NUMBER)
    stored = 0
    for chunk in (chunk for group in chunks for chunk in group.values()):
        mean = chunk.total_uncompressed_size // max(1, chunk.num_values)
        # Half of it may be the text's statistics, in the header of its page.
        upload.check_one_text(mean // 2, f"A text in the column {quote(chunk.path_in_schema)}")
        upload.check_text_bytes(stored := stored + chunk.total_uncompressed_size)
    for number, group in enumerate(chunks):
        if coded := [leaf for leaf, chunk in group.items() if _has_dictionary(chunk)]:
            with pq.ParquetFile(upload.path, metadata=footer, read_dictionary=coded) as file:
                # The first row comes with the whole dictionary.
                first = next(file.reader.iter_batches(1, [number], coded), None)
                longest = sum(map(measure_longest, first.columns)) if first else 0
                if longest * _ROWS_IN_BATCH > upload.most_expanded_bytes:
                    batches = file.reader.iter_batches(_ROWS_IN_BATCH, [number], coded)
                    yield from (count_text_bytes(batch.columns) for batch in batches)


def _has_dictionary(chunk: pq.ColumnChunkMetaData) -> bool:
    return any("DICTIONARY" in name for name in chunk.encodings) and not _has_deltas(chunk)


def _has_deltas(chunk: pq.ColumnChunkMetaData) -> bool:
    """Whether Arrow cannot read the texts as a dictionary. Each may then repeat the one before it."""
    return any(name.startswith("DELTA") for name in chunk.encodings)


def _choose_batch_rows(chunks: list[_Chunks], upload: Upload) -> int:
    """The rows in a batch. Texts that cannot be measured ahead are taken to be as long as their whole column."""
    sizes = (
        sum(chunk.total_uncompressed_size for chunk in group.values() if _has_deltas(chunk))
        for group in chunks
    )
    return min(_ROWS_IN_BATCH, max(1, upload.most_expanded_bytes // max([1, *sizes])))
