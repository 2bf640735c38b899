"""What was decided, dropped or doubted in reading a file."""

from collections import defaultdict
from typing import Protocol

from foldwise.ingest.description import ColumnNote
from foldwise.refusal import listing

AS_WRITTEN = "The option as_written=true turns this off."

_MOST_NOTES = 50


class Note(Protocol):
    """`Notes.about` for one column."""

    def __call__(self, remark: str, is_doubt: bool = False) -> None: ...


class Notes:
    def __init__(self) -> None:
        self._columns_by_sentence: dict[str, list[str]] = defaultdict(list)
        self._by_column: dict[str, list[ColumnNote]] = defaultdict(list)

    def add(self, sentence: str) -> None:
        """Note something about the whole file."""
        self._columns_by_sentence[sentence] = []

    def about(self, column: str, remark: str, is_doubt: bool = False) -> None:
        """Note how a column was read. Columns with the same remark share one sentence."""
        self._columns_by_sentence[remark].append(column)
        self._by_column[column].append(ColumnNote(text=remark, is_doubt=is_doubt))

    def doubt(self, column: str, remark: str) -> None:
        """Note that a column may be misread, so that experiments that use it raise a warning."""
        self.about(column, remark, is_doubt=True)

    def of_column(self, column: str) -> list[ColumnNote]:
        return self._by_column.get(column, [])

    def sentences(self) -> list[str]:
        every = [
            f"{plural('Column', len(columns))} {listing(columns)}: {sentence}" if columns else sentence
            for sentence, columns in self._columns_by_sentence.items()
        ]
        hidden = len(every) - _MOST_NOTES
        return every if hidden <= 0 else [*every[:_MOST_NOTES], f"And {counted(hidden, 'more note')}."]


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else noun + "s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(noun, count)}"
