"""Fills the gaps of numeric columns, unless the learner is to see them."""

from collections.abc import Iterator

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits
from foldwise.catalog.preprocessor import Preprocessor
from foldwise.catalog.roles import Role
from foldwise.catalog.values import Parameter, one_of
from foldwise.refusal import quote

_SETTING = "preprocess.impute"


def _make(settings: Settings, learner: Learner, seed: int) -> Estimator | None:
    strategy = settings[_SETTING]
    return None if strategy == "none" else Estimator("sklearn.impute.SimpleImputer", {"strategy": strategy})


def _find_obstacles(settings: Settings, learner: Learner, limits: TrainingLimits) -> Iterator[Obstacle]:
    if settings[_SETTING] != "none":
        return
    remedy = 'Set this model\'s impute to "median" or "mean".'
    if not learner.takes_gaps:
        yield (
            _SETTING,
            f'impute is "none", but {learner.estimator.rpartition(".")[2]} takes no gaps. {remedy}',
        )
    steps = [name for name in ("select", "pca") if settings[f"preprocess.{name}"]]
    steps += ["smote"] * (settings["preprocess.resample"] == "smote")
    if steps and (column := limits.column_with_gaps) is not None:
        yield (
            _SETTING,
            f'{steps[0]} takes no gaps, and impute "none" leaves those of {quote(column)}. {remedy}',
        )


STEP = Preprocessor(
    "impute",
    10,
    Parameter(one_of("median", "mean", "none"), "median"),
    _make,
    Role.NUMBER + Role.DATE + Role.ZERO_ONE,
    fills_gaps=True,
    obstacles=_find_obstacles,
)
