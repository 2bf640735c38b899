"""Fits one candidate of a cell on one fold, whichever kind of candidate it is."""

from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.arrays import Codes
from foldwise.evaluation.baseline import Baseline
from foldwise.evaluation.external import External
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.splits.folds import Fold
from foldwise.evaluation.tasks.task import Prediction
from foldwise.evaluation.uploaded import UploadedPredictions
from foldwise_worker.cell import Cell
from foldwise_worker.engine import fitting
from foldwise_worker.engine.calibrated import CalibratedFitter
from foldwise_worker.engine.preparing import PreparedFold, prepare_without_features
from foldwise_worker.workspace import KeyedFold, Workspace


def fit_candidate(
    workspace: Workspace,
    cell: Cell,
    keyed: KeyedFold,
    position: int,
    train_scores: bool,
    threshold: float | None,
) -> fitting.Outcome:
    """What the cell's candidate at `position` predicts on a fold."""
    task, fold, table = cell.job.task, keyed.fold, workspace.table(cell)

    def fit_without_features(pipeline: Pipeline, part: Codes) -> fitting.Outcome:
        y, weights = table.rows.y[part], table.rows.weights_at(part)
        prepared = prepare_without_features(y, len(fold.train), len(fold.test), task, weights)
        chosen = fitting.choose_fitter(pipeline, prepared, cell.job.model.engine, is_finite=True)
        return fitting.run(chosen(prepared, workspace.machine), pipeline, train_scores, is_finite=True)

    match candidate := cell.candidates[position]:
        case External():
            answers = table.read_answers(candidate, task)
            outcome = fitting.Outcome(Prediction(answers.predicted[fold.test], answers.scores[fold.test]))
        case UploadedPredictions():
            outcome = fitting.Outcome(workspace.predictions(cell, candidate).predict(table.rows, fold))
        case Baseline():
            part = np.arange(len(table.rows)) if candidate.fits_all_rows else fold.train
            outcome = fit_without_features(candidate.pipeline, part).relabel(task.decide_baseline)
        case Pipeline() if not candidate.learner.reads_features:
            outcome = fit_without_features(candidate, fold.train)
        case Pipeline() if candidate.calibration:
            outcome = _fit_calibrated(workspace, cell, fold, candidate, train_scores)
        case _:
            outcome = _fit_pipeline(workspace, cell, keyed, cell.pipeline(position), train_scores)
    if threshold is None:
        return outcome
    return outcome.relabel(partial(task.apply_threshold, threshold=threshold))


def _fit_calibrated(
    workspace: Workspace, cell: Cell, fold: Fold, pipeline: Pipeline, train_scores: bool
) -> fitting.Outcome:
    workspace.reserve(cell, pipeline)
    features = workspace.table(cell).features
    part = replace(workspace.describe_part(cell, fold.train), x=features.take_matrix(fold.train))
    fitter = CalibratedFitter(part, features.take_matrix(fold.test), cell.job.task, workspace.machine)
    return fitting.run(fitter, pipeline, train_scores, is_finite=False)


def _fit_pipeline(
    workspace: Workspace, cell: Cell, keyed: KeyedFold, pipeline: Pipeline, train_scores: bool
) -> fitting.Outcome:
    """Fit a pipeline, on the prepared fold and with the fitter of the one before it if they can be shared."""

    def prepare_fold() -> tuple[PreparedFold, bool]:
        prepared = workspace.prepare(cell, keyed.fold, pipeline)
        return prepared, isinstance(prepared.x_fit, np.ndarray) and fitting.is_finite(prepared)

    engine = cell.job.model.engine
    prepared, is_finite = workspace.prepared.get(
        (keyed.key, cell.job.model.roles, pipeline.preparation_key, engine), prepare_fold
    )
    pipeline = pipeline.with_arguments(prepared.arguments)
    chosen = fitting.choose_fitter(pipeline, prepared, engine, is_finite)
    fitter = workspace.fitter.get(
        (pipeline.family, chosen.__name__), lambda: chosen(prepared, workspace.machine)
    )
    return fitting.run(fitter, pipeline, train_scores, is_finite)
