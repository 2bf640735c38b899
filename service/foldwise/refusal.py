"""Errors for users. Each names the value, the rule and the remedy."""

import difflib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

T = TypeVar("T")

_LONGEST_QUOTE = 80
_MOST_LISTED = 12
_LONGEST_ENDING = 3  # As in "ing".


@dataclass(frozen=True)
class Fault:
    """One thing wrong with a request, and a JSON pointer to where it is."""

    pointer: str
    detail: str
    suggestion: Any = field(
        default=None, compare=False
    )  # A value for the pointer that would probably mend it.


class Refusal(Exception):
    """A request that cannot be served as it stands. The API answers it as a problem document.

    One without `faults` is not about the spec: a dataset was deleted during planning, for example.
    """

    def __init__(self, detail: str, status: int = 422, faults: Sequence[Fault] = ()) -> None:
        # Passing every argument on lets a refusal cross a process boundary.
        super().__init__(detail, status, faults)
        self.detail = detail
        self.status = status
        self.faults = list(faults)

    def __str__(self) -> str:
        return self.detail

    @classmethod
    def of(cls, faults: Iterable[Fault]) -> "Refusal":
        distinct = list(dict.fromkeys(faults))
        more = f" ({len(distinct) - 1} more under errors.)" if len(distinct) > 1 else ""
        return cls(distinct[0].detail + more, faults=distinct)

    @classmethod
    def at(cls, pointer: str, detail: str, suggestion: Any = None) -> "Refusal":
        return cls.of([Fault(pointer, detail, suggestion)])


@contextmanager
def refusing_at(pointer: str, context: str = "") -> Iterator[None]:
    """Prefix the pointers and messages of refusals from code that sees only its own part of the spec."""
    try:
        yield
    except Refusal as refusal:
        if not refusal.faults:
            raise
        faults = [
            replace(fault, pointer=pointer + fault.pointer, detail=context + fault.detail)
            for fault in refusal.faults
        ]
        raise Refusal.of(faults) from None


def collect(checks: Iterable[Callable[[], T]]) -> list[T]:
    """Run every check and give the results, or raise one refusal that lists the faults of all."""
    results, faults = [], []
    for check in checks:
        try:
            results.append(check())
        except Refusal as refusal:
            if not refusal.faults:
                raise
            faults += refusal.faults
    if faults:
        raise Refusal.of(faults)
    return results


def pointer_to(*path: str | int) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in path)


def quote(value: object) -> str:
    """A value as a message shows it: in JSON's spelling, and short."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"


def listing(values: Iterable[object], most: int = _MOST_LISTED) -> str:
    all_values = list(values)
    shown = ", ".join(quote(value) for value in all_values[:most])
    return shown if len(all_values) <= most else f"{shown} and {len(all_values) - most} more"


def suggest(unknown: str, known: Iterable[str], most: int = _MOST_LISTED) -> str:
    """The sentence that follows an unknown name: the nearest known one, else the choices."""
    names = list(known)
    by_folded = {name.casefold(): name for name in names}
    folded = unknown[:200].casefold()
    for near in difflib.get_close_matches(folded, by_folded):
        if not _only_shares_a_part(folded, near):
            return f"Did you mean {quote(by_folded[near])}?"
    return f"Choose from {listing(names, most)}."


def _only_shares_a_part(unknown: str, known: str) -> bool:
    """Tell whether two similar names mean different things, as sample_weight and sample do, or top_k and top_n.

    A name that only lacks some of the known one's words is taken as short for it.
    """
    own, others = (re.findall(r"[^\W_]+", name) for name in (unknown, known))
    extra, lacking = (
        "".join(word for word in own if word not in others),
        "".join(word for word in others if word not in own),
    )
    if set(own).isdisjoint(others):
        return lacking in extra and len(extra) > len(lacking) + _LONGEST_ENDING
    return bool(extra) and not difflib.get_close_matches(extra, [lacking])
