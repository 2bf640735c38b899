"""The names of the tasks. `evaluation/tasks` has what they mean."""

from typing import Literal

TaskKind = Literal["classification", "regression"]
TASK_KINDS: tuple[TaskKind, ...] = ("classification", "regression")
