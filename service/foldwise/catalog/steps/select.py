"""Keeps the encoded columns with the highest ANOVA F."""

from collections.abc import Iterator

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits, too_many
from foldwise.catalog.preprocessor import Preprocessor
from foldwise.catalog.values import NULL, Parameter, integer


def _make(count: int | None, learner: Learner, seed: int) -> Estimator | None:
    return Estimator("sklearn.feature_selection.SelectKBest", {"k": count}) if count else None


def _find_obstacles(settings: Settings, limits: TrainingLimits) -> Iterator[Obstacle]:
    if (count := settings["preprocess.select"]) and count > limits.all_columns:
        yield (
            "preprocess.select",
            too_many("select", count, "the encoded table", limits.all_columns, "columns"),
        )


STEP = Preprocessor("select", 40, Parameter(integer(1) | NULL, None), _make, obstacles=_find_obstacles)
