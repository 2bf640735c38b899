"""The step that makes a cell's summary and its table of classes, from its folds."""

from dataclasses import replace

import numpy as np

from foldwise.evaluation.scores import TRAIN_PREFIX, Scores, combine
from foldwise.store import results, tables
from foldwise.store.database import AnyRow
from foldwise_worker.steps.context import StepContext


def summarise(context: StepContext) -> None:
    cell, step = context.cell, context.step
    with context.workspace.database.read() as connection:
        columns = ("test", "train", "undefined", "fit_seconds", "predict_seconds")
        folds = results.all_rows(connection, tables.folds, step.cell, *columns)
        repeats = results.held_out(connection, step.cell, cell.job.task)
    tests = [Scores(fold.test, fold.undefined) for fold in folds]
    trains = [_training_scores(fold) for fold in folds if fold.train is not None]
    # A repeat of one fold has been scored already.
    pooled = tests if len(repeats) == len(folds) else list(map(cell.scorer.score_records, repeats))
    context.results.summaries[step.cell] = {
        "test": {name: combine(name, tests, pooled, cell.job.basis) for name in cell.metrics},
        "train": {name: combine(name, trains, [], "mean") for name in cell.metrics} if trains else None,
        "fit_seconds": float(np.mean([fold.fit_seconds for fold in folds])),
        "predict_seconds": float(np.mean([fold.predict_seconds for fold in folds])),
    }
    for position, item in enumerate(cell.job.task.class_table(repeats)):
        context.results.add("classes", replace(step, fold=position), item=item)


def _training_scores(fold: AnyRow) -> Scores:
    own = {name.removeprefix(TRAIN_PREFIX): reason for name, reason in fold.undefined.items()}
    return Scores(fold.train, fold.undefined | own)
