"""How much the score on held-out rows worsens when one source column is shuffled.

Imputing, scaling and encoding treat each column alone, so a fold is encoded once and a column's encoded block is
shuffled. The shuffles are those of sklearn.inspection.permutation_importance.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from foldwise.arrays import Codes, Floats
from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.data.columns import matrix_columns
from foldwise.evaluation.tasks.task import Prediction
from foldwise_worker.diagnostics.context import DiagnosticContext, Piece

_REPEATS = 5


def importance(context: DiagnosticContext) -> Piece:
    folds, rows, sign = context.split_by_fold(), context.rows, METRICS[context.metric].sign
    columns = matrix_columns(rows.data.roles, rows.source)
    tested = [fold_context.fold.test for fold_context in folds]
    predictions: list[Iterable[list[Prediction]]] = [
        _predict_shuffles(fold_context) for fold_context in folds
    ]
    if len(folds) > 1:
        # Keeping the predictions of every fold takes less than keeping their models.
        size = 8 * (1 + len(rows.classes)) * sum(map(len, tested)) * _REPEATS * len(columns)
        context.workspace.machine.reserve(
            size, "pooling the shuffled predictions", "Use `sample` or fewer `features`"
        )
        predictions = [list(of_fold) for of_fold in predictions]
    scores = (
        [context.score(tested, of_shuffle) for of_shuffle in zip(*of_column, strict=True)]
        for of_column in zip(*predictions, strict=True)
    )
    (unshuffled,) = next(scores)
    if unshuffled is None:
        context.notes.append(f"Folds in which {context.metric} is undefined are left out.")
        return Piece({"losses": {}})
    losses = ([sign * (unshuffled - score) for score in values if score is not None] for values in scores)
    return Piece({"losses": {column.name: values for column, values in zip(columns, losses, strict=True)}})


def _predict_shuffles(context: DiagnosticContext) -> Iterator[list[Prediction]]:
    """The predictions for a fold's test rows as they are, and then with each column shuffled."""
    encoded, predict = context.fit_fold(context.fold)
    yield [predict(encoded.test)]
    ends, shuffled = np.cumsum(encoded.widths), _make_shuffles(len(context.fold.test), context.seed)
    blocks = [slice(end - width, end) for width, end in zip(encoded.widths, ends, strict=True)]
    shuffle = _shuffle_sparse if sparse.issparse(encoded.test) else _shuffle_dense
    for copies in shuffle(encoded.test, blocks, shuffled):
        context.on_new_fit()
        together = predict(copies)
        yield list(
            map(Prediction, np.split(together.predicted, _REPEATS), np.split(together.scores, _REPEATS))
        )


def _shuffle_dense(x: Floats, blocks: list[slice], shuffled: Codes) -> Iterator[Floats]:
    """For each block, a copy of the rows for each repeat, with that block shuffled. It is always the same array."""
    copies = np.tile(x, (_REPEATS, 1))
    for block in blocks:
        copies[:, block] = x[shuffled, block]
        yield copies
        copies[:, block] = np.tile(x[:, block], (_REPEATS, 1))


def _shuffle_sparse(x: Any, blocks: list[slice], shuffled: Codes) -> Iterator[Any]:
    copies = sparse.vstack([x] * _REPEATS)
    for block in blocks:
        yield sparse.hstack([copies[:, : block.start], x[:, block][shuffled], copies[:, block.stop :]], "csr")


def _make_shuffles(rows: int, seed: int) -> Codes:
    """One order of the rows for each repeat, end to end. As in scikit-learn, each shuffles the one before."""
    random = np.random.RandomState(np.random.RandomState(seed).randint(2**31))
    shuffle, orders = np.arange(rows), [np.arange(rows)]
    for _ in range(_REPEATS):
        random.shuffle(shuffle)
        orders.append(orders[-1][shuffle])
    return np.concatenate(orders[1:])
