"""The ways in which new rows may spell a column's categories, so that a final model still knows them."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.evaluation.data.labels import as_number, to_label
from foldwise.ingest.typing.cells import ALWAYS_MISSING


@dataclass(frozen=True)
class Reading:
    """How texts become codes. Columns that have the same one are read together."""

    tidying: tuple[Callable[[Any], Any], ...]  # NumPy's functions on texts.
    blanks: tuple[
        str, ...
    ]  # The texts that mean a gap in any column, but for those that are categories here.
    codes: tuple[int, ...] | None  # Of each spelling, or None if that is its position.


def list_spellings(labels: list[str]) -> tuple[list[str], Reading]:
    """The tidied labels and then their other spellings, with how to read them. Two labels never become one."""
    tidying, texts = [], np.array(labels, dtype=str)
    for tidy in (np.strings.strip, np.strings.lower):
        if len(np.unique(tidied := tidy(texts))) == len(labels):
            tidying.append(tidy)
            texts = tidied
    own = texts.tolist()
    others = [(other, code) for code, text in enumerate(own) for other in sorted(_respell(text) - {text})]
    uses = Counter([*own, *(other for other, _ in others)])
    code_of = {other: code for other, code in others if uses[other] == 1}
    blanks = tuple(blank for blank in ALWAYS_MISSING if not (uses[blank] or uses[blank.lower()]))
    codes = (*range(len(own)), *code_of.values()) if code_of else None
    return [*own, *code_of], Reading(tuple(tidying), blanks, codes)


def _respell(text: str) -> set[str]:
    """pandas reads "02139" as 2139, and as 2139.0 beside a gap. An upload joins a letter with its accent."""
    if (number := as_number(text)) is not None:
        return {str(number), to_label(number)}
    return {unicodedata.normalize("NFD", text)}
