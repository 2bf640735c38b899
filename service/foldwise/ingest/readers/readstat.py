"""What the files of Stata, SPSS and SAS share: typed variables, value labels and declared gaps."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyreadstat import ReadstatError

from foldwise.ingest.table import Series, Table, is_text
from foldwise.ingest.text_size import count_text_bytes
from foldwise.ingest.upload import Upload
from foldwise.refusal import Refusal, listing

# The library gives each cell as a Python object.
_CELLS_IN_BATCH = 5_000_000
_TYPES = {"string": pa.string(), "float": pa.float32()}


def load_table(
    read_file: Callable[..., Any], apply_format: Callable[[Series, str], Series], upload: Upload
) -> Table:
    """The table that a reader of pyreadstat gives. Only a number's display format tells that it is a date."""

    def read(**options: object) -> Any:
        try:
            # The library knows only some date formats, and wraps a duration around at 24 hours.
            return read_file(upload.path, output_format="dict", disable_datetime_conversion=True, **options)
        except (ReadstatError, UnicodeError) as error:
            if isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error):
                raise Refusal(
                    "The file's text cannot be decoded. Name its encoding, as in encoding=cp1252."
                ) from error
            raise

    _, declared = read(metadataonly=True)
    upload.check_dense_size(declared.number_rows or 0, declared.number_columns)
    table = []
    for name, values in _read_columns(read, declared, upload).items():
        series = Series(name, values)
        if not is_text(values):
            series = apply_format(series, declared.original_variable_types[name] or "")
        labels = declared.variable_value_labels.get(name)
        if labels and not pa.types.is_timestamp(series.values.type):
            series = _apply_labels(series, labels, declared.variable_measure[name] == "nominal")
        table.append(series)
    return table


def _read_columns(read: Callable[..., Any], declared: Any, upload: Upload) -> dict[str, pa.ChunkedArray]:
    chunks: dict[str, list[pa.Array]] = {name: [] for name in declared.column_names}
    batch_rows = max(1, _CELLS_IN_BATCH // max(1, len(chunks)))
    rows = size = text_size = 0
    while chunks:
        batch, _ = read(row_offset=rows, row_limit=batch_rows)
        for name, column in chunks.items():
            column.append(_as_array(batch[name], declared.readstat_variable_types[name]))
            size += column[-1].nbytes
            text_size += count_text_bytes(column[-1:])
        rows += (height := len(column[-1]))
        # Some files do not say how many rows they have.
        upload.check_dense_size(rows, len(chunks))
        upload.check_bytes(size, "The table")
        upload.check_text_bytes(text_size)
        if height < batch_rows or rows == declared.number_rows:
            break
    return {name: pa.chunked_array(column) for name, column in chunks.items()}


def _as_array(cells: list[object], kind: str) -> pa.Array:
    values = pa.array(cells, _TYPES.get(kind, pa.float64()), from_pandas=True)
    if kind == "float":
        # Stata's default type. Its shortest digits are those that were typed: 1.82, and not 1.8200000524.
        # Whole numbers are exact as they are.
        typed = values.cast(pa.string()).cast(pa.float64())
        return pc.if_else(pc.equal(values, pc.floor(values)), values.cast(pa.float64()), typed)
    return values


def as_dates(series: Series, origin: datetime, seconds_in_unit: float) -> Series:
    """The series with dates in place of its counts of units since the origin."""
    # Whole units go apart from fractions, since a float cannot hold the microseconds of four centuries.
    whole = pc.floor(series.values)
    microseconds = round(seconds_in_unit * 1e6)
    fraction = pc.round(pc.multiply(pc.subtract(series.values, whole), microseconds)).cast(pa.int64())
    elapsed = pc.add_checked(pc.multiply_checked(whole.cast(pa.int64()), microseconds), fraction)
    return replace(series, values=pc.add_checked(pa.scalar(origin), elapsed.cast(pa.duration("us"))))


def _apply_labels(series: Series, labels: dict[Any, str], is_nominal: bool) -> Series:
    """The series as a category, if the labels name all of its values or it is declared nominal."""
    codes = series.values.unique().drop_null()
    used = {code: labels[code] for code in codes.to_pylist() if labels.get(code)}
    if not used:
        return series
    if len(used) < len(codes) and not is_nominal and not is_text(series.values):
        named = listing(f"{code:.15g} = {label}" for code, label in sorted(used.items()))
        return series.with_note(
            f"read as numbers, because only some of its values have labels: {named}.", is_doubt=True
        )
    code_texts = codes.cast(pa.string()).to_pylist()
    texts = [used.get(code, text) for code, text in zip(codes.to_pylist(), code_texts, strict=True)]
    uses = Counter(texts)
    distinct = [
        f"{text} ({code})" if uses[text] > 1 else text for text, code in zip(texts, code_texts, strict=True)
    ]
    positions = pc.index_in(series.values, codes).combine_chunks()
    values = pa.DictionaryArray.from_arrays(positions, pa.array(distinct, pa.string()))
    return replace(series, values=pa.chunked_array([values]))
