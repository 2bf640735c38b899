"""Weka's ARFF, dense and sparse. SciPy's reader fails on sparse files and on padded values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.notes import counted
from foldwise.ingest.readers.java_dates import is_fully_known, parse_dates
from foldwise.ingest.readers.rows import to_columns
from foldwise.ingest.table import Series, Table
from foldwise.ingest.typing.numbers import read_plain
from foldwise.ingest.upload import Upload
from foldwise.refusal import Refusal, quote

_Lines = Iterator[tuple[int, str]]

_QUOTED = r"""'(?>[^'\\]|\\.)*+'|"(?>[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.I)
_BEFORE_COMMENT = re.compile(rf"(?>{_QUOTED}|[^%])*+")
_CELL = re.compile(rf"(?:^|,)\s*+((?:\d++\s++)?(?:{_QUOTED})\s*+(?=,|$)|[^,]*+)")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")  # To Weka, blanks and commas are alike.
_WEIGHT = re.compile(r",\s*+\{[\d.\s]++\}$")
_SPARSE_CELL = re.compile(r"([0-9]{1,9})\s+(.+)")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|u001E|.)")
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True)) | {"u001E": "\x1e"}
_BYTES_FOR_HEADER_CHARACTER = 10  # Each label becomes a Python object.
_GAPS = pa.array(["?", ""])
# Stands for a quoted question mark, which is a value, until the bare ones have become gaps.
_QUESTION_MARK = "\0?"
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|infinity|inf)$"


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


def read(upload: Upload) -> Table:
    lines = _read_lines(upload)
    attributes = _read_header(_limit_header(lines, upload), upload)
    line_numbers: list[int] = []
    columns = to_columns(_read_rows(lines, attributes, line_numbers, upload), len(attributes), upload)
    target = _find_target(attributes)
    return [
        replace(_convert(cells, attribute, line_numbers), is_target=attribute is target)
        for attribute, cells in zip(attributes, columns, strict=True)
    ]


def _read_lines(upload: Upload) -> _Lines:
    for number, line in enumerate(upload.lines(), 1):
        if "%" in line:
            line = _BEFORE_COMMENT.findall(line)[0]
        if line := line.strip():
            yield number, line


def _limit_header(lines: _Lines, upload: Upload) -> _Lines:
    size = 0
    for number, line in lines:
        upload.check_expansion(
            size := size + _BYTES_FOR_HEADER_CHARACTER * len(line), "The ARFF file's list of labels"
        )
        yield number, line


def _read_header(lines: _Lines, upload: Upload) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower() == "@data" and attributes:
            return attributes
        if not line.lower().startswith("@relation"):
            attributes.append(_read_attribute(_join_continued(line, lines), number))
            upload.check_shape(columns=len(attributes))
    raise Refusal("The ARFF file ends before its @data line. It may be cut off.")


def _join_continued(line: str, lines: _Lines) -> str:
    """The line, joined with those over which its list of labels runs on."""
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
            return _Attribute(name, "nominal", labels=_read_labels(kind[1:-1]))
        if re.match(r"(numeric|real|integer)\b", kind, re.I):
            return _Attribute(name, "numeric")
        if re.match(r"(string|date)\b", kind, re.I):
            word, *rest = kind.split(None, 1)
            return _Attribute(name, word.lower(), date_format=_unquote("".join(rest)))
    raise Refusal(
        f"Line {number} of the ARFF file is no numeric, nominal, string or date attribute: {quote(line)}."
    )


def _read_labels(text: str) -> tuple[str, ...]:
    """Labels as Weka splits them, and those with bare blanks that other programs write between commas."""
    cells, words = _split(text), _WORD.findall(text)
    return tuple(map(_unquote, cells + words if len(cells) > 1 else words + cells))


def _find_target(attributes: list[_Attribute]) -> _Attribute | None:
    """The nominal attribute named class, else the last attribute, as in Weka, if it is nominal."""
    nominal = [attribute for attribute in attributes if attribute.kind == "nominal"]
    named = [attribute for attribute in nominal if attribute.name.lower() in ("class", "@@class@@")]
    return next(iter(named), attributes[-1] if attributes[-1].kind == "nominal" else None)


def _read_rows(
    lines: _Lines, attributes: list[_Attribute], line_numbers: list[int], upload: Upload
) -> Iterator[list[str | None]]:
    omitted = [attribute.omitted for attribute in attributes]
    for number, line in lines:
        line_numbers.append(number)
        if line.endswith("}") and (weight := _WEIGHT.search(line)):
            upload.notes.add("The weights of the rows were dropped.")
            line = line[: weight.start()]
        if line.startswith("{"):
            upload.check_dense_size(len(line_numbers), len(attributes))
            yield _parse_sparse_row(line, number, omitted)
        else:
            yield _parse_dense_row(line, number, len(attributes))


def _parse_dense_row(line: str, number: int, width: int) -> list[str | None]:
    cells = _split(line)
    if len(cells) == 1:
        cells = _WORD.findall(line)
    if len(cells) == width + 1 and not cells[-1]:
        cells.pop()
    if len(cells) < width and len(words := _WORD.findall(line)) == width:
        cells = words
    if len(cells) != width:
        raise Refusal(
            f"Line {number} has {counted(len(cells), 'value')}, but the ARFF file declares "
            f"{counted(width, 'attribute')}: {quote(line)}. The file may be cut off there."
        )
    return list(map(_unquote, cells)) if _has_quotes(line) else [*cells]


def _parse_sparse_row(line: str, number: int, omitted: list[str | None]) -> list[str | None]:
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
    if inner == "?":
        return _QUESTION_MARK
    return _ESCAPE.sub(_unescape, inner) if "\\" in inner else inner


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPES.get(code, code)


def _convert(cells: pa.ChunkedArray, attribute: _Attribute, line_numbers: list[int]) -> Series:
    name = attribute.name
    cells = pc.if_else(pc.is_in(cells, _GAPS), None, cells)
    if attribute.kind == "string":
        return Series(name, _as_category(cells))
    if _QUESTION_MARK not in attribute.labels:
        cells = pc.if_else(pc.equal(cells, _QUESTION_MARK), None, cells)
    if attribute.kind == "numeric":
        if (numbers := read_plain(cells, ".")) is not None:
            return Series(name, numbers)
        is_valid = pc.match_substring_regex(cells, _NUMBER)
        _refuse_undeclared(cells, is_valid, attribute, line_numbers)
        return Series(name, _read_long_numbers(cells))
    if attribute.kind == "nominal":
        _refuse_undeclared(cells, pc.is_in(cells, pa.array(attribute.labels)), attribute, line_numbers)
        return Series(name, _as_category(cells))
    if not attribute.date_format:
        # The default is ISO 8601, which text is read as without a guess.
        return Series(name, cells)
    timestamps = parse_dates(cells, attribute.date_format)
    if timestamps.null_count > cells.null_count and not is_fully_known(attribute.date_format):
        doubt = f"the date format {quote(attribute.date_format)} could not be followed, so it was read as text is."
        return Series(name, cells).with_note(doubt, is_doubt=True)
    _refuse_undeclared(cells, timestamps.is_valid(), attribute, line_numbers)
    return Series(name, timestamps)


def _as_category(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(cells, _QUESTION_MARK), "?", cells).dictionary_encode()


def _read_long_numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return cells.cast(pa.float64())


def _refuse_undeclared(
    cells: pa.ChunkedArray, is_valid: pa.ChunkedArray, attribute: _Attribute, line_numbers: list[int]
) -> None:
    faulty = pc.index(pc.and_not(cells.is_valid(), is_valid), True).as_py()
    if faulty >= 0:
        raise Refusal(
            f"At line {line_numbers[faulty]}, {quote(cells[faulty].as_py())} is not a value that the "
            f"{attribute.kind} attribute {quote(attribute.name)} declares. Correct it, or write ? for a gap."
        )
