"""Fits a user's estimator on each fold, on this machine, and gives its table of predictions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import joblib
import numpy as np
import pyarrow as pa
import sklearn
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.utils.validation import has_fit_parameter

from foldwise_client import frames
from foldwise_client.errors import Refused
from foldwise_client.folds import Fold
from foldwise_client.problems import Problem

# By the method that gives scores, the score of a class that the training part lacks.
_SCORE_OF_UNSEEN = {"predict_proba": 0.0, "decision_function": float(np.finfo(np.float64).min)}


class _Answers(NamedTuple):
    """What one fit says of its test rows."""

    predicted: NDArray[Any]  # Numbers, or positions among the classes.
    method: str | None = None
    scores: NDArray[np.float64] | None = None  # Rows × classes.


def check_estimator(name: str, estimator: Any, problem: Problem, pointer: str) -> None:
    """Refuse an estimator that does not suit the dataset, before any is fitted."""
    spec, has_classes = problem.dataset.spec, problem.classes is not None
    if isinstance(estimator, BaseEstimator) and (is_regressor if has_classes else is_classifier)(estimator):
        kind, read_as, task = (
            ("regressor", "classes", "regression")
            if has_classes
            else ("classifier", "numbers", "classification")
        )
        raise Refused.at(
            pointer,
            f'"{name}" is a {kind}, and "{spec["target"]}" is read as {read_as}. '
            f'Give task="{task}", or another estimator.',
        )
    if problem.shifted_from is not None and _count_positions(estimator) > problem.shifted_from:
        raise Refused.at(
            pointer,
            f'"{name}" picks columns by position, and is given only the features, which start '
            f"{list(problem.x.columns)[:5]}. Their positions differ from those in the frame. Pick columns by name.",
        )
    if problem.weights is not None and _find_weight_keyword(estimator) is None:
        raise Refused.at(
            pointer,
            f'The `fit` of "{name}" takes no sample_weight, so it would ignore "{spec["weight"]}". '
            "Use an estimator that takes one, or leave `weight` out.",
        )


def _count_positions(estimator: Any) -> int:
    """How many of the first columns an estimator's first step picks from by their positions."""
    if hasattr(estimator, "steps"):
        return _count_positions(estimator.steps[0][1])
    if hasattr(estimator, "refit") or isinstance(estimator, TransformedTargetRegressor):
        return _count_positions(
            getattr(estimator, "estimator", None) or getattr(estimator, "regressor", None)
        )
    if not isinstance(estimator, ColumnTransformer):
        return 0
    picked: list[Any] = []
    for _, _, columns in estimator.transformers:
        is_span = isinstance(columns, slice) and isinstance(columns.stop, int)
        picked += range(columns.stop) if is_span else np.ravel(columns).tolist()
    return max((position + 1 for position in picked if type(position) is int), default=0)


def _find_weight_keyword(estimator: Any) -> str | None:
    """The keyword by which `fit` hands the rows' weights to the learner, or None if it takes none."""
    if sklearn.get_config().get("enable_metadata_routing") or has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if hasattr(estimator, "steps"):
        step, last = estimator.steps[-1]
        keyword = _find_weight_keyword(last)
        return keyword and f"{step}__{keyword}"
    if isinstance(estimator, TransformedTargetRegressor):
        return "sample_weight" if estimator.regressor is None else _find_weight_keyword(estimator.regressor)
    if hasattr(estimator, "estimators"):  # Voting and stacking hand them to each member's own `fit`.
        members = (member for _, member in estimator.estimators if member != "drop")
        return (
            "sample_weight" if all(has_fit_parameter(member, "sample_weight") for member in members) else None
        )
    # A search hands its keywords to the estimator that it tunes.
    return _find_weight_keyword(estimator.estimator) if hasattr(estimator, "refit") else None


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
    weights = problem.weights
    keywords = {} if weights is None else {_find_weight_keyword(estimator): weights[fold.train]}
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
