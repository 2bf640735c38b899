"""TF-IDF for a column of free text."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from foldwise.evaluation.assembly import TrainingPart


def make_tfidf(most_words: int) -> Any:
    """A transformer from texts to a sparse matrix of their words."""
    # Chinese and Japanese have no spaces, so each character is a word. A text with no word is a word of its own.
    unspaced = r"\u3040-\u30ff\u3400-\u9fff"
    # \w lacks combining marks: accents, and the vowels of Hebrew, Arabic and the scripts of India.
    marks = r"\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
    letter = rf"[^\W{unspaced}]"
    pattern = rf"{letter}+(?:[{marks}]+{letter}*)*|[{unspaced}]|^\W*$"
    return TfidfVectorizer(token_pattern=pattern, max_features=most_words, sublinear_tf=True)


@dataclass
class ReducedTfidf:
    """TF-IDF as a dense matrix: its first components or, if the words are no more than those, the words."""

    most_words: int
    components: int
    seed: int

    def adapt(self, part: TrainingPart, texts: Any) -> Any:
        return make_pipeline(make_tfidf(self.most_words), self.make_reducer(texts))

    def make_reducer(self, texts: Iterable[str]) -> Any:
        split_words = make_tfidf(self.most_words).build_analyzer()
        words, distinct = set[str](), set[frozenset[str]]()
        for text in texts:
            distinct.add(own := frozenset(split_words(text)))
            words |= own
            if min(len(words), len(distinct)) > self.components:
                break
        if len(words) <= self.components:
            return make_column_transformer(("passthrough", list(range(len(words)))), sparse_threshold=0)
        # Components past the number of different texts would hold only errors of rounding.
        return TruncatedSVD(min(self.components, len(distinct)), random_state=self.seed)
