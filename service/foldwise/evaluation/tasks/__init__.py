"""The tasks. A new one is a subclass of Task, named here."""

from foldwise.evaluation.tasks.classification import Classification
from foldwise.evaluation.tasks.task import Task

__all__ = ["TASKS", "AnyTask", "Classification"]

AnyTask = Classification
TASKS: dict[str, type[Task]] = {"classification": Classification}
