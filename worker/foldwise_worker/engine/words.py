"""A column of text. Its words are counted once, and each fold takes its TF-IDF from those counts.

A row's counts depend on no other row, and a fold chooses and weighs its words by its training rows alone. The
entries keep TfidfVectorizer's order, so sums run alike and give the same bits.
"""

from array import array
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from foldwise.arrays import Codes
from foldwise.catalog.steps.text import MOST_WORDS
from foldwise.evaluation.steps.text import make_tfidf

_TEXTS_AT_ONCE = 1_000


class Texts:
    def __init__(self, column: pa.ChunkedArray) -> None:
        self._column = column

    def take(self, rows: Codes) -> NDArray[np.object_]:
        """Those rows' texts. A gap is an empty one."""
        texts: NDArray[np.object_] = self._column.take(rows).cast(pa.large_string()).fill_null("").to_numpy()
        return texts

    def read(self, rows: Codes) -> Iterator[str]:
        """The same, with only a few in memory at a time."""
        for start in range(0, len(rows), _TEXTS_AT_ONCE):
            yield from self.take(rows[start : start + _TEXTS_AT_ONCE])

    def compute_tfidf(self, train: Codes, test: Codes, most_words: int) -> tuple[Any, Any]:
        """What `make_tfidf(most_words)` gives for the training rows that it is fitted on, and for the test rows."""
        counts = self._counts[train]
        totals = np.bincount(counts.indices, counts.data, counts.shape[1])
        kept = np.flatnonzero(totals)
        if len(kept) > most_words:
            kept = np.sort(kept[(-totals[kept]).argsort()[:most_words]])
        x_train = _order_as_first_seen(counts)[:, kept]
        del counts
        x_test = self._counts[test].sorted_indices()[:, kept]
        for x in (x_train, x_test):
            x.data = x.data.astype(np.float64)
        weigher = TfidfTransformer(sublinear_tf=True).fit(x_train)
        return weigher.transform(x_train, copy=False), weigher.transform(x_test, copy=False)

    @cached_property
    def _counts(self) -> Any:
        """Rows × words in alphabetical order. A row's entries are in the order of its text."""
        split_words, numbers = make_tfidf(MOST_WORDS).build_analyzer(), dict[str, int]()
        words, counts, ends = array("i"), array("i"), [0]
        for text in self.read(np.arange(len(self._column))):
            counted = Counter(split_words(text))
            words.extend([numbers.setdefault(word, len(numbers)) for word in counted])
            counts.extend(counted.values())
            ends.append(len(words))
        ranks = np.argsort([numbers[word] for word in sorted(numbers)]).astype(np.int32)
        entries = np.frombuffer(counts, np.int32), ranks[np.frombuffer(words, np.int32)], ends
        return sparse.csr_matrix(entries, shape=(len(self._column), len(numbers)))


def _order_as_first_seen(counts: Any) -> Any:
    """Sort each row's entries, in place, by where their words first occur in the whole matrix."""
    first = np.full(counts.shape[1], counts.nnz, dtype=counts.indptr.dtype)
    np.minimum.at(first, counts.indices, np.arange(counts.nnz, dtype=first.dtype))
    order = first.argsort().astype(counts.indices.dtype)
    counts.indices, counts.has_sorted_indices = order.argsort().astype(order.dtype)[counts.indices], False
    counts.sort_indices()
    counts.indices, counts.has_sorted_indices = order[counts.indices], False
    return counts
