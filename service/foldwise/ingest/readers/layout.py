"""Finding where a table starts in a sheet or a text file, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median

from foldwise.ingest.notes import counted
from foldwise.ingest.readers.orange import Declaration, read_declarations
from foldwise.ingest.readers.sample import Row, is_gap, is_value, lower_half
from foldwise.ingest.upload import Upload
from foldwise.refusal import Refusal

_LABEL_NAMES = {"target", "label", "class", "y"}
_MOST_HEADING_ROWS = 10
_RULE = re.compile("[-=:]+")  # Underlines a header, or stands for a unit that a column does not have.


@dataclass(frozen=True)
class Layout:
    names: list[str | None]
    first_line: int  # Where the data starts.
    declarations: Sequence[Declaration] = ()  # One for each column, under Orange's header of three lines.


def find_layout(rows: list[Row], width: int, upload: Upload) -> Layout:
    """The names of the columns and the line where the data starts.

    `rows` are the first that are not blank. Those of another width are not part of the table.
    """
    if upload.options.header is not False and (declared := _find_orange_header(rows, width)):
        return declared
    fitting = [row for row in rows if len(row.cells) == width]
    finder = _HeaderFinder(fitting)
    start = 0 if upload.options.skip_rows is not None else finder.find_start()
    has_header = upload.options.header
    if has_header is None:
        has_header = finder.is_header(fitting[start], fitting[start + 1 :])
    heading = finder.find_heading(start) if has_header else []
    data = fitting[start + len(heading) :]
    header = max(heading, key=lambda row: (not row.is_comment, row.distinct), default=None)
    first_line = data[0].line if data else rows[-1].line + 1
    # A row of the wrong width below the header is a fault for the reader to report, not a title.
    first_line = min([first_line, *(row.line for row in rows if heading and row.line > heading[-1].line)])
    _note_decisions([row for row in rows if row.line < first_line and row is not header], header, upload)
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


def _note_decisions(skipped: list[Row], header: Row | None, upload: Upload) -> None:
    if skipped:
        upload.notes.add(
            f"Skipped {counted(len(skipped), 'line')} above the data, from {skipped[0]}. "
            "If the table starts elsewhere, set skip_rows=."
        )
    if upload.options.header is not None:
        return
    if header is None:
        upload.notes.add("Found no header, so the columns are numbered. If there is one, set header=true.")
    elif any(map(is_value, header.cells)):
        upload.notes.add(f"Took line {header.line} for the header. If it is data, set header=false.")


class _HeaderFinder:
    """Judges the top rows of a table against what its columns hold further down."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        body = lower_half(rows)
        self.usual_fill = median(row.filled for row in body)
        self.value_columns: list[int] = []
        self.text_columns: list[int] = []
        for position, cells in enumerate(zip(*(row.cells for row in body), strict=True)):
            present = [cell for cell in cells[:30] if not is_gap(cell)]
            if present:
                mostly_values = 2 * sum(map(is_value, present)) >= len(present)
                (self.value_columns if mostly_values else self.text_columns).append(position)

    def find_start(self) -> int:
        """The index of the table's first row: the first that is well filled, or one just above it.

        Titles and notes fill few cells.
        """
        start = next(index for index, row in enumerate(self.rows) if 2 * row.filled > self.usual_fill)
        # In a narrow table, a note such as "Rows: 150" fills as much as half a row.
        for index in range(start, len(self.rows) // 2 + 1):
            if self.rows[index].filled > 2:
                if self._has_only_words(self.rows[index]):
                    start = index
                break
        start = self._skip_preamble(start)
        if self._has_only_words(self.rows[start]):
            return start
        while start and self._continues_upward(self.rows[start - 1], self.rows[start]):
            start -= 1
        return start

    def _skip_preamble(self, start: int) -> int:
        """The start, moved past notes as wide as the table. A blank line above the header shows them."""
        for index in range(start + 1, len(self.rows) - 1):
            above, row = self.rows[index - 1 : index + 1]
            if not self._count_words(above) or any(self._find_recurring(above, lower_half(self.rows))):
                break
            is_after_blank = above.line + 1 < row.line and row.line + 1 == self.rows[index + 1].line
            if is_after_blank and row.distinct >= self.rows[start].distinct and self._looks_like_names(row):
                start = index
        return start

    def _looks_like_names(self, row: Row) -> bool:
        others = [other for other in self.rows if other is not row]
        return self._has_only_words(row) and not any(self._find_recurring(row, others))

    def _continues_upward(self, above: Row, row: Row) -> bool:
        """Whether a thinly filled row is data with gaps, or a header with few names."""
        if above.line + 1 < row.line or self._has_only_words(row):
            return False
        if self._has_values(above) or any(self._find_recurring(above, lower_half(self.rows))):
            return not self._count_words(above)
        return bool(self.value_columns) and above.filled > 1

    def find_heading(self, start: int) -> list[Row]:
        """The header, with any row of group names above it or of units below it."""
        header, *below = self.rows[start : start + _MOST_HEADING_ROWS]
        return [header, *takewhile(lambda row: self._is_heading(row, header), below)]

    def _is_heading(self, row: Row, header: Row) -> bool:
        if all(map(_RULE.fullmatch, filter(None, row.cells))):
            return True
        if not self._looks_like_names(row) or self._has_recurring_word(row):
            return False
        # One word among numbers may be a typo in the first row of data.
        is_unit_row = not any(row.cells[index] for index in self.text_columns) and bool(self.text_columns)
        return (
            self._count_words(row) > 1 or is_unit_row or row.distinct > header.distinct or header.is_comment
        )

    def _has_recurring_word(self, row: Row) -> bool:
        """Whether a word among its numbers, such as "absent", comes again in a row of data."""
        data = [other for other in self.rows if self._has_values(other)]
        words = [index for index in self.value_columns if _is_word(row.cells[index])]
        return any(other.cells[index] == row.cells[index] for other in data for index in words)

    def is_header(self, row: Row, below: list[Row]) -> bool:
        if not below:
            return not any(map(is_value, row.cells))
        recurring = self._find_recurring(row, below)
        if self._has_only_words(row):
            return self._count_words(row) >= sum(recurring) or not all(recurring)
        if not self._has_values(row):
            return self._is_header_of_text(row, recurring)
        if any(recurring):
            return False
        return self._has_names_among_numbers(row, below) or (
            _counts_up(row) and not any(map(_counts_up, below[:5]))
        )

    def _has_names_among_numbers(self, row: Row, below: list[Row]) -> bool:
        """Whether a row with numbers is a header, as "name, 2019, 2020" and ", 0, 1, label" are."""
        if any(row.cells[index].lower() in _LABEL_NAMES for index in self.text_columns):
            return True
        words = [index for index in self.value_columns if _is_word(row.cells[index])]
        is_index = not row.cells[0] and [other.cells[0] for other in below[:3]] in (
            ["0", "1", "2"],
            ["1", "2", "3"],
        )
        return is_index or any(not any(_is_word(other.cells[index]) for other in below) for index in words)

    def _is_header_of_text(self, row: Row, recurring: list[bool]) -> bool:
        if recurring and 2 * sum(recurring) == len(recurring):
            raise Refusal(
                f"Line {row.line}, {row}, may be a header or data: some of its words come again below and "
                "some do not. Say which, with header=true or header=false."
            )
        return 2 * sum(recurring) <= len(recurring)

    def _find_recurring(self, row: Row, others: list[Row]) -> list[bool]:
        """For each column of repeated labels, whether the row holds one of them."""
        others = [other for other in others if other.cells != row.cells or not self._has_only_words(row)]
        found = []
        for index in self.text_columns:
            counts = Counter(other.cells[index] for other in others if other.cells[index])
            if row.cells[index] and (row.cells[index] in counts or 2 * len(counts) <= counts.total()):
                found.append(row.cells[index] in counts)
        return found

    def _has_values(self, row: Row) -> bool:
        return any(is_value(row.cells[index]) for index in self.value_columns)

    def _count_words(self, row: Row) -> int:
        return sum(_is_word(row.cells[index]) for index in self.value_columns)

    def _has_only_words(self, row: Row) -> bool:
        """Whether the row has words, and no values, where the rows below have values."""
        return not self._has_values(row) and self._count_words(row) > 0


def _is_word(cell: str) -> bool:
    return not is_gap(cell) and not is_value(cell)


def _counts_up(row: Row) -> bool:
    """Whether a row's numbers rise as column numbers, years and wavelengths do, and data hardly ever."""
    numbers = [float(cell) for cell in row.cells if re.fullmatch(r"\d{1,9}(\.\d+)?", cell)]
    steps = {round(after - before, 6) for before, after in pairwise(numbers)}
    if len(numbers) >= 12:
        return min(steps) > 0
    if len(numbers) >= 4:
        return len(steps) == 1 and min(steps) > 0
    return numbers == [0, 1, 2] or (steps == {1} and 1900 < numbers[0] < 2100)
