"""Telling from the first lines of a text file what separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import partial

from foldwise.ingest.readers.sample import Row, is_gap, is_value, lower_half, without_comments
from foldwise.refusal import Refusal

SPACES = " "

DELIMITERS = "\t;|,"  # The rarer in ordinary text, the earlier.
_QUOTED = r'"(?>[^"]++|"")*+"'
_SPACING = re.compile(rf"(?<!\S)(?P<quoted>{_QUOTED})(?!\S)|(?<=\S)(?P<between>[ \t]++)(?=\S)|[ \t]+")
_LINE = re.compile(r".*\n|.+")
_MOST_LINES_IN_CELL = 1000
_END_OF_FILE = "\x1a"  # As DOS programs mark it.
_DECLARED = re.compile(r'"?sep=([ -!#-~\t])"?\s*', re.I)


class Quoting(Enum):
    """How a quote is written inside a cell. Each value is the pattern of a quoted cell."""

    DOUBLED = r'"(?:[^"]|"")*"'
    BACKSLASH = r'"(?:[^"\\]|\\.)*"'  # As Spark, MySQL and R's write.table do.
    NONE = ""

    def file_pattern(self, delimiter: str) -> str:
        end = rf"\x{ord(delimiter):02x}\r\n"
        cell = rf'(?:{self.value}[ {_END_OF_FILE}]*|[^"{end}][^{end}]*)?'
        return rf"(?s)^{cell}(?:[{end}]{cell})*$"


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    pads_quotes: bool = False
    quoting: Quoting = Quoting.DOUBLED

    @classmethod
    def from_sample(cls, delimiter: str, sample: list[str]) -> "Dialect":
        text = "".join(sample)
        found = _padded_cell_pattern(delimiter).finditer(text) if '"' in text else ()
        return cls(delimiter, any(cell[0] != cell[1] for cell in found))

    @property
    def needs_rewriting(self) -> bool:
        return self.delimiter == SPACES or self.pads_quotes

    def rewrite(self, lines: Iterable[str]) -> Iterable[str]:
        """The same lines without the padding that CSV parsers do not expect."""
        if not self.needs_rewriting:
            return lines
        unpad = (
            _collapse_spaces
            if self.delimiter == SPACES
            else partial(_padded_cell_pattern(self.delimiter).sub, r"\1")
        )
        return (line for record in _join_quoted_lines(lines) for line in _LINE.findall(unpad(record)))

    def split(self, lines: Iterable[str], first_line: int = 1, strict: bool = False) -> Iterator[Row]:
        """The rows that are not blank. When strict, a misplaced quote raises ValueError(line)."""
        reader = csv.reader(
            self.rewrite(lines),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_NONE if self.quoting is Quoting.NONE else csv.QUOTE_MINIMAL,
            escapechar="\\" if self.quoting is Quoting.BACKSLASH else None,
            strict=strict,
        )
        line = first_line
        try:
            for cells in reader:
                row = Row(line, [cell.strip().strip(_END_OF_FILE) for cell in cells])
                line = first_line + reader.line_num
                if row.filled:
                    yield row
        except csv.Error as error:
            if "field limit" in str(error):
                raise Refusal(
                    f"A cell of the row at line {line} is longer than {csv.field_size_limit():,} bytes, or its quote "
                    "does not close. Correct it, or raise FOLDWISE_MAX_TEXT_BYTES."
                ) from error
            raise ValueError(line) from error

    def quotes_all_text(self, lines: list[str]) -> bool:
        text = "".join(self.rewrite(lines))
        if '"' not in text:
            return False
        bare = set(re.split(f"[\n{re.escape(self.delimiter)}]", re.sub(_QUOTED, "", text)))
        return all(is_gap(cell.strip()) or is_value(cell) for cell in bare)


def _padded_cell_pattern(delimiter: str) -> re.Pattern[str]:
    escaped = re.escape(delimiter)
    return re.compile(rf"(?:^|(?<={escaped})) *+({_QUOTED}) *(?={escaped}|$)", re.M)


def _join_quoted_lines(lines: Iterable[str]) -> Iterator[str]:
    """Joins the lines that a quoted cell runs over."""
    pending, quotes = [], 0
    for line in lines:
        pending.append(line)
        quotes += line.count('"')
        if quotes % 2 == 0 or len(pending) > _MOST_LINES_IN_CELL:
            yield "".join(pending)
            pending, quotes = [], 0
    yield "".join(pending)


def _collapse_spaces(record: str) -> str:
    if record.startswith("# "):
        # As one cell, a comment cannot happen to have as many words as the table has columns.
        return "".join('"' + line.strip().replace('"', "'") + '"\n' for line in _LINE.findall(record))
    if '"' not in record:
        return " ".join(filter(None, record.rstrip("\n").replace("\t", " ").split(" "))) + "\n"
    return _SPACING.sub(lambda found: found["quoted"] or (" " if found["between"] else ""), record)


def estimate_cells(line: str) -> int:
    bare = re.sub(_QUOTED, "x", line).partition('"')[0]
    return next(filter(None, map(bare.count, DELIMITERS)), 0) or len(bare.split())


def usual_width(rows: list[Row]) -> int:
    data = without_comments(rows)
    return Counter(len(row.cells) for row in lower_half(data) + data).most_common(1)[0][0]


def detect_delimiter(sample: list[str]) -> str | None:
    if declared := _DECLARED.fullmatch(sample[0]):
        return declared[1]
    trials = {
        delimiter: trial
        for delimiter in DELIMITERS + SPACES
        if (trial := _DelimiterTrial.from_sample(delimiter, sample))
    }
    comma, tab, spaces = trials.get(","), trials.get("\t"), trials.get(SPACES)
    if comma and any(other.keeps_commas_in_numbers() for other in trials.values() if other is not comma):
        del trials[","]
    # Columns that are lined up by eye have runs of tabs, or tabs among spaces.
    if tab and spaces and (spaces.even_share > tab.even_share or tab.holds_runs_of_numbers()):
        del trials["\t"]
    merits = {key: (trial.even_rows, trial.value_count) for key, trial in trials.items() if key != SPACES}
    best = max(merits, key=merits.__getitem__, default=None)
    # Any text has spaces, so they must do better in every way.
    return SPACES if spaces and (best is None or spaces.is_better_than(trials[best])) else best


@dataclass(frozen=True)
class _DelimiterTrial:
    """How the sample splits at one delimiter."""

    even_rows: int
    even_share: float
    cells: list[str]

    @classmethod
    def from_sample(cls, delimiter: str, sample: list[str]) -> "_DelimiterTrial | None":
        rows = without_comments(list(Dialect.from_sample(delimiter, sample).split(sample)))
        if not rows or (width := usual_width(rows)) < 2:
            return None
        body = lower_half(rows)
        even = [row for row in body if len(row.cells) == width]
        if 2 * len(even) < len(body):
            return None
        cells = [cell for row in even for cell in row.cells[:100]]
        return cls(sum(len(row.cells) == width for row in rows), len(even) / len(body), cells)

    @property
    def value_count(self) -> int:
        return sum(map(is_value, self.cells))

    @property
    def breaks_quotes(self) -> bool:
        return 2 * sum('"' in cell for cell in self.cells) > len(self.cells)

    def is_better_than(self, other: "_DelimiterTrial") -> bool:
        if other.breaks_quotes and not self.breaks_quotes:
            return self.even_rows >= other.even_rows
        share, other_share = (trial.value_count / len(trial.cells) for trial in (self, other))
        return self.even_rows > other.even_rows and (share > other_share or share >= 0.5)

    def keeps_commas_in_numbers(self) -> bool:
        with_commas = [cell for cell in self.cells if "," in cell]
        return bool(with_commas) and all(map(is_value, with_commas))

    def holds_runs_of_numbers(self) -> bool:
        runs = sum(bool(re.match(r"[-\d.]+ {2,}[-\d.]+ ", cell)) for cell in self.cells)
        return 2 * runs >= len(self.cells)
