"""Prepares a fold: every step is fitted on the training part alone.

Columns stay column-major, as scikit-learn keeps those of a DataFrame. Sums then run in the same order
and give the same bits, which matters to nearest neighbours wherever distances tie.
"""

import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from foldwise.arrays import Codes, Floats, Targets
from foldwise.catalog.estimator import Estimator, load_class
from foldwise.catalog.learners import LEARNERS
from foldwise.catalog.roles import Role
from foldwise.catalog.steps.dates import PARTS
from foldwise.evaluation.assembly import TrainingPart, adapt_step
from foldwise.evaluation.pipeline import PipelineStep
from foldwise.evaluation.steps.text import ReducedTfidf
from foldwise.evaluation.tasks import AnyTask
from foldwise.spec.experiment import Engine
from foldwise_worker.engine.kernels.loading import load_kernels
from foldwise_worker.engine.transformers import build_quick, count_encoded_columns
from foldwise_worker.engine.words import Texts

Side = Literal["test", "train"]
TimedValues = dict[Hashable, tuple[Any, float]]  # Each with the seconds that it took to make.


@dataclass(frozen=True)
class Features:
    """A table's features, each array as columns × rows."""

    numbers: Floats
    categories: Codes  # In the order of their values, with missing last.
    has_gaps: NDArray[np.bool_]  # For each column in `numbers`.
    roles: str  # For each column in `numbers`.
    texts: Sequence[Texts] = ()

    @property
    def all_roles(self) -> str:
        return self.roles + Role.CATEGORY * len(self.categories) + Role.TEXT * len(self.texts)

    def take_matrix(self, rows: Codes) -> NDArray[Any]:
        """Those rows as `Pipeline.fit` takes them."""
        blocks = [_take_rows(self.numbers, rows), _take_rows(self.categories, rows)]
        return np.column_stack([*blocks, *(texts.take(rows) for texts in self.texts)])

    @cached_property
    def can_be_squared(self) -> bool:
        """Whether the numbers are so small that no sum of their squares overflows."""
        return bool(max(np.nanmax(self.numbers, initial=0), -np.nanmin(self.numbers, initial=0)) < 1e100)


@dataclass(frozen=True)
class PreparedFold:
    """A fold after the pipeline steps. It holds no test label, so no model can see one.

    With text, its matrices may be sparse. With resampling, `x_fit` has other rows than the training part.
    """

    x_fit: Floats
    y_fit: Targets
    x: dict[Side, Floats]  # What to predict.
    task: AnyTask
    seconds: float = 0.0
    shared: dict[str, TimedValues] = field(default_factory=dict)  # By fitters of different families.
    weights: Floats | None = None  # Of the training rows, for the learner alone.
    arguments: Mapping[str, Any] = field(default_factory=dict)  # What the steps have to tell the learner.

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


@dataclass(frozen=True)
class Encoded:
    """Some features of a fold, after the steps that treat each alone."""

    fit: Any
    train: Any  # The same, unless a step gives the rows that it is fitted on other values than new rows.
    test: Any
    widths: list[int]  # The number of columns that each feature has become.


def prepare(
    steps: Sequence[PipelineStep],
    features: Features,
    part: TrainingPart,
    train: Codes,
    test: Codes,
    task: AnyTask,
    engine: Engine,
) -> PreparedFold:
    """What the steps of `Pipeline.fit` would give, without its copies, and ready for any learner.

    `part` tells of the rows `train`, and needs no matrix.
    """
    started = time.perf_counter()
    part, encoded = encode(steps, features, part, train, test, engine)
    x_train, x_test = encoded.train, encoded.test
    for step in (step.estimator.build() for step in steps if step.kind.roles is None):
        if hasattr(step, "adjust"):
            part = step.adjust(part)
        else:
            # PCA's fit_transform and transform round differently, and a pipeline uses both.
            part = replace(part, x=step.fit_transform(part.x, part.y))
            x_train, x_test = step.transform(x_train), step.transform(x_test)
    x: dict[Side, Floats] = {"test": x_test, "train": x_train}
    seconds = time.perf_counter() - started
    return PreparedFold(part.x, part.y, x, task, seconds, weights=part.weights, arguments=part.arguments)


def encode(
    steps: Sequence[PipelineStep],
    features: Features,
    part: TrainingPart,
    train: Codes,
    test: Codes,
    engine: Engine,
) -> tuple[TrainingPart, Encoded]:
    """Run the steps that have roles. Give the training part with its matrix, and all matrices."""
    build = build_quick if engine == "fast" and features.can_be_squared else Estimator.build

    def find_steps(role: Role) -> list[Estimator]:
        return [step.estimator for step in steps if role in (step.kind.roles or "")]

    blocks = []
    if len(features.numbers):
        blocks.append(_encode_numbers(steps, features, train, part.y, test, build))
    if len(features.categories):
        transformers = [build(estimator) for estimator in find_steps(Role.CATEGORY)]
        blocks.append(_encode_categories(transformers, features.categories, part, train, test))
    for texts in features.texts:
        (estimator,) = find_steps(Role.TEXT)
        blocks.append(_encode_texts(estimator, texts, part, train, test, engine))
    x_fit, x_test = _join([block.fit for block in blocks]), _join([block.test for block in blocks])
    is_alike = all(block.train is block.fit for block in blocks)
    x_train = x_fit if is_alike else _join([block.train for block in blocks])
    widths = [width for block in blocks for width in block.widths]
    roles = "".join(role * width for role, width in zip(features.all_roles, widths, strict=True))
    return replace(part, x=x_fit, roles=roles), Encoded(x_fit, x_train, x_test, widths)


def _join(blocks: list[Any]) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    return sparse.hstack(blocks).tocsr() if any(map(sparse.issparse, blocks)) else np.hstack(blocks)


def _encode_texts(
    estimator: Estimator, texts: Texts, part: TrainingPart, train: Codes, test: Codes, engine: Engine
) -> Encoded:
    step = estimator.build()
    if engine == "stock":
        vectoriser = adapt_step(step, part, own := texts.take(train))
        x_fit, x_test = vectoriser.fit_transform(own), vectoriser.transform(texts.take(test))
    else:
        x_fit, x_test = texts.compute_tfidf(train, test, estimator.args["most_words"])
        if isinstance(step, ReducedTfidf):
            reducer = step.make_reducer(texts.read(train))
            x_fit, x_test = reducer.fit_transform(x_fit), reducer.transform(x_test)
    return Encoded(x_fit, x_fit, x_test, [x_fit.shape[1]])


def _encode_categories(
    transformers: list[Any], categories: Codes, part: TrainingPart, train: Codes, test: Codes
) -> Encoded:
    x_fit = x_train = codes = _take_rows(categories, train)
    x_test, widths = _take_rows(categories, test), None
    for step in transformers:
        transformer = adapt_step(step, part, codes)
        is_alike = x_train is x_fit and transformer is step
        x_fit = transformer.fit_transform(x_fit, part.y)
        x_train, x_test = x_fit if is_alike else transformer.transform(x_train), transformer.transform(x_test)
        widths = widths or count_encoded_columns(transformer, x_fit.shape[1], len(categories))
    return Encoded(x_fit, x_train, x_test, widths or [1] * len(categories))


def prepare_without_features(
    y_fit: Targets, n_train: int, n_test: int, task: AnyTask, weights: Floats | None = None
) -> PreparedFold:
    x: dict[Side, Floats] = {"test": np.empty((n_test, 0)), "train": np.empty((n_train, 0))}
    return PreparedFold(np.empty((len(y_fit), 0)), y_fit, x, task, weights=weights)


def _take_rows(columns: NDArray[Any], rows: Codes) -> NDArray[Any]:
    return columns.take(rows, axis=1).T


def _encode_numbers(
    steps: Sequence[PipelineStep],
    features: Features,
    train: Codes,
    y_train: Targets,
    test: Codes,
    build: Callable[[Estimator], Any],
) -> Encoded:
    x_train, x_test = _take_rows(features.numbers, train), _take_rows(features.numbers, test)
    # A column with no value to learn from is left out, as an imputer would leave it out.
    widths = np.ones(len(features.roles), dtype=int)
    if features.has_gaps.any():
        widths[np.isnan(x_train).all(axis=0)] = 0
    roles = np.frombuffer(features.roles.encode(), "S1")
    splitter = next((step.estimator for step in steps if step.kind.roles == Role.DATE), None)
    dates = np.flatnonzero((roles == Role.DATE.encode()) & (widths > 0) & bool(splitter))
    widths[dates] = PARTS
    if (widths != 1).any():
        x_train, x_test = (np.repeat(x.T, widths, axis=0).T for x in (x_train, x_test))
    for start in (np.cumsum(widths) - widths)[dates]:
        assert splitter
        transformer, parts = splitter.build(), slice(start, start + PARTS)
        x_train[:, parts] = transformer.fit_transform(x_train[:, [start]])
        x_test[:, parts] = transformer.transform(x_test[:, [start]])
    has_gaps, roles = np.repeat(features.has_gaps, widths), np.repeat(roles, widths)
    # Only an imputer is ready for gaps in its quick form.
    is_filled = not has_gaps.any() or any(step.kind.fills_gaps for step in steps)
    for step in (step for step in steps if step.estimator is not splitter):
        chosen = np.zeros(len(roles), dtype=bool)
        for role in step.kind.roles or "":
            chosen |= roles == role.encode()
        if (chosen := chosen & has_gaps if step.kind.fills_gaps else chosen).any():
            columns = slice(None) if chosen.all() else chosen
            transformer = build(step.estimator) if is_filled else step.estimator.build()
            # Most of scikit-learn's transformers then work in place.
            transformer.copy = False
            x_train[:, columns] = transformer.fit_transform(np.asfortranarray(x_train[:, columns]), y_train)
            x_test[:, columns] = transformer.transform(x_test[:, columns])
    return Encoded(x_train, x_train, x_test, widths.tolist())
