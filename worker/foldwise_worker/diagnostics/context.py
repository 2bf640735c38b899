"""What one step of a diagnostic works on: a model as it was fitted in one of its folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from statistics import mode
from typing import Any

import numpy as np

from foldwise.arrays import Codes, Floats
from foldwise.catalog.diagnostics import STAND_IN_FOLDS
from foldwise.catalog.learners import LEARNERS
from foldwise.catalog.limits import Settings
from foldwise.catalog.roles import Role
from foldwise.evaluation.assembly import TrainingPart
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.pipeline import Pipeline, make_steps
from foldwise.evaluation.splits.folds import Fold, make_folds
from foldwise.evaluation.tasks.task import Prediction, Scorer
from foldwise.evaluation.time_order import follows_time
from foldwise.spec.splits import KFold, LeaveOneOut
from foldwise.store import diagnostics
from foldwise_worker.cell import Cell
from foldwise_worker.diagnostics import subsets
from foldwise_worker.engine.class_names import naming_classes
from foldwise_worker.engine.preparing import Encoded, encode, prepare
from foldwise_worker.workspace import Workspace

_MOST_TRAINED = 50_000
_MOST_TESTED = 2_000
_OF_ROWS = ("resample", "class_weight")  # The steps that change no column.
_LEFT_TO_THE_LEARNER = (("preprocess.impute", "none"), ("preprocess.encode", "native"))


@dataclass(frozen=True)
class Piece:
    """One step's result."""

    item: dict[str, Any]
    packed: bytes | None = None


@dataclass
class DiagnosticContext:
    workspace: Workspace
    cell: Cell
    model_cell: int  # The number of the model's own cell.
    metric: str
    positions: range  # Of the step's folds. If there are several, `fold` is the last.
    on_new_fit: Callable[[], None]  # Starts the fit's timeout anew.
    notes: list[str] = field(default_factory=list)  # What its picture must say.

    @property
    def rows(self) -> Rows:
        return self.workspace.table(self.cell).rows

    @property
    def seed(self) -> int:
        return self.cell.job.model.seed

    def split_by_fold(self) -> list["DiagnosticContext"]:
        """A context for each of the step's folds. They share the notes."""
        return [replace(self, positions=range(position, position + 1)) for position in self.positions]

    @property
    def pipeline(self) -> Pipeline:
        return self.cell.pipeline(self._choice[0])

    @cached_property
    def _choice(self) -> tuple[int, float | None]:
        """The candidate and the threshold. A stand-in fold takes those that were chosen most often."""
        if not self.cell.job.search:
            return 0, self.cell.job.model.fixed_threshold
        among = (
            range(len(self.workspace.folds(self.cell))) if self._uses_stand_in_folds else self.positions[-1:]
        )
        if self._uses_stand_in_folds:
            self.notes.append("A tuned model has the parameters that it chose most often.")
        with self.workspace.database.read() as connection:
            chosen = diagnostics.chosen_candidates(connection, self.model_cell, among)
            commonest = mode(chosen.values())
            position = next(position for position, candidate in chosen.items() if candidate == commonest)
            return commonest, diagnostics.fitted_params(connection, self.model_cell, position).get(
                "threshold"
            )

    @cached_property
    def fold(self) -> Fold:
        return self.sampled_fold(_MOST_TRAINED)

    def sampled_fold(self, most_trained: int) -> Fold:
        whole = self._whole_fold()
        train = self.training_subset(whole.train, most_trained)
        test = subsets.stratified(self.rows, whole.test, _MOST_TESTED, self.seed)
        if len(train) < len(whole.train):
            self.notes.append(f"Fitted on a sample of about {most_trained:,} rows (seed {self.seed}).")
        if len(test) < len(whole.test):
            self.notes.append(f"Tested on a sample of {_MOST_TESTED:,} held-out rows (seed {self.seed}).")
        return replace(whole, train=train, test=test)

    def training_subset(self, train: Codes, count: int) -> Codes:
        return subsets.for_training(self.rows, train, count, self.seed, follows_time(self.cell.job))

    def fit_fold(self, fold: Fold) -> tuple[Encoded, Callable[[Floats], Prediction]]:
        """Fit the model on a fold. Give its rows, and a function that predicts rows of that form.

        Each feature has its own columns in them. It takes the plain path, since the shortcuts answer only for a
        fold's own rows.
        """
        self.workspace.reserve(self.cell, pipeline := self.pipeline)
        features = self.workspace.table(self.cell).features
        part = self.workspace.describe_part(self.cell, fold.train)
        if pipeline.calibration:
            x, x_test = features.take_matrix(fold.train), features.take_matrix(fold.test)
            return Encoded(x, x, x_test, [1] * x.shape[1]), self._fit(pipeline.fit, replace(part, x=x))
        part, encoded = encode(
            pipeline.steps, features, part, fold.train, fold.test, self.cell.job.model.engine
        )
        return encoded, self._fit(pipeline.fit_encoded, part)

    def encode_densely(self, fold: Fold, settings: Settings) -> tuple[Floats, Floats]:
        """A fold's training and test rows as finite numbers, through the nearest steps to those of `settings`."""
        job, learner = (
            self.cell.job,
            self.pipeline.learner if settings else LEARNERS[self.rows.data.task]["dummy"],
        )
        kept = {name: value for name, value in settings.items() if (name, value) not in _LEFT_TO_THE_LEARNER}
        steps = make_steps(kept, job.roles, replace(learner, takes_sparse=lambda _: False), self.seed)
        steps = [step for step in steps if step.kind.name not in _OF_ROWS]
        features = self.workspace.table(self.cell).features
        part = self.workspace.describe_part(self.cell, fold.train)
        prepared = prepare(steps, features, part, fold.train, fold.test, job.task, job.model.engine)
        return prepared.x_fit, prepared.x["test"]

    def fit_points(self, train: Codes, x: Floats, are_features: bool) -> Callable[[Floats], Prediction]:
        """Fit the model on a point for each training row. Points that are not its features are not prepared."""
        pipeline, part = self.pipeline, replace(self.workspace.describe_part(self.cell, train), x=x)
        if not are_features:
            of_rows = (step for step in pipeline.steps if step.kind.name in _OF_ROWS)
            pipeline, part = (
                replace(pipeline, steps=tuple(of_rows)),
                replace(part, roles=Role.NUMBER * x.shape[1]),
            )
        return self._fit(pipeline.fit, part)

    def _fit(self, fit: Callable[[TrainingPart], Any], part: TrainingPart) -> Callable[[Floats], Prediction]:
        self.on_new_fit()
        with naming_classes(self.rows.classes):
            return partial(self._predict, fit(part))

    def _predict(self, model: Any, x: Floats) -> Prediction:
        job, threshold = self.cell.job, self._choice[1]
        prediction = job.task.predict(model, x, job.model.scores)
        return prediction if threshold is None else job.task.apply_threshold(prediction, threshold)

    def score(self, parts: Sequence[Codes], predictions: Sequence[Prediction]) -> float | None:
        """The metric on one fold's rows, or on several folds' together."""
        rows, part = self.rows, np.concatenate(parts)
        predicted = np.concatenate([prediction.predicted for prediction in predictions])
        scores = np.concatenate([prediction.scores for prediction in predictions])
        return self._scorer.score(rows.y[part], predicted, scores, rows.weights_at(part)).values.get(
            self.metric
        )

    @cached_property
    def _scorer(self) -> Scorer:
        return self.cell.job.task.scorer([self.metric], self.cell.job.model.scores)

    @property
    def _uses_stand_in_folds(self) -> bool:
        """Whether k-fold stands in for leave-one-out, whose test parts are too small to look into."""
        return isinstance(self.cell.job.split, LeaveOneOut)

    def _whole_fold(self) -> Fold:
        folds = self.workspace.folds(self.cell)
        if not self._uses_stand_in_folds:
            return folds[self.positions[-1]]
        count = min(len(folds), STAND_IN_FOLDS)
        self.notes.append(f"Leave-one-out is replaced here by {count}-fold cross-validation.")
        return make_folds(KFold(folds=count, seed=self.seed), self.rows)[self.positions[-1]]
