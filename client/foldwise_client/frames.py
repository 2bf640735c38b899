"""Between the user's pandas or Polars frames and Arrow. Neither library is imported unless it is in use."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from foldwise_client.service import Json


def is_frame(data: object) -> bool:
    return _is_frame_of(data, "pandas") or is_polars(data)


def is_polars(data: object) -> bool:
    return _is_frame_of(data, "polars")


def _is_frame_of(data: object, library: str) -> bool:
    return any(
        kind.__name__ == "DataFrame" and kind.__module__.partition(".")[0] == library
        for kind in type(data).__mro__
    )


def to_arrow(frame: Any) -> pa.Table:
    """The frame's columns, without its index. Text is declared as categories, so that its type is not guessed."""
    names = [str(name) for name in frame.columns]
    if repeated := [name for name, count in Counter(map(_tidy, names)).items() if count > 1]:
        raise ValueError(f"The frame has several columns named {repeated[0]!r}. Give each a name of its own.")
    columns = (
        frame.to_arrow().columns if is_polars(frame) else [_convert(values) for _, values in frame.items()]
    )
    return pa.table([_declare_text(column) for column in columns], names=names)


def _convert(series: Any) -> pa.Array:
    import pandas as pd

    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    elif isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    elif isinstance(getattr(series.dtype, "categories", series).dtype, (pd.IntervalDtype, pd.PeriodDtype)):
        return _as_text(series)
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        # Objects of mixed types, such as 1 and "a".
        return _as_text(series)


def _as_text(series: Any) -> pa.Array:
    return pa.array([str(value) for value in series], pa.string(), mask=series.isna().to_numpy())


def _declare_text(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    is_text = str(column.type) in ("string", "large_string", "string_view")
    return column.cast(pa.large_string()).dictionary_encode() if is_text else column


def read_frame(file: Path, as_polars: bool = False) -> Any:
    """A Parquet file as a frame, with categories as plain text."""
    with file.open("rb") as opened:
        table = pq.ParquetFile(opened).read()
    plain = [
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in table.schema
    ]
    return _from_arrow(table.cast(pa.schema(plain)), as_polars)


def make_frame(items: Sequence[Json], as_polars: bool) -> Any:
    return _from_arrow(pa.Table.from_pylist(items), as_polars)


def _from_arrow(table: pa.Table, as_polars: bool) -> Any:
    if not as_polars:
        return table.to_pandas()
    import polars as pl

    return pl.from_arrow(table)


def select_columns(frame: Any, names: Sequence[str]) -> Any:
    """The columns that the service knows by these names, under the frame's own."""
    own = {_tidy(str(name)) or f"column_{number}": name for number, name in enumerate(frame.columns, 1)}
    return frame[[own[_tidy(name)] for name in names]]


def blank_values(frame: Any, name: Any, values: Sequence[Any]) -> Any:
    """A copy of the frame in which these values of a column are missing. -999 also finds -999.0 and "-999"."""
    spellings = {str(value).removesuffix(".0") for value in values}
    cells = frame[name].unique().to_list() if is_polars(frame) else frame[name].unique().tolist()
    if not (found := [cell for cell in cells if str(cell).removesuffix(".0") in spellings]):
        return frame
    if is_polars(frame):
        return frame.with_columns(frame[name].set(frame[name].is_in(found).fill_null(False), None))
    blanked = frame.copy()
    blanked[name] = frame[name].mask(frame[name].isin(found))
    return blanked


def holds_text(column: Any) -> bool:
    """Whether a column's first value is text. It may be a categorical."""
    return any(isinstance(value, str) for value in _drop_gaps(column).head(1).to_list())


def list_values(column: Any) -> list[Any]:
    """A column's distinct values, without its gaps."""
    return list(dict.fromkeys(_drop_gaps(column).to_list()))


def _drop_gaps(column: Any) -> Any:
    return column.drop_nulls() if type(column).__module__.startswith("polars") else column.dropna()


def replace_values(frame: Any, name: Any, texts: Mapping[Any, str]) -> Any:
    """A copy of the frame in which a column is text, with these of its values replaced."""
    spelled = {value: texts.get(value, str(value)) for value in list_values(frame[name])}
    if is_polars(frame):
        import polars as pl

        cells = pl.Series(name, [spelled.get(cell) for cell in frame[name].to_list()], pl.Utf8)
        return frame.with_columns(cells)
    replaced = frame.copy()
    replaced[name] = frame[name].map(spelled)
    if str(frame[name].dtype) == "category":
        replaced[name] = replaced[name].astype("category")
    return replaced


def list_other_columns(frame: Any, names: Sequence[str]) -> list[str]:
    known = set(map(_tidy, names))
    return [str(name) for name in frame.columns if _tidy(str(name)) not in known]


def _tidy(name: str) -> str:
    """A column's name in a spelling that survives the upload, which trims names and evens out their spaces."""
    plain = name.replace("\0", "").replace("\ufeff", "").replace("\xa0", " ").strip()
    return " ".join(unicodedata.normalize("NFC", plain).splitlines())


def read_column(frame: Any, name: str) -> list[Any]:
    chosen = select_columns(frame, [name])
    return (chosen.to_series() if is_polars(frame) else chosen.iloc[:, 0]).to_list()


def take_rows(frame: Any, positions: Any) -> Any:
    return frame[positions] if is_polars(frame) else frame.iloc[positions]
