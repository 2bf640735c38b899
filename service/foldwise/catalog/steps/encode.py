"""Turns categories into numbers: a column of 0 and 1 for each, the target's mean, or a code."""

from collections.abc import Iterator

from foldwise.catalog.estimator import Estimator, Function
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits
from foldwise.catalog.preprocessor import OWN_STEPS, Preprocessor
from foldwise.catalog.roles import Role
from foldwise.catalog.values import Parameter, one_of

MOST_CATEGORIES = 100
_SETTING = "preprocess.encode"


def _make(settings: Settings, learner: Learner, seed: int) -> Estimator | None:
    match settings[_SETTING]:
        case "onehot":
            args = {"handle_unknown": "ignore", "max_categories": MOST_CATEGORIES, "sparse_output": False}
            return Estimator("sklearn.preprocessing.OneHotEncoder", args)
        case "target":
            words = "TargetEncoder(), cross-fitted on 5 folds"
            return Estimator(f"{OWN_STEPS}.encoding.TargetEncoding", {"seed": seed}, words=words)
        case "ordinal":
            return _code_categories(-1, None)
    native = learner.native_categories
    return _code_categories(Function("numpy.nan"), native.most(settings) if native else None)


def _code_categories(unknown: int | Function, most: int | None) -> Estimator:
    args = {"handle_unknown": "use_encoded_value", "unknown_value": unknown, "max_categories": most}
    return Estimator("sklearn.preprocessing.OrdinalEncoder", args)


def _find_obstacles(settings: Settings, learner: Learner, limits: TrainingLimits) -> Iterator[Obstacle]:
    if settings[_SETTING] != "native":
        return
    remedy = 'Set this model\'s encode to "onehot", "target" or "ordinal"'
    if not learner.native_categories:
        name = learner.estimator.rpartition(".")[2]
        yield _SETTING, f'encode is "native", but {name} has no way of its own with categories. {remedy}.'
    for step in ("select", "pca"):
        if settings[f"preprocess.{step}"] and Role.CATEGORY in limits.roles:
            yield (
                f"preprocess.{step}",
                f'{step} would take the codes of encode "native" for numbers. {remedy}, or its {step} to null.',
            )


STEP = Preprocessor(
    "encode",
    30,
    Parameter(one_of("onehot", "target", "ordinal", "native"), "onehot"),
    _make,
    Role.CATEGORY,
    obstacles=_find_obstacles,
)
