"""Turns each category into a column of 0 and 1."""

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.preprocessor import Preprocessor
from foldwise.catalog.roles import Role

MOST_CATEGORIES = 100


def _make(setting: None, learner: Learner, seed: int) -> Estimator:
    args = {"handle_unknown": "ignore", "max_categories": MOST_CATEGORIES, "sparse_output": False}
    return Estimator("sklearn.preprocessing.OneHotEncoder", args)


STEP = Preprocessor("encode", 30, None, _make, Role.CATEGORY)
