"""How much the score on held-out rows worsens when one source column is shuffled.

Imputing, scaling and encoding treat each column alone, so a fold is encoded once and a column's encoded block is
shuffled. The shuffles are those of sklearn.inspection.permutation_importance.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from foldwise.arrays import Codes, Floats
from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.data.columns import matrix_columns
from foldwise.evaluation.data.widths import encoded_widths
from foldwise.evaluation.tasks.task import Prediction
from foldwise_worker.diagnostics.context import DiagnosticContext, Piece
from foldwise_worker.engine.preparing import PreparedFold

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
    encoded = context.prepare([step for step in context.pipeline.steps if step.kind.roles], context.fold)
    predict, x = _fit(context, encoded), encoded.x["test"]
    yield [predict(x)]
    copies, shuffled = np.tile(x, (_REPEATS, 1)), _make_shuffles(len(x), context.seed)
    for block in _find_column_blocks(context):
        context.on_new_fit()
        copies[:, block] = x[shuffled, block]
        together = predict(copies)
        yield list(
            map(Prediction, np.split(together.predicted, _REPEATS), np.split(together.scores, _REPEATS))
        )
        copies[:, block] = np.tile(x[:, block], (_REPEATS, 1))


def _fit(context: DiagnosticContext, encoded: PreparedFold) -> Callable[[Floats], Prediction]:
    x, y = encoded.x_fit, encoded.y_fit
    reducers = [step.estimator.build() for step in context.pipeline.steps if step.kind.roles is None]
    for reducer in reducers:
        x = reducer.fit_transform(x, y)
    predict_reduced = context.fit(x, y, encoded.weights)

    def predict(new_x: Floats) -> Prediction:
        for reducer in reducers:
            new_x = reducer.transform(new_x)
        return predict_reduced(new_x)

    return predict


def _make_shuffles(rows: int, seed: int) -> Codes:
    """One order of the rows for each repeat, end to end. As in scikit-learn, each shuffles the one before."""
    random = np.random.RandomState(np.random.RandomState(seed).randint(2**31))
    shuffle, orders = np.arange(rows), [np.arange(rows)]
    for _ in range(_REPEATS):
        random.shuffle(shuffle)
        orders.append(orders[-1][shuffle])
    return np.concatenate(orders[1:])


def _find_column_blocks(context: DiagnosticContext) -> list[slice]:
    """Each source column's place among the encoded ones. One with no training value has none."""
    widths = encoded_widths(context.rows, context.fold.train)
    return [slice(end - width, end) for width, end in zip(widths, np.cumsum(widths), strict=True)]
