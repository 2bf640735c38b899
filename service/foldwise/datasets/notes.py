"""What was decided and what was dropped in reading a file."""

from collections import defaultdict

from foldwise.refusal import listing

_MOST_NOTES = 50


class Notes:
    def __init__(self) -> None:
        self._columns_by_sentence: dict[str, list[str]] = defaultdict(list)

    def add(self, sentence: str) -> None:
        self._columns_by_sentence[sentence] = []

    def about(self, column: str, remark: str) -> None:
        """Columns that get the same remark share one note."""
        self._columns_by_sentence[remark].append(column)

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
