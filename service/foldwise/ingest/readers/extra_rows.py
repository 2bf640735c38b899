"""Rows below a typed or exported table that are not data."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.notes import Notes
from foldwise.ingest.readers.sample import is_value
from foldwise.ingest.table import Table, count_rows, keep_rows
from foldwise.refusal import quote

MOST_FOOTER_ROWS = 20

_TOTAL = re.compile(r"(grand )?totals?:?|summe|gesamt|合计|总计", re.I)
# These may as well be labels.
_STATISTIC = re.compile(r"sum|average|mean", re.I)


def drop_footer(table: Table, notes: Notes) -> Table:
    height = count_rows(table)
    top = max(0, height - MOST_FOOTER_ROWS)
    tails = [[(cell or "").strip() for cell in series.values.slice(top).to_pylist()] for series in table]
    rows = list(zip(*tails, strict=True))
    end = len(rows)
    for index in reversed(range(1, len(rows))):
        if not any(rows[index]):
            continue
        if not _is_footer(rows[index], rows[:index], table):
            break
        note_footer(rows[index], notes)
        end = index
    return table if end == len(rows) else keep_rows(table, pa.array(np.arange(height) < top + end))


def note_footer(row: Sequence[str], notes: Notes) -> None:
    notes.add(f"Dropped the row {quote(' '.join(filter(None, row)))} below the data.")


def is_total(row: Sequence[str], word: re.Pattern[str] = _TOTAL) -> bool:
    first, *others = filter(None, row)
    return bool(word.fullmatch(first)) and all(map(is_value, others))


def _is_footer(row: tuple[str, ...], above: list[tuple[str, ...]], table: Table) -> bool:
    """Whether a row is totals or a lone remark, and its first cell is like none above it."""
    position, first = next((index, cell) for index, cell in enumerate(row) if cell)
    stands_apart = is_value(above[0][position]) or any(not any(other) for other in above[-3:])
    is_remark = row.count("") == len(row) - 1 > 1 and not is_value(first) and " " in first
    is_statistic = is_total(row, _STATISTIC) and (stands_apart or "" in row)
    if not (is_total(row) or is_statistic or (is_remark and stands_apart)):
        return False
    return pc.sum(pc.equal(table[position].values, first)).as_py() in (0, 1)
