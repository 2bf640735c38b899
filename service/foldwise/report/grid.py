"""A table of marked values, and how it is turned or divided to fit across a page."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from foldwise.report.labels import WIDEST_WORD, text_width
from foldwise.report.numbers import MISSING

Mark = Literal["best", "tie", ""]

_GAP = 3  # Between columns, in characters.


@dataclass(frozen=True)
class Value:
    text: str = MISSING
    mark: Mark = ""
    interval: str = ""


@dataclass(frozen=True)
class Row:
    name: str
    values: list[Value]
    is_summary: bool = False

    @property
    def has_intervals(self) -> bool:
        return any(value.interval for value in self.values)


@dataclass(frozen=True)
class Grid:
    row_title: str
    column_title: str
    columns: list[str]
    rows: list[Row]

    def fit_across(self, page_width: int, measure_name: Callable[[str], int] = text_width) -> list["Grid"]:
        """Give parts that each fit across a page, with rows and columns swapped if that takes fewer.

        Widths are in characters, and a long name is taken to wrap.
        """
        return min((grid._divide(page_width, measure_name) for grid in (self, self._transpose())), key=len)

    def _transpose(self) -> "Grid":
        rows = [Row(name, [row.values[at] for row in self.rows]) for at, name in enumerate(self.columns)]
        return Grid(self.column_title, self.row_title, [row.name for row in self.rows], rows)

    def _divide(self, page_width: int, measure_name: Callable[[str], int]) -> list["Grid"]:
        def measure(name: str) -> int:
            return min(measure_name(name), WIDEST_WORD)

        room = (
            page_width
            - _GAP
            - max(measure(name) for name in (self.row_title, *(row.name for row in self.rows)))
        )
        starts, used = [0], 0
        for at, name in enumerate(self.columns):
            # An interval is set smaller.
            values = (
                max(len(row.values[at].text), len(row.values[at].interval) * 3 // 4) for row in self.rows
            )
            width = max(measure(name), *values) + _GAP
            if used and used + width > room:
                starts.append(at)
                used = 0
            used += width
        return [self._take(slice(*ends)) for ends in zip(starts, [*starts[1:], None], strict=True)]

    def _take(self, columns: slice) -> "Grid":
        rows = [replace(row, values=row.values[columns]) for row in self.rows]
        return replace(self, columns=self.columns[columns], rows=rows)
