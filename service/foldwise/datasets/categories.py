"""Labels as people write them."""

import unicodedata
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.datasets.cells import TRUTH_WORDS, Cells
from foldwise.refusal import listing

_TRUTH_WORDS = pa.array(TRUTH_WORDS)
_YES_AND_NO = pa.array(["yes", "no"])
_MOST_COMPARED = 1_000


def as_category(cells: Cells) -> pa.ChunkedArray:
    """True and false get one spelling, whichever program wrote them."""
    if not _are_among(cells, _TRUTH_WORDS):
        return cells.spread(cells.texts)
    return _translate(cells, TRUTH_WORDS)


def infer_category(cells: Cells, note: Callable[[str], None]) -> pa.ChunkedArray:
    """For a column that its format does not declare, and that may have been typed."""
    if _are_among(present := cells.without_gap_words(), _TRUTH_WORDS):
        return _translate(present, TRUTH_WORDS)
    if _are_among(cells, _YES_AND_NO):
        return _translate(cells, _commonest_spellings(cells, note))
    if len(cells.texts) <= _MOST_COMPARED:
        _note_lookalikes(cells, note)
    return cells.spread(cells.texts)


def _are_among(cells: Cells, words: pa.Array) -> bool:
    return 0 < pc.is_in(cells.starts, words).true_count == len(cells.texts) - cells.texts.null_count


def _translate(cells: Cells, by_lower_case: dict[str, str]) -> pa.ChunkedArray:
    texts = [text and by_lower_case[text.lower()] for text in cells.texts.to_pylist()]
    return cells.spread(pa.array(texts, pa.string()))


def _commonest_spellings(cells: Cells, note: Callable[[str], None]) -> dict[str, str]:
    spellings = sorted(cells.texts.drop_null().unique().to_pylist())
    spellings.sort(key=lambda text: cells.count(pc.equal(cells.texts, text)))
    commonest = {text.lower(): text for text in spellings}
    if len(commonest) < len(spellings):
        note(f"{listing(spellings)} were read as {listing(commonest.values())}.")
    return commonest


def _note_lookalikes(cells: Cells, note: Callable[[str], None]) -> None:
    """They are not merged, because hid and hId may well be two classes."""
    first_seen: dict[str, str] = {}
    for text in cells.texts.drop_null().to_pylist():
        key = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").rstrip(".")
        if first_seen.setdefault(key, text) != text:
            note(f"{listing([first_seen[key], text])} look alike, but were kept as two values.")
            return
