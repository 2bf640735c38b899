"""What every kind of step is given."""

from collections.abc import Callable
from dataclasses import dataclass, field

from foldwise.store.work import Results, Step
from foldwise_worker.cell import Cell
from foldwise_worker.workspace import Workspace


@dataclass(frozen=True)
class StepContext:
    workspace: Workspace
    experiment: int
    step: Step
    on_new_fit: Callable[[], None]  # Starts the fit's timeout anew.
    results: Results = field(default_factory=Results)  # What the step makes goes here.

    @property
    def cell(self) -> Cell:
        return self.workspace.cell(self.step.cell)
