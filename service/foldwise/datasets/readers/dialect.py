"""Telling from the first lines of a text file what separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from foldwise.datasets.readers.layout import Row, is_gap, is_value, lower_half

SPACES = " "

_QUOTED = r'"(?:[^"]|"")*+"'
_BETWEEN_SPACES = re.compile(rf"{_QUOTED}(?!\S)|[^ \t\n]+")
_DECLARED = re.compile(r'"?sep=([ -!#-~\t])"?\s*', re.I)

# A cell may be as long as its file, which has a limit of its own.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    pads_quotes: bool = False

    @classmethod
    def of(cls, delimiter: str, sample: list[str]) -> "Dialect":
        mark = re.escape(delimiter)
        padding = re.compile(rf'(?:^|{mark}) +"|" +(?:$|{mark})')
        return cls(delimiter, any(padding.search(line) for line in sample if '"' in line))

    @property
    def needs_rewriting(self) -> bool:
        return self.delimiter == SPACES or self.pads_quotes

    def rewrite(self, lines: Iterable[str]) -> Iterable[str]:
        """The same lines without the padding that CSV parsers do not expect."""
        if self.delimiter == SPACES:
            return (" ".join(_BETWEEN_SPACES.findall(line)) + "\n" for line in lines)
        if self.pads_quotes:
            padded = re.compile(rf"(?:^|(?<={re.escape(self.delimiter)})) *+({_QUOTED}) *")
            return (padded.sub(r"\1", line) for line in lines)
        return lines

    def split(self, lines: Iterable[str], first_line: int = 1, strict: bool = False) -> Iterator[Row]:
        """The rows that are not blank. When strict, a misplaced quote raises ValueError(line)."""
        reader = csv.reader(self.rewrite(lines), delimiter=self.delimiter, strict=strict)
        line = first_line
        try:
            for cells in reader:
                row = Row(line, [cell.strip() for cell in cells])
                line = first_line + reader.line_num
                if row.filled:
                    yield row
        except csv.Error as error:
            raise ValueError(line) from error

    def quotes_all_text(self, lines: list[str]) -> bool:
        text = "".join(self.rewrite(lines))
        if '"' not in text:
            return False
        bare = set(re.split(f"[\n{re.escape(self.delimiter)}]", re.sub(_QUOTED, "", text)))
        return all(is_gap(cell.strip()) or is_value(cell) for cell in bare)


def usual_width(rows: list[Row]) -> int:
    data = [row for row in rows if not row.is_comment] or rows
    return Counter(len(row.cells) for row in lower_half(data) + data).most_common(1)[0][0]


def detect_delimiter(sample: list[str]) -> str | None:
    if declared := _DECLARED.fullmatch(sample[0]):
        return declared[1]
    trials = {mark: trial for mark in "\t;|," + SPACES if (trial := _Trial.of(mark, sample))}
    comma, tab, spaces = trials.get(","), trials.get("\t"), trials.get(SPACES)
    if comma and any(other.keeps_commas_in_numbers() for other in trials.values() if other is not comma):
        del trials[","]
    # Columns that are lined up by eye have runs of tabs, or tabs among spaces.
    if tab and spaces and (spaces.even_share > tab.even_share or tab.holds_runs_of_numbers()):
        del trials["\t"]
    # Any text has spaces, so they delimit only where nothing else does.
    marks = [mark for mark in trials if mark != SPACES] or list(trials)
    return max(marks, key=lambda mark: trials[mark].merit, default=None)


@dataclass(frozen=True)
class _Trial:
    """How the sample splits at one delimiter."""

    even_rows: int
    even_share: float
    cells: list[str]

    @classmethod
    def of(cls, delimiter: str, sample: list[str]) -> "_Trial | None":
        rows = list(Dialect.of(delimiter, sample).split(sample))
        if not rows or (width := usual_width(rows)) < 2:
            return None
        body = lower_half([row for row in rows if not row.is_comment] or rows)
        even = [row for row in body if len(row.cells) == width]
        if 2 * len(even) < len(body):
            return None
        cells = [cell for row in even for cell in row.cells[:100]]
        return cls(sum(len(row.cells) == width for row in rows), len(even) / len(body), cells)

    @property
    def merit(self) -> tuple[int, int]:
        return self.even_rows, sum(map(is_value, self.cells))

    def keeps_commas_in_numbers(self) -> bool:
        with_commas = [cell for cell in self.cells if "," in cell]
        return bool(with_commas) and all(map(is_value, with_commas))

    def holds_runs_of_numbers(self) -> bool:
        return 2 * sum(bool(re.match(r"[-\d.]+ {2,}[-\d.]+ ", cell)) for cell in self.cells) >= len(
            self.cells
        )
