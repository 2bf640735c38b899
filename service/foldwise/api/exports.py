"""Writes a result table as CSV or Parquet, in flat memory. It runs in the pool, since it needs Arrow."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from foldwise.api import flat, prediction_columns
from foldwise.api.tables import TABLES, Reading

_FIRST_BATCH = 100
_CELLS_IN_BATCH = 100_000
# A spreadsheet skips blanks, then runs what starts with one of these signs.
_FORMULA = r"^([\t\r]|\s*[=+\-@])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


Batches = Iterator[tuple[int, flat.Batch]]


def export_table(name: str, reading: Reading, file: Path, most_cells: float) -> bool:
    model = TABLES[name].item
    shape = flat.shape_of(model)
    if name == "predictions" and not reading.filters.get("wrong"):
        batches = _batches_of_blocks(prediction_columns.blocks_of(reading), shape)
    else:
        batches = batches_of(flat.rows_of((item for _, item in TABLES[name].read(reading)), model), shape)
    return write_table(batches, shape, file, most_cells)


def batches_of(rows: Iterable[dict[str, Any]], shape: flat.Group) -> Batches:
    length, rest = _FIRST_BATCH, iter(rows)
    while taken := list(islice(rest, length)):
        batch: flat.Batch = {}
        shape.take(taken, batch)
        yield len(taken), batch
        length = max(_FIRST_BATCH, _CELLS_IN_BATCH // len(batch))


def _batches_of_blocks(blocks: Iterable[tuple[int, dict[str, Any]]], shape: flat.Group) -> Batches:
    for length, block in blocks:
        batch: flat.Batch = {}
        shape.take_block(block, batch)
        yield length, batch


def write_table(batches: Batches, shape: flat.Group, file: Path, most_cells: float) -> bool:
    """Gives up past `most_cells`. The last item may bring a new column, so the batches wait on disk."""
    with tempfile.TemporaryFile(dir=file.parent) as spool:
        lengths = []
        for length, batch in batches:
            if (most_cells := most_cells - length * len(batch)) < 0:
                return False
            lengths.append(length)
            pickle.dump(batch, spool)
        spool.seek(0)
        _write(spool, lengths, list(shape.columns()), file)
    return True


def _write(spool: IO[bytes], lengths: list[int], columns: list[flat.Column], file: Path) -> None:
    schema, is_csv = pa.schema((it.name, it.type) for it in columns), file.suffix == ".csv"
    with (
        pyarrow.csv.CSVWriter(file, schema)
        if is_csv
        else pyarrow.parquet.ParquetWriter(file, schema, compression="zstd", write_statistics=False)
    ) as writer:
        for length in lengths:
            batch = pickle.load(spool)
            arrays = [_finite(column.array(batch, length)) for column in columns]
            writer.write_table(pa.table(list(map(_inert, arrays)) if is_csv else arrays, schema=schema))


def _finite(values: pa.Array) -> pa.Array:
    """As in JSON, what is undefined is null."""
    return pc.if_else(pc.is_finite(values), values, None) if values.type == pa.float64() else values


def _inert(values: pa.Array) -> pa.Array:
    """An apostrophe makes a spreadsheet take the cell for text."""
    if values.type != pa.string():
        return values
    coded = values.dictionary_encode()
    texts = coded.dictionary
    would_run = pc.and_not(
        pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER)
    )
    return pc.if_else(would_run, pc.binary_join_element_wise("'", texts, ""), texts).take(coded.indices)
