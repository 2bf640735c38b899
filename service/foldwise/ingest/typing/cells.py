"""A column's distinct texts, cleaned. Judging these is much cheaper than judging every cell."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

ALWAYS_MISSING = ("", "?", "#N/A")
# In lower case. Among text these are values.
MISSING_AMONG_NUMBERS = (
    *("na", "n/a", "<na>", "none", "null", "nan", "nat", ".", "\\n"),
    *("-", "--", "–", "—"),
    *("inf", "+inf", "-inf", "infinity", "-infinity"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
# As Excel writes them in English, German, French, Spanish and Portuguese.
TRUTH_WORDS = {
    **dict.fromkeys(("true", "wahr", "vrai", "verdadero", "verdadeiro"), "true"),
    **dict.fromkeys(("false", "falsch", "faux", "falso"), "false"),
}

# Longer than any word above, and than what stands before the first digit of a number or a date.
_START_LENGTH = 30
# All but common letters and punctuation, which `clean_text` leaves as they are.
_UNUSUAL = "[^\t\n -~\xa1-\u02ff\u2010-\u2027\u4e00-\u9fff]"
_ALWAYS_MISSING, _MISSING_AMONG_NUMBERS = pa.array(ALWAYS_MISSING), pa.array(MISSING_AMONG_NUMBERS)


@dataclass(frozen=True)
class DistinctTexts:
    texts: pa.Array  # Null where missing.
    codes: pa.Array  # For each row, the position of its text.

    @classmethod
    def from_cells(cls, values: pa.ChunkedArray) -> "DistinctTexts":
        cells = cls.from_labels(values)
        return cells._without(pc.is_in(cells.texts, _ALWAYS_MISSING))

    @classmethod
    def from_labels(cls, values: pa.ChunkedArray) -> "DistinctTexts":
        """The texts of a format that marks its own gaps, so that "?" is a label."""
        encoded = values.combine_chunks().dictionary_encode()
        cells = cls(_clean(encoded.dictionary), encoded.indices)
        return cells._without(pc.equal(cells.texts, ""))

    @cached_property
    def starts(self) -> pa.Array:
        """The start of each text in lower case, which is enough to tell a word by."""
        return pc.ascii_lower(pc.utf8_slice_codeunits(self.texts, 0, _START_LENGTH))

    def without_gap_words(self) -> "DistinctTexts":
        return self._without(pc.is_in(self.starts, _MISSING_AMONG_NUMBERS))

    def _without(self, is_gap: pa.Array) -> "DistinctTexts":
        return DistinctTexts(pc.if_else(is_gap, None, self.texts), self.codes) if is_gap.true_count else self

    def count(self, chosen: pa.Array) -> int:
        """How many rows hold one of the chosen texts."""
        return chosen.take(self.codes).true_count

    def expand(self, values: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
        """One value for each row, from one for each distinct text."""
        taken = values.take(self.codes)
        return taken if isinstance(taken, pa.ChunkedArray) else pa.chunked_array([taken])


def _clean(texts: pa.Array) -> pa.Array:
    if pc.ascii_is_printable(texts).false_count:
        odd = pc.match_substring_regex(texts, _UNUSUAL)
        cleaned = [clean_text(text) for text in texts.filter(odd).to_pylist()]
        texts = pc.replace_with_mask(texts, odd, pa.array(cleaned, pa.string()))
    return pc.ascii_trim_whitespace(texts)


def clean_text(text: str) -> str:
    """One spelling for what looks the same: line ends, spaces, accents, and no padding."""
    plain = text.replace("\0", "").replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", plain.replace("\xa0", " ").strip())
