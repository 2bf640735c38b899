"""Labels as people write them."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.notes import AS_WRITTEN, AddNote
from foldwise.ingest.prose import is_prose
from foldwise.ingest.typing.cells import TRUTH_WORDS, DistinctTexts
from foldwise.refusal import listing

_TRUTH_WORDS = pa.array(TRUTH_WORDS)
_YES_AND_NO = pa.array(["yes", "no"])
_MOST_COMPARED = 10_000
_WORD = re.compile(r"[^\W\d_]+")
# In shorter labels, case often is the meaning: the genotypes Aa and aa, or Co and CO.
_FEWEST_LETTERS = 3
_SHORT_WORDS = ("no", "ok")
_INITIALS = ({"m", "f"}, {"y", "n"}, {"t", "f"})


def clean_declared_category(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The labels cleaned as those of a text file are, unless two of them would become one."""
    texts = values.cast(pa.string())
    tidied = as_category(DistinctTexts.from_labels(texts))
    kept = pc.if_else(tidied.is_valid(), texts, None)
    return tidied if pc.count_distinct(tidied) == pc.count_distinct(kept) else kept


def as_category(cells: DistinctTexts) -> pa.ChunkedArray:
    """The labels of the rows. True and false get one spelling, whichever program wrote them."""
    if not _are_among(cells, _TRUTH_WORDS):
        return cells.expand(cells.texts)
    return _translate(cells, TRUTH_WORDS)


def infer_category(cells: DistinctTexts, note: AddNote, as_written: bool) -> pa.ChunkedArray:
    """The labels of a column that its format does not declare, and that a person may have typed."""
    if _are_among(present := cells.without_gap_words(), _TRUTH_WORDS):
        return _translate(present, TRUTH_WORDS)
    if _are_among(cells, _YES_AND_NO):
        cells = _unify_case(cells, note)
    elif (
        len(cells.texts) <= _MOST_COMPARED
        and _has_lookalikes(cells)
        and not is_prose(cells.expand(cells.texts))
    ):
        if not as_written and _has_case_typos(cells):
            cells = _unify_case(cells, note, f" {AS_WRITTEN}")
        _note_lookalikes(cells, note)
    return cells.expand(cells.texts)


def _are_among(cells: DistinctTexts, words: pa.Array) -> bool:
    return 0 < pc.is_in(cells.starts, words).true_count == len(cells.texts) - cells.texts.null_count


def _translate(cells: DistinctTexts, by_lower_case: dict[str, str]) -> pa.ChunkedArray:
    texts = [text and by_lower_case[text.lower()] for text in cells.texts.to_pylist()]
    return cells.expand(pa.array(texts, pa.string()))


def _has_case_typos(cells: DistinctTexts) -> bool:
    """Whether some labels differ only in case, and all of those as typed words do: ill, Ill and ILL."""
    spellings = defaultdict(set)
    for text in cells.texts.drop_null().to_pylist():
        spellings[text.lower()].add(text)
    varied = [text for texts in spellings.values() if len(texts) > 1 for text in texts]
    if not varied or len(spellings) == 1:
        return False
    return set(spellings) in _INITIALS or all(map(_is_cased_like_words, varied))


def _is_cased_like_words(label: str) -> bool:
    words = _WORD.findall(label)
    is_long = sum(map(len, words)) >= _FEWEST_LETTERS or label.lower() in _SHORT_WORDS
    return is_long and all(word in (word.lower(), word.upper(), word.capitalize()) for word in words)


def _unify_case(cells: DistinctTexts, note: AddNote, advice: str = "") -> DistinctTexts:
    """Gives each label its commonest spelling."""
    texts, rows = cells.texts.to_pylist(), Counter[str]()
    for entry in pc.value_counts(cells.codes.drop_null()).to_pylist():
        if text := texts[entry["values"]]:
            rows[text] += entry["counts"]
    commonest = {text.lower(): text for text in sorted(rows, key=lambda text: (rows[text], text))}
    if rare := sorted(text for text in rows if commonest[text.lower()] != text):
        usual = dict.fromkeys(commonest[text.lower()] for text in rare)
        note(f"labels that differ only in case were joined: {listing(rare)} became {listing(usual)}.{advice}")
    return replace(cells, texts=pa.array([text and commonest[text.lower()] for text in texts], pa.string()))


def _fold_spelling(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'").rstrip(".")


def _has_lookalikes(cells: DistinctTexts) -> bool:
    texts = cells.texts.drop_null().to_pylist()
    return len(set(map(_fold_spelling, texts))) < len(set(texts))


def _note_lookalikes(cells: DistinctTexts, note: AddNote) -> None:
    """Raises a doubt about labels that look alike. They stay apart: hid and hId may be two classes."""
    first_seen: dict[str, str] = {}
    for text in cells.texts.drop_null().to_pylist():
        key = _fold_spelling(text)
        if first_seen.setdefault(key, text) != text:
            note(
                f"{listing([first_seen[key], text])} look alike, but were kept as two values. "
                "If they are one, spell them alike and upload the file again.",
                is_doubt=True,
            )
            return
