"""Which columns hold free text, such as reviews or notes, rather than names, addresses, codes or labels."""

import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SAMPLE_ROWS = 2_000
_TEXTS_READ = 100
_CHARACTERS_READ = 200
_FEWEST_TEXTS = 5
_SHARE_OF_SENTENCES = 0.4
# Where rows share their texts, a few words are more often a label: "No internet service".
_WORDS_IN_SENTENCE, _WORDS_IN_SHARED_SENTENCE = 3, 6
_ROWS_SHARING_A_TEXT = 5

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese, with about two characters in a word
# Letters between spaces or punctuation, so no part of a code, a URL or an e-mail address.
_WORD = re.compile(
    rf"(?<![^\s(\"“¿¡])[^\W\d_{_UNSPACED}][^\s\d_@/\\.,;:!?{_UNSPACED}]*+(?=[.,;:!?]*+(?:\s|$))"
)
_UNSPACED_WORD = re.compile(f"[{_UNSPACED}]{{2}}")
# Pronouns, verbs and judgements, which sentences have and labels lack.
_SPEECH = re.compile(
    r"(?i)\b(?:i|we|you|it|they|she|my|this|is|was|are|were|has|have|had|would|did|very|too|but|never|love"
    r"|great|good|bad|poor|nice|awful|terrible|excellent|ich|ist|sehr|nicht|est|très|pas|muy|muito|não)\b(?![-.]\w)"
    r"|[的了很太我不没挺吗]|です|ます|ました|ません|ない|った"
)
_SENTENCE_END = re.compile(r"[!?！？。]|\b[a-z]{4,}\.(?:\s|$)")
_NAME_OR_ADDRESS = re.compile(
    r"(?i)^\W*(?:[\w' -]+, )?(?:mr|mrs|ms|miss|master|dr)\b\.?(?: \S+){1,4}$"
    r"|^(?:\S+ ){0,2}\d+\w?,? (?:\S+ ){1,3}(?:street|st|road|rd|avenue|ave|lane|ln|drive|boulevard|blvd)\b"
    r"|^\d+\w?,? (?:rue|avenue|boulevard|place|chemin)\b|^(?:calle|avenida|rua|via|ул)\b.*\d"
    r"|^\w{1,7}[省市都道府県]\w{1,7}[市区县郡町]"
)


def is_prose(values: pa.ChunkedArray) -> bool:
    """Whether a column reads as free text, judged by a fixed sample of its rows. Any type may be passed."""
    is_text = pa.types.is_string(getattr(values.type, "value_type", values.type))
    if not is_text:
        return False
    sample = _take_sample(values)
    texts = sample.unique()
    if len(texts) < _FEWEST_TEXTS:
        return False
    is_shared = len(sample) >= _ROWS_SHARING_A_TEXT * len(texts)
    spread = texts[:: math.ceil(len(texts) / _TEXTS_READ)]
    starts = pc.utf8_slice_codeunits(spread, 0, _CHARACTERS_READ)
    phrases = starts.filter(pc.match_substring_regex(starts, f"[ {_UNSPACED}]")).to_pylist()
    return sum(_is_sentence(text, is_shared) for text in phrases) >= _SHARE_OF_SENTENCES * len(starts)


def _take_sample(values: pa.ChunkedArray) -> pa.ChunkedArray:
    filled = np.flatnonzero(values.is_valid().to_numpy())
    is_chosen = np.zeros(len(values), bool)
    is_chosen[np.random.default_rng(0).choice(filled, min(len(filled), _SAMPLE_ROWS), replace=False)] = True
    # Unlike `take`, a filter does not join the chunks first.
    return values.filter(is_chosen).cast(pa.string())


def _is_sentence(text: str, is_shared: bool) -> bool:
    words = _WORD.findall(text) + _UNSPACED_WORD.findall(text)
    if len(words) < 2 or _NAME_OR_ADDRESS.search(text):
        return False
    # Two words that many rows share are a grade: "Very good".
    if _SENTENCE_END.search(text) or (_SPEECH.search(text) and (len(words) > 2 or not is_shared)):
        return True
    # Names have capitals. Where no word has one, or the script has none, it takes more words to tell.
    plain = sum(not word[0].isupper() for word in words[1:])
    fewest_words = _WORDS_IN_SHARED_SENTENCE if is_shared else _WORDS_IN_SENTENCE
    extra = 0 if words[0][0].isupper() else 1
    return len(words) >= fewest_words + extra and 2 * plain >= len(words)
