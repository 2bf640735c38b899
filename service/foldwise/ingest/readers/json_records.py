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
from foldwise.ingest.upload import Upload, read_blocks
from foldwise.refusal import Refusal, quote

_Record = dict[str, Any]

# People leave commas between the lines of JSON Lines, and copy comments and code fences with them.
_BETWEEN_VALUES = re.compile(r"(?>[\s,]|(?://|#|```).*+)*+")
_COMMA = re.compile(r"\s*(,\s*|(?=\]))")
_ARRAY_OF_ROWS = re.compile(r"\[\s*[{\[\]]")
_DECODER = json.JSONDecoder()
_RECORDS_IN_BATCH = 1_000
_BYTES_IN_VALUE, _BYTES_IN_CELL = 16, 4
_MOST_LEVELS = 20
_LONGEST_PARENT_NAME = 1_000
_TOO_DEEP = f"The JSON is nested more than {_MOST_LEVELS} levels deep. Upload records that are flatter."


def read(upload: Upload) -> Table:
    try:
        _check_expansion(upload)
        items = _parse_items(upload.read_text())
        first: Any = next(items, {})
        if isinstance(first, list):
            return read_grid(_require_type(list, chain([first], items)), upload)
        return _TableBuilder(upload).build(_require_type(dict, chain([first], items)))
    except json.JSONDecodeError as error:
        raise Refusal(
            f"The JSON is broken or cut off at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from error
    except RecursionError as error:
        raise Refusal(_TOO_DEEP) from error
    except ValueError as error:
        raise Refusal(f"The JSON holds a value that cannot be read: {quote(ascii(str(error)))}.") from error


def _check_expansion(upload: Upload) -> None:
    """Refuses packed JSON with too many values, before each becomes a Python object."""
    if upload.path.stat().st_size * 2 * _BYTES_IN_VALUE <= upload.most_expanded_bytes:
        return
    size = 0
    for block in read_blocks(upload.path):
        # A container takes about twice as much as another value, and a character up to 4 bytes.
        values = block.count(b",") + 2 * (block.count(b"[") + block.count(b"{"))
        size += values * _BYTES_IN_VALUE + len(block) * (1 if block.isascii() else 4)
        upload.check_expansion(size, f"The JSON, at {_BYTES_IN_VALUE} bytes a value,", "Upload it unpacked")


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


def _unwrap(document: Any) -> Iterable[Any]:
    """The records of a file that is a single object."""
    if not isinstance(document, dict):
        return [document]
    names, rows, parts = document.get("columns"), document.get("data"), list(document.values())
    if isinstance(names, list) and _is_list_of(rows, list):
        return (dict(zip(map(str, names), row, strict=True)) for row in document["data"])
    lists_of_records = [part for part in parts if _is_list_of(part, dict)]
    if len(lists_of_records) == 1:
        return lists_of_records[0]
    if lists_of_records:
        raise Refusal("The JSON holds several lists of records. Upload one of them.")
    if _is_list_of(parts, list):
        return (dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True))
    if _is_list_of(parts, dict):
        if _is_by_row(document):
            return parts
        return _transpose(document)
    return [document]


def _transpose(columns: dict[str, _Record]) -> Iterator[_Record]:
    """The records of columns that each map a row's key to its value. The first has every name, in order."""
    records: dict[str, _Record] = {key: {} for key in chain.from_iterable(columns.values())}
    for record in islice(records.values(), 1):
        record.update(dict.fromkeys(columns))
    for name, column in columns.items():
        for key, value in column.items():
            records[key][name] = value
    return iter(records.values())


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


class _TableBuilder:
    """Makes a table of records. A nested object gives columns of its own, named parent.child."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        self._cells = 0

    def build(self, records: Iterator[_Record], parents: tuple[str, ...] = ()) -> Table:
        columns: dict[str, list[Any]] = {}
        height = 0
        while batch := list(islice(records, _RECORDS_IN_BATCH)):
            names = dict.fromkeys(chain(columns, *batch))
            self._upload.check_dense_size(height + len(batch), len(names))
            self._count_cells((height + len(batch)) * len(names) - height * len(columns))
            for name in names:
                if name not in columns:
                    columns[name] = [None] * height
                columns[name] += [record.get(name) for record in batch]
            height += len(batch)
        table: Table = []
        for name in list(columns):
            # Encoding it refuses a name with half a surrogate pair, which nothing could store.
            name.encode()
            table += self._convert((*parents, name), columns.pop(name))
            self._upload.check_dense_size(height, len(table))
        return table

    def _count_cells(self, more: int) -> None:
        self._cells += more
        self._upload.check_expansion(
            self._cells * _BYTES_IN_CELL,
            "A table with a column for every key of the JSON's records",
            "Give all records the same keys",
        )

    def _convert(self, keys: tuple[str, ...], values: list[Any]) -> Table:
        name, kinds = ".".join(keys), set(map(type, values)) - {type(None)}
        if dict in kinds:
            _check_parent(keys, name)
            nested = self.build((value if isinstance(value, dict) else {} for value in values), keys)
            others = [None if isinstance(value, dict) else value for value in values]
            return nested + (self._convert(keys, others) if len(kinds) > 1 else [])
        if kinds and kinds <= {int, float}:
            # Integers that no array holds exactly go on as text.
            with suppress(OverflowError, pa.ArrowInvalid):
                return [
                    Series(name, pa.chunked_array([values], pa.float64() if float in kinds else pa.int64()))
                ]
        texts = values if kinds == {str} else list(map(as_text, values))
        return [Series(name, pa.chunked_array([texts], pa.string()))]


def _check_parent(keys: tuple[str, ...], name: str) -> None:
    if len(keys) >= _MOST_LEVELS:
        raise Refusal(_TOO_DEEP)
    if len(name) > _LONGEST_PARENT_NAME:
        raise Refusal(
            f"The JSON has an object under the key {quote(name)}, which has more than {_LONGEST_PARENT_NAME:,} "
            "characters and would start the name of each of its columns. Shorten the key."
        )


def _require_type(kind: type, items: Iterator[Any]) -> Iterator[Any]:
    for number, item in enumerate(items, 1):
        if not isinstance(item, kind):
            raise Refusal(
                f"Record {number} of the JSON is {quote(item)}. All must be objects, or all arrays."
            )
        yield item
