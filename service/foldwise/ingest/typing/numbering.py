"""Ids that look like decimals, where 1.10 comes after 1.9 and is not 1.1."""

import re
from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.identifiers import NAME_WORD
from foldwise.ingest.notes import AS_WRITTEN, AddNote
from foldwise.refusal import listing

_ID_WORDS = {"id", "ids", "code", "no", "nr", "version"}
# These name an id only on their own: a price per item and a cross section are measured.
_ID_NAMES = {"section", "item"}
_ID = r"^\d{1,9}(\.\d{1,3})?$"
_COUNTED = r"^\d{1,9}\.[1-9]\d{0,2}$"
_PROBED_CELLS = 20


def is_numbering(name: str, texts: pa.ChunkedArray, note: AddNote) -> bool:
    """Whether numbers would join two ids. The name must say so, or the parts after the point count up."""
    # The last word tells item_no from item_weight, and "NO" is a gas.
    last_word = "".join(NAME_WORD.findall(name)[-1:])
    is_named = (last_word.lower() in _ID_WORDS and last_word != "NO") or name.lower() in _ID_NAMES
    pattern = _ID if is_named else _COUNTED
    if not all(re.match(pattern, text) for text in texts[:_PROBED_CELLS].to_pylist() if text):
        return False
    distinct = texts.unique().drop_null()
    if pc.match_substring_regex(distinct, pattern).false_count:
        return False
    labels = distinct.to_pylist()
    if not (collision := _find_collision(labels)):
        return False
    if is_named or _counts_up(labels):
        note(f"read as a category, to keep ids such as {listing(collision)} apart. {AS_WRITTEN}")
        return True
    # In a column that repeats its values, a spelling that occurs only once is a slip.
    if len(labels) == len(texts) or all(pc.sum(pc.equal(texts, label)).as_py() > 1 for label in collision):
        note(
            f"{listing(collision)} were read as one number. "
            'If they are two ids, end the name of the column with "id" and upload the file again.',
            is_doubt=True,
        )
    return False


def _find_collision(labels: list[str]) -> list[str]:
    first_seen: dict[float, str] = {}
    for label in labels:
        # 1 and 1.0 are one id, as two programs write it.
        if not float(label).is_integer() and first_seen.setdefault(float(label), label) != label:
            return [first_seen[float(label)], label]
    return []


def _counts_up(labels: list[str]) -> bool:
    parts = defaultdict(set)
    for label in labels:
        whole, _, part = label.partition(".")
        parts[whole].add(int(part))
    return all(max(numbers) == len(numbers) for numbers in parts.values())
