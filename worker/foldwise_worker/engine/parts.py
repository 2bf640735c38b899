"""Prepares a fold: every step is fitted on the training part alone.

Columns stay column-major, as scikit-learn keeps those of a DataFrame. Sums then run in the same order
and give the same bits, which nearest neighbours feel wherever distances tie.
"""

import time
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from foldwise.planning.recipes import Preparation, Step
from foldwise.spec.learners import LEARNERS
from foldwise.spec.metrics import Codes, Floats

Side = Literal["test", "train"]


@dataclass(frozen=True)
class Features:
    """One line for each column."""

    numbers: Floats
    categories: Codes  # In the order of their values, with missing last.
    has_gaps: NDArray[np.bool_]  # Of each line of `numbers`.
    is_scaled: NDArray[np.bool_]


@dataclass(frozen=True)
class Part:
    """A prepared fold. It holds no test label, so no model can see one."""

    x_fit: Floats
    y_fit: Codes
    x: dict[Side, Floats]  # What to predict.
    classes: int
    seconds: float = 0.0


def build(step: Step) -> Any:
    return _class_at(step.path)(**step.args)


def import_learners() -> None:
    """So that no fit pays for an import, in its time or against its timeout."""
    for learner in LEARNERS.values():
        _class_at(learner.estimator)
    for module in ("impute", "feature_selection", "decomposition"):
        import_module(f"sklearn.{module}")


@cache
def _class_at(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


def prepare(
    recipe: Preparation, features: Features, train: Codes, y_train: Codes, test: Codes, classes: int
) -> Part:
    started = time.perf_counter()
    blocks = []
    if len(features.numbers):
        blocks.append(_numbers(recipe, features, train, test))
    if len(features.categories):
        encoder = build(recipe.encode)
        fitted = encoder.fit_transform(_rows(features.categories, train))
        blocks.append((fitted, encoder.transform(_rows(features.categories, test))))
    x_fit, x_test = (np.hstack(side) if len(side) > 1 else side[0] for side in zip(*blocks, strict=True))
    x_train = x_fit
    for step in recipe.reduce:
        reducer = build(step)
        # PCA's fit_transform and transform round differently, and a pipeline uses both.
        x_fit, x_train, x_test = (
            reducer.fit_transform(x_fit, y_train),
            *map(reducer.transform, (x_train, x_test)),
        )
    return Part(x_fit, y_train, {"test": x_test, "train": x_train}, classes, time.perf_counter() - started)


def without_features(y_fit: Codes, n_train: int, n_test: int, classes: int) -> Part:
    x: dict[Side, Floats] = {"test": np.empty((n_test, 0)), "train": np.empty((n_train, 0))}
    return Part(np.empty((len(y_fit), 0)), y_fit, x, classes)


def _rows(lines: NDArray[Any], rows: Codes) -> NDArray[Any]:
    return lines.take(rows, axis=1).T


def _numbers(recipe: Preparation, features: Features, train: Codes, test: Codes) -> tuple[Floats, Floats]:
    x_train, x_test = _rows(features.numbers, train), _rows(features.numbers, test)
    has_gaps, is_scaled = features.has_gaps, features.is_scaled
    if has_gaps.any():
        # The imputer drops a column that it has no value for.
        kept = ~np.isnan(x_train).all(axis=0)
        if not kept.all():
            x_train, x_test, has_gaps, is_scaled = (
                x_train[:, kept],
                x_test[:, kept],
                has_gaps[kept],
                is_scaled[kept],
            )
        _transform(recipe.impute, x_train, x_test, has_gaps)
    if recipe.scale:
        _transform(recipe.scale, x_train, x_test, is_scaled)
    return x_train, x_test


def _transform(step: Step, x_train: Floats, x_test: Floats, chosen: NDArray[np.bool_]) -> None:
    if not chosen.any():
        return
    columns = slice(None) if chosen.all() else chosen
    transformer = build(step)
    transformer.copy = False
    x_train[:, columns] = transformer.fit_transform(np.asfortranarray(x_train[:, columns]))
    x_test[:, columns] = transformer.transform(x_test[:, columns])
