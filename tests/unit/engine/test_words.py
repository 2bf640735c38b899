"""Counting a column's words once gives each fold the bits of a TfidfVectorizer fitted on its training rows."""

import numpy as np
import pyarrow as pa
import pytest

from foldwise.evaluation.steps.text import make_tfidf
from foldwise_worker.engine.words import Texts


@pytest.mark.parametrize("seed", range(30))
def test_tfidf_from_shared_counts_has_the_vectorisers_entries_in_its_order(seed):
    random = np.random.default_rng(seed)
    rows, most_words = (
        int(random.choice([4, 60, 1500], p=[0.45, 0.45, 0.1])),
        int(random.choice([5, 40, 20_000])),
    )
    words = np.array([f"{random.choice([*'azÉ好'])}{number}" for number in range(200)])
    column = [" ".join(words[random.zipf(1.3, random.integers(12)) % 200]) or None for _ in range(rows)]
    train, test = np.split(random.permutation(rows), [rows * 3 // 4])
    texts, vectoriser = Texts(pa.chunked_array([column], pa.string())), make_tfidf(most_words)
    expected = vectoriser.fit_transform(texts.take(train)), vectoriser.transform(texts.take(test))
    # An earlier fold must leave the counts as they were.
    texts.compute_tfidf(test, train, most_words)
    for quick, stock in zip(texts.compute_tfidf(train, test, most_words), expected, strict=True):
        assert quick.shape == stock.shape
        for name in ("indptr", "indices", "data"):
            np.testing.assert_array_equal(getattr(quick, name), getattr(stock, name))
