"""What the catalog knows of a kind of learner."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, Literal

from foldwise.catalog import durations
from foldwise.catalog.limits import KIND, Obstacle, ObstacleCheck, Settings, TrainingLimits, no_obstacles
from foldwise.catalog.target_precision import TargetPrecision
from foldwise.catalog.values import Parameter
from foldwise.refusal import quote

# What a model gives beside its labels.
ScoreKind = Literal["probability", "decision", "none"]
Space = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Clash:
    """Values that are each allowed, and that scikit-learn cannot fit together."""

    param: str
    applies: Callable[[Settings], bool]
    remedy: str


@dataclass(frozen=True)
class NativeCategories:
    """How an estimator is told which of its columns hold the codes of categories."""

    argument: (
        str  # Of its constructor. It gets their positions or, with `as_types`, "c" or "q" for every column.
    )
    as_types: bool = False
    # The most categories that a column may have, if there is a limit. The rarest then share a code.
    most: Callable[[Settings], int | None] = lambda settings: None


def always(settings: Settings) -> bool:
    return True


@dataclass(frozen=True)
class Learner:
    estimator: str
    params: Mapping[str, Parameter]
    seeded: bool = True
    fixed_args: Mapping[str, Any] = field(default_factory=dict)  # Arguments that no spec can set.
    preprocess: Mapping[str, Any] = field(default_factory=dict)  # Its own defaults for preprocessing.
    # Gives the values that "tune": "auto" tries, from the model's fixed parameters.
    space: Callable[[Settings], Space] = lambda params: {}
    title: str = ""  # Its name in plain words.
    # The packages that it may come from, as pip names them. Their versions are part of a job.
    distributions: tuple[str, ...] = ()
    install_advice: str = ""
    scores: ScoreKind = "probability"
    takes_weights: bool = True
    takes_gaps: bool = False  # NaN among the numbers, so that `impute` may be "none".
    # Whether it takes a sparse matrix, under one candidate's settings. If not, the words of a text are reduced.
    takes_sparse: Callable[[Settings], bool] = lambda settings: False
    native_categories: NativeCategories | None = None  # With it, `encode` may be "native".
    # Its defaults assume a target of scale 1, so it learns a standardised one.
    standardises_target: bool = False
    target_precision: TargetPrecision | None = None  # With it, only a target beyond that is standardised.
    reads_features: bool = True
    needs_non_negative: bool = False
    # It mistakes a label such as "7" for a number, so a final model fits it on codes.
    needs_coded_labels: bool = False
    needs_consecutive_labels: bool = False  # It takes no labels but 0, 1, 2 and so on, with none left out.
    # Gives the defaults that depend on the data, from the settings and the columns' roles.
    data_defaults: Callable[[Settings, str], dict[str, Any]] = lambda settings, roles: {}
    clashes: tuple[Clash, ...] = ()
    obstacles: ObstacleCheck = no_obstacles
    estimate_seconds: Callable[[durations.FitSize, Settings], float] = durations.linear

    # For findings. Each takes the settings of one candidate.
    # Whether it compares rows by distance, so that the scales of the columns matter.
    by_distance: Callable[[Settings], bool] = lambda settings: False
    # Whether it memorises its training rows, so that its training score is perfect by design.
    recalls_rows: Callable[[Settings], bool] = lambda settings: False

    # The rest only orders and shares the work.
    slow: bool = False  # Slow kinds start first.
    shortcut: str | None = None  # The engine's quicker way to the same answers.
    # Candidates that differ only in these follow each other, largest of the first one first, to share work.
    shares: tuple[str, ...] = ()
    # Once the largest is fitted the others cost next to nothing, so a search takes them in one step.
    bundled: bool = False

    @property
    def is_installed(self) -> bool:
        return find_spec(self.estimator.partition(".")[0]) is not None

    @property
    def is_regressor(self) -> bool:
        """Whether it predicts a number, as only a learner without scores does."""
        return self.scores == "none"

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in self.params.items()}

    def find_obstacles(self, settings: Settings, limits: TrainingLimits) -> Iterator[Obstacle]:
        if limits.is_weighted and not self.takes_weights:
            name = self.estimator.rpartition(".")[2]
            yield KIND, f"{name} takes no weights, and the dataset has `weight`. Leave one of the two out."
        for clash in self.clashes:
            if clash.applies(settings):
                yield clash.param, f"{clash.param} is {quote(settings[clash.param])}. {clash.remedy}"
        yield from self.obstacles(settings, limits)
