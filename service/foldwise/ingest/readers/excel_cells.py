"""What a sheet declares of its cells: merged ranges, durations and times of day."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

SheetRow = list[Any]  # A blank cell is "".

_TIME_TYPES = {time, timedelta}


class MergedRange(NamedTuple):
    """A merged range, both ends included. Only its top left cell holds the value."""

    top: int
    bottom: int
    left: int
    right: int


def fill_merged(rows: Iterable[SheetRow], merges: list[MergedRange]) -> Iterator[SheetRow]:
    """The rows, with the value of each merged range in the cells that it stands for."""
    by_top = defaultdict(list)
    for merge in merges:
        by_top[merge.top].append(merge)
    below: dict[int, tuple[range, object]] = {}  # For a column, the rows to fill and their value.
    above: SheetRow = []
    is_past_header = False
    for line, cells in enumerate(rows):
        starting = by_top.get(line, [])
        has_groups = not is_past_header and _has_group_names(cells, starting)
        is_past_header = is_past_header or 2 * cells.count("") < len(cells)
        for merge in starting:
            value, lines = cells[merge.left], range(line, merge.bottom + 1)
            if has_groups:
                # A name that is as high as a header of two rows belongs with the names in the lower.
                lines, cells[merge.left] = lines[-1:], ""
            right = merge.right if _is_shared_number(merge, cells, above) else merge.left
            below.update(dict.fromkeys(range(merge.left, right + 1), (lines, value)))
        # A blank row inside a merged range is no row of data.
        if below and (starting or cells.count("") < len(cells)):
            for column, (lines, value) in below.items():
                if line in lines:
                    cells[column] = value
        above = cells
        yield cells


def _is_shared_number(merge: MergedRange, cells: SheetRow, above: SheetRow) -> bool:
    """Whether a range is a number below numbers. Any other is a title, a group name or a remark."""
    return bool(above) and all(map(_is_number, [cells[merge.left], *above[merge.left : merge.right + 1]]))


def _has_group_names(cells: SheetRow, starting: list[MergedRange]) -> bool:
    """Whether a row of text has a range that spans columns beside one that reaches further down."""
    lowest = max((merge.bottom for merge in starting), default=0)
    is_beside = any(merge.left < merge.right and merge.bottom < lowest for merge in starting)
    return is_beside and all(isinstance(cell, str) for cell in cells)


def _is_number(cell: object) -> bool:
    return type(cell) in (int, float)


def find_time_columns(read_rows: Callable[[], Iterable[SheetRow]]) -> set[int]:
    """The columns of durations or times of day. A lone time is a column's name, or a typo."""
    times = Counter[int]()
    for cells in read_rows():
        if not _TIME_TYPES.isdisjoint(map(type, cells)):
            times.update(column for column, cell in enumerate(cells) if type(cell) in _TIME_TYPES)
    columns = {column for column, count in times.items() if count > 1}
    for cells in read_rows() if columns else ():
        columns -= {column for column in columns if _is_on_another_scale(cells[column])}
    return columns


def _is_on_another_scale(cell: object) -> bool:
    """Whether a cell is a real date, or a bare number, whose unit nobody knows."""
    # A time of 24 hours or more comes as a day in the first year of the workbook's date system, 1900 or 1904.
    if isinstance(cell, date):
        return cell.year > 1900 and cell.year != 1904
    return _is_number(cell) and cell != 0


def convert_to_seconds(rows: Iterable[SheetRow], columns: set[int]) -> Iterator[SheetRow]:
    for cells in rows:
        for column in columns:
            cells[column] = _as_seconds(cells[column])
        yield cells


def _as_seconds(cell: object) -> object:
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell) - datetime.min
    elif isinstance(cell, date):
        timestamp = cell if isinstance(cell, datetime) else datetime.combine(cell, time.min)
        # Excel gives 1900 a 29th of February.
        origin_1900 = datetime(1899, 12, 31 if cell.month < 3 else 30)
        cell = timestamp - (datetime(1904, 1, 1) if cell.year == 1904 else origin_1900)
    return cell.total_seconds() if isinstance(cell, timedelta) else cell
