"""What stops a model and can be known before a fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from foldwise.arrays import Codes
from foldwise.catalog.learner import Learner
from foldwise.catalog.limits import Obstacle, Settings
from foldwise.catalog.metrics import METRICS
from foldwise.catalog.roles import Role
from foldwise.catalog.steps import PREPROCESSORS
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.data.labels import find_label
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.widths import encoded_widths
from foldwise.evaluation.job import Job
from foldwise.evaluation.pipeline import CALIBRATE
from foldwise.planning.models import ModelPlan
from foldwise.planning.splits import SplitPlan
from foldwise.refusal import Refusal, listing, quote


@dataclass(frozen=True)
class TrainingParts:
    """The TrainingLimits of a split, or of its inner folds. Each is worked out only if a model asks."""

    rows: Rows
    parts: list[Codes]
    called: str
    _fewest_columns: dict[tuple[str, str], int] = field(default_factory=dict, init=False)  # By encoding.

    @cached_property
    def fewest_rows(self) -> int:
        return min(len(part) for part in self.parts)

    def count_fewest_columns(self, settings: Settings) -> int:
        key = (settings["preprocess.encode"], settings["preprocess.dates"])
        if key not in self._fewest_columns:
            self._fewest_columns[key] = min(
                sum(encoded_widths(self.rows, part, settings)) for part in self.parts
            )
        return self._fewest_columns[key]

    def count_all_columns(self, settings: Settings) -> int:
        return sum(encoded_widths(self.rows, np.arange(len(self.rows)), settings))

    @property
    def roles(self) -> str:
        return self.rows.data.roles

    @cached_property
    def column_with_gaps(self) -> str | None:
        numbers = [] if self.rows.data.drop_rows else self.rows.columns_with(Role.NUMBER, Role.ZERO_ONE)
        return next((column.name for column in numbers if column.missing), None)

    @property
    def classes(self) -> int:
        return len(self.rows.classes)

    @property
    def is_weighted(self) -> bool:
        return self.rows.weights is not None

    @cached_property
    def least_target(self) -> float:
        return float(self.rows.y.min())

    @cached_property
    def minimums(self) -> dict[str, float]:
        numbers = columns_with(self.rows.data.roles, self.rows.source, Role.NUMBER)
        return {column.name: column.min if isinstance(column.min, int | float) else 0 for column in numbers}


def find_training_parts(split: SplitPlan) -> Callable[[ModelPlan], TrainingParts]:
    """A function that gives the training parts that a model is fitted on: the inner ones if it is tuned."""
    rows, where = split.dataset.rows, f"of {quote(split.dataset.name)} under {quote(split.name)}"
    outer = TrainingParts(rows, list(split.training_parts()), f"the smallest training part {where}")
    if split.inner is None:
        return lambda model: outer
    inner = TrainingParts(rows, split.inner.training_parts, f"the smallest inner training part {where}")
    return lambda model: inner if model.config.needs_search else outer


def check_model(model: ModelPlan, parts: TrainingParts, metric: str) -> None:
    """Refuse a model if none of its candidates can be fitted. If some can, the others fail alone."""
    config, kind = model.config, model.config.kind
    if config.learner is None:
        return
    if config.tune and METRICS[metric].needs == "probabilities" and config.scores != "probability":
        raise Refusal.at(
            f"/models/{model.position}/tune",
            f"{kind} gives no probabilities, so it cannot be tuned by {metric}. Choose another `metric`.",
        )
    if config.settings.get(CALIBRATE) and not config.reads_features:
        raise Refusal.at(
            f"/models/{model.position}/calibrate",
            f"{kind} reads no features, so it has no scores to calibrate. Leave it out.",
        )
    _check_class_weights(model, parts.rows)
    first: Obstacle | None = None
    for tuned in model.tuned_values:
        obstacle = next(_find_obstacles(config.learner, config.settings | tuned, parts), None)
        if obstacle is None:
            return
        first = first or obstacle
    if first:
        raise Refusal.at(model.pointer(first[0]), first[1])


def _check_class_weights(model: ModelPlan, rows: Rows) -> None:
    for weights in model.list_values("class_weight"):
        if isinstance(weights, dict):
            at = model.pointer("class_weight")
            labels = {find_label(label, rows.classes, at, rows.data.target) for label in weights}
            if len(labels) < len(weights):
                raise Refusal.at(at, f"{listing(weights)} name one class twice. Keep one spelling.")


def check_threshold(model: ModelPlan, job: Job, metric: str) -> None:
    threshold, at = model.config.threshold, f"/models/{model.position}/threshold"
    if threshold is None:
        return
    if job.task.positive is None:
        raise Refusal.at(
            at, f"A threshold needs two classes, and there are {len(job.task.classes)}. Leave it out."
        )
    if job.model.scores == "none":
        raise Refusal.at(at, "A threshold needs scores, and this model gives labels only. Leave it out.")
    if threshold == "tune":
        if METRICS[metric].needs != "counts":
            raise Refusal.at(
                at, f"No threshold changes {metric}, so it cannot choose one. Use a `metric` like f1 or cost."
            )
    elif job.model.scores == "probability" and not 0 <= threshold <= 1:
        raise Refusal.at(at, f"{threshold:g} is no probability, which is what this model scores. Use 0 to 1.")
    elif job.model.scores == "decision" and model.written and model.written.threshold is None:
        raise Refusal.at(
            at, "The scores are not all between 0 and 1, so 0.5 is no default. Give a `threshold`."
        )


def _find_obstacles(learner: Learner, settings: Settings, parts: TrainingParts) -> Iterator[Obstacle]:
    yield from learner.find_obstacles(settings, parts)
    for step in PREPROCESSORS if learner.reads_features else ():
        yield from step.obstacles(settings, learner, parts)
