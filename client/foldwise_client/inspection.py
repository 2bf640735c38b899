"""Looks inside a user's estimator: whether it suits a dataset, and how its `fit` takes weights and groups."""

from __future__ import annotations

from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.utils.validation import has_fit_parameter

from foldwise_client.errors import Refused
from foldwise_client.problems import Problem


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
    if problem.shifted_from is not None and (_count_positions(estimator) or 0) > problem.shifted_from:
        raise Refused.at(
            pointer,
            f'"{name}" picks columns by position, and is given only the features, which start '
            f"{list(problem.x.columns)[:5]}. Their positions differ from those in the frame. Pick columns by name.",
        )
    if problem.weights is not None and find_weight_keyword(estimator) is None:
        raise Refused.at(
            pointer,
            f'The `fit` of "{name}" takes no sample_weight for its learner, so it would ignore "{spec["weight"]}". '
            "Use an estimator that takes one, or leave `weight` out.",
        )


def _count_positions(estimator: Any) -> int | None:
    """How many of the first columns an estimator picks from by position, or None if it has no ColumnTransformer."""
    if isinstance(estimator, ColumnTransformer):
        picked: list[Any] = []
        for _, _, columns in estimator.transformers:
            is_span = isinstance(columns, slice) and isinstance(columns.stop, int)
            picked += range(columns.stop) if is_span else np.ravel(columns).tolist()
        return max((position + 1 for position in picked if type(position) is int), default=0)
    counts = [count for count in map(_count_positions, _list_parts(estimator)) if count is not None]
    # In a pipeline, positions after the first such step count that step's own columns.
    return max(counts[:1] if hasattr(estimator, "steps") else counts, default=None)


def _list_parts(estimator: Any) -> list[Any]:
    """The estimators inside one that get its features: a wrapped one, an ensemble's members, or steps."""
    parts = []
    for name, value in estimator.get_params(deep=False).items():
        if isinstance(value, (list, tuple)):
            parts += [named[1] for named in value if isinstance(named, tuple) and named[1:]]
        elif name != "final_estimator":
            parts.append(value)
    return [part for part in parts if isinstance(part, BaseEstimator)]


def find_weight_keyword(estimator: Any) -> str | None:
    """The keyword by which `fit` hands the rows' weights to the learner, or None if it takes none."""
    if _routes_metadata():
        return "sample_weight"
    if isinstance(
        estimator, CalibratedClassifierCV
    ):  # It takes weights even if only the calibration can use them.
        learners = _list_parts(estimator)
        return (
            "sample_weight"
            if all(has_fit_parameter(learner, "sample_weight") for learner in learners)
            else None
        )
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if hasattr(estimator, "steps"):
        step, last = estimator.steps[-1]
        keyword = find_weight_keyword(last)
        return keyword and f"{step}__{keyword}"
    if isinstance(estimator, TransformedTargetRegressor):
        return "sample_weight" if estimator.regressor is None else find_weight_keyword(estimator.regressor)
    if hasattr(estimator, "estimators"):  # Voting and stacking hand them to each member's own `fit`.
        members = (member for _, member in estimator.estimators if member != "drop")
        return (
            "sample_weight" if all(has_fit_parameter(member, "sample_weight") for member in members) else None
        )
    # A search hands its keywords to the estimator that it tunes.
    return find_weight_keyword(estimator.estimator) if hasattr(estimator, "refit") else None


def find_group_keyword(estimator: Any) -> str | None:
    """The keyword by which `fit` hands the rows' groups to a search that splits by them, if it has one."""
    if hasattr(estimator, "steps"):
        step, last = estimator.steps[-1]
        keyword = find_group_keyword(last)
        return keyword if _routes_metadata() or not keyword else f"{step}__{keyword}"
    return "groups" if "Group" in type(getattr(estimator, "cv", None)).__name__ else None


def _routes_metadata() -> bool:
    return bool(sklearn.get_config().get("enable_metadata_routing"))
