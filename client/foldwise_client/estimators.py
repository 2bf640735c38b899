"""Fits a user's estimator on each fold, on this machine, and gives its table of predictions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import joblib
import numpy as np
import pyarrow as pa
import sklearn
from numpy.typing import NDArray
from sklearn.base import clone

from foldwise_client import frames
from foldwise_client.folds import Fold
from foldwise_client.inspection import find_group_keyword, find_weight_keyword
from foldwise_client.problems import Problem

# By the method that gives scores, the score of a class that the training part lacks.
_SCORE_OF_UNSEEN = {"predict_proba": 0.0, "decision_function": float(np.finfo(np.float64).min)}


class _Answers(NamedTuple):
    """What one fit says of its test rows."""

    predicted: NDArray[Any]  # Numbers, or positions among the classes.
    method: str | None = None
    scores: NDArray[np.float64] | None = None  # Rows × classes.


def predict_folds(
    estimator: Any, problems: Sequence[Problem], n_jobs: int, on_fit: Callable[[int], object]
) -> pa.Table:
    """The table that the kind `predictions` takes. `on_fit` is told how many fits are done."""
    work = [(problem, fold) for problem in problems for fold in problem.dataset.folds]
    # A single fit stays in this process, where it may use every core.
    parallel = joblib.Parallel(n_jobs if len(work) > 1 else 1, return_as="generator")
    answers: list[_Answers] = []
    for answer in parallel(_prepare_fit(estimator, problem, fold) for problem, fold in work):
        answers.append(answer)
        on_fit(len(answers))
    # Scores of two kinds, as a search over learners may give, cannot be read together.
    has_scores = len({answer.method for answer in answers}) == 1
    labels = dict.fromkeys(label for problem in problems for label in problem.dataset.labels or [])
    table = pa.concat_tables(
        pa.table(dict(_list_columns(problem, fold, answer, list(labels) if has_scores else [])))
        for (problem, fold), answer in zip(work, answers)
    )
    return table.combine_chunks()


def _prepare_fit(estimator: Any, problem: Problem, fold: Fold) -> Any:
    keywords = {
        keyword: by_row[fold.train]
        for find_keyword, by_row in (
            (find_weight_keyword, problem.weights),
            (find_group_keyword, problem.groups),
        )
        if by_row is not None and (keyword := find_keyword(estimator))
    }
    tested = problem.x_of_test_file if fold.tests_other_file else problem.x
    y, config = problem.y[fold.train], sklearn.get_config()
    return joblib.delayed(_fit)(
        clone(estimator), problem.x, y, keywords, tested, fold, problem.classes, config
    )


def _fit(
    model: Any,
    x: Any,
    y: NDArray[Any],
    keywords: dict[str, Any],
    tested: Any,
    fold: Fold,
    classes: list[Any] | None,
    config: dict[str, Any],
) -> _Answers:
    with sklearn.config_context(**config):
        model.fit(frames.take_rows(x, fold.train), y, **keywords)
        rows = frames.take_rows(tested, fold.test)
        predicted = np.asarray(model.predict(rows)).reshape(len(fold.test))
        if classes is None:
            return _Answers(_check_finite(predicted, "predict"))
        codes = _find_classes(predicted, classes)
        method = next((method for method in _SCORE_OF_UNSEEN if hasattr(model, method)), None)
        if method is None:
            return _Answers(codes)
        given = _check_finite(getattr(model, method)(rows), method)
    given = np.column_stack((-given, given)) if given.ndim == 1 else given
    seen = _find_classes(np.asarray(getattr(model, "classes_", np.unique(y))), classes)
    if given.shape[1] != len(seen):  # One value for each pair of classes.
        return _Answers(codes)
    scores = np.full((len(codes), len(classes)), _SCORE_OF_UNSEEN[method])
    scores[:, seen] = given
    return _Answers(codes, method, scores)


def _check_finite(values: Any, method: str) -> NDArray[np.float64]:
    numbers = np.asarray(values, dtype=np.float64)
    if not np.isfinite(numbers).all():
        raise ValueError(f"`{method}` gave NaN or infinity.")
    return numbers


def _find_classes(values: NDArray[Any], classes: list[Any]) -> NDArray[np.int32]:
    positions = {value: position for position, value in enumerate(classes)}
    try:
        return np.array([positions[value] for value in values.tolist()], dtype=np.int32)
    except KeyError as unknown:
        raise ValueError(f"It predicted {unknown}, which is none of the classes {classes[:12]}.") from None


def _list_columns(
    problem: Problem, fold: Fold, answers: _Answers, scored: Sequence[str]
) -> Iterator[tuple[str, Any]]:
    count, labels = len(fold.test), problem.dataset.labels
    # As dictionaries, names and labels such as "1" or "NA" stay text.
    yield "dataset", pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [problem.dataset.name])
    yield "split", pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [fold.split])
    yield "repeat", np.full(count, fold.repeat)
    yield "fold", np.full(count, fold.fold)
    yield "row", fold.test
    yield (
        "predicted",
        pa.DictionaryArray.from_arrays(answers.predicted, labels) if labels else answers.predicted,
    )
    if labels and answers.scores is not None:
        by_label = dict(zip(labels, answers.scores.T))
        for label in scored:
            yield f"score_{label}", by_label.get(label, pa.nulls(count, pa.float64()))
