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


def tallies_of(scorer: Scorer, rows: Rows, fold: Fold, outcome: Outcome) -> list[Any]:
    sides = ((fold.test, outcome.test), (fold.train, outcome.train))
    return [scorer.tally(rows.y[part], it.predicted, it.scores) for part, it in sides if it]


def fold_row(scorer: Scorer, rows: Rows, fold: Fold, outcome: Outcome) -> dict[str, Any]:
    test, *trained = scorer.finish(tallies_of(scorer, rows, fold, outcome))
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


def records_of(task: Task, rows: Rows, fold: Fold, prediction: Prediction) -> Records:
    records = np.empty(len(fold.test), dtype=task.record_type)
    records["row"], records["actual"] = rows.numbers[fold.test], rows.y[fold.test]
    records["predicted"], records["scores"] = prediction.predicted, prediction.scores
    return records


def prediction_rows(task: Task, rows: Rows, fold: Fold, prediction: Prediction) -> Iterator[dict[str, Any]]:
    records = records_of(task, rows, fold, prediction)
    for chunk, start in enumerate(range(0, len(records), CHUNK_ROWS)):
        piece = slice(start, start + CHUNK_ROWS)
        where = {"repeat": fold.repeat, "fold": fold.fold, "chunk": chunk}
        yield where | {"ids": _ids(rows, fold, piece), "packed": records[piece].tobytes()}


def _ids(rows: Rows, fold: Fold, piece: slice) -> list[Any] | None:
    if rows.ids is None:
        return None
    ids = rows.ids.take(fold.test[piece]).to_pylist()
    return [it if it is None or isinstance(it, str) else to_label(it) for it in ids]
