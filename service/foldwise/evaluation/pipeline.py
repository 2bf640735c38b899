"""A pipeline: preprocessing steps and a learner. It fits itself, prints itself and describes itself."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from foldwise.catalog.estimator import Estimator, Function
from foldwise.catalog.learner import Learner
from foldwise.catalog.learners import LEARNERS
from foldwise.catalog.limits import PREPROCESS_PREFIX, Settings
from foldwise.catalog.preprocessor import OWN_STEPS, Preprocessor
from foldwise.catalog.roles import Role
from foldwise.catalog.steps import DEFAULT_SETTINGS, PREPROCESSORS
from foldwise.catalog.task_kinds import TaskKind
from foldwise.evaluation.assembly import TrainingPart, fit_encoded, fit_pipeline
from foldwise.evaluation.candidate import Candidate
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.data.labels import make_label_matcher
from foldwise.evaluation.data.rows import Rows
from foldwise.python_source import Bracketed, call

CALIBRATE = "calibrate"  # A setting that is no argument of the learner.
_TO_64_BITS = Estimator(
    "sklearn.preprocessing.FunctionTransformer",
    {
        "func": Function("numpy.asarray"),
        "inverse_func": Function("numpy.asarray"),
        "inv_kw_args": {"dtype": "float64"},
    },
)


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
    calibration: Estimator | None = None  # It fits all the rest several times.
    settings: Settings = field(default_factory=dict)  # Those that it was made from.

    @property
    def target_transformers(self) -> list[Estimator]:
        """What the target goes through before the estimator learns it. Predictions go back through them."""
        transformers, precision = (
            [step.estimator for step in self.target_steps],
            self.learner.target_precision,
        )
        if self.learner.standardises_target:
            transformers.append(Estimator("sklearn.preprocessing.StandardScaler"))
            if precision and precision.predicts_in_32_bits:
                transformers.append(_TO_64_BITS)
        return transformers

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
        args = self.estimator.without(["random_state", *self.learner.fixed_args]).args
        return {name: self.settings.get(name, value) for name, value in args.items()}

    @property
    def distributions(self) -> set[str]:
        """The packages that it needs beside scikit-learn."""
        return {
            *self.learner.distributions,
            *(name for step in self.steps for name in step.kind.distributions),
        }

    def with_arguments(self, arguments: Mapping[str, Any]) -> "Pipeline":
        """The pipeline with what the steps of a fold have to tell its learner."""
        if not arguments:
            return self
        return replace(self, estimator=replace(self.estimator, args={**self.estimator.args, **arguments}))

    def fit(self, part: TrainingPart, labels: Any = None) -> Any:
        """The scikit-learn pipeline, fitted on a matrix of features. With `labels`, it predicts those."""
        steps = [(step.kind.roles, step.estimator.build()) for step in self.steps]
        if self.calibration:
            model = self.calibration.build().fit(part, steps, self.last_step.build())
        elif self.learner.needs_coded_labels:
            model = fit_pipeline(part, steps, self.last_step.build())
        else:
            return fit_pipeline(part, steps, self.last_step.build(), labels)
        if labels is not None:
            model[-1].classes_ = labels[model[-1].classes_]
        return model

    def fit_encoded(self, part: TrainingPart) -> Any:
        """The steps that take all columns and the learner, fitted on what the other steps gave."""
        steps = [step.estimator.build() for step in self.steps if not step.kind.roles]
        return fit_encoded(part, steps, self.last_step.build())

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
        calibration = self.calibration and self.calibration.source()
        return call("learner", estimator, steps=steps or None, calibration=calibration)

    def class_paths(self) -> Iterator[str]:
        for estimator in (self.last_step, *(step.estimator for step in self.steps)):
            yield from estimator.class_paths()

    def describe(self, varied: Collection[str] = ()) -> str:
        on_target = " on the standardised target" * self.learner.standardises_target
        calibrated = f", {self.calibration.describe()}" if self.calibration else ""
        return self.estimator.without([*varied, *self.learner.fixed_args]).describe() + on_target + calibrated

    def describe_steps(self, varied: Collection[str] = ()) -> list[str]:
        """The words for each step of preprocessing."""
        names = [
            name.removeprefix(PREPROCESS_PREFIX) for name in varied if name.startswith(PREPROCESS_PREFIX)
        ]
        is_varied = {name.removeprefix(PREPROCESS_PREFIX) for name in varied}.intersection
        fixed = (
            step.estimator.without(["sparse_output"])
            for step in self.steps
            if step.kind.name not in names and not is_varied(step.kind.follows)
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
    kind: str,
    settings: Settings,
    roles: str,
    seed: int,
    task: TaskKind = "classification",
    classes: Sequence[str] = (),
) -> Pipeline:
    learner = LEARNERS[task][kind]
    settings = {**settings, **learner.data_defaults(settings, roles)}
    args = {name: value for name, value in sorted(settings.items()) if not name.startswith(PREPROCESS_PREFIX)}
    args |= learner.fixed_args
    if learner.seeded:
        args["random_state"] = seed
    of_steps = dict(settings)
    if isinstance(by_label := args.get("class_weight"), dict):
        args["class_weight"], of_steps["class_weight"] = None, _weigh_every_class(by_label, classes)
    steps = make_steps(of_steps, roles + Role.TARGET, learner, seed) if learner.reads_features else ()
    of_target = tuple(step for step in steps if step.kind.roles == Role.TARGET)
    of_features = tuple(step for step in steps if step.kind.roles != Role.TARGET)
    calibration = None
    if method := args.pop(CALIBRATE, None):
        words = f"with {method} calibration on 5 folds inside each training part"
        calibration = Estimator(
            f"{OWN_STEPS}.calibration.Calibration", {"method": method, "seed": seed}, words=words
        )
        learner = replace(learner, scores="probability", shortcut=None, bundled=False)
    estimator = Estimator(learner.estimator, args)
    return Pipeline(kind, learner, of_features, estimator, of_target, calibration, settings)


def _weigh_every_class(by_label: Mapping[str, float], classes: Sequence[str]) -> dict[str, float]:
    match_label = make_label_matcher(classes)
    weights = {match_label(label): weight for label, weight in by_label.items()}
    return {label: weights.get(label, 1.0) for label in classes}


def make_steps(settings: Settings, roles: str, learner: Learner, seed: int) -> Sequence[PipelineStep]:
    """The steps that are turned on and have columns to work on."""
    # A job that was stored before a step existed has no setting for it.
    settings, steps = {**DEFAULT_SETTINGS, **settings}, []
    for kind in PREPROCESSORS:
        needed = kind.needs or kind.roles
        has_columns = needed is None or any(role in roles for role in needed)
        if has_columns and (estimator := kind.make(settings, learner, seed)):
            steps.append(PipelineStep(kind, estimator))
    return steps
