"""TF-IDF for a column of free text."""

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
    pattern = rf"[^\W{unspaced}]+|[{unspaced}]|^\W*$"
    return TfidfVectorizer(token_pattern=pattern, max_features=most_words, sublinear_tf=True)


@dataclass
class ReducedTfidf:
    """TF-IDF as a dense matrix: its first components or, if the words are no more than those, the words."""

    most_words: int
    components: int
    seed: int

    def adapt(self, part: TrainingPart, texts: Any) -> Any:
        tfidf = make_tfidf(self.most_words)
        split_words, words = tfidf.build_analyzer(), set()
        for text in texts:
            words.update(split_words(text))
            if len(words) > self.components:
                break
        return make_pipeline(tfidf, self.make_reducer(len(words)))

    def make_reducer(self, words: int) -> Any:
        if words > self.components:
            return TruncatedSVD(self.components, random_state=self.seed)
        return make_column_transformer(("passthrough", list(range(words))), sparse_threshold=0)
