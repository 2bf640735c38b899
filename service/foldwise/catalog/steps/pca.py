"""Keeps the first principal components."""

from collections.abc import Iterator

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits, too_many
from foldwise.catalog.preprocessor import Preprocessor
from foldwise.catalog.values import NULL, Parameter, integer


def _make(settings: Settings, learner: Learner, seed: int) -> Estimator | None:
    count = settings["preprocess.pca"]
    return (
        Estimator("sklearn.decomposition.PCA", {"n_components": count, "random_state": seed})
        if count
        else None
    )


def _find_obstacles(settings: Settings, learner: Learner, limits: TrainingLimits) -> Iterator[Obstacle]:
    if count := settings["preprocess.pca"]:
        most, noun = min(
            (limits.fewest_rows, "rows"),
            (limits.count_fewest_columns(settings), "columns"),
            (settings["preprocess.select"] or count, "selected columns"),
        )
        if count > most:
            yield "preprocess.pca", too_many("pca", count, limits.called, most, noun)


STEP = Preprocessor("pca", 50, Parameter(integer(1) | NULL, None), _make, obstacles=_find_obstacles)
