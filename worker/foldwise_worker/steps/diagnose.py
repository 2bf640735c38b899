"""The step that makes one piece of a diagnostic."""

import warnings
from collections.abc import Callable

from foldwise.planning.diagnostics import folds_by_step
from foldwise.store import diagnostics
from foldwise_worker.diagnostics.boundary import decision_boundary
from foldwise_worker.diagnostics.context import DiagnosticContext, Piece
from foldwise_worker.diagnostics.final_model import final_model
from foldwise_worker.diagnostics.importance import importance
from foldwise_worker.diagnostics.learning import learning_curve
from foldwise_worker.diagnostics.projection import projection
from foldwise_worker.steps.context import StepContext

_WORK: dict[str, Callable[[DiagnosticContext], Piece]] = {
    "importance": importance,
    "learning_curve": learning_curve,
    "decision_boundary": decision_boundary,
    "projection": projection,
    "final_model": final_model,
}


def diagnose(context: StepContext) -> None:
    workspace, cell, step, results = context.workspace, context.cell, context.step, context.results
    with workspace.database.read() as connection:
        asked = diagnostics.get(connection, context.experiment, step.cell)
    positions = folds_by_step(asked.kind, cell.job, asked.subject_folds)[step.fold]
    diagnostic = DiagnosticContext(
        workspace, cell, asked.subject, asked.metric, positions, context.on_new_fit
    )
    # If the learner does not converge, the model's own folds have reported that already.
    with warnings.catch_warnings(action="ignore"):
        piece = _WORK[asked.kind](diagnostic)
    results.add(
        "pieces",
        step,
        item=piece.item | {"notes": list(dict.fromkeys(diagnostic.notes))},
        packed=piece.packed,
    )
    results.fits[step.cell] += asked.fits // asked.folds
