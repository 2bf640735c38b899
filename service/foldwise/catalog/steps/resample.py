"""Evens out the classes of a training part, with imbalanced-learn."""

from collections.abc import Iterator

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits
from foldwise.catalog.preprocessor import OWN_STEPS, Preprocessor
from foldwise.catalog.values import NULL, Parameter, one_of

_SETTING = "preprocess.resample"
_SAMPLERS = {
    "over": "imblearn.over_sampling.RandomOverSampler",
    "under": "imblearn.under_sampling.RandomUnderSampler",
}
# What each encoding makes of a category.
_ENCODED_AS = {"onehot": "indicators", "target": "numbers", "ordinal": "codes", "native": "codes"}


def _make(settings: Settings, learner: Learner, seed: int) -> Estimator | None:
    if (method := settings[_SETTING]) is None:
        return None
    if method == "smote":
        args = {"categories": _ENCODED_AS[settings["preprocess.encode"]], "seed": seed}
        return Estimator(f"{OWN_STEPS}.smote.Smote", args, words="SMOTE up to the largest class")
    sampler = Estimator(_SAMPLERS[method], {"random_state": seed})
    return Estimator(
        f"{OWN_STEPS}.balancing.Resampling", {"sampler": sampler}, words=f"random {method}sampling"
    )


def _find_obstacles(settings: Settings, learner: Learner, limits: TrainingLimits) -> Iterator[Obstacle]:
    if settings[_SETTING] == "smote" and limits.is_weighted:
        yield _SETTING, 'The dataset has `weight`, and a row that "smote" makes up has none. Use "over".'


STEP = Preprocessor(
    "resample",
    35,
    Parameter(one_of("smote", *_SAMPLERS) | NULL, None),
    _make,
    tasks=("classification",),
    obstacles=_find_obstacles,
    distributions=("imbalanced-learn",),
)
