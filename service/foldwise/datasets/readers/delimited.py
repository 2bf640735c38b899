"""Text with one row a line: CSV and its relatives."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from foldwise.datasets.notes import counted
from foldwise.datasets.readers.dialect import SPACES, Dialect, detect_delimiter, estimate_cells, usual_width
from foldwise.datasets.readers.extra_rows import drop_extra_rows
from foldwise.datasets.readers.layout import SAMPLED_ROWS, Layout, Row, find_layout, is_value
from foldwise.datasets.source import Source, blocks
from foldwise.datasets.table import Series, Table
from foldwise.refusal import Refusal, quote

_ArrowOptions = tuple[csv.ReadOptions, csv.ParseOptions, csv.ConvertOptions]

_SAMPLED_CHARACTERS = 500_000
_FEWEST_SAMPLED_LINES = 12
_LONGEST_USUAL_CELL = 100
_BLOCK_BYTES = (2 * 2**20, 2**30)
# Each block costs a little for every column, which on a wide table must be spread over enough rows.
_ROWS_IN_BLOCK = 500


def read(source: Source) -> Table:
    skipped = min(source.options.skip_rows or 0, source.limits.max_rows)
    sample = _sample(source, skipped)
    dialect = _choose_dialect(sample, source)
    rows = list(dialect.split(sample, skipped + 1))
    if not rows:
        return []
    width = usual_width(rows)
    source.check_shape(columns=width)
    rows = _widen_header(rows, width)
    layout = find_layout(rows, width, source)
    _check_row_above(rows, layout, source)
    header_and_data = sample[max(0, layout.first_line - skipped - 2) :]
    body = _Body(source, dialect, layout, dialect.quotes_all_text(header_and_data))
    columns = body.read(longest_line=max(map(len, sample))) if rows[-1].line >= layout.first_line else []
    table = [
        Series(name, values, delimiter=dialect.delimiter)
        for name, values in zip(layout.names, columns, strict=False)
    ]
    return drop_extra_rows(table, source.notes)


def _sample(source: Source, skipped: int) -> list[str]:
    sample, size, filled = [], 0, 0
    for line in islice(source.lines(), skipped, None):
        sample.append(line)
        size += len(line)
        filled += bool(line.strip(",;|\t \n"))
        if len(line) > _SAMPLED_CHARACTERS:
            # Trying every delimiter on an endless line would be a slow way to refuse it.
            source.check_shape(
                columns=estimate_cells(line[: _LONGEST_USUAL_CELL * source.limits.max_columns])
            )
        if filled >= SAMPLED_ROWS or (size > _SAMPLED_CHARACTERS and len(sample) >= _FEWEST_SAMPLED_LINES):
            break
    if not filled:
        raise Refusal("The file has no rows of data.")
    return sample


def _choose_dialect(sample: list[str], source: Source) -> Dialect:
    delimiter = source.options.delimiter or detect_delimiter(sample)
    if delimiter is None:
        first = "".join(sample).strip().partition("\n")[0]
        raise Refusal(
            "The file is no table: no comma, semicolon, tab, bar or space splits its lines evenly. "
            f"It starts with {quote(first)}. "
            "Name another delimiter with delimiter=, or pass over long notes with skip_rows=."
        )
    if delimiter != ",":
        source.notes.add(f"Cells are separated by {'spaces' if delimiter == SPACES else quote(delimiter)}.")
    return Dialect.of(delimiter, sample)


def _widen_header(rows: list[Row], width: int) -> list[Row]:
    """A header may lack or add the data's closing delimiter, and R writes no name above its row names."""
    at = next(at for at, row in enumerate(rows) if len(row.cells) == width)
    if at == 0 or rows[at - 1].is_comment or rows[at - 1].line + 1 < rows[at].line:
        return rows
    header, data = rows[at - 1], [row.cells for row in rows[at:] if len(row.cells) == width]
    cells = header.cells
    if len(cells) > width and not any(cells[width:]):
        cells = cells[:width]
    elif len(cells) < width and not any(any(row[len(cells) :]) for row in data):
        cells = cells + [""] * (width - len(cells))
    elif len(cells) == width - 1 > 1 and _starts_with_row_names(data):
        cells = ["", *cells]
    return [*rows[: at - 1], replace(header, cells=cells), *rows[at:]]


def _starts_with_row_names(data: list[list[str]]) -> bool:
    names = [row[0] for row in data]
    if len(set(names)) < len(names):
        return False
    # Otherwise the line above is a title, and the first of these rows is the header.
    starts_with_data = any(map(is_value, data[0]))
    return starts_with_data and all(name.isdigit() or not is_value(name) for name in names)


def _check_row_above(rows: list[Row], layout: Layout, source: Source) -> None:
    """A header that does not fit the data must not pass for a title."""
    width = len(layout.names)
    above = [row for row in rows if row.line < layout.first_line and not row.is_comment]
    if not above or len(above[-1].cells) == width or source.options.header is False:
        return
    if above[-1].filled > 1 and 2 * above[-1].filled >= width:
        raise Refusal(
            f"Line {above[-1].line} has {counted(len(above[-1].cells), 'cell')}, but the rows below it have "
            f"{width}: {above[-1]}. Correct the line, pass over it with skip_rows={above[-1].line}, "
            "or name another delimiter with delimiter=."
        )


@dataclass(frozen=True)
class _Body:
    """The rows of data. Arrow reads them; Python's parser, which knows line numbers, explains a fault."""

    source: Source
    dialect: Dialect
    layout: Layout
    bare_na_is_missing: bool

    def read(self, longest_line: int) -> list[pa.ChunkedArray]:
        path = self._as_plain_utf8()
        quotes = sum(block.count(b'"') for block in blocks(path) if b'"' in block)
        try:
            table = self._parse(path, self._arrow_options(longest_line, quotes > 0))
        except (pa.ArrowInvalid, ValueError) as error:
            self._check_line_by_line()
            raise Refusal(f"The file cannot be read as a table: {quote(str(error))}.") from error
        # Arrow lets a stray quote swallow the lines below it.
        if quotes % 2 or (
            quotes and any(pc.any(pc.match_substring_regex(c, "[\r\n]")).as_py() for c in table)
        ):
            self._check_line_by_line()
        return table.columns

    def _as_plain_utf8(self) -> Path:
        if self.source.encoding in ("ascii", "utf-8", "utf-8-sig") and not self.dialect.needs_rewriting:
            return self.source.path
        path = self.source.scratch / "plain.csv"
        with path.open("w", encoding="utf-8", errors="replace", newline="") as out:
            out.writelines(self.dialect.rewrite(self.source.lines()))
        return path

    def _parse(self, path: Path, options: _ArrowOptions) -> pa.Table:
        with pa.memory_map(str(path)) as file:
            # Reading at once uses every core but cannot stop early. Each cell takes at least a byte.
            if file.size() <= self.source.limits.max_rows * len(self.layout.names):
                return csv.read_csv(file, *options)
            batches, rows = [], 0
            for batch in csv.open_csv(file, *options):
                batches.append(batch)
                rows += batch.num_rows
                self.source.check_shape(rows=rows)
            return pa.Table.from_batches(batches)

    def _arrow_options(self, longest_line: int, has_quotes: bool) -> _ArrowOptions:
        reading = csv.ReadOptions(
            column_names=[str(position) for position in range(len(self.layout.names))],
            skip_rows=self.layout.first_line - 1,
            block_size=min(max(_BLOCK_BYTES[0], longest_line * _ROWS_IN_BLOCK), _BLOCK_BYTES[1]),
        )
        parsing = csv.ParseOptions(
            delimiter=self.dialect.delimiter,
            newlines_in_values=has_quotes,
            invalid_row_handler=self._on_uneven_row,
        )
        converting = csv.ConvertOptions(
            default_column_type=pa.string(),
            null_values=["", "?", "NA"] if self.bare_na_is_missing else ["", "?"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        )
        return reading, parsing, converting

    def _on_uneven_row(self, uneven: csv.InvalidRow) -> str:
        row = next(self.dialect.split(uneven.text.splitlines()), None)
        if row and row.is_comment:
            self.source.notes.add("Skipped comment lines among the data.")
        return "skip" if row is None or row.is_comment else "error"

    def _check_line_by_line(self) -> None:
        first, width = self.layout.first_line, len(self.layout.names)
        rows = self.dialect.split(islice(self.source.lines(), first - 1, None), first, strict=True)
        try:
            uneven = next((row for row in rows if len(row.cells) != width and not row.is_comment), None)
        except ValueError as error:
            raise Refusal(
                f"The row at line {error} has a quote that does not close at the end of its cell. "
                "The file may be cut off. Inside a quoted cell, write a quote twice."
            ) from error
        if uneven:
            raise Refusal(
                f"Line {uneven.line} has {counted(len(uneven.cells), 'cell')}, but the table has {width} "
                f"columns: {uneven}. The file may be cut off there. Correct or remove the line; or, if cells "
                f"are not separated by {quote(self.dialect.delimiter)}, set delimiter=."
            )
