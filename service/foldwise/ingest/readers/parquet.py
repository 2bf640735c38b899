"""Parquet, with what pandas and Arrow declare in its metadata."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldwise.ingest.notes import IN_SECONDS, TOO_LONG
from foldwise.ingest.readers.parquet_batches import load_without_lists
from foldwise.ingest.table import Series, Table
from foldwise.ingest.upload import Upload, refuse_if_damaged
from foldwise.refusal import quote

_TICKS_IN_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
# NumPy's unit for each kind of pandas' periods that counts from the start of 1970.
_PERIOD_UNITS = {"Y-DEC": "Y", "Q-DEC": "3M", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}


def read(upload: Upload) -> Table:
    with refuse_if_damaged("Parquet file"):
        footer = pq.read_metadata(upload.path)
        stored = load_without_lists(footer, upload)
        table = _convert_columns(stored, _find_categories(footer, stored), upload)
        kept = {series.name for series in table}
        for name in _name_leaves(footer.schema.to_arrow_schema()):
            if name not in kept:
                upload.notes.about(name, "dropped, because it holds lists or bytes.")
        return _put_index_first(table, stored)


def _name_leaves(fields: Iterable[pa.Field]) -> Iterator[str]:
    """The names of the columns that the fields give, once their structs are flattened."""
    for field in fields:
        yield from _name_leaves(field.flatten()) if pa.types.is_struct(field.type) else [field.name]


def _find_categories(footer: pq.FileMetaData, stored: pa.Table) -> set[str]:
    """The columns that their writer declares as categories. Arrow restores only those of text."""
    described = (stored.schema.pandas_metadata or {}).get("columns", [])
    names = {
        column.get("field_name", column["name"])
        for column in described
        if column["pandas_type"] == "categorical"
    }
    if encoded := (footer.metadata or {}).get(b"ARROW:schema"):
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded)))
        names |= {field.name for field in schema if pa.types.is_dictionary(field.type)}
    return names


def _convert_columns(stored: pa.Table, categories: set[str], upload: Upload) -> Table:
    periods = {
        column.get("field_name", column["name"]): period[1]
        for column in (stored.schema.pandas_metadata or {}).get("columns", [])
        if (period := re.fullmatch(r"period\[(.+)\]", str(column.get("numpy_type"))))
    }
    while any(pa.types.is_struct(kind) for kind in stored.schema.types):
        stored = stored.flatten()
    table = []
    for name, values in zip(stored.column_names, stored.columns, strict=True):
        # Lists and bytes cannot be cast, and are left out.
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if name in periods:
                table.append(_convert_periods(name, values.cast(pa.int64()), periods[name]))
            else:
                table.append(_convert(name, values, name in categories))
    return table


def _convert(name: str, values: pa.ChunkedArray, is_category: bool) -> Series:
    kind = values.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return Series(name, values)
    if pa.types.is_duration(kind) or pa.types.is_time(kind):
        ticks = values.cast(f"int{kind.bit_width}").cast(pa.float64(), safe=False)
        return Series(name, pc.divide(ticks, _TICKS_IN_SECOND[kind.unit])).with_note(IN_SECONDS)
    if is_category or pa.types.is_dictionary(kind) or pa.types.is_boolean(kind):
        return Series(name, values.cast(pa.string()).dictionary_encode())
    if pa.types.is_floating(kind) or pa.types.is_signed_integer(kind):
        return Series(name, values)
    if pa.types.is_unsigned_integer(kind) or pa.types.is_decimal(kind):
        return _convert_exact_numbers(name, values)
    if isinstance(kind, pa.UuidType):
        texts = [value and str(value) for value in values.to_pylist()]
        return Series(name, pa.chunked_array([texts], pa.string()).dictionary_encode())
    # Strings are what pandas makes of a CSV column that it cannot type, so they are typed as its cells are.
    return Series(name, values.cast(pa.string()))


def _convert_periods(name: str, counts: pa.ChunkedArray, frequency: str) -> Series:
    """The date on which each period starts. pandas stores only its number."""
    if frequency not in _PERIOD_UNITS:
        doubt = (
            f"its periods of the frequency {quote(frequency)} were read as their numbers, and not as dates."
        )
        return Series(name, counts).with_note(doubt, is_doubt=True)
    starts = counts.fill_null(0).to_numpy().astype(f"datetime64[{_PERIOD_UNITS[frequency]}]")
    dates = pa.array(starts.astype("datetime64[us]"), mask=counts.is_null().to_numpy())
    return Series(name, pa.chunked_array([dates]))


def _convert_exact_numbers(name: str, values: pa.ChunkedArray) -> Series:
    try:
        return Series(name, values.cast(pa.int64()))
    except pa.ArrowInvalid:
        digits = values.cast(pa.string())
    if pa.types.is_decimal(values.type) and values.type.scale > 0:
        # The direct cast does not always give the nearest float.
        return Series(name, digits.cast(pa.float64()))
    return Series(name, digits.dictionary_encode()).with_note(TOO_LONG)


def _put_index_first(table: Table, stored: pa.Table) -> Table:
    """The table with pandas' index in front, where its CSV has it."""
    levels = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    index: Table = []
    columns: Table = []
    for series in table:
        if str(series.name).startswith("__index_level_"):
            index.append(replace(series, name=""))
        else:
            (index if series.name in levels else columns).append(series)
    # A RangeIndex is only described. With no name, it says nothing that a row's position does not.
    for level in levels:
        if isinstance(level, dict) and level["name"] is not None and level["name"] not in stored.column_names:
            steps = range(level["start"], level["stop"], level["step"])
            # Arrow keeps the description when rows are filtered out.
            if len(steps) == stored.num_rows:
                values = np.arange(steps.start, steps.stop, steps.step)
                index.append(Series(str(level["name"]), pa.chunked_array([values])))
    return [
        *(replace(series, set_aside="the file declares it as its row index") for series in index),
        *columns,
    ]
