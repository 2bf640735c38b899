"""Text with one row a line: CSV and its relatives."""

from dataclasses import replace
from itertools import islice

from foldwise.ingest.notes import counted
from foldwise.ingest.readers.delimited_body import Body
from foldwise.ingest.readers.dialect import SPACES, Dialect, detect_delimiter, estimate_cells, usual_width
from foldwise.ingest.readers.extra_rows import drop_footer
from foldwise.ingest.readers.layout import SAMPLED_ROWS, Layout, Row, find_layout, is_value
from foldwise.ingest.readers.orange import apply_header
from foldwise.ingest.readers.stacked import join_stacked
from foldwise.ingest.source import LINE_ENDS_LOST, Source
from foldwise.ingest.table import Series, Table
from foldwise.refusal import Refusal, quote

_SAMPLED_CHARACTERS = 500_000
_FEWEST_SAMPLED_LINES = 12
_LONGEST_USUAL_CELL = 100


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
    if not layout.declarations:
        _check_row_above(rows, layout, source)
    if rows[-1].line < layout.first_line:
        return []
    columns = Body(source, dialect, layout, sample[max(0, layout.first_line - skipped - 2) :]).read()
    table = [
        Series(name, values, delimiter=dialect.delimiter)
        for name, values in zip(layout.names, columns, strict=True)
    ]
    return apply_header(
        drop_footer(join_stacked(table, source), source.notes), layout.declarations, source.notes
    )


def _sample(source: Source, skipped: int) -> list[str]:
    sample, size, filled = list[str](), 0, 0
    for line in islice(source.lines(), skipped, None):
        if line.strip() and not (skipped or sample or line.endswith("\n")):
            raise Refusal(f"The file is one line, so it is no table. {LINE_ENDS_LOST}")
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
