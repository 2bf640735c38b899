"""From the outcome of a fit to the rows that are stored of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.arrays import Records
from foldwise.evaluation.data.labels import to_label
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.scores import TRAIN_PREFIX
from foldwise.evaluation.splits.folds import Fold
from foldwise.evaluation.tasks.task import CHUNK_ROWS, Prediction, Scorer, Task
from foldwise_worker.engine.fitting import Outcome


def make_tallies(scorer: Scorer, rows: Rows, fold: Fold, outcome: Outcome) -> list[Any]:
    """The tally of the test part and, if they were predicted, of the training rows."""
    sides = ((fold.test, outcome.test), (fold.train, outcome.train))
    return [
        scorer.tally(rows.y[part], prediction.predicted, prediction.scores, rows.weights_at(part))
        for part, prediction in sides
        if prediction
    ]


def fold_row(scorer: Scorer, rows: Rows, fold: Fold, outcome: Outcome) -> dict[str, Any]:
    test, *trained = scorer.finish(make_tallies(scorer, rows, fold, outcome))
    only_in_training = {
        TRAIN_PREFIX + name: reason
        for train in trained
        for name, reason in train.undefined.items()
        if test.undefined.get(name) != reason
    }
    return {
        "repeat": fold.repeat,
        "fold": fold.fold,
        "n_train": len(fold.train),
        "n_test": len(fold.test),
        "fit_seconds": outcome.fit_seconds,
        "predict_seconds": outcome.predict_seconds,
        "converged": outcome.converged,
        "test": test.values,
        "train": trained[0].values if trained else None,
        "undefined": test.undefined | only_in_training,
    }


def make_records(task: Task, rows: Rows, fold: Fold, prediction: Prediction) -> Records:
    records = np.empty(len(fold.test), dtype=task.record_type)
    records["row"], records["actual"] = rows.numbers[fold.test], rows.y[fold.test]
    records["predicted"], records["scores"] = prediction.predicted, prediction.scores
    if rows.weights is not None:
        records["weight"] = rows.weights[fold.test]
    return records


def prediction_rows(task: Task, rows: Rows, fold: Fold, prediction: Prediction) -> Iterator[dict[str, Any]]:
    records = make_records(task, rows, fold, prediction)
    for chunk, start in enumerate(range(0, len(records), CHUNK_ROWS)):
        span = slice(start, start + CHUNK_ROWS)
        key = {"repeat": fold.repeat, "fold": fold.fold, "chunk": chunk}
        yield key | {"ids": _read_ids(rows, fold, span), "packed": records[span].tobytes()}


def _read_ids(rows: Rows, fold: Fold, span: slice) -> list[Any] | None:
    if rows.ids is None:
        return None
    ids = rows.ids.take(fold.test[span]).to_pylist()
    return [value if value is None or isinstance(value, str) else to_label(value) for value in ids]
