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
from foldwise_worker.diagnostics.subject import Piece, Subject

_REPEATS = 5


def importance(subject: Subject) -> Piece:
    folds, rows, sign = subject.each_fold(), subject.rows, METRICS[subject.metric].sign
    columns = matrix_columns(rows.data.roles, rows.source)
    actual = [rows.y[it.fold.test] for it in folds]
    answers: list[Iterable[list[Prediction]]] = [_answers(it) for it in folds]
    if len(folds) > 1:
        # Keeping the answers of every fold takes less than keeping their models.
        size = 8 * (1 + len(rows.classes)) * sum(map(len, actual)) * _REPEATS * len(columns)
        subject.workspace.machine.reserve(
            size, "pooling the shuffled predictions", "Use `sample` or fewer `features`"
        )
        answers = [list(it) for it in answers]
    scores = (
        [subject.score(actual, of_shuffle) for of_shuffle in zip(*of_column, strict=True)]
        for of_column in zip(*answers, strict=True)
    )
    (whole,) = next(scores)
    if whole is None:
        subject.notes.append(f"Folds in which {subject.metric} is undefined are left out.")
        return Piece({"losses": {}})
    losses = ([sign * (whole - it) for it in own if it is not None] for own in scores)
    return Piece({"losses": {column.name: own for column, own in zip(columns, losses, strict=True)}})


def _answers(subject: Subject) -> Iterator[list[Prediction]]:
    """On a fold's test rows as they are, and then on each column's shuffles."""
    encoded = subject.prepare([step for step in subject.pipeline.steps if step.kind.roles], subject.fold)
    predict, x = _fit(subject, encoded.x_fit, encoded.y_fit), encoded.x["test"]
    yield [predict(x)]
    copies, shuffled = np.tile(x, (_REPEATS, 1)), _shuffles(len(x), subject.seed)
    for block in _blocks(subject):
        subject.on_new_fit()
        copies[:, block] = x[shuffled, block]
        made = predict(copies)
        yield list(map(Prediction, np.split(made.predicted, _REPEATS), np.split(made.scores, _REPEATS)))
        copies[:, block] = np.tile(x[:, block], (_REPEATS, 1))


def _fit(subject: Subject, x: Floats, y: Codes) -> Callable[[Floats], Prediction]:
    reducers = [step.estimator.build() for step in subject.pipeline.steps if step.kind.roles is None]
    for reducer in reducers:
        x = reducer.fit_transform(x, y)
    ask = subject.fit(x, y)

    def predict(encoded: Floats) -> Prediction:
        for reducer in reducers:
            encoded = reducer.transform(encoded)
        return ask(encoded)

    return predict


def _shuffles(rows: int, seed: int) -> Codes:
    """One order of the rows for each repeat, end to end. As in scikit-learn, each shuffles the one before."""
    random = np.random.RandomState(np.random.RandomState(seed).randint(2**31))
    shuffle, orders = np.arange(rows), [np.arange(rows)]
    for _ in range(_REPEATS):
        random.shuffle(shuffle)
        orders.append(orders[-1][shuffle])
    return np.concatenate(orders[1:])


def _blocks(subject: Subject) -> list[slice]:
    """Each source column's place among the encoded ones. One with no training value has none."""
    widths = encoded_widths(subject.rows, subject.fold.train)
    return [slice(end - width, end) for width, end in zip(widths, np.cumsum(widths), strict=True)]
