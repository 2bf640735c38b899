"""Refuses text with an endless line, or far too many rows or columns, as it streams by.

Readers hold the exact limits on rows and columns.
"""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from foldwise.ingest.readers.dialect import estimate_cells
from foldwise.ingest.upload import LINE_ENDS_LOST, Upload

_MOST_NOTE_LINES = 1_000
_LONGEST_TITLE = 10_000
# Binary files, and JSON other than JSON Lines.
_NOT_LINE_BASED = re.compile(r"(?s).*\0|\s*+(?!\{[^\n]*\}\s*\n\{)[\[{/`]")


def check_size_while_reading(blocks: Iterator[bytes], upload: Upload) -> Iterator[bytes]:
    """Passes the blocks on, up to the one that shows a limit to be passed."""
    head = next(blocks, b"")
    blocks = chain([head], blocks)
    # Line ends, quotes and delimiters are ASCII, so only the width of a character matters.
    character_type = np.dtype("<u2" if head.startswith(codecs.BOM_UTF16_LE) else "u1")
    opening = (
        _as_characters(head, character_type).clip(max=0x7F).astype("u1").tobytes().decode().lstrip("\x7f")
    )
    if _NOT_LINE_BASED.match(opening):
        yield from blocks
        return
    first_line = re.split("[\r\n]", opening, maxsplit=1)[0]
    if len(first_line) > _LONGEST_TITLE and not upload.options.skip_rows and not upload.options.delimiter:
        upload.check_shape(
            columns=estimate_cells(first_line), hint=LINE_ENDS_LOST if first_line == opening else ""
        )
    # ARFF has a line for each column.
    rows = -(upload.options.skip_rows or 0) - upload.limits.max_columns - _MOST_NOTE_LINES
    quotes = line_length = 0
    for block in blocks:
        characters = _as_characters(block, character_type)
        ends = np.flatnonzero(characters <= ord("\r"))
        ends = ends[characters[ends] != ord("\t")]
        quote_positions = np.flatnonzero(characters == ord('"')) if b'"' in block else ends[:0]
        is_outside_quotes = (quotes + quote_positions.searchsorted(ends[1:])) % 2 == 0
        rows += int(np.count_nonzero(is_outside_quotes & (np.diff(ends) > 1)))
        quotes += len(quote_positions)
        upload.check_shape(rows=rows)
        lengths = np.diff(ends, prepend=-1 - line_length, append=len(characters)) - 1
        upload.check_one_text(int(lengths.max()), "A line of the file")
        line_length = int(lengths[-1])
        yield block


def _as_characters(block: bytes, character_type: np.dtype) -> np.ndarray:
    return np.frombuffer(block, character_type, len(block) // character_type.itemsize)
