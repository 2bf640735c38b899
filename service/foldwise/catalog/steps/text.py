"""Turns free text into TF-IDF: sparse for a learner that takes that, and reduced for the rest."""

from collections.abc import Iterator

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits
from foldwise.catalog.preprocessor import OWN_STEPS, Preprocessor
from foldwise.catalog.roles import Role

MOST_WORDS = 20_000
COMPONENTS = 100


def _find_dense_step(settings: Settings) -> str | None:
    """The setting of a step that would make a sparse matrix dense."""
    if settings["preprocess.pca"]:
        return "preprocess.pca"
    return "preprocess.resample" if settings["preprocess.resample"] == "smote" else None


def _make(settings: Settings, learner: Learner, seed: int) -> Estimator:
    words = f"TF-IDF of each text's {MOST_WORDS:,} commonest words"
    if learner.takes_sparse(settings) and not _find_dense_step(settings):
        return Estimator(f"{OWN_STEPS}.text.make_tfidf", {"most_words": MOST_WORDS}, words=words)
    return Estimator(
        f"{OWN_STEPS}.text.ReducedTfidf",
        {"most_words": MOST_WORDS, "components": COMPONENTS, "seed": seed},
        words=f"{words}, reduced to {COMPONENTS} components by TruncatedSVD",
    )


def _find_obstacles(settings: Settings, learner: Learner, limits: TrainingLimits) -> Iterator[Obstacle]:
    if Role.TEXT in limits.roles and learner.needs_non_negative and (step := _find_dense_step(settings)):
        yield (
            step,
            f"With this {step.partition('.')[2]}, text is reduced to components, which can be negative, and this "
            "model takes no negative numbers. Set it to null for this model.",
        )


STEP = Preprocessor("text", 33, None, _make, Role.TEXT, obstacles=_find_obstacles)
