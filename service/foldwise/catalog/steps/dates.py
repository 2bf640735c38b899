"""Turns a date into its year, month, day of the week and hour. Otherwise it is its seconds since 1970."""

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Settings
from foldwise.catalog.preprocessor import OWN_STEPS, Preprocessor
from foldwise.catalog.roles import Role
from foldwise.catalog.values import Parameter, one_of

PARTS = 4


def _make(settings: Settings, learner: Learner, seed: int) -> Estimator | None:
    if settings["preprocess.dates"] == "seconds":
        return None
    words = "each date as its year, month, day of the week and hour"
    return Estimator(f"{OWN_STEPS}.dates.make_date_parts", words=words)


STEP = Preprocessor("dates", 5, Parameter(one_of("seconds", "parts"), "seconds"), _make, Role.DATE)
