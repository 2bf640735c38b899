"""From an uploaded file to a stored table."""

from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from foldwise.datasets.description import Description, ReadOptions
from foldwise.datasets.numbers import settle_numbers
from foldwise.datasets.saving import save
from foldwise.datasets.table import Series
from foldwise.refusal import Refusal
from foldwise.settings import Limits


def ingest(upload: Path, parquet: Path, options: ReadOptions, limits: Limits) -> Description:
    convert = csv.ConvertOptions(null_values=["", " ", "?", "#N/A"], strings_can_be_null=True)
    try:
        read = csv.read_csv(upload, convert_options=convert)
    except pa.ArrowInvalid as error:
        raise Refusal(f"The file cannot be read: {error}") from error
    table = [
        Series(name, settle_numbers(values) if values.type in ("int64", "double") else values.cast("string"))
        for name, values in zip(read.column_names, read.columns, strict=True)
    ]
    return save(table, parquet, notes=[])
