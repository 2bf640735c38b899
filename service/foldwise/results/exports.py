"""Writes a result table as CSV or Parquet, in flat memory. It runs in the pool, since it needs Arrow."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from foldwise.catalog.metrics import METRICS
from foldwise.results import flat
from foldwise.results.predictions import all_blocks, error_blocks
from foldwise.results.tables import TABLES, Reading, name_cell

_FIRST_BATCH = 100
_VALUES_IN_BATCH = 100_000
_ROWS_WRITTEN, _VALUES_WRITTEN = 4_000, 4_000_000
# A spreadsheet skips blanks, then runs what starts with one of these signs.
_FORMULA = r"^([\t\r]|\s*[=+\-@])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


Batches = Iterator[tuple[int, flat.Batch]]


class _TooLarge(Exception):
    pass


def export_table(name: str, reading: Reading, file: Path, most_values: float) -> bool:
    """Write a table to a file, and tell whether it fitted within `most_values`."""
    model = TABLES[name].item
    shape = flat.build_shape(model)
    try:
        if name == "predictions":
            write_table(_limit_values(most_values, _predictions(reading, shape)), shape, file)
        else:
            rows = flat.unnest_rows((item for _, item in TABLES[name].read(reading)), model)
            write_table(spool_to_disk(_limit_values(most_values, make_batches(rows, shape))), shape, file)
    except _TooLarge:
        return False
    return True


def _limit_values(most: float, batches: Batches) -> Batches:
    for length, batch in batches:
        if (most := most - length * len(batch)) < 0:
            raise _TooLarge
        yield length, batch


def make_batches(rows: Iterable[dict[str, Any]], shape: flat.ColumnGroup) -> Batches:
    length, rest = _FIRST_BATCH, iter(rows)
    while taken := list(islice(rest, length)):
        batch: flat.Batch = {}
        shape.take(taken, batch)
        yield len(taken), batch
        length = max(_FIRST_BATCH, _VALUES_IN_BATCH // len(batch))


def spool_to_disk(batches: Batches) -> Batches:
    """Hold the batches on disk until all are seen, since the last item may bring a new column."""
    with tempfile.TemporaryFile() as spool:
        count = 0
        for batch in batches:
            pickle.dump(batch, spool)
            count += 1
        spool.seek(0)
        for _ in range(count):
            yield pickle.load(spool)


def _predictions(reading: Reading, shape: flat.ColumnGroup) -> Batches:
    """Yield the batches of `predictions`. Its columns are known from the classes, so nothing has to wait."""
    links = [(link, reading.task(link)) for link, _ in reading.links()]
    shape.take_block({"scores": {label: [] for _, task in links for label in task.classes}}, {})
    target_type = pa.float64() if METRICS[reading.stored.metric].task == "regression" else pa.string()
    shape.members |= {side: flat.FlatColumn(side, target_type) for side in ("actual", "predicted")}
    blocks_of = error_blocks if reading.filters.get("wrong") else all_blocks
    for link, task in links:
        for block in blocks_of(reading.connection, link.cell, task):
            records, batch = block.records, dict[str, Any]()
            columns = {name: pa.repeat(value, len(block)) for name, value in name_cell(link).items()} | {
                "repeat": block.repeats,
                "fold": block.folds,
                "row": records["row"],
                **({"id": block.ids} if len(block.ids) else {}),
                **task.show_columns(records),
            }
            shape.take_block(columns, batch)
            yield len(block), batch


def write_table(
    batches: Batches, shape: flat.ColumnGroup, file: Path, metadata: Mapping[str, str] | None = None
) -> None:
    """Write the batches to a file. `shape` must be whole once the first batch is made."""
    first = list(islice(batches, 1))
    columns = list(shape.columns())
    schema = pa.schema(((column.name, column.type) for column in columns), metadata)
    is_csv = file.suffix == ".csv"
    with (
        pyarrow.csv.CSVWriter(file, schema)
        if is_csv
        else pyarrow.parquet.ParquetWriter(file, schema, compression="zstd", write_statistics=False)
    ) as writer:
        for group in _gather(chain(first, batches)):
            if not file.exists():
                raise FileNotFoundError("The client has left.")
            parts = ([column.array(batch, length) for length, batch in group] for column in columns)
            arrays = [_null_non_finite(pa.concat_arrays(part)) for part in parts]
            writer.write_table(
                pa.table(list(map(_disarm_formulas, arrays)) if is_csv else arrays, schema=schema)
            )


def _gather(batches: Iterable[tuple[int, flat.Batch]]) -> Iterator[list[tuple[int, flat.Batch]]]:
    """Yield the batches to write at once. Until it closes, a Parquet writer keeps 1 KB for each column of each."""
    group, rows = [], 0
    for length, batch in batches:
        group.append((length, batch))
        if (rows := rows + length) >= _ROWS_WRITTEN or rows * len(batch) >= _VALUES_WRITTEN:
            yield group
            group, rows = [], 0
    if group:
        yield group


def _null_non_finite(values: pa.Array) -> pa.Array:
    """Replace NaN and infinity with null, as JSON does."""
    return pc.if_else(pc.is_finite(values), values, None) if values.type == pa.float64() else values


def _disarm_formulas(values: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if values.type != pa.string():
        return values
    coded = values.dictionary_encode()
    texts = coded.dictionary
    would_run = pc.and_not(
        pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER)
    )
    return pc.if_else(would_run, pc.binary_join_element_wise("'", texts, ""), texts).take(coded.indices)
