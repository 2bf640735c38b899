"""What was decided, dropped or doubted in reading a file."""

from collections import defaultdict
from typing import Protocol

from foldwise.ingest.description import ColumnNote
from foldwise.refusal import listing

AS_WRITTEN = "The option as_written=true turns this off."
IN_SECONDS = "its durations or times of day were read as seconds."
TOO_LONG = "kept as text, because its integers are too long to be exact as numbers."

_MOST_NOTES = 50


class AddNote(Protocol):
    """A function that adds a note about one column: `Notes.about` with the name filled in."""

    def __call__(self, text: str, is_doubt: bool = False) -> None: ...


class Notes:
    def __init__(self) -> None:
        self._columns_by_sentence: dict[str, list[str]] = defaultdict(list)
        self._by_column: dict[str, list[ColumnNote]] = defaultdict(list)

    def add(self, sentence: str) -> None:
        """Notes something about the whole file."""
        self._columns_by_sentence[sentence] = []

    def about(self, column: str, text: str, is_doubt: bool = False, gap_code: float | None = None) -> None:
        """Notes how a column was read. Columns with the same text share one sentence.

        A doubt says that the column may be misread, so an experiment that uses it raises a finding.
        """
        self._columns_by_sentence[text].append(column)
        self._by_column[column].append(ColumnNote(text=text, is_doubt=is_doubt, gap_code=gap_code))

    def for_column(self, column: str) -> list[ColumnNote]:
        return self._by_column.get(column, [])

    def sentences(self) -> list[str]:
        sentences = [
            f"{plural('Column', len(columns))} {listing(columns)}: {sentence}" if columns else sentence
            for sentence, columns in self._columns_by_sentence.items()
        ]
        hidden = len(sentences) - _MOST_NOTES
        return (
            sentences if hidden <= 0 else [*sentences[:_MOST_NOTES], f"And {counted(hidden, 'more note')}."]
        )


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else noun + "s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(noun, count)}"
