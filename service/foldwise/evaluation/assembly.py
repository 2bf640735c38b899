"""Joins steps and a learner into one scikit-learn estimator. reproduce.py gets a copy of this function."""

from itertools import groupby
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer


def assemble(roles: str, steps: Any, model: Any) -> Any:
    """The pipeline for columns with these roles: n for a number, b for one that is 0 or 1, c for a category.

    Each step is a pair of the roles that it takes and a transformer. With None it takes all columns, last.
    """
    by_role = {role: [step for takes, step in steps if takes and role in takes] for role in set(roles)}
    last = [*(step for takes, step in steps if takes is None), model]
    # Either way the columns are column-major, as a DataFrame's are. Tied neighbours feel the order of a sum.
    if len(by_role) <= 1:
        by_column = FunctionTransformer(np.asarray, kw_args={"order": "F"}, feature_names_out="one-to-one")
        return make_pipeline(by_column, *by_role.get(roles[:1], []), *last)
    runs = groupby(range(len(roles)), key=roles.__getitem__)
    blocks = [(make_pipeline(*by_role[role] or ["passthrough"]), list(run)) for role, run in runs]
    return make_pipeline(make_column_transformer(*blocks, sparse_threshold=0), *last)
