"""Keeps the encoded columns with the highest F: of an ANOVA for classes, and of a line for a number."""

from collections.abc import Iterator

from foldwise.catalog.estimator import Estimator, Function
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits, too_many
from foldwise.catalog.preprocessor import Preprocessor
from foldwise.catalog.roles import Role
from foldwise.catalog.values import NULL, Parameter, integer


def _make(settings: Settings, learner: Learner, seed: int) -> Estimator | None:
    count = settings["preprocess.select"]
    score = {"score_func": Function("sklearn.feature_selection.f_regression")} if learner.is_regressor else {}
    return Estimator("sklearn.feature_selection.SelectKBest", {**score, "k": count}) if count else None


def _find_obstacles(settings: Settings, learner: Learner, limits: TrainingLimits) -> Iterator[Obstacle]:
    # How many words a text has is not known before a fit.
    if (count := settings["preprocess.select"]) and Role.TEXT not in limits.roles:
        most = limits.count_all_columns(settings)
        if count > most:
            yield "preprocess.select", too_many("select", count, "the encoded table", most, "columns")


STEP = Preprocessor("select", 40, Parameter(integer(1) | NULL, None), _make, obstacles=_find_obstacles)
