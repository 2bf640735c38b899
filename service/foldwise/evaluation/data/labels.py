"""How classes are spelled, ordered and told apart."""

import difflib
import math
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from foldwise.refusal import Refusal, quote, suggest

_TRUTH = dict.fromkeys(("1", "true", "yes", "y"), True) | dict.fromkeys(("0", "false", "no", "n"), False)


def to_label(value: object) -> str:
    """A value as the text that names its class: 1.0 becomes 1, and a date at midnight loses its time."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def make_label_matcher(labels: Sequence[str]) -> Callable[[str], str | None]:
    """A function that finds the label that a text means: 1, 1.0 and +1 all mean "1", and true means "True"."""

    def meaning(text: str) -> str | float:
        number = as_number(text)
        return number if number is not None else text.lower() if text.lower() in ("true", "false") else text

    exact, by_meaning = set(labels), {meaning(label): label for label in reversed(labels)}
    return lambda text: text if text in exact else by_meaning.get(meaning(text))


def find_label(given: object, labels: Sequence[str], pointer: str, column: str) -> str:
    """The label that a value in the spec means, or a refusal at `pointer`."""
    text = to_label(given)
    if (label := make_label_matcher(labels)(text)) is None:
        raise Refusal.at(
            pointer, f"{quote(given)} is not a value of {quote(column)}. {suggest(text, labels)}"
        )
    return label


def sort_labels(labels: Iterable[str], numeric: bool) -> list[str]:
    distinct = sorted(set(labels))
    if numeric and all(as_number(label) is not None for label in distinct):
        distinct.sort(key=float)
    return distinct


def default_positive(classes: Sequence[str], counts: Sequence[int]) -> int:
    """The position of the positive one of two classes: 1, true or yes; else the rarer; else the later."""
    if set(classes) in ({"0", "1"}, {"-1", "1"}):
        return classes.index("1")
    affirmative = [label.lower() in ("true", "yes") for label in classes]
    if sum(affirmative) == 1:
        return affirmative.index(True)
    return 0 if counts[0] < counts[1] else 1


def suggest_mapping(unknown: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    """For each unknown label, the class that also says yes or no, or that is spelled most like it, if any is close."""
    by_truth = {_TRUTH.get(label.casefold()): label for label in classes}
    if by_truth.keys() == {True, False} and all(label.casefold() in _TRUTH for label in unknown):
        return {label: by_truth[_TRUTH[label.casefold()]] for label in unknown}
    by_folded = {label.casefold(): label for label in classes}
    nearest = {
        label: difflib.get_close_matches(label.casefold(), by_folded, n=1, cutoff=0.4) for label in unknown
    }
    return {label: by_folded[matches[0]] for label, matches in nearest.items() if matches}


def as_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
