"""The first rows of a sheet or a text file, from which its layout and its delimiter are judged."""

import re
from dataclasses import dataclass
from functools import lru_cache

from foldwise.ingest.typing.cells import ALWAYS_MISSING, MISSING_AMONG_NUMBERS, TRUTH_WORDS
from foldwise.ingest.typing.dates import DATE
from foldwise.ingest.typing.numbers import CURRENCY, NUMBER
from foldwise.refusal import quote

SAMPLED_ROWS = 300

_VALUE = re.compile(f"{NUMBER['.']}|{NUMBER[',']}|{DATE.removeprefix('(?i)')}|{'|'.join(TRUTH_WORDS)}", re.I)
_GAPS = {*ALWAYS_MISSING, *MISSING_AMONG_NUMBERS, "#n/a", "unknown", "missing", "n.a.", "n.d."}
_FORMATTING = re.compile(rf"{CURRENCY}|[%()−<>≤≥]")


@dataclass(frozen=True)
class Row:
    line: int  # Where it starts, counted from 1.
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def distinct(self) -> int:
        return len(set(self.cells) - {""})

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("# ", "##", "```") if len(self.cells) > 1 else ("#", "```"))

    def __str__(self) -> str:
        return quote(" ".join(filter(None, self.cells)))


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a truth value, which a column's name seldom is."""
    bare = _FORMATTING.sub("", cell[:60]).replace("\xa0", " ").replace("\u202f", " ").strip()
    return len(cell) < 60 and bool(_VALUE.fullmatch(bare))


def is_gap(cell: str) -> bool:
    return cell.lower() in _GAPS


def lower_half(rows: list[Row]) -> list[Row]:
    """The rows that are very likely data, whatever stands above the table."""
    return rows[len(rows) // 2 :]


def without_comments(rows: list[Row]) -> list[Row]:
    """The rows that are no comments. Where every row of data starts with #, it marks no comment."""
    others = [row for row in rows if not row.is_comment]
    return others if len(others) > 1 else rows
