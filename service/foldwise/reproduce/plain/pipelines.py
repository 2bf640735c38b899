"""A recipe's steps as one estimator. `final_model` is built by the same function."""

from itertools import groupby
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer


def pipeline(
    roles: str, model: Any, impute: Any = None, scale: Any = None, encode: Any = None, reduce: Any = ()
) -> Any:
    """`roles` has a letter for each column: n for a number, b for one that is 0 or 1, c for a category."""
    steps = {"n": [impute, scale], "b": [impute], "c": [encode], "": []}
    # Either way the columns are column-major, as a DataFrame's are. Tied neighbours feel the order of a sum.
    if len(set(roles)) <= 1:
        by_column = FunctionTransformer(np.asarray, kw_args={"order": "F"}, feature_names_out="one-to-one")
        return make_pipeline(by_column, *filter(None, steps[roles[:1]]), *reduce, model)
    runs = groupby(range(len(roles)), key=roles.__getitem__)
    blocks = [(make_pipeline(*(it or "passthrough" for it in steps[role])), list(run)) for role, run in runs]
    return make_pipeline(make_column_transformer(*blocks, sparse_threshold=0), *reduce, model)
