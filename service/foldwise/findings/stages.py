"""The points at which checks run. Each class holds what a check is handed there.

The `Planned` stages run while an experiment is planned. The three that read the features run in a dry run
too, but an experiment leaves them to its analysis, so that no fit waits for them. Only where its split depends
on `RelatedRows` does that stage run in planning. The rest need scores.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from foldwise.findings.patches import SpecPart

if TYPE_CHECKING:
    from foldwise.analysis.judging import Judgement
    from foldwise.analysis.segments import SegmentColumn
    from foldwise.arrays import Records
    from foldwise.dependence.dependence import Dependence
    from foldwise.dependence.relations import Relations
    from foldwise.evaluation.splits.folds import Folds
    from foldwise.evaluation.survey import Survey
    from foldwise.findings.finding import Finding
    from foldwise.planning.choices import LeftOutModel
    from foldwise.planning.datasets import DatasetPlan
    from foldwise.planning.durations import Workload
    from foldwise.planning.models import ModelPlan
    from foldwise.planning.splits import SplitPlan
    from foldwise.planning.target_type import Guess
    from foldwise.planning.task import TaskChoice
    from foldwise.results.leaderboard import Entry

Place = tuple[str, str | None, str | None]


class Stage(Protocol):
    @property
    def spec(self) -> SpecPart:
        """The resolved spec, on which a fix is written."""

    @property
    def place(self) -> Place:
        """The names of the dataset, the split and the model that its findings are about."""


@dataclass(frozen=True)
class PlannedDataset:
    """A dataset, with its rows, classes and the description of its columns."""

    spec: SpecPart
    dataset: DatasetPlan

    @property
    def place(self) -> Place:
        return self.dataset.name, None, None


@dataclass(frozen=True)
class ChosenTask(PlannedDataset):
    """A dataset whose task the spec does not name."""

    choice: TaskChoice
    guess: Guess  # From its own target alone.
    written: Mapping[str, Any]  # The spec before it was resolved, with only the fields that it sets.


@dataclass(frozen=True)
class PlannedSplit:
    """The folds of a dataset under one split."""

    spec: SpecPart
    split: SplitPlan

    @property
    def place(self) -> Place:
        return self.split.dataset.name, self.split.name, None


@dataclass(frozen=True)
class PlannedModels(PlannedDataset):
    """All models, as they are set up for a dataset."""

    models: Sequence[ModelPlan]


@dataclass(frozen=True)
class PlannedWork(PlannedModels):
    """All models, with the folds of each split that they will be fitted on."""

    workloads: Sequence[Workload]
    left_out: Sequence[LeftOutModel]  # The default models that this dataset ruled out.

    def estimate_seconds(self, share: float = 1) -> dict[str, float]:
        """Estimate each model's seconds on one core, if only `share` of the rows were used."""
        return {
            model.name: sum(workload.estimate_seconds(model, share) for workload in self.workloads)
            for model in self.models
        }


@dataclass(frozen=True)
class RelatedRows:
    """How a dataset's rows depend on each other, with the folds of each split."""

    spec: SpecPart
    dataset: str
    relations: Relations
    folds_by_split: Mapping[str, Callable[[], Folds]]
    chosen: Dependence | None = None  # Planning gave the dataset its `group` or `order_by`.
    refusal: str | None = None  # Why planning could not.

    @property
    def place(self) -> Place:
        return self.dataset, None, None


@dataclass(frozen=True)
class DatasetFeatures:
    """The values of a dataset's features."""

    spec: SpecPart
    dataset: str
    survey: Survey

    @property
    def place(self) -> Place:
        return self.dataset, None, None


@dataclass(frozen=True)
class FoldFeatures(DatasetFeatures):
    """The values of a dataset's features, with the folds of one split."""

    split: str
    load_folds: Callable[[], Folds]
    earlier: Sequence[Finding]  # Has those of `RelatedRows`.

    @property
    def place(self) -> Place:
        return self.dataset, self.split, None


@dataclass(frozen=True)
class ScoredDataset:
    """A dataset's leaderboards, one for each split under which a model has a score."""

    judgements: Sequence[Judgement]
    earlier: Sequence[Finding] = ()  # Those about its features.

    @property
    def spec(self) -> SpecPart:
        return SpecPart(self.judgements[0].board.experiment.spec)

    @property
    def place(self) -> Place:
        return self.judgements[0].board.dataset, None, None


@dataclass(frozen=True)
class ScoredSplit:
    """A leaderboard on which some model has a score."""

    judgement: Judgement

    @property
    def spec(self) -> SpecPart:
        return SpecPart(self.judgement.board.experiment.spec)

    @property
    def place(self) -> Place:
        return self.judgement.board.dataset, self.judgement.board.split, None


@dataclass(frozen=True)
class ScoredModel(ScoredSplit):
    """A model that has a score, and is not the baseline."""

    entry: Entry

    @property
    def written(self) -> SpecPart:
        """The spec's model that this one is, or whose sweep it belongs to."""
        return self.spec.named("models", self.entry.sweep["name"] if self.entry.sweep else self.entry.name)

    @property
    def place(self) -> Place:
        return self.entry.board.dataset, self.entry.board.split, self.entry.name


class ScoredLearner(ScoredModel):
    """Such a model, if it reads the features. A dummy is meant to ignore them, and most classes too."""


@dataclass(frozen=True)
class ScoredSegments(ScoredModel):
    """Such a model's scores on each value of one segment column."""

    column: SegmentColumn
    segments: Sequence[dict[str, Any]]  # As in the table `segments`.
    records: Records  # The held-out predictions of the first repeat.
