"""A pipeline: preprocessing steps and a learner. It builds itself, prints itself and describes itself."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import Learner
from foldwise.catalog.learners import LEARNERS
from foldwise.catalog.limits import PREPROCESS_PREFIX, Settings
from foldwise.catalog.preprocessor import Preprocessor
from foldwise.catalog.roles import Role
from foldwise.catalog.steps import PREPROCESSORS
from foldwise.catalog.task_kinds import TaskKind
from foldwise.evaluation.assembly import assemble
from foldwise.evaluation.candidate import Candidate
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.data.rows import Rows
from foldwise.python_source import Bracketed, call


@dataclass(frozen=True)
class PipelineStep:
    kind: Preprocessor
    estimator: Estimator


@dataclass(frozen=True)
class Pipeline(Candidate):
    kind: str
    learner: Learner
    steps: tuple[PipelineStep, ...]  # Those that take features.
    estimator: Estimator
    target_steps: tuple[PipelineStep, ...] = ()

    @property
    def target_transformers(self) -> list[Estimator]:
        """What the target goes through before the estimator learns it. Predictions go back through them."""
        scaler = [Estimator("sklearn.preprocessing.StandardScaler")] * self.learner.standardises_target
        return [*(step.estimator for step in self.target_steps), *scaler]

    @property
    def last_step(self) -> Estimator:
        """The estimator inside all that wraps it."""
        return self._wrap(self.estimator)

    def _wrap(self, estimator: Estimator) -> Estimator:
        if self.learner.needs_consecutive_labels:
            # A vote of one is scikit-learn's own way to number a model's classes for it.
            args: dict[str, Any] = {"estimators": [("model", estimator)], "voting": "soft"}
            estimator = Estimator("sklearn.ensemble.VotingClassifier", args)
        for transformer in reversed(self.target_transformers):
            args = {"regressor": estimator, "transformer": transformer, "check_inverse": False}
            estimator = Estimator("sklearn.compose.TransformedTargetRegressor", args)
        return estimator

    @property
    def params(self) -> dict[str, Any]:
        return dict(self.estimator.without(["random_state", *self.learner.fixed_args]).args)

    def build(self, roles: str) -> Any:
        """The unfitted scikit-learn pipeline, for a matrix whose columns have these roles."""
        steps = [(step.kind.roles, step.estimator.build()) for step in self.steps]
        return assemble(roles, steps, self.last_step.build())

    def source(self, rows: Rows, looped: Collection[str] = ()) -> Bracketed:
        """Its expression in reproduce.py. The arguments in `looped` come from the script's variable `params`."""
        numbers = columns_with(rows.data.roles, rows.source, Role.NUMBER, Role.ZERO_ONE)
        has_gaps = any(column.missing for column in numbers)
        steps = [
            (step.kind.roles and str(step.kind.roles), step.estimator.source())
            for step in self.steps
            if has_gaps or not step.kind.fills_gaps
        ]
        estimator = self._wrap(
            replace(self.estimator.without(looped), unpacks="params" if looped else None)
        ).source()
        return call("learner", estimator, steps=steps or None)

    def class_paths(self) -> Iterator[str]:
        for estimator in (self.last_step, *(step.estimator for step in self.steps)):
            yield from estimator.class_paths()

    def describe(self, varied: Collection[str] = ()) -> str:
        on_target = " on the standardised target" * self.learner.standardises_target
        return self.estimator.without([*varied, *self.learner.fixed_args]).describe() + on_target

    def describe_steps(self, varied: Collection[str] = ()) -> list[str]:
        """The words for each step of preprocessing."""
        names = [
            name.removeprefix(PREPROCESS_PREFIX) for name in varied if name.startswith(PREPROCESS_PREFIX)
        ]
        fixed = (
            step.estimator.without(["sparse_output"]) for step in self.steps if step.kind.name not in names
        )
        of_target = (
            f"{step.estimator.describe()} on the target"
            for step in self.target_steps
            if step.kind.name not in names
        )
        return [*map(Estimator.describe, fixed), *of_target, *(f"{name} as varied" for name in names)]

    @cached_property
    def preparation_key(self) -> str:
        """A key that is equal for pipelines that prepare a fold alike."""
        return repr([step.estimator for step in self.steps])

    @cached_property
    def family(self) -> str:
        """A key that is equal for pipelines that can share work on one training part."""
        return f"{self.preparation_key} {self.kind} {self._wrap(self.estimator.without(self.learner.shares))}"

    @cached_property
    def size(self) -> float:
        """The value by which a family's members differ: k, C, the depth or the number of trees."""
        return (self.estimator.args[self.learner.shares[0]] or math.inf) if self.learner.shares else 0


def make_pipeline(
    kind: str, settings: Settings, roles: str, seed: int, task: TaskKind = "classification"
) -> Pipeline:
    learner = LEARNERS[task][kind]
    settings = {**settings, **learner.data_defaults(settings, roles)}
    args = {name: value for name, value in sorted(settings.items()) if not name.startswith(PREPROCESS_PREFIX)}
    args |= learner.fixed_args
    if learner.seeded:
        args["random_state"] = seed
    steps = make_steps(settings, roles + Role.TARGET, learner, seed) if learner.reads_features else ()
    of_target = tuple(step for step in steps if step.kind.roles == Role.TARGET)
    of_features = tuple(step for step in steps if step.kind.roles != Role.TARGET)
    return Pipeline(kind, learner, of_features, Estimator(learner.estimator, args), of_target)


def make_steps(settings: Settings, roles: str, learner: Learner, seed: int) -> Sequence[PipelineStep]:
    """The steps that are turned on and have columns to work on."""
    steps = []
    for kind in PREPROCESSORS:
        setting = PREPROCESS_PREFIX + kind.name
        # A job that was stored before a step existed has no setting for it.
        is_known = kind.parameter is None or setting in settings
        has_columns = kind.roles is None or any(role in roles for role in kind.roles)
        if is_known and has_columns and (estimator := kind.make(settings.get(setting), learner, seed)):
            steps.append(PipelineStep(kind, estimator))
    return steps
