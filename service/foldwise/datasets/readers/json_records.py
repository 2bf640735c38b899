"""JSON: an array of records, JSON Lines, and the other shapes in which pandas writes a table."""

import json
import re
from collections.abc import Generator, Iterator
from itertools import chain
from typing import Any

from foldwise.datasets.readers.rows import as_text, to_columns
from foldwise.datasets.source import Source
from foldwise.datasets.table import Series, Table
from foldwise.refusal import Refusal, quote

_Record = dict[str, Any]

_NOT_SPACE = re.compile(r"\S")
_COMMA = re.compile(r"\s*(,\s*|(?=\]))")
_DECODER = json.JSONDecoder()


def read(source: Source) -> Table:
    try:
        return _tabulate(_items("".join(source.lines())), source)
    except json.JSONDecodeError as error:
        raise Refusal(
            f"The JSON is broken or cut off at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from error
    except (RecursionError, ValueError) as error:
        raise Refusal(f"The JSON holds a value that cannot be read: {quote(ascii(str(error)))}.") from error


def _items(text: str) -> Iterator[Any]:
    """One at a time, so that a file past the limit of rows is not parsed to its end."""
    at = _skip_space(text, 0)
    if re.compile(r"\[\s*[{\[\]]").match(text, at):
        at = yield from _array_items(text, at)
        if at < len(text):
            raise json.JSONDecodeError("Extra data", text, at)
    start = at
    while at < len(text):
        item, end = _DECODER.raw_decode(text, at)
        is_first, at = at == start, _skip_space(text, end)
        yield from _unwrap(item) if is_first and at == len(text) else [item]


def _array_items(text: str, opening: int) -> Generator[Any, None, int]:
    at = _skip_space(text, opening + 1)
    while not text.startswith("]", at):
        item, at = _DECODER.raw_decode(text, at)
        yield item
        comma = _COMMA.match(text, at)
        if comma is None:
            raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
        at = comma.end()
    return _skip_space(text, at + 1)


def _skip_space(text: str, at: int) -> int:
    found = _NOT_SPACE.search(text, at)
    return found.start() if found else len(text)


def _unwrap(document: _Record) -> list[Any]:
    """The records of a file that is a single object."""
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


def _tabulate(items: Iterator[Any], source: Source) -> Table:
    positions: dict[str, int] = {}
    rows: list[list[str | None]] = []
    for item in items:
        cells = dict(_flatten(_as_record(item, len(rows) + 1)))
        if not cells.keys() <= positions.keys():
            for name in cells:
                positions.setdefault(name, len(positions))
        rows.append([cells.get(name) for name in positions])
        source.check_shape(len(rows), len(positions))
        if len(rows) % 1000 == 0:
            source.check_expansion(len(rows), len(positions))
    if not positions:
        return []
    width = len(positions)
    padded = (row + [None] * (width - len(row)) for row in rows)
    return list(map(Series, positions, to_columns(padded, width, source)))


def _as_record(item: Any, number: int) -> _Record:
    if isinstance(item, list):
        return {f"column_{position}": cell for position, cell in enumerate(item, 1)}
    if not isinstance(item, dict):
        raise Refusal(
            f"Record {number} of the JSON is {quote(item)}, which is neither an object nor an array."
        )
    return item


def _flatten(record: _Record, prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, as_text(value)
