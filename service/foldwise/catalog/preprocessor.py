"""What the catalog knows of a kind of preprocessing step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Obstacle, Settings, TrainingLimits
from foldwise.catalog.task_kinds import TASK_KINDS, TaskKind
from foldwise.catalog.values import Parameter

OWN_STEPS = "foldwise.evaluation.steps"  # The package of the steps that are no library's class.


@dataclass(frozen=True)
class Preprocessor:
    name: str  # Its field in a spec's `preprocess`.
    order: int  # Lower comes first in a pipeline.
    parameter: Parameter | None  # None if no spec can set it.
    # Takes the model's settings, its learner and the seed. Gives the step, or None if it is turned off.
    make: Callable[[Settings, Learner, int], Estimator | None]
    # The roles of the columns that it takes; a step for numbers must give one column for each. With None it
    # takes all columns together, after the steps that have roles.
    roles: str | None = None
    needs: str | None = None  # A role without which it has nothing to do, though it takes all columns.
    follows: tuple[str, ...] = ()  # The settings that decide it, if it has none of its own.
    distributions: tuple[str, ...] = ()  # What it needs beside scikit-learn, named as pip knows it.
    fills_gaps: bool = False  # It leaves a column without gaps as it is, so such columns can skip it.
    tasks: tuple[TaskKind, ...] = TASK_KINDS  # In another, it must keep its default.
    obstacles: Callable[[Settings, Learner, TrainingLimits], Iterator[Obstacle]] = lambda *_: iter(())
