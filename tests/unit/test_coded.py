"""A column has the same codes, however Arrow holds it."""

import numpy as np
import pyarrow as pa
import pytest

from foldwise.evaluation.data.source import Coded


@pytest.mark.parametrize("seed", range(40))
def test_dictionaries_are_coded_as_their_plain_values_are(seed):
    random = np.random.default_rng(seed)
    values = [None, "", "b", "B", "é", "10", "9"]
    drawn = ([values[at] for at in random.integers(7, size=random.integers(9))] for _ in range(1 + seed % 3))
    # A slice keeps entries that no row has.
    chunks = [pa.array(chunk, pa.string()).dictionary_encode()[seed % 2 :] for chunk in drawn]
    column = pa.chunked_array(chunks)
    coded, plain = Coded.of(column), Coded.of(column.cast(pa.string()))
    assert coded.values.equals(plain.values)
    np.testing.assert_array_equal(coded.codes, plain.codes, strict=True)
