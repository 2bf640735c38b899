"""Keeps the encoded columns with the highest F: of an ANOVA for classes, and of a line for a number."""

from collections.abc import Iterator

from foldwise.catalog.estimator import Estimator, Function
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits, too_many
from foldwise.catalog.preprocessor import Preprocessor
from foldwise.catalog.values import NULL, Parameter, integer


def _make(count: int | None, learner: Learner, seed: int) -> Estimator | None:
    score = {"score_func": Function("sklearn.feature_selection.f_regression")} if learner.is_regressor else {}
    return Estimator("sklearn.feature_selection.SelectKBest", {**score, "k": count}) if count else None


def _find_obstacles(settings: Settings, limits: TrainingLimits) -> Iterator[Obstacle]:
    if (count := settings["preprocess.select"]) and count > limits.all_columns:
        yield (
            "preprocess.select",
            too_many("select", count, "the encoded table", limits.all_columns, "columns"),
        )


STEP = Preprocessor("select", 40, Parameter(integer(1) | NULL, None), _make, obstacles=_find_obstacles)
