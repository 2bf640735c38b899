"""Rows inside or below a typed or exported table that are not data."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.datasets.notes import Notes, counted
from foldwise.datasets.readers.layout import is_value
from foldwise.datasets.table import Table, count_rows, keep_rows
from foldwise.refusal import quote

_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|average|mean|合计|总计", re.I)
_LAST_ROWS = 20


def drop_extra_rows(table: Table, notes: Notes) -> Table:
    return _drop_footer(_drop_repeated_headers(table, notes), notes)


def _drop_repeated_headers(table: Table, notes: Notes) -> Table:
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
    notes.add(f"Dropped {counted(pc.sum(repeats).as_py(), 'row')} repeating the header.")
    return keep_rows(table, pc.invert(repeats))


def _drop_footer(table: Table, notes: Notes) -> Table:
    height = count_rows(table)
    top = max(0, height - _LAST_ROWS)
    tails = [[(cell or "").strip() for cell in series.values.slice(top).to_pylist()] for series in table]
    rows = list(zip(*tails, strict=True))
    end = len(rows)
    for at in reversed(range(1, len(rows))):
        if not any(rows[at]):
            continue
        if not _is_footer(rows[at], rows[:at], table):
            break
        notes.add(f"Dropped the row {quote(' '.join(filter(None, rows[at])))} below the data.")
        end = at
    return table if end == len(rows) else keep_rows(table, pa.array(np.arange(height) < top + end))


def _is_footer(row: tuple[str, ...], above: list[tuple[str, ...]], table: Table) -> bool:
    """A row of totals, or a lone remark. Its first cell is like none above it."""
    position, first = next((at, cell) for at, cell in enumerate(row) if cell)
    is_total = bool(_TOTAL.fullmatch(first))
    filled = [cell for cell in row if cell]
    is_remark = len(filled) == 1 and len(row) > 2 and not is_value(first) and " " in first
    if not (is_total or is_remark) or pc.sum(pc.equal(table[position].values, first)).as_py() not in (0, 1):
        return False
    if is_total:
        return all(map(is_value, filled[1:])) and (len(filled) < len(row) or is_value(above[0][position]))
    return is_value(above[0][position]) or any(not any(other) for other in above[-3:])
