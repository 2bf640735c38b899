"""Tables that stand below each other, each under a title or a header of its own."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.notes import Notes, counted
from foldwise.ingest.readers.extra_rows import MOST_FOOTER_ROWS, is_total
from foldwise.ingest.readers.sample import is_gap, is_value
from foldwise.ingest.table import Table, count_rows, keep_rows
from foldwise.ingest.upload import Upload
from foldwise.refusal import Refusal, listing

_PROBED_COLUMNS = 3


def join_stacked(table: Table, upload: Upload) -> Table:
    """The table without the headers, titles and totals that stand between its parts."""
    is_kept = np.ones(count_rows(table), bool)
    if headers := _find_headers(table, upload.options.as_written):
        upload.notes.add(f"Dropped {counted(len(headers), 'row')} repeating the header.")
        is_kept[headers] = False
    if not upload.options.as_written:
        titles = {index: row for header in headers for index, row in _find_titles_above(header, table)}
        titles |= _find_section_titles(table)
        is_kept[list(titles)] = False
        note_titles([titles[index] for index in sorted(titles)], upload.notes)
    return table if is_kept.all() else keep_rows(table, pa.array(is_kept))


def note_titles(rows: Sequence[Sequence[str]], notes: Notes) -> None:
    if rows:
        titles = listing(" ".join(filter(None, row)) for row in rows)
        notes.add(f"Read tables that stand below each other as one, and dropped {titles} between them.")


def _find_headers(table: Table, as_written: bool) -> list[int]:
    """The rows that repeat the header, in any letter case."""
    named = [series for series in table if series.name]
    if len(named) < 2 or all(is_value(str(series.name)) for series in named):
        return []

    def fold(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        trimmed = pc.utf8_trim(texts, " \ufeff")
        return trimmed if as_written else pc.utf8_lower(trimmed)

    names = fold(pa.array([series.name for series in named]))
    rows = np.arange(count_rows(table))
    for series in named[:_PROBED_COLUMNS]:
        cells = series.values if series is named[0] else series.values.take(rows)
        rows = rows[pc.is_in(fold(cells), names).to_numpy()]
        if not len(rows):
            return []
    header, found = tuple(names.to_pylist()), []
    columns = (fold(series.values.take(rows)).to_pylist() for series in named)
    for index, row in zip(rows.tolist(), zip(*columns, strict=True), strict=True):
        if row == header:
            found.append(index)
        elif len(row) > 2 and set(row) == set(header) and not as_written:
            raise Refusal(
                f"Row {index + 1} of the data is a header with the columns in another order: {listing(row)}. "
                "Give each table in the file the same order. If the row is data, set as_written=true."
            )
    return found


def _find_titles_above(header: int, table: Table) -> Iterator[tuple[int, list[str]]]:
    """The title of a stacked table, and the totals of the one above it."""
    for index in range(header - 1, max(0, header - MOST_FOOTER_ROWS), -1):
        row = _read_row(table, index)
        filled = list(filter(None, row))
        if not filled:
            continue
        is_lone_word = len(filled) == 1 and len(row) > 2 and not is_value(filled[0])
        # Any other thinly filled row is data with gaps, unless a blank row sets it apart.
        is_set_apart = 2 * len(filled) <= len(row) and not any(_read_row(table, index - 1))
        if not (is_lone_word or is_set_apart or is_total(row)):
            return
        yield index, row


def _find_section_titles(table: Table) -> dict[int, list[str]]:
    """Rows with nothing but words in a first column of numbers or dates."""
    if len(table) < 3 or not all(series.values.null_count for series in table[1:]):
        return {}
    is_lone = table[0].values.is_valid()
    for series in table[1:]:
        is_lone = pc.and_(is_lone, series.values.is_null())
    others = table[0].values.filter(pc.invert(is_lone)).drop_null()[:MOST_FOOTER_ROWS].to_pylist()
    if 2 * sum(is_value(cell.strip()) for cell in others) <= len(others):
        return {}
    rows = np.flatnonzero(is_lone.to_numpy())
    texts = [text.strip() for text in table[0].values.take(rows).to_pylist()]
    # What has no data below it is a footer.
    end = np.flatnonzero(table[1].values.is_valid().to_numpy()).max(initial=0)
    return {
        index: [text]
        for index, text in zip(rows.tolist(), texts, strict=True)
        if index < end and text[:1].isalpha() and not is_gap(text) and not is_value(text)
    }


def _read_row(table: Table, index: int) -> list[str]:
    return [(series.values[index].as_py() or "").strip() for series in table]
