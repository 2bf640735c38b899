"""Rows inside or below a typed or exported table that are not data."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.datasets.notes import Notes, counted
from foldwise.datasets.readers.layout import is_value
from foldwise.datasets.source import Source
from foldwise.datasets.table import Table, count_rows, keep_rows
from foldwise.refusal import listing, quote

MOST_FOOTER_ROWS = 20

_TOTAL = re.compile(r"(grand )?totals?:?|summe|gesamt|合计|总计", re.I)
# These may as well be labels.
_STATISTIC = re.compile(r"sum|average|mean", re.I)


def drop_extra_rows(table: Table, source: Source) -> Table:
    return _drop_footer(_drop_repeated_headers(table, source), source.notes)


def _drop_repeated_headers(table: Table, source: Source) -> Table:
    """Files that were joined end to end keep each one's header."""
    named = [series for series in table if series.name]
    if len(named) < 2 or all(is_value(str(series.name)) for series in named):
        return table
    repeats = pa.scalar(True)
    for series in named:
        cells = pc.utf8_trim(series.values, " \ufeff")
        repeats = pc.and_(repeats, pc.equal(cells, series.name).fill_null(False))
        if not pc.any(repeats).as_py():
            return table
    source.notes.add(f"Dropped {counted(pc.sum(repeats).as_py(), 'row')} repeating the header.")
    is_kept = np.array(pc.invert(repeats))
    if not source.options.as_written:
        titles = {
            at: row
            for header in np.flatnonzero(~is_kept).tolist()
            for at, row in _titles_above(header, table)
        }
        is_kept[list(titles)] = False
        note_titles([titles[at] for at in sorted(titles)], source.notes)
    return keep_rows(table, pa.array(is_kept))


def _titles_above(header: int, table: Table) -> Iterator[tuple[int, list[str]]]:
    """The title of a stacked table, and the totals of the one above it."""

    def cells(at: int) -> list[str]:
        return [(series.values[at].as_py() or "").strip() for series in table]

    for at in range(header - 1, max(0, header - MOST_FOOTER_ROWS), -1):
        row = cells(at)
        filled = list(filter(None, row))
        if not filled:
            continue
        # A lone number, or one cell of two, is a row with gaps unless a blank row sets it apart.
        is_title = len(filled) == 1 and ((len(row) > 2 and not is_value(filled[0])) or not any(cells(at - 1)))
        if not is_title and not is_total(row):
            return
        yield at, row


def note_titles(rows: Sequence[Sequence[str]], notes: Notes) -> None:
    if rows:
        titles = listing(" ".join(filter(None, row)) for row in rows)
        notes.add(f"Read tables that stand below each other as one, and dropped {titles} between them.")


def _drop_footer(table: Table, notes: Notes) -> Table:
    height = count_rows(table)
    top = max(0, height - MOST_FOOTER_ROWS)
    tails = [[(cell or "").strip() for cell in series.values.slice(top).to_pylist()] for series in table]
    rows = list(zip(*tails, strict=True))
    end = len(rows)
    for at in reversed(range(1, len(rows))):
        if not any(rows[at]):
            continue
        if not _is_footer(rows[at], rows[:at], table):
            break
        note_footer(rows[at], notes)
        end = at
    return table if end == len(rows) else keep_rows(table, pa.array(np.arange(height) < top + end))


def note_footer(row: Sequence[str], notes: Notes) -> None:
    notes.add(f"Dropped the row {quote(' '.join(filter(None, row)))} below the data.")


def is_total(row: Sequence[str], word: re.Pattern[str] = _TOTAL) -> bool:
    first, *others = filter(None, row)
    return bool(word.fullmatch(first)) and all(map(is_value, others))


def _is_footer(row: tuple[str, ...], above: list[tuple[str, ...]], table: Table) -> bool:
    """A row of totals, or a lone remark. Its first cell is like none above it."""
    position, first = next((at, cell) for at, cell in enumerate(row) if cell)
    stands_apart = is_value(above[0][position]) or any(not any(other) for other in above[-3:])
    is_remark = row.count("") == len(row) - 1 > 1 and not is_value(first) and " " in first
    is_statistic = is_total(row, _STATISTIC) and (stands_apart or "" in row)
    if not (is_total(row) or is_statistic or (is_remark and stands_apart)):
        return False
    return pc.sum(pc.equal(table[position].values, first)).as_py() in (0, 1)
