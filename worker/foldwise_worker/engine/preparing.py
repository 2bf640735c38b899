"""Prepares a fold: every step is fitted on the training part alone.

Columns stay column-major, as scikit-learn keeps those of a DataFrame. Sums then run in the same order
and give the same bits, which matters to nearest neighbours wherever distances tie.
"""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats, Targets
from foldwise.catalog.estimator import Estimator, load_class
from foldwise.catalog.learners import LEARNERS
from foldwise.catalog.roles import Role
from foldwise.evaluation.pipeline import PipelineStep
from foldwise.evaluation.tasks import AnyTask
from foldwise.spec.experiment import Engine
from foldwise_worker.engine.kernels.loading import load_kernels
from foldwise_worker.engine.transformers import build_quick

Side = Literal["test", "train"]
TimedValues = dict[Hashable, tuple[Any, float]]  # Each with the seconds that it took to make.


@dataclass(frozen=True)
class Features:
    """A table's features, each array as columns × rows."""

    numbers: Floats
    categories: Codes  # In the order of their values, with missing last.
    has_gaps: NDArray[np.bool_]  # For each column in `numbers`.
    roles: str  # For each column in `numbers`.

    @cached_property
    def can_be_squared(self) -> bool:
        """Whether the numbers are so small that no sum of their squares overflows."""
        return bool(max(np.nanmax(self.numbers, initial=0), -np.nanmin(self.numbers, initial=0)) < 1e100)


@dataclass(frozen=True)
class PreparedFold:
    """A fold after the pipeline steps. It holds no test label, so no model can see one."""

    x_fit: Floats
    y_fit: Targets
    x: dict[Side, Floats]  # What to predict.
    task: AnyTask
    seconds: float = 0.0
    shared: dict[str, TimedValues] = field(default_factory=dict)  # By fitters of different families.
    weights: Floats | None = None  # Of the training rows, for the learner alone.

    @property
    def classes(self) -> int:
        return len(self.task.classes)


def import_learners() -> None:
    """Load every learner and the usual steps, so that no fit pays for an import in its time or its timeout."""
    for learners in LEARNERS.values():
        for learner in learners.values():
            # Other packages are large, and are loaded by the first job that needs them.
            if not learner.distributions:
                load_class(learner.estimator)
    for module in ("impute", "feature_selection", "decomposition", "compose"):
        import_module(f"sklearn.{module}")
    load_kernels()


def prepare(
    steps: Sequence[PipelineStep],
    features: Features,
    train: Codes,
    y_train: Targets,
    test: Codes,
    task: AnyTask,
    engine: Engine = "stock",
) -> PreparedFold:
    """What the steps of `Pipeline.build` would give, without its copies, and ready for any learner."""
    started, blocks = time.perf_counter(), []
    build = build_quick if engine == "fast" and features.can_be_squared else Estimator.build
    if len(features.numbers):
        blocks.append(_prepare_numbers(steps, features, train, y_train, test, build))
    if len(features.categories):
        x_fit, x_test = _take_rows(features.categories, train), _take_rows(features.categories, test)
        for step in steps:
            if Role.CATEGORY in (step.kind.roles or ""):
                encoder = build(step.estimator)
                x_fit, x_test = encoder.fit_transform(x_fit, y_train), encoder.transform(x_test)
        blocks.append((x_fit, x_test))
    x_fit, x_test = (np.hstack(side) if len(side) > 1 else side[0] for side in zip(*blocks, strict=True))
    x_train = x_fit
    for step in steps:
        if step.kind.roles is None:
            transformer = step.estimator.build()
            # PCA's fit_transform and transform round differently, and a pipeline uses both.
            x_fit = transformer.fit_transform(x_fit, y_train)
            x_train, x_test = transformer.transform(x_train), transformer.transform(x_test)
    return PreparedFold(
        x_fit, y_train, {"test": x_test, "train": x_train}, task, time.perf_counter() - started
    )


def prepare_without_features(
    y_fit: Targets, n_train: int, n_test: int, task: AnyTask, weights: Floats | None = None
) -> PreparedFold:
    x: dict[Side, Floats] = {"test": np.empty((n_test, 0)), "train": np.empty((n_train, 0))}
    return PreparedFold(np.empty((len(y_fit), 0)), y_fit, x, task, weights=weights)


def _take_rows(columns: NDArray[Any], rows: Codes) -> NDArray[Any]:
    return columns.take(rows, axis=1).T


def _prepare_numbers(
    steps: Sequence[PipelineStep],
    features: Features,
    train: Codes,
    y_train: Targets,
    test: Codes,
    build: Callable[[Estimator], Any],
) -> tuple[Floats, Floats]:
    x_train, x_test = _take_rows(features.numbers, train), _take_rows(features.numbers, test)
    has_gaps, roles = features.has_gaps, np.frombuffer(features.roles.encode(), "S1")
    # A column with no value to learn from is left out, as an imputer would leave it out.
    if has_gaps.any() and not (kept := ~np.isnan(x_train).all(axis=0)).all():
        x_train, x_test, has_gaps, roles = x_train[:, kept], x_test[:, kept], has_gaps[kept], roles[kept]
    for step in steps:
        chosen = np.zeros(len(roles), dtype=bool)
        for role in step.kind.roles or "":
            chosen |= roles == role.encode()
        if (chosen := chosen & has_gaps if step.kind.fills_gaps else chosen).any():
            columns, transformer = slice(None) if chosen.all() else chosen, build(step.estimator)
            # Most of scikit-learn's transformers then work in place.
            transformer.copy = False
            x_train[:, columns] = transformer.fit_transform(np.asfortranarray(x_train[:, columns]), y_train)
            x_test[:, columns] = transformer.transform(x_test[:, columns])
    return x_train, x_test
