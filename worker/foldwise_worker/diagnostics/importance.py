"""How much the score on held-out rows worsens when one source column is shuffled.

Imputing, scaling and encoding treat each column alone, so a fold is encoded once and a column's encoded block is
shuffled. The shuffles are those of sklearn.inspection.permutation_importance.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from foldwise.planning.columns import columns_with
from foldwise.planning.job import Role
from foldwise.planning.recipes import MOST_CATEGORIES
from foldwise.spec.metrics import METRICS, Codes, Floats
from foldwise_worker.diagnostics.subject import Piece, Subject
from foldwise_worker.engine.parts import build
from foldwise_worker.engine.plain import Prediction

_REPEATS = 5


def importance(subject: Subject) -> Piece:
    fold, y = subject.fold, subject.rows.y
    encoded = subject.prepare(replace(subject.recipe.preparation, reduce=()), fold)
    predict, x, actual = _fit(subject, encoded.x_fit, y[fold.train]), encoded.x["test"], y[fold.test]

    def scores_of(copies: Floats) -> list[float | None]:
        subject.on_new_fit()
        made, count = predict(copies), len(copies) // len(x)
        each = zip(np.split(made.predicted, count), np.split(made.scores, count), strict=True)
        return [subject.score(actual, *it) for it in each]

    (whole,) = scores_of(x)
    if whole is None:
        subject.notes.append(f"Folds in which {subject.metric} is undefined are left out.")
        return Piece({"losses": {}})
    copies, shuffled = np.tile(x, (_REPEATS, 1)), _shuffles(len(x), subject.seed)
    losses, sign = {}, METRICS[subject.metric].sign
    for name, block in _blocks(subject):
        copies[:, block] = x[shuffled, block]
        losses[name] = [sign * (whole - score) for score in scores_of(copies) if score is not None]
        copies[:, block] = np.tile(x[:, block], (_REPEATS, 1))
    return Piece({"losses": losses})


def _fit(subject: Subject, x: Floats, y: Codes) -> Callable[[Floats], Prediction]:
    reducers = [build(step) for step in subject.recipe.preparation.reduce]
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


def _blocks(subject: Subject) -> Iterator[tuple[str, slice]]:
    """Each source column, and its place among the encoded ones. One with no training value has none."""
    rows, train = subject.rows, subject.fold.train
    features = subject.workspace.table(subject.cell).features
    widths = [int(not np.isnan(line[train]).all()) for line in features.numbers]
    widths += [min(len(np.unique(line[train])), MOST_CATEGORIES) for line in features.categories]
    columns = columns_with(rows.data.roles, rows.source, Role.NUMBER, Role.ZERO_ONE)
    columns += columns_with(rows.data.roles, rows.source, Role.CATEGORY)
    for column, width, end in zip(columns, widths, np.cumsum(widths), strict=True):
        yield column.name, slice(end - width, end)
