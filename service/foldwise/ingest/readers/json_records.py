"""JSON: an array of records, JSON Lines, and the other shapes in which pandas writes a table."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from foldwise.ingest.readers.grid import read_grid
from foldwise.ingest.readers.rows import as_text
from foldwise.ingest.table import Series, Table
from foldwise.ingest.upload import Upload
from foldwise.refusal import Refusal, quote

_Record = dict[str, Any]

# People leave commas between the lines of JSON Lines, and copy comments and code fences with them.
_BETWEEN_VALUES = re.compile(r"(?>[\s,]|(?://|#|```).*+)*+")
_COMMA = re.compile(r"\s*(,\s*|(?=\]))")
_ARRAY_OF_ROWS = re.compile(r"\[\s*[{\[\]]")
_DECODER = json.JSONDecoder()
_RECORDS_IN_BATCH = 1_000


def read(upload: Upload) -> Table:
    try:
        items = _parse_items("".join(upload.lines()))
        first: Any = next(items, {})
        if isinstance(first, list):
            return read_grid(_require_type(list, chain([first], items)), upload)
        return _build_table(_require_type(dict, chain([first], items)), upload)
    except json.JSONDecodeError as error:
        raise Refusal(
            f"The JSON is broken or cut off at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from error
    except (RecursionError, ValueError) as error:
        raise Refusal(f"The JSON holds a value that cannot be read: {quote(ascii(str(error)))}.") from error


def _parse_items(text: str) -> Iterator[Any]:
    """The records, one at a time, so that a file past the limit of rows is not parsed to its end."""
    position = _skip_to_value(text, 0)
    if _ARRAY_OF_ROWS.match(text, position):
        position = yield from _parse_array(text, position)
        if position < len(text):
            raise json.JSONDecodeError("Extra data", text, position)
    start = position
    while position < len(text):
        item, end = _DECODER.raw_decode(text, position)
        is_first, position = position == start, _skip_to_value(text, end)
        yield from _unwrap(item) if is_first and position == len(text) else [item]


def _parse_array(text: str, opening: int) -> Generator[Any, None, int]:
    position = _skip_to_value(text, opening + 1)
    while not text.startswith("]", position):
        item, position = _DECODER.raw_decode(text, position)
        yield item
        comma = _COMMA.match(text, position)
        if comma is None:
            raise json.JSONDecodeError("Expecting ',' or ']'", text, position)
        position = comma.end()
    return _skip_to_value(text, position + 1)


def _skip_to_value(text: str, position: int) -> int:
    filler = _BETWEEN_VALUES.match(text, position)
    return filler.end() if filler else position


def _unwrap(document: Any) -> list[Any]:
    """The records of a file that is a single object."""
    if not isinstance(document, dict):
        return [document]
    names, rows, parts = document.get("columns"), document.get("data"), list(document.values())
    if isinstance(names, list) and _is_list_of(rows, list):
        return [dict(zip(map(str, names), row, strict=True)) for row in document["data"]]
    lists_of_records = [part for part in parts if _is_list_of(part, dict)]
    if len(lists_of_records) == 1:
        return lists_of_records[0]
    if lists_of_records:
        raise Refusal("The JSON holds several lists of records. Upload one of them.")
    if _is_list_of(parts, list):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if _is_list_of(parts, dict):
        if _is_by_row(document):
            return parts
        index = dict.fromkeys(chain.from_iterable(parts))
        return [{name: column.get(key) for name, column in document.items()} for key in index]
    return [document]


def _is_by_row(document: dict[str, _Record]) -> bool:
    """Whether an object of objects holds rows or columns. Rows are numbered, or hold values of several types."""
    parts = list(document.values())
    numbered = [all(key.isdigit() for key in keys) for keys in (document, parts[0])]
    if any(numbered):
        return not numbered[1]
    across = ([part.get(key) for part in parts] for key in islice(parts[0], _RECORDS_IN_BATCH))
    return sum(_is_mixed(part.values()) for part in parts) > sum(map(_is_mixed, across))


def _is_mixed(values: Iterable[Any]) -> bool:
    return len({isinstance(value, str) for value in values if value is not None}) > 1


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _build_table(records: Iterator[_Record], upload: Upload, prefix: str = "") -> Table:
    """The table of the records. A nested object gives columns of its own, named parent.child."""
    columns: dict[str, list[Any]] = {}
    height = 0
    while batch := list(islice(records, _RECORDS_IN_BATCH)):
        names = dict.fromkeys(chain(columns, *batch))
        upload.check_dense_size(height + len(batch), len(names))
        for name in names:
            if name not in columns:
                columns[name] = [None] * height
            columns[name] += [record.get(name) for record in batch]
        height += len(batch)
    table: Table = []
    for name in list(columns):
        # Encoding it refuses a name with half a surrogate pair, which nothing could store.
        name.encode()
        table += _as_series(prefix + name, columns.pop(name), upload)
        upload.check_dense_size(height, len(table))
    return table


def _as_series(name: str, values: list[Any], upload: Upload) -> Table:
    kinds = set(map(type, values)) - {type(None)}
    if dict in kinds:
        nested = _build_table(
            (value if isinstance(value, dict) else {} for value in values), upload, f"{name}."
        )
        others = [None if isinstance(value, dict) else value for value in values]
        return nested + (_as_series(name, others, upload) if len(kinds) > 1 else [])
    if kinds and kinds <= {int, float}:
        # Integers that no array holds exactly go on as text.
        with suppress(OverflowError, pa.ArrowInvalid):
            return [Series(name, pa.chunked_array([values], pa.float64() if float in kinds else pa.int64()))]
    texts = values if kinds == {str} else list(map(as_text, values))
    return [Series(name, pa.chunked_array([texts], pa.string()))]


def _require_type(kind: type, items: Iterator[Any]) -> Iterator[Any]:
    for number, item in enumerate(items, 1):
        if not isinstance(item, kind):
            raise Refusal(
                f"Record {number} of the JSON is {quote(item)}. All must be objects, or all arrays."
            )
        yield item
