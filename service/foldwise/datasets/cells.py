"""A column's distinct texts, cleaned. Judging these is much cheaper than judging every cell."""

import unicodedata
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

ALWAYS_MISSING = ("", "?", "#N/A")
# In lower case. Among text these are values.
MISSING_AMONG_NUMBERS = (
    *("na", "n/a", "<na>", "none", "null", "nan", "nat", ".", "\\n"),
    *("inf", "+inf", "-inf", "infinity", "-infinity"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
# As Excel writes them in English, German, French, Spanish and Portuguese.
TRUTH_WORDS = {
    **dict.fromkeys(("true", "wahr", "vrai", "verdadero", "verdadeiro"), "true"),
    **dict.fromkeys(("false", "falsch", "faux", "falso"), "false"),
}

_ALWAYS_MISSING, _MISSING_AMONG_NUMBERS = pa.array(ALWAYS_MISSING), pa.array(MISSING_AMONG_NUMBERS)


@dataclass(frozen=True)
class Cells:
    texts: pa.Array  # Null where missing.
    codes: pa.Array  # For each row, the position of its text.

    @classmethod
    def of(cls, values: pa.ChunkedArray) -> "Cells":
        encoded = values.combine_chunks().dictionary_encode()
        texts = _clean(encoded.dictionary)
        return cls(pc.if_else(pc.is_in(texts, _ALWAYS_MISSING), None, texts), encoded.indices)

    def without_gap_words(self) -> "Cells":
        is_gap = pc.is_in(pc.ascii_lower(self.texts), _MISSING_AMONG_NUMBERS)
        return Cells(pc.if_else(is_gap, None, self.texts), self.codes)

    def count(self, chosen: pa.Array) -> int:
        """How many rows hold one of the chosen texts."""
        return chosen.take(self.codes).true_count

    def spread(self, values: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
        """From one value for each distinct text to one for each row."""
        taken = values.take(self.codes)
        return taken if isinstance(taken, pa.ChunkedArray) else pa.chunked_array([taken])


def _clean(texts: pa.Array) -> pa.Array:
    if not pc.all(pc.ascii_is_printable(texts)).as_py():
        odd = pc.invert(pc.ascii_is_printable(texts))
        cleaned = [clean_text(text) for text in texts.filter(odd).to_pylist()]
        texts = pc.replace_with_mask(texts, odd, pa.array(cleaned, pa.string()))
    return pc.ascii_trim_whitespace(texts)


def clean_text(text: str) -> str:
    """One spelling for what looks the same: line ends, spaces, accents, and no padding."""
    plain = text.replace("\0", "").replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", plain.replace("\xa0", " ").strip())
