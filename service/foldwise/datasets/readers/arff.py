"""Weka's ARFF, dense and sparse. SciPy's reader fails on sparse files and on padded values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.datasets.notes import counted
from foldwise.datasets.numbers import read_plain
from foldwise.datasets.readers.rows import to_columns
from foldwise.datasets.source import Source
from foldwise.datasets.table import Series, Table
from foldwise.refusal import Refusal, quote

_Lines = Iterator[tuple[int, str]]

_QUOTED = r"""'(?>[^'\\]|\\.)*+'|"(?>[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.I)
_BEFORE_COMMENT = re.compile(rf"(?>{_QUOTED}|[^%])*+")
_CELL = re.compile(rf"(?:^|,)\s*+((?:\d++\s++)?(?:{_QUOTED})\s*+(?=,|$)|[^,]*+)")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_WEIGHT = re.compile(r",\s*+\{[\d.\s]++\}$")
_SPARSE_CELL = re.compile(r"([0-9]{1,9})\s+(.+)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_GAPS = pa.array(["?", ""])
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|infinity|inf)$"
_DATE_FIELDS = {
    "yyyy": "%Y",
    "MMM": "%b",
    "MM": "%m",
    "dd": "%d",
    "HH": "%H",
    "mm": "%M",
    "ss": "%S",
    "'": "",
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # numeric, nominal, string or date
    labels: tuple[str, ...] = ()
    date_format: str = ""

    @property
    def omitted(self) -> str | None:
        """What a sparse row means by leaving this attribute out."""
        return "0" if self.kind == "numeric" else next(iter(self.labels), None)


def read(source: Source) -> Table:
    lines = _content(source)
    attributes = _read_header(lines, source)
    line_numbers: list[int] = []
    columns = to_columns(_rows(lines, attributes, line_numbers, source), len(attributes), source)
    target = _find_target(attributes)
    return [
        Series(attribute.name, _convert(cells, attribute, line_numbers), is_target=attribute is target)
        for attribute, cells in zip(attributes, columns, strict=True)
    ]


def _content(source: Source) -> _Lines:
    for number, line in enumerate(source.lines(), 1):
        if "%" in line:
            line = _BEFORE_COMMENT.findall(line)[0]
        if line := line.strip():
            yield number, line


def _read_header(lines: _Lines, source: Source) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower() == "@data" and attributes:
            return attributes
        if not line.lower().startswith("@relation"):
            attributes.append(_read_attribute(_complete(line, lines), number))
            source.check_shape(columns=len(attributes))
    raise Refusal("The ARFF file ends before its @data line. It may be cut off.")


def _complete(line: str, lines: _Lines) -> str:
    """A long list of labels may run over several lines."""
    parts = [line]
    if "{" in line and "}" not in line:
        for _, more in lines:
            parts.append(more)
            if "}" in more:
                break
    return " ".join(parts)


def _read_attribute(line: str, number: int) -> _Attribute:
    if declared := _ATTRIBUTE.fullmatch(line):
        name, kind = _unquote(declared[1]), declared[2]
        if kind.startswith("{") and kind.endswith("}"):
            return _Attribute(name, "nominal", labels=tuple(map(_unquote, _split(kind[1:-1]))))
        if re.match(r"(numeric|real|integer)\b", kind, re.I):
            return _Attribute(name, "numeric")
        if re.match(r"(string|date)\b", kind, re.I):
            word, *rest = kind.split(None, 1)
            return _Attribute(name, word.lower(), date_format=_unquote("".join(rest)))
    raise Refusal(
        f"Line {number} of the ARFF file is no numeric, nominal, string or date attribute: {quote(line)}."
    )


def _find_target(attributes: list[_Attribute]) -> _Attribute | None:
    """Weka takes the last attribute, but some files put the one named class first."""
    nominal = [attribute for attribute in attributes if attribute.kind == "nominal"]
    named = [attribute for attribute in nominal if attribute.name.lower() in ("class", "@@class@@")]
    return next(iter(named), attributes[-1] if attributes[-1].kind == "nominal" else None)


def _rows(
    lines: _Lines, attributes: list[_Attribute], line_numbers: list[int], source: Source
) -> Iterator[list[str | None]]:
    omitted = [attribute.omitted for attribute in attributes]
    for number, line in lines:
        line_numbers.append(number)
        if line.endswith("}") and (weight := _WEIGHT.search(line)):
            source.notes.add("The weights of the rows were dropped.")
            line = line[: weight.start()]
        if line.startswith("{"):
            source.check_expansion(len(line_numbers), len(attributes))
            yield _sparse_row(line, number, omitted)
        else:
            yield _dense_row(line, number, len(attributes))


def _dense_row(line: str, number: int, width: int) -> list[str | None]:
    cells = _split(line)
    if len(cells) == 1:
        cells = _WORD.findall(line)
    if len(cells) == width + 1 and not cells[-1]:
        cells.pop()
    if len(cells) != width:
        raise Refusal(
            f"Line {number} has {counted(len(cells), 'value')}, but the ARFF file declares "
            f"{counted(width, 'attribute')}: {quote(line)}. The file may be cut off there."
        )
    return list(map(_unquote, cells)) if _has_quotes(line) else [*cells]


def _sparse_row(line: str, number: int, omitted: list[str | None]) -> list[str | None]:
    if not line.endswith("}"):
        raise Refusal(f"The sparse row at line {number} has no closing brace. The file may be cut off there.")
    row = omitted.copy()
    for cell in filter(None, _split(line[1:-1])):
        entry = _SPARSE_CELL.fullmatch(cell)
        if entry is None or int(entry[1]) >= len(row):
            raise Refusal(f"At line {number}, {quote(cell)} is not an index below {len(row)} and a value.")
        row[int(entry[1])] = _unquote(entry[2])
    return row


def _has_quotes(text: str) -> bool:
    return "'" in text or '"' in text


def _split(text: str) -> list[str]:
    return list(map(str.strip, _CELL.findall(" " + text) if _has_quotes(text) else text.split(",")))


def _unquote(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    inner = cell[1:-1]
    return (
        re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), inner) if "\\" in inner else inner
    )


def _convert(cells: pa.ChunkedArray, attribute: _Attribute, line_numbers: list[int]) -> pa.ChunkedArray:
    cells = pc.if_else(pc.is_in(cells, _GAPS), None, cells)
    if attribute.kind == "numeric":
        if (numbers := read_plain(cells, ".")) is not None:
            return numbers
        is_valid, values = pc.match_substring_regex(cells, _NUMBER), cells
    elif attribute.kind == "nominal":
        is_valid, values = pc.is_in(cells, pa.array(attribute.labels)), cells.dictionary_encode()
    elif attribute.kind == "string":
        return cells.dictionary_encode()
    elif date_format := _strptime_format(attribute.date_format):
        values = pc.strptime(cells, date_format, "us", error_is_null=True)
        is_valid = values.is_valid()
    else:
        return cells
    faulty = pc.index(pc.and_not(cells.is_valid(), is_valid), True).as_py()
    if faulty >= 0:
        raise Refusal(
            f"At line {line_numbers[faulty]}, {quote(cells[faulty].as_py())} is not a value that the "
            f"{attribute.kind} attribute {quote(attribute.name)} declares. Correct it, or write ? for a gap."
        )
    return values


def _strptime_format(java_format: str) -> str | None:
    """None for a format with other fields than the usual ones: its dates are read like any text."""
    fields = "|".join(_DATE_FIELDS)
    if not re.fullmatch(rf"(?:{fields}|[-/.:, T])+", java_format):
        return None
    return re.sub(fields, lambda field: _DATE_FIELDS[field[0]], java_format)
