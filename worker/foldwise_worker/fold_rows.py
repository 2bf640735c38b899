"""From the outcome of a fit to the rows that are stored of it, and back."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.planning.folds import Fold
from foldwise.planning.labels import label_of
from foldwise.planning.rows import Rows
from foldwise.spec.metrics import Records
from foldwise.store.packing import CHUNK_ROWS, record_type
from foldwise_worker.analysis.summary import FoldScores
from foldwise_worker.engine.fitting import Outcome
from foldwise_worker.engine.plain import Prediction
from foldwise_worker.engine.scoring import Scorer, Scores, Tally

_TRAIN_PREFIX = "train."


def tallies_of(scorer: Scorer, rows: Rows, fold: Fold, outcome: Outcome) -> list[Tally]:
    sides = ((fold.test, outcome.test), (fold.train, outcome.train))
    return [scorer.tally(rows.y[part], it.predicted, it.scores) for part, it in sides if it]


def fold_row(scorer: Scorer, rows: Rows, fold: Fold, outcome: Outcome) -> dict[str, Any]:
    test, *trained = scorer.finish(tallies_of(scorer, rows, fold, outcome))
    only_in_training = {
        _TRAIN_PREFIX + name: reason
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


def fold_scores(test: Any, train: Any, undefined: dict[str, str], fit: float, predict: float) -> FoldScores:
    if train is None:
        return FoldScores(Scores(test, undefined), None, fit, predict)
    of_training = undefined | {name.removeprefix(_TRAIN_PREFIX): reason for name, reason in undefined.items()}
    return FoldScores(Scores(test, undefined), Scores(train, of_training), fit, predict)


def records_of(rows: Rows, fold: Fold, prediction: Prediction) -> Records:
    records = np.empty(len(fold.test), dtype=record_type(len(rows.classes)))
    records["row"], records["actual"] = rows.numbers[fold.test], rows.y[fold.test]
    records["predicted"], records["scores"] = prediction.predicted, prediction.scores
    return records


def prediction_rows(rows: Rows, fold: Fold, prediction: Prediction) -> Iterator[dict[str, Any]]:
    records = records_of(rows, fold, prediction)
    for chunk, start in enumerate(range(0, len(records), CHUNK_ROWS)):
        piece = slice(start, start + CHUNK_ROWS)
        where = {"repeat": fold.repeat, "fold": fold.fold, "chunk": chunk}
        yield where | {"ids": _ids(rows, fold, piece), "packed": records[piece].tobytes()}


def _ids(rows: Rows, fold: Fold, piece: slice) -> list[Any] | None:
    if rows.ids is None:
        return None
    ids = rows.ids.take(fold.test[piece]).to_pylist()
    return [it if it is None or isinstance(it, str) else label_of(it) for it in ids]
