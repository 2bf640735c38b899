"""What the catalog knows of a kind of preprocessing step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import ObstacleCheck, no_obstacles
from foldwise.catalog.task_kinds import TASK_KINDS, TaskKind
from foldwise.catalog.values import Parameter


@dataclass(frozen=True)
class Preprocessor:
    name: str  # Its field in a spec's `preprocess`.
    order: int  # Lower comes first in a pipeline.
    parameter: Parameter | None  # None if no spec can set it.
    # Takes its setting, the model's learner and the seed. Gives the transformer, or None if it is turned off.
    make: Callable[[Any, Learner, int], Estimator | None]
    # The roles of the columns that it takes; a step for numbers must give one column for each. With None it
    # takes all columns together, after the steps that have roles.
    roles: str | None = None
    fills_gaps: bool = False  # It leaves a column without gaps as it is, so such columns can skip it.
    tasks: tuple[TaskKind, ...] = TASK_KINDS  # In another, it must keep its default.
    obstacles: ObstacleCheck = no_obstacles
