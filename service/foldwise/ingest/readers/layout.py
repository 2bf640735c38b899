"""Finding where a table starts in a sheet or a text file, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile
from statistics import median

from foldwise.ingest.notes import counted
from foldwise.ingest.readers.orange import Declaration, read_declarations
from foldwise.ingest.source import Source
from foldwise.ingest.typing.cells import ALWAYS_MISSING, MISSING_AMONG_NUMBERS, TRUTH_WORDS
from foldwise.ingest.typing.dates import DATE
from foldwise.ingest.typing.numbers import CURRENCY, NUMBER
from foldwise.refusal import Refusal, quote

SAMPLED_ROWS = 300

_VALUE = re.compile(f"{NUMBER['.']}|{NUMBER[',']}|{DATE.removeprefix('(?i)')}|{'|'.join(TRUTH_WORDS)}", re.I)
_GAPS = {*ALWAYS_MISSING, *MISSING_AMONG_NUMBERS, "#n/a", "unknown", "missing", "n.a.", "n.d."}
_DRESS = re.compile(rf"{CURRENCY}|[%()−<>≤≥]")
_LABEL_NAMES = {"target", "label", "class", "y"}
_MOST_HEADING_ROWS = 10
_RULE = re.compile("[-=:]+")  # Underlines a header, or stands for a unit that a column does not have.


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


@dataclass(frozen=True)
class Layout:
    names: list[str | None]
    first_line: int  # Of the data.
    declarations: Sequence[Declaration] = ()  # One for each column, under Orange's header of three lines.


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    """A number, a date or a truth value: what a column's name seldom is."""
    bare = _DRESS.sub("", cell[:60]).replace("\xa0", " ").replace("\u202f", " ").strip()
    return len(cell) < 60 and bool(_VALUE.fullmatch(bare))


def is_gap(cell: str) -> bool:
    return cell.lower() in _GAPS


def lower_half(rows: list[Row]) -> list[Row]:
    """Rows that are very likely data, whatever stands above the table."""
    return rows[len(rows) // 2 :]


def without_comments(rows: list[Row]) -> list[Row]:
    """Where every row of data starts with #, it marks no comment."""
    others = [row for row in rows if not row.is_comment]
    return others if len(others) > 1 else rows


def find_layout(rows: list[Row], width: int, source: Source) -> Layout:
    """`rows` are the first that are not blank. Those of another width are not part of the table."""
    if source.options.header is not False and (declared := _find_orange_header(rows, width)):
        return declared
    fitting = [row for row in rows if len(row.cells) == width]
    columns = _Columns(fitting)
    start = 0 if source.options.skip_rows is not None else columns.find_start()
    has_header = source.options.header
    if has_header is None:
        has_header = columns.is_header(fitting[start], fitting[start + 1 :])
    heading = columns.heading_from(start) if has_header else []
    data = fitting[start + len(heading) :]
    header = max(heading, key=lambda row: (not row.is_comment, row.distinct), default=None)
    first_line = data[0].line if data else rows[-1].line + 1
    # A row of the wrong width below the header is a fault for the reader to report, not a title.
    first_line = min([first_line, *(row.line for row in rows if heading and row.line > heading[-1].line)])
    _note_decisions([row for row in rows if row.line < first_line and row is not header], header, source)
    return Layout([*header.cells] if header else [None] * width, first_line)


def _find_orange_header(rows: list[Row], width: int) -> Layout | None:
    names = rows[0]
    # The line of flags may be blank, and editors cut the tabs off the end of a line.
    below = {row.line - names.line: row.cells + [""] * (width - len(row.cells)) for row in rows[1:3]}
    types, flags = (below.get(distance, [""] * width) for distance in (1, 2))
    if not len(names.cells) == len(types) == len(flags) == width:
        return None
    first_line = names.line + 3
    data = [row.cells for row in rows if row.line >= first_line and len(row.cells) == width]
    declarations = read_declarations(types, flags, data)
    return Layout([*names.cells], first_line, declarations) if declarations else None


def _note_decisions(skipped: list[Row], header: Row | None, source: Source) -> None:
    if skipped:
        source.notes.add(
            f"Skipped {counted(len(skipped), 'line')} above the data, from {skipped[0]}. "
            "If the table starts elsewhere, set skip_rows=."
        )
    if source.options.header is not None:
        return
    if header is None:
        source.notes.add("Found no header, so the columns are numbered. If there is one, set header=true.")
    elif any(map(is_value, header.cells)):
        source.notes.add(f"Took line {header.line} for the header. If it is data, set header=false.")


class _Columns:
    """What the columns hold further down, against which the top rows are judged."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        body = lower_half(rows)
        self.usual_fill = median(row.filled for row in body)
        self.of_values: list[int] = []
        self.of_text: list[int] = []
        for position, cells in enumerate(zip(*(row.cells for row in body), strict=True)):
            present = [cell for cell in cells[:30] if not is_gap(cell)]
            if present:
                mostly_values = 2 * sum(map(is_value, present)) >= len(present)
                (self.of_values if mostly_values else self.of_text).append(position)

    def find_start(self) -> int:
        """Titles and notes fill few cells. The table starts at the first well-filled row, or just above."""
        start = next(at for at, row in enumerate(self.rows) if 2 * row.filled > self.usual_fill)
        # In a narrow table, a note such as "Rows: 150" fills as much as half a row.
        for at in range(start, len(self.rows) // 2 + 1):
            if self.rows[at].filled > 2:
                if self._is_wordy(self.rows[at]):
                    start = at
                break
        start = self._past_preamble(start)
        if self._is_wordy(self.rows[start]):
            return start
        while start and self._continues_upward(self.rows[start - 1], self.rows[start]):
            start -= 1
        return start

    def _past_preamble(self, start: int) -> int:
        """Notes that are as wide as the table give themselves away by a blank line above the header."""
        for at in range(start + 1, len(self.rows) - 1):
            above, row = self.rows[at - 1 : at + 1]
            if not self._words(above) or any(self._recurring(above, lower_half(self.rows))):
                break
            is_after_blank = above.line + 1 < row.line and row.line + 1 == self.rows[at + 1].line
            if is_after_blank and row.distinct >= self.rows[start].distinct and self._is_names(row):
                start = at
        return start

    def _is_names(self, row: Row) -> bool:
        return self._is_wordy(row) and not any(self._recurring(row, [r for r in self.rows if r is not row]))

    def _continues_upward(self, above: Row, row: Row) -> bool:
        """Whether a thinly filled row is data with gaps, or a header with few names."""
        if above.line + 1 < row.line or self._is_wordy(row):
            return False
        if self._has_values(above) or any(self._recurring(above, lower_half(self.rows))):
            return not self._words(above)
        return bool(self.of_values) and above.filled > 1

    def heading_from(self, start: int) -> list[Row]:
        """The header, with any row of group names above it or of units below it."""
        header, *below = self.rows[start : start + _MOST_HEADING_ROWS]
        return [header, *takewhile(lambda row: self._is_heading(row, header), below)]

    def _is_heading(self, row: Row, header: Row) -> bool:
        if all(map(_RULE.fullmatch, filter(None, row.cells))):
            return True
        if not self._is_names(row) or self._has_slips(row):
            return False
        # One word among numbers may be a slip in the first row of data.
        is_unit_row = not any(row.cells[at] for at in self.of_text) and bool(self.of_text)
        return self._words(row) > 1 or is_unit_row or row.distinct > header.distinct or header.is_comment

    def _has_slips(self, row: Row) -> bool:
        """Whether a word among its numbers, such as "absent", comes again in a row of data."""
        data = [other for other in self.rows if self._has_values(other)]
        words = [at for at in self.of_values if _is_word(row.cells[at])]
        return any(other.cells[at] == row.cells[at] for other in data for at in words)

    def is_header(self, row: Row, below: list[Row]) -> bool:
        if not below:
            return not any(map(is_value, row.cells))
        recurring = self._recurring(row, below)
        if self._is_wordy(row):
            return self._words(row) >= sum(recurring) or not all(recurring)
        if not self._has_values(row):
            return self._is_header_of_text(row, recurring)
        if any(recurring):
            return False
        return self._names_among_numbers(row, below) or (
            _counts_up(row) and not any(map(_counts_up, below[:5]))
        )

    def _names_among_numbers(self, row: Row, below: list[Row]) -> bool:
        """As in "name, 2019, 2020" or ", 0, 1, label"."""
        if any(row.cells[at].lower() in _LABEL_NAMES for at in self.of_text):
            return True
        words = [at for at in self.of_values if _is_word(row.cells[at])]
        is_index = not row.cells[0] and [other.cells[0] for other in below[:3]] in (
            ["0", "1", "2"],
            ["1", "2", "3"],
        )
        return is_index or any(not any(_is_word(other.cells[at]) for other in below) for at in words)

    def _is_header_of_text(self, row: Row, recurring: list[bool]) -> bool:
        if recurring and 2 * sum(recurring) == len(recurring):
            raise Refusal(
                f"Line {row.line}, {row}, may be a header or data: some of its words come again below and "
                "some do not. Say which, with header=true or header=false."
            )
        return 2 * sum(recurring) <= len(recurring)

    def _recurring(self, row: Row, others: list[Row]) -> list[bool]:
        """For each column of repeated labels, whether the row holds one of them."""
        others = [other for other in others if other.cells != row.cells or not self._is_wordy(row)]
        found = []
        for at in self.of_text:
            counts = Counter(other.cells[at] for other in others if other.cells[at])
            if row.cells[at] and (row.cells[at] in counts or 2 * len(counts) <= counts.total()):
                found.append(row.cells[at] in counts)
        return found

    def _has_values(self, row: Row) -> bool:
        return any(is_value(row.cells[at]) for at in self.of_values)

    def _words(self, row: Row) -> int:
        return sum(_is_word(row.cells[at]) for at in self.of_values)

    def _is_wordy(self, row: Row) -> bool:
        """Has words, and no values, where the rows below have values."""
        return not self._has_values(row) and self._words(row) > 0


def _is_word(cell: str) -> bool:
    return not is_gap(cell) and not is_value(cell)


def _counts_up(row: Row) -> bool:
    """Column numbers, years and wavelengths rise in even steps, which data hardly ever does."""
    numbers = [float(cell) for cell in row.cells if re.fullmatch(r"\d{1,9}(\.\d+)?", cell)]
    steps = {round(after - before, 6) for before, after in pairwise(numbers)}
    if len(numbers) >= 12:
        return min(steps) > 0
    if len(numbers) >= 4:
        return len(steps) == 1 and min(steps) > 0
    return numbers == [0, 1, 2] or (steps == {1} and 1900 < numbers[0] < 2100)
