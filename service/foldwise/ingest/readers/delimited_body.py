"""The rows of data of a delimited file. Arrow reads them; Python's parser, which counts lines, explains a fault."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from foldwise.ingest.notes import counted
from foldwise.ingest.readers.dialect import DELIMITERS, Dialect, Quoting
from foldwise.ingest.readers.extra_rows import MOST_FOOTER_ROWS, is_total, note_footer
from foldwise.ingest.readers.layout import Layout
from foldwise.ingest.readers.sample import Row, is_value
from foldwise.ingest.readers.stacked import note_titles
from foldwise.ingest.upload import Upload
from foldwise.refusal import Refusal, quote

_BLOCK_BYTES = (2 * 2**20, 2**30)
# Each block costs a little for every column, which on a wide table must be spread over enough rows.
_ROWS_IN_BLOCK = 500
_FOOTER_BYTES = 2**16
_LINE_START = re.compile(rb"^(\xef\xbb\xbf)?|\r\n?|\n")


class BodyReader:
    def __init__(self, upload: Upload, dialect: Dialect, layout: Layout, sample: list[str]) -> None:
        """`sample` has the first lines, from the header on."""
        self._source, self._dialect, self._layout, self._sample = upload, dialect, layout, sample
        self._remarks: list[str] = []

    def read(self) -> list[pa.ChunkedArray]:
        content = self._read_content()
        has_quotes = _matches(content, '"')
        if has_quotes:
            self._dialect = replace(self._dialect, quoting=self._choose_quoting(content))
        try:
            columns = self._parse(content, has_quotes)
        except (pa.ArrowInvalid, ValueError) as error:
            raise self._explain_first_fault(str(error)) from error
        if self._remarks:
            self._check_remarks(content)
        return columns

    def _parse(self, content: pa.Buffer, has_quotes: bool) -> list[pa.ChunkedArray]:
        reading, *options = self._arrow_options(has_quotes)
        try:
            return csv.read_csv(pa.BufferReader(content), reading, *options).columns
        except pa.ArrowInvalid as error:
            if "straddl" not in str(error):
                raise
        # A row is longer than a block, and than the first rows led to expect.
        self._remarks.clear()
        reading.block_size = min(2 * self._source.limits.max_text_bytes, _BLOCK_BYTES[1])
        return csv.read_csv(pa.BufferReader(content), reading, *options).columns

    def _read_content(self) -> pa.Buffer:
        """The file from its first line of data on, in UTF-8 and without padding around quotes."""
        path = self._source.path
        if not self._source.is_utf8 or self._dialect.needs_rewriting:
            path = self._source.scratch / "plain.csv"
            with path.open("w", encoding="utf-8", errors="replace", newline="") as out:
                out.writelines(self._dialect.rewrite(self._source.lines()))
        with pa.memory_map(str(path)) as file:
            whole = file.read_buffer()
        start = next(islice(_LINE_START.finditer(whole), self._layout.first_line - 1, None), None)
        return whole[start.end() if start else whole.size :]

    def _choose_quoting(self, content: pa.Buffer) -> Quoting:
        """The quoting that fits the whole file.

        Arrow takes any quote as it comes: it would garble a cell, or swallow the lines below.
        """
        for quoting in Quoting.DOUBLED, Quoting.BACKSLASH:
            if _matches(content, quoting.file_pattern(self._dialect.delimiter)):
                return quoting
        # Between tabs, free text needs no quotes around it, and often has none.
        if self._dialect.delimiter == "\t" and 2 * sum('"' in line for line in self._sample) < len(
            self._sample
        ):
            self._source.notes.add("Quotes were read as part of the text, because they do not enclose cells.")
            return Quoting.NONE
        raise self._explain_first_fault("a quote is out of place")

    def _arrow_options(
        self, has_quotes: bool
    ) -> tuple[csv.ReadOptions, csv.ParseOptions, csv.ConvertOptions]:
        block_size = max(map(len, self._sample)) * _ROWS_IN_BLOCK
        reading = csv.ReadOptions(
            column_names=[str(position) for position in range(len(self._layout.names))],
            block_size=min(max(_BLOCK_BYTES[0], block_size), _BLOCK_BYTES[1]),
        )
        parsing = csv.ParseOptions(
            delimiter=self._dialect.delimiter,
            quote_char=self._dialect.quoting is not Quoting.NONE and '"',
            escape_char=self._dialect.quoting is Quoting.BACKSLASH and "\\",
            newlines_in_values=has_quotes,
            invalid_row_handler=self._on_uneven_row,
        )
        converting = csv.ConvertOptions(
            default_column_type=pa.string(),
            null_values=["", "?", "NA"] if self._dialect.quotes_all_text(self._sample) else ["", "?"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        )
        return reading, parsing, converting

    def _on_uneven_row(self, uneven: csv.InvalidRow) -> str:
        row = next(self._dialect.split(uneven.text.splitlines()), None)
        if row and row.is_comment:
            self._source.notes.add("Skipped comment lines among the data.")
        elif row:
            if not self._is_remark(row) or len(self._remarks) > MOST_FOOTER_ROWS:
                return "error"
            self._remarks.append(uneven.text.strip())
        return "skip"

    def _is_remark(self, row: Row) -> bool:
        """Whether a row is totals, or words that are neither short data nor data with another delimiter."""
        text, width = "".join(row.cells), len(self._layout.names)
        if is_value(text) or any(text.count(delimiter) == width - 1 for delimiter in DELIMITERS):
            return False
        return row.filled == 1 or is_total(row.cells) or self._starts_unlike_data(row.cells[0])

    def _starts_unlike_data(self, start: str) -> bool:
        rows = islice(self._dialect.split(self._sample), 1, None)
        data = (row for row in rows if len(row.cells) == len(self._layout.names))
        return " " in start.strip() and not any(" " in row.cells[0] for row in data)

    def _check_remarks(self, content: pa.Buffer) -> None:
        """Refuses a remark that neither stands below the data nor is the title of a further table."""
        tail = content[max(0, content.size - _FOOTER_BYTES) :].to_pybytes().decode(errors="replace")
        lines = [line.strip() for line in tail.splitlines() if line.strip(f"{self._dialect.delimiter} \x1a")]
        footer, titles = lines[-len(self._remarks) :], []
        if sorted(footer) != sorted(self._remarks):
            titles = self._find_titles()
            footer = lines[len(lines) - len(self._remarks) + len(titles) :]
        # With no line end after it, the last one may be the start of a row that was cut off.
        last_start = "".join(footer[-1:]).partition(self._dialect.delimiter)[0]
        is_whole = not footer or tail.endswith(("\r", "\n")) or self._starts_unlike_data(last_start)
        if not Counter(footer) <= Counter(self._remarks) or not is_whole:
            raise self._explain_first_fault("a row has too few cells")
        note_titles([row.cells for row in titles], self._source.notes)
        for row in self._dialect.split(footer):
            note_footer(row.cells, self._source.notes)

    def _find_titles(self) -> list[Row]:
        """The short lines that stand directly above a repeat of the header."""
        first, names = self._layout.first_line, [(name or "").lower() for name in self._layout.names]
        titles, pending = list[Row](), list[Row]()
        for row in self._dialect.split(islice(self._source.lines(), first - 1, None), first):
            if [cell.lower() for cell in row.cells] == names:
                titles += pending
            if len(row.cells) == len(names):
                pending = []
            elif not row.is_comment:
                pending.append(row)
        return titles

    def _explain_first_fault(self, cause: str) -> Refusal:
        first, width = self._layout.first_line, len(self._layout.names)
        rows = self._dialect.split(islice(self._source.lines(), first - 1, None), first, strict=True)
        try:
            uneven = next((row for row in rows if len(row.cells) != width and not row.is_comment), None)
        except ValueError as error:
            return Refusal(
                f"The row at line {error} has a quote that does not close at the end of its cell. "
                "The file may be cut off. Inside a quoted cell, write a quote twice."
            )
        if uneven is None:
            return Refusal(f"The file cannot be read as a table: {quote(cause)}.")
        return Refusal(
            f"Line {uneven.line} has {counted(len(uneven.cells), 'cell')}, but the table has {width} "
            f"columns: {uneven}. The file may be cut off there. Correct or remove the line; or, if cells "
            f"are not separated by {quote(self._dialect.delimiter)}, set delimiter=."
        )


def _matches(content: pa.Buffer, pattern: str) -> bool:
    offsets = pa.array([0, content.size], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, content])
    return bool(pc.match_substring_regex(whole, pattern)[0].as_py())
