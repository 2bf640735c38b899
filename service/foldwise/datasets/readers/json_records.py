"""JSON: an array of records, JSON Lines, and the other shapes in which pandas writes a table."""

import json
import re
from collections.abc import Generator, Iterator
from itertools import chain
from typing import Any

from foldwise.datasets.readers.grid import read_grid
from foldwise.datasets.readers.rows import as_text, to_columns
from foldwise.datasets.source import Source
from foldwise.datasets.table import Series, Table
from foldwise.refusal import Refusal, quote

_Record = dict[str, Any]

# People leave commas between the lines of JSON Lines, and copy comments and code fences with them.
_BETWEEN_VALUES = re.compile(r"(?:[\s,]|(?://|#|```).*+)*+")
_COMMA = re.compile(r"\s*(,\s*|(?=\]))")
_ARRAY_OF_ROWS = re.compile(r"\[\s*[{\[\]]")
_DECODER = json.JSONDecoder()


def read(source: Source) -> Table:
    try:
        items = _items("".join(source.lines()))
        first: Any = next(items, {})
        if isinstance(first, list):
            return read_grid(_all_of(list, chain([first], items)), source)
        return _tabulate(_all_of(dict, chain([first], items)), source)
    except json.JSONDecodeError as error:
        raise Refusal(
            f"The JSON is broken or cut off at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from error
    except (RecursionError, ValueError) as error:
        raise Refusal(f"The JSON holds a value that cannot be read: {quote(ascii(str(error)))}.") from error


def _items(text: str) -> Iterator[Any]:
    """One at a time, so that a file past the limit of rows is not parsed to its end."""
    at = _next_value(text, 0)
    if _ARRAY_OF_ROWS.match(text, at):
        at = yield from _array_items(text, at)
        if at < len(text):
            raise json.JSONDecodeError("Extra data", text, at)
    start = at
    while at < len(text):
        item, end = _DECODER.raw_decode(text, at)
        is_first, at = at == start, _next_value(text, end)
        yield from _unwrap(item) if is_first and at == len(text) else [item]


def _array_items(text: str, opening: int) -> Generator[Any, None, int]:
    at = _next_value(text, opening + 1)
    while not text.startswith("]", at):
        item, at = _DECODER.raw_decode(text, at)
        yield item
        comma = _COMMA.match(text, at)
        if comma is None:
            raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
        at = comma.end()
    return _next_value(text, at + 1)


def _next_value(text: str, at: int) -> int:
    filler = _BETWEEN_VALUES.match(text, at)
    return filler.end() if filler else at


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
        if all(key.isdigit() for key in document) and not all(key.isdigit() for key in parts[0]):
            return parts
        index = dict.fromkeys(chain.from_iterable(parts))
        return [{name: column.get(key) for name, column in document.items()} for key in index]
    return [document]


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _tabulate(records: Iterator[_Record], source: Source) -> Table:
    names: dict[str, None] = {}
    rows: list[list[str | None]] = []
    for record in records:
        cells = dict(_flatten(record))
        names |= dict.fromkeys(cells)
        rows.append([cells.get(name) for name in names])
        source.check_shape(len(rows), len(names))
        if len(rows) % 1000 == 0:
            source.check_expansion(len(rows), len(names))
    if not names:
        return []
    width = len(names)
    padded = (row + [None] * (width - len(row)) for row in rows)
    return list(map(Series, names, to_columns(padded, width, source)))


def _all_of(kind: type, items: Iterator[Any]) -> Iterator[Any]:
    for number, item in enumerate(items, 1):
        if not isinstance(item, kind):
            raise Refusal(
                f"Record {number} of the JSON is {quote(item)}. All must be objects, or all arrays."
            )
        yield item


def _flatten(record: _Record, prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, as_text(value)
