"""How classes are spelled, ordered and told apart."""

import difflib
import math
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from foldwise.refusal import Refusal, quote, suggest


def to_label(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def spelling_among(labels: Sequence[str]) -> Callable[[str], str | None]:
    """Finds the label that a text means: 1, 1.0 and +1 all mean "1", and true means "True"."""

    def meaning(text: str) -> str | float:
        number = as_number(text)
        return number if number is not None else text.lower() if text.lower() in ("true", "false") else text

    exact, by_meaning = set(labels), {meaning(label): label for label in reversed(labels)}
    return lambda text: text if text in exact else by_meaning.get(meaning(text))


def find_label(given: object, labels: Sequence[str], pointer: str, column: str) -> str:
    text = to_label(given)
    if (label := spelling_among(labels)(text)) is None:
        raise Refusal.at(
            pointer, f"{quote(given)} is not a value of {quote(column)}. {suggest(text, labels)}"
        )
    return label


def ordered(labels: Iterable[str], numeric: bool) -> list[str]:
    distinct = sorted(set(labels))
    if numeric and all(as_number(label) is not None for label in distinct):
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


def likely_mapping(unknown: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    by_folded = {label.casefold(): label for label in classes}
    nearest = {it: difflib.get_close_matches(it.casefold(), by_folded, n=1, cutoff=0.4) for it in unknown}
    return {label: by_folded[found[0]] for label, found in nearest.items() if found}


def as_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
