"""Stray cells far from a sheet's table. The library would take 32 bytes for every blank cell up to them."""

import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter
from pathlib import Path

from foldwise.ingest.upload import BLOCK_BYTES, Upload
from foldwise.refusal import Refusal, listing

_FAR = 1_000  # Rows or columns.
_MOST_STRAYS = 20
_HARMLESS_AREA = 5_000_000
_MOST_BLANKS_FOR_A_CELL = 100
_BYTES_IN_CELL = 16

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml", re.I)
_START = rb'<(?:\w++:)?c\s(?:[^<>]*?\s)??r="([A-Z]{1,3})(\d{1,9})"[^<>]*+(?<!/)>(?!</)'
_FILLED_CELL = re.compile(_START)
_WHOLE_CELL = re.compile(_START + rb"(?>[^<]++|<(?!/?(?:\w++:)?c\b))*+</(?:\w++:)?c>")


def drop_stray_cells(upload: Upload) -> Path:
    """The workbook, or a copy of it without its stray cells."""
    if not upload.head.startswith(b"PK"):
        return upload.path
    with zipfile.ZipFile(upload.path) as book:
        strays = {
            part: _find_strays(book, part, upload) for part in filter(_SHEET.fullmatch, book.namelist())
        }
        if not any(strays.values()):
            return upload.path
        names = [(letters + row).decode() for cells in strays.values() for letters, row in cells]
        upload.notes.add(f"Left out what stands far from the rest of its sheet, in {listing(names)}.")
        copy = upload.scratch / "without-strays"
        with zipfile.ZipFile(copy, "w") as cleaned:
            for part in dict.fromkeys(book.namelist()):
                _copy_part(book, cleaned, part, strays.get(part, []))
    return copy


def _find_strays(book: zipfile.ZipFile, part: str, upload: Upload) -> list[tuple[bytes, bytes]]:
    """The letters and row of each stray cell. Refuses a sheet that is nearly all blank even without them."""
    by_letters, by_row = Counter[bytes](), Counter[bytes]()
    for cells in map(_FILLED_CELL.findall, read_xml_blocks(book, part)):
        by_letters.update(map(itemgetter(0), cells))
        by_row.update(map(itemgetter(1), cells))
    columns, rows = sorted(by_letters, key=_column_number), sorted(by_row, key=int)
    most = min(_MOST_STRAYS, by_row.total() // 2)
    far_columns = _find_beyond_gap(columns, list(map(_column_number, columns)), by_letters, most)
    far_rows = _find_beyond_gap(rows, list(map(int, rows)), by_row, most)
    _refuse_mostly_blank(
        columns[: len(columns) - len(far_columns)], rows[: len(rows) - len(far_rows)], by_row.total(), upload
    )
    if not far_columns and not far_rows:
        return []
    all_cells = (cell for block in read_xml_blocks(book, part) for cell in _FILLED_CELL.findall(block))
    return [(letters, row) for letters, row in all_cells if letters in far_columns or row in far_rows]


def _find_beyond_gap(lines: list[bytes], numbers: list[int], filled: Counter[bytes], most: int) -> set[bytes]:
    """The rows or columns after the first wide gap that has no more than `most` cells behind it."""
    behind = filled.total()
    for index, (before, after) in enumerate(pairwise(numbers)):
        behind -= filled[lines[index]]
        if after - before > _FAR and behind <= most:
            return set(lines[index + 1 :])
    return set()


def _refuse_mostly_blank(columns: list[bytes], rows: list[bytes], filled: int, upload: Upload) -> None:
    if not filled:
        return
    area = (_column_number(columns[-1]) - _column_number(columns[0]) + 1) * (int(rows[-1]) - int(rows[0]) + 1)
    last = (columns[-1] + rows[-1]).decode()
    if area > max(_HARMLESS_AREA, _MOST_BLANKS_FOR_A_CELL * filled):
        raise Refusal(
            f"A sheet of the workbook reaches to {last}, but only {filled:,} of its "
            f"{area:,} cells are filled. Delete what stands far from the table, or save the table as CSV."
        )
    upload.check_expansion(_BYTES_IN_CELL * area, f"A sheet that reaches to {last}, with its blank cells,")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def read_xml_blocks(book: zipfile.ZipFile, part: str, ending: bytes = b"row>") -> Iterator[bytes]:
    """A part's XML, in blocks that end with a tag's `ending`, and so cut no cell in two."""
    with book.open(part) as stream:
        pending: list[bytes] = []
        while block := stream.read(BLOCK_BYTES):
            rows, end, rest = block.rpartition(ending)
            if end:
                yield b"".join([*pending, rows, end])
                pending.clear()
            pending.append(rest)
        yield b"".join(pending)


def _copy_part(
    book: zipfile.ZipFile, copy: zipfile.ZipFile, part: str, strays: list[tuple[bytes, bytes]]
) -> None:
    with copy.open(part, "w", force_zip64=True) as out:
        if strays:
            for block in read_xml_blocks(book, part):
                out.write(_WHOLE_CELL.sub(lambda cell: b"" if cell.groups() in strays else cell[0], block))
        else:
            with book.open(part) as stream:
                shutil.copyfileobj(stream, out)
