"""Text with one row a line: CSV and its relatives."""

import csv
from dataclasses import replace
from itertools import islice

from foldwise.ingest.notes import counted
from foldwise.ingest.readers.delimited_body import BodyReader
from foldwise.ingest.readers.dialect import SPACES, Dialect, detect_delimiter, estimate_cells, usual_width
from foldwise.ingest.readers.extra_rows import drop_footer
from foldwise.ingest.readers.layout import Layout, find_layout
from foldwise.ingest.readers.orange import apply_header
from foldwise.ingest.readers.sample import SAMPLED_ROWS, Row, is_value
from foldwise.ingest.readers.stacked import join_stacked
from foldwise.ingest.table import Series, Table
from foldwise.ingest.upload import LINE_ENDS_LOST, Upload
from foldwise.refusal import Refusal, quote

_SAMPLED_CHARACTERS = 500_000
_FEWEST_SAMPLED_LINES = 12
_LONGEST_USUAL_CELL = 100


def read(upload: Upload) -> Table:
    csv.field_size_limit(upload.limits.max_text_bytes)
    skipped = min(upload.options.skip_rows or 0, upload.limits.max_upload_bytes)
    sample = _read_sample(upload, skipped)
    dialect = _choose_dialect(sample, upload)
    rows = list(dialect.split(sample, skipped + 1))
    if not rows:
        return []
    width = usual_width(rows)
    upload.check_shape(columns=width)
    rows = _fit_header(rows, width)
    layout = find_layout(rows, width, upload)
    if not layout.declarations:
        _check_row_above(rows, layout, upload)
    if rows[-1].line < layout.first_line:
        return []
    columns = BodyReader(upload, dialect, layout, sample[max(0, layout.first_line - skipped - 2) :]).read()
    table = [
        Series(name, values, delimiter=dialect.delimiter)
        for name, values in zip(layout.names, columns, strict=True)
    ]
    return apply_header(
        drop_footer(join_stacked(table, upload), upload.notes), layout.declarations, upload.notes
    )


def _read_sample(upload: Upload, skipped: int) -> list[str]:
    sample, size, filled = list[str](), 0, 0
    for line in islice(upload.lines(), skipped, None):
        if line.strip() and not (skipped or sample or line.endswith("\n")):
            raise Refusal(f"The file is one line, so it is no table. {LINE_ENDS_LOST}")
        sample.append(line)
        size += len(line)
        filled += bool(line.strip(",;|\t \n"))
        if len(line) > _SAMPLED_CHARACTERS:
            # Trying every delimiter on an endless line would be a slow way to refuse it.
            upload.check_shape(
                columns=estimate_cells(line[: _LONGEST_USUAL_CELL * upload.limits.max_columns])
            )
        if filled >= SAMPLED_ROWS or (size > _SAMPLED_CHARACTERS and len(sample) >= _FEWEST_SAMPLED_LINES):
            break
    if not filled:
        raise Refusal("The file has no rows of data.")
    return sample


def _choose_dialect(sample: list[str], upload: Upload) -> Dialect:
    delimiter = upload.options.delimiter or detect_delimiter(sample)
    if delimiter is None:
        first = "".join(sample).strip().partition("\n")[0]
        raise Refusal(
            "The file is no table: no comma, semicolon, tab, bar or space splits its lines evenly. "
            f"It starts with {quote(first)}. "
            "Name another delimiter with delimiter=, or pass over long notes with skip_rows=."
        )
    if delimiter != ",":
        upload.notes.add(f"Cells are separated by {'spaces' if delimiter == SPACES else quote(delimiter)}.")
    return Dialect.from_sample(delimiter, sample)


def _fit_header(rows: list[Row], width: int) -> list[Row]:
    """The rows, with the header made as wide as the data where the difference has a known cause.

    A header may lack or add the data's closing delimiter, and R writes no name above its row names.
    """
    index = next(index for index, row in enumerate(rows) if len(row.cells) == width)
    if index == 0 or rows[index - 1].is_comment or rows[index - 1].line + 1 < rows[index].line:
        return rows
    header, data = rows[index - 1], [row.cells for row in rows[index:] if len(row.cells) == width]
    cells = header.cells
    if len(cells) > width and not any(cells[width:]):
        cells = cells[:width]
    elif len(cells) < width and not any(any(row[len(cells) :]) for row in data):
        cells = cells + [""] * (width - len(cells))
    elif len(cells) == width - 1 > 1 and _starts_with_row_names(data):
        cells = ["", *cells]
    return [*rows[: index - 1], replace(header, cells=cells), *rows[index:]]


def _starts_with_row_names(data: list[list[str]]) -> bool:
    names = [row[0] for row in data]
    if len(set(names)) < len(names):
        return False
    # Otherwise the line above is a title, and the first of these rows is the header.
    starts_with_data = any(map(is_value, data[0]))
    return starts_with_data and all(name.isdigit() or not is_value(name) for name in names)


def _check_row_above(rows: list[Row], layout: Layout, upload: Upload) -> None:
    """Refuses a header that does not fit the data, so that it cannot pass for a title."""
    width = len(layout.names)
    above = [row for row in rows if row.line < layout.first_line and not row.is_comment]
    if not above or len(above[-1].cells) == width or upload.options.header is False:
        return
    if above[-1].filled > 1 and 2 * above[-1].filled >= width:
        raise Refusal(
            f"Line {above[-1].line} has {counted(len(above[-1].cells), 'cell')}, but the rows below it have "
            f"{width}: {above[-1]}. Correct the line, pass over it with skip_rows={above[-1].line}, "
            "or name another delimiter with delimiter=."
        )
