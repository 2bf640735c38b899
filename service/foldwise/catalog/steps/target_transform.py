"""Lets a regressor learn the logarithm of its target. Its predictions are turned back before they are scored."""

from collections.abc import Iterator

from foldwise.catalog.estimator import Estimator, Function
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits
from foldwise.catalog.preprocessor import Preprocessor
from foldwise.catalog.roles import Role
from foldwise.catalog.values import NULL, Parameter, one_of

_SETTING = "preprocess.target_transform"


def _make(settings: Settings, learner: Learner, seed: int) -> Estimator | None:
    functions = {"func": Function("numpy.log1p"), "inverse_func": Function("numpy.expm1")}
    return Estimator("sklearn.preprocessing.FunctionTransformer", functions) if settings[_SETTING] else None


def _find_obstacles(settings: Settings, learner: Learner, limits: TrainingLimits) -> Iterator[Obstacle]:
    if settings[_SETTING] and limits.least_target < 0:
        least = f"{limits.least_target:g}"
        yield _SETTING, f'"log" takes no negative target, and this one goes down to {least}. Set it to null.'


STEP = Preprocessor(
    "target_transform",
    90,
    Parameter(one_of("log") | NULL, None),
    _make,
    Role.TARGET,
    tasks=("regression",),
    obstacles=_find_obstacles,
)
