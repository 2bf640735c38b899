"""Fills the gaps of numeric columns."""

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.preprocessor import Preprocessor
from foldwise.catalog.roles import Role
from foldwise.catalog.values import Parameter, one_of


def _make(strategy: str, learner: Learner, seed: int) -> Estimator:
    return Estimator("sklearn.impute.SimpleImputer", {"strategy": strategy})


STEP = Preprocessor(
    "impute",
    10,
    Parameter(one_of("median", "mean"), "median"),
    _make,
    Role.NUMBER + Role.ZERO_ONE,
    fills_gaps=True,
)
