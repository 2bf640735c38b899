"""A recipe's steps as one estimator. `final_model` is built by the same function."""

from itertools import groupby
from typing import Any

from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline


def pipeline(
    roles: str, model: Any, impute: Any = None, scale: Any = None, encode: Any = None, reduce: Any = ()
) -> Any:
    """`roles` has a letter for each column: n for a number, b for one that is 0 or 1, c for a category."""
    steps = {"n": [impute, scale], "b": [impute], "c": [encode]}
    runs = groupby(range(len(roles)), key=roles.__getitem__)
    # Each run comes out column-major, as from a DataFrame. Tied neighbours feel the order of a sum.
    blocks = [(make_pipeline(*(it or "passthrough" for it in steps[role])), list(run)) for role, run in runs]
    return make_pipeline(make_column_transformer(*blocks, sparse_threshold=0), *reduce, model)
