"""The tasks. A new one is a subclass of Task, named here."""

from typing import Annotated

from pydantic import Field

from foldwise.catalog.task_kinds import TaskKind
from foldwise.evaluation.tasks.classification import Classification
from foldwise.evaluation.tasks.regression import Regression
from foldwise.evaluation.tasks.task import Task

__all__ = ["TASKS", "AnyTask", "Classification", "Regression"]

AnyTask = Annotated[Classification | Regression, Field(discriminator="kind")]
TASKS: dict[TaskKind, type[Task]] = {"classification": Classification, "regression": Regression}
