"""Joins steps and a learner into one scikit-learn estimator. reproduce.py gets a copy of this function."""

from itertools import groupby
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer


def assemble(roles: str, steps: Any, model: Any) -> Any:
    """The scikit-learn pipeline that runs the steps and then the model.

    `roles` has a letter for each column: n for a number, b for one that is 0 or 1, c for a category. Each step is
    a pair of the roles that it takes and a transformer. A step whose roles are None takes all columns, last.
    """
    steps_by_role = {role: [step for takes, step in steps if takes and role in takes] for role in set(roles)}
    final_steps = [*(step for takes, step in steps if takes is None), model]
    # Both ways keep a DataFrame's column-major layout. It sets the order of sums, which breaks ties of distance.
    if len(steps_by_role) <= 1:
        column_major = FunctionTransformer(np.asarray, kw_args={"order": "F"}, feature_names_out="one-to-one")
        return make_pipeline(column_major, *steps_by_role.get(roles[:1], []), *final_steps)
    runs = groupby(range(len(roles)), key=roles.__getitem__)
    blocks = [(make_pipeline(*steps_by_role[role] or ["passthrough"]), list(run)) for role, run in runs]
    return make_pipeline(make_column_transformer(*blocks, sparse_threshold=0), *final_steps)
