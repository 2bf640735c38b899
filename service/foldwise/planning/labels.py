"""How classes are spelled, ordered and told apart."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from foldwise.refusal import Refusal, quote, suggest


def label_of(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def find_label(given: object, labels: Sequence[str], pointer: str, column: str) -> str:
    """The label that a spec means: 1, 1.0 and "+1" all mean "1", and true means "True"."""
    text = label_of(given)
    if text in labels:
        return text
    number = _as_number(text)
    for label in labels:
        same_number = number is not None and _as_number(label) == number
        if same_number or (text.lower() in ("true", "false") and label.lower() == text.lower()):
            return label
    raise Refusal.at(pointer, f"{quote(given)} is not a value of {quote(column)}. {suggest(text, labels)}")


def ordered(labels: Iterable[str], numeric: bool) -> list[str]:
    distinct = sorted(set(labels))
    if numeric and all(_as_number(label) is not None for label in distinct):
        distinct.sort(key=float)
    return distinct


def default_positive(classes: Sequence[str], counts: Sequence[int]) -> int:
    """Of two classes: 1, true or yes; else the rarer; else the later."""
    if set(classes) in ({"0", "1"}, {"-1", "1"}):
        return classes.index("1")
    affirmative = [label.lower() in ("true", "yes") for label in classes]
    if sum(affirmative) == 1:
        return affirmative.index(True)
    return 0 if counts[0] < counts[1] else 1


def _as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
