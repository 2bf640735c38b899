"""The step that fits one model on one outer fold, and scores it."""

from dataclasses import replace

from foldwise.evaluation.tasks.task import Prediction
from foldwise.store import results
from foldwise_worker.engine.fitting import Outcome
from foldwise_worker.steps.context import StepContext
from foldwise_worker.steps.fit_candidate import fit_candidate
from foldwise_worker.steps.fold_rows import fold_row, prediction_rows


def fit(context: StepContext) -> None:
    threshold = context.cell.job.model.fixed_threshold
    if stored := _read_stored_outcome(context):
        _add_fold(context, stored, 0, threshold)
    else:
        fit_outer_fold(context, 0, threshold)


def fit_outer_fold(
    context: StepContext, position: int, threshold: float | None, search_seconds: float = 0.0
) -> None:
    """Fit one candidate on the step's fold, and add the fold's scores and predictions to the results."""
    cell = context.cell
    outer = context.workspace.outer_fold(cell, context.step.fold)
    outcome = fit_candidate(context.workspace, cell, outer, position, cell.job.train_scores, threshold)
    _add_fold(
        context, replace(outcome, fit_seconds=outcome.fit_seconds + search_seconds), position, threshold
    )


def _read_stored_outcome(context: StepContext) -> Outcome | None:
    """What an equal job predicted on this fold for other metrics, if that is still stored."""
    cell = context.cell
    if cell.rescores is None:
        return None
    with context.workspace.database.read() as connection:
        stored = results.stored_fold(connection, cell.rescores, context.step.fold)
    if stored is None:
        return None
    row, records = stored[0], cell.job.task.unpack(stored[1])
    prediction = Prediction(records["predicted"], records["scores"])
    return Outcome(prediction, None, row.fit_seconds, row.predict_seconds, row.converged)


def _add_fold(context: StepContext, outcome: Outcome, position: int, threshold: float | None) -> None:
    cell, step, step_results = context.cell, context.step, context.results
    fold, rows = context.workspace.outer_fold(cell, step.fold).fold, context.workspace.table(cell).rows
    step_results.add(
        "folds", step, params=cell.params(position, threshold), **fold_row(cell.scorer, rows, fold, outcome)
    )
    for chunk in prediction_rows(cell.job.task, rows, fold, outcome.test):
        step_results.add("predictions", step, **chunk)
    # Progress has counted a rescored cell's fits from the start.
    step_results.fits[step.cell] += cell.rescores is None
