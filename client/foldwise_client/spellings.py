"""Gives a test table's categories the training table's spellings, as the service does for its own models."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from foldwise_client import frames


def match_spellings(test: Any, training: Any) -> Any:
    """The test frame with each category spelled as in training, if only spaces, case or its type differ."""
    for name, training_name in zip(test.columns, training.columns):
        if not frames.holds_text(training[training_name]):
            continue
        known, given = (frames.list_values(column) for column in (training[training_name], test[name]))
        known_as, given_as = _group_by_meaning(known), _group_by_meaning(given)
        changed = {
            value: known_as[meaning][0]
            for meaning, values in given_as.items()
            # Where either table has two spellings, such as hid and hId, they may be two values.
            if len(known_as.get(meaning, ())) == 1 == len({str(value).strip() for value in values})
            for value in values
            if value != known_as[meaning][0]
        }
        if changed:
            test = frames.replace_values(test, name, changed)
    return test


def _group_by_meaning(values: Iterable[Any]) -> dict[str | float, list[Any]]:
    """A file that holds only 1 and 2 of the codes "01", "02" and "X" is read as numbers."""
    groups: dict[str | float, list[Any]] = defaultdict(list)
    for value in values:
        meaning: str | float = str(value).strip().casefold()
        with suppress(ValueError):
            meaning = float(meaning)
        groups[meaning].append(value)
    return groups
