"""The spec as a whole, and its `datasets`."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from foldwise.catalog.diagnostics import DIAGNOSTICS
from foldwise.catalog.learners import DEFAULT_KINDS
from foldwise.catalog.task_kinds import TaskKind
from foldwise.catalog.values import LARGEST_INTEGER
from foldwise.findings.registry import CHECKS
from foldwise.spec.base import NO_NUL, STRICT, Label, MetricName, Name, Seed, StrictModel, or_shorthand
from foldwise.spec.models import AnyModel, Preprocess
from foldwise.spec.requirements import Requirement
from foldwise.spec.splits import AnySplit


class Group(StrictModel):
    """Rows that stay on one side of each fold: those with one value of `column`, or `copies`."""

    column: str | None = None
    before_last: str | None = Field(
        default=None, min_length=1, description='With "_", S01_1 and S01_2 are both in the group S01.'
    )
    copies: bool = Field(
        default=False,
        exclude_if=lambda copies: not copies,
        description="Rows with equal features are a group.",
    )
    text: str | None = Field(
        default=None,
        exclude_if=lambda text: text is None,
        description="With `copies`: rows with an equal text in this column are a group, whatever their other features.",
    )

    @model_validator(mode="after")
    def _check_one_way(self) -> Self:
        if self.copies == (self.column is not None):
            raise ValueError('A group needs either a `column` or "copies": true. Give one.')
        if self.text is not None and not self.copies:
            raise ValueError('`text` needs "copies": true in place of a `column`.')
        if self.copies and self.before_last is not None:
            raise ValueError("`before_last` needs a `column`. Leave it out.")
        return self


class Sample(StrictModel):
    rows: int = Field(ge=2, le=LARGEST_INTEGER)
    seed: Seed | None = Field(default=None, description="Default: the spec's `seed`.")


class TestFile(StrictModel):
    id: Name
    labels: dict[str, Label] = Field(
        default={}, description="From its spellings of classes to the dataset's."
    )


_Cost = Annotated[float, Field(ge=0, le=1e15)]

if TYPE_CHECKING:
    AnyGroup = Group
    AnyTestFile = TestFile
else:
    AnyTestFile = or_shorthand(TestFile, "id")
    AnyGroup = or_shorthand(Group, "column")


class DatasetSpec(StrictModel):
    id: Name = Field(description="An upload's id, or iris, wine, breast_cancer, digits or diabetes.")
    name: Name | None = Field(default=None, description="Its key in results. Default: the dataset's name.")
    target: str | None = Field(
        default=None,
        description="Default: what the file declares, or the one column named target, label, class or y.",
    )
    task: TaskKind | None = Field(
        default=None, description="Default: from the target. All datasets of an experiment have one task."
    )
    features: list[str] | None = Field(
        default=None,
        min_length=1,
        description="Default: all but identifiers, columns with a role, and dates unless `preprocess.dates` is parts.",
    )
    exclude: list[str] = []
    categorical: list[str] = Field(default=[], description="Numeric codes to treat as categories.")
    text: list[str] | None = Field(
        default=None, description="Features of free text, for TF-IDF. Default: those that read as prose."
    )
    missing: Literal["impute", "drop_rows"] = "impute"
    missing_values: dict[str, list[Label]] = Field(
        default={}, description="By column, the values that mean a gap there.", examples=[{"glucose": [0]}]
    )
    group: AnyGroup | None = Field(default=None, description="A group is never on both sides of a fold.")
    order_by: str | None = Field(default=None, description="The column that gives the time order.")
    weight: str | None = Field(default=None, description="A column of row weights, for fitting and scoring.")
    id_column: str | None = Field(default=None, description="Returned as `id` with each prediction.")
    positive_label: Label | None = None
    labels: dict[str, Label] = Field(default={}, description="Renames or merges classes.")
    costs: dict[str, dict[str, _Cost]] | None = Field(
        default=None,
        description="By actual, then predicted class. Other errors cost 1, and right answers 0.",
        examples=[{"Yes": {"No": 5}}],
    )
    segments: list[str] = Field(default=[], max_length=20, description="Columns to break the scores down by.")
    test: AnyTestFile | None = Field(
        default=None, description="A separate test file, for the split test_set."
    )
    sample: Sample | None = Field(default=None, description="A random subset, stratified by class.")


if TYPE_CHECKING:
    AnyDataset = DatasetSpec
    DiagnosticName = str
    FindingCode = str
else:
    AnyDataset = or_shorthand(DatasetSpec, "id")
    DiagnosticName = Literal[tuple(DIAGNOSTICS)]
    FindingCode = Literal[tuple(CHECKS)]

Engine = Literal["fast", "stock"]
TAG_KEY = r"^[^:\x00]+$"
_TagKey = Annotated[str, Field(pattern=TAG_KEY, max_length=100)]
_TagValue = Annotated[str, Field(pattern=NO_NUL, max_length=200)]


class Spec(StrictModel):
    """An experiment: the grid of datasets × splits × models."""

    model_config = STRICT | {
        "json_schema_extra": {
            "examples": [
                {"datasets": ["iris"]},
                {"datasets": ["breast_cancer"], "splits": ["holdout", "kfold", "leave_one_out"]},
                {"datasets": ["wine"], "models": [{"kind": "knn", "tune": {"n_neighbors": [1, 5, 15]}}]},
            ]
        }
    }

    name: Name | None = None
    tags: dict[_TagKey, _TagValue] = Field(default={}, max_length=50)
    datasets: list[AnyDataset] = Field(min_length=1)
    splits: list[AnySplit] | None = Field(
        default=None,
        min_length=1,
        description="Default: 10-fold, repeated on a small table; holdout on a very large one; "
        "test_set with `test`; time_series with `order_by`.",
    )
    preprocess: Preprocess = {}
    models: list[AnyModel] = Field(
        default_factory=lambda: list(DEFAULT_KINDS["classification"]),
        min_length=1,
        validate_default=True,
        description="Default: "
        + "; ".join(f"for {task}, {', '.join(kinds)}" for task, kinds in DEFAULT_KINDS.items())
        + ". svm and knn are left out where they would be slow.",
    )
    baseline: bool = Field(default=True, description="Adds the model named baseline.")
    require: list[Requirement] = Field(
        default=[], max_length=100, description="Decides the experiment's `passed`."
    )
    accept: list[FindingCode] = Field(
        default=[], max_length=100, description="Codes of critical findings that do not fail `passed`."
    )
    metric: MetricName | None = Field(
        default=None,
        description="Ranks the models and picks tuned candidates. Default: f1_macro; cost with `costs`; "
        "average_precision or roc_auc if one of two classes is rare; rmse for regression.",
    )
    metrics: list[MetricName] | None = Field(default=None, description="Default: every metric that applies.")
    train_scores: bool = True
    diagnostics: list[DiagnosticName] = Field(
        default=[], max_length=20, description="Further work that runs after the scores and changes none."
    )
    seed: Seed = Field(default=42, description="The default for every other seed.")
    engine: Engine = Field(
        default="fast", description="With stock, scikit-learn itself makes every fit, with no shortcut."
    )
    fit_timeout_seconds: float = Field(default=3600, gt=0, le=1e9)
    reuse: bool = Field(default=True, description="Takes identical work from other experiments.")

    @property
    def task(self) -> TaskKind:
        """The task of all its datasets, once planning has written it into them."""
        return self.datasets[0].task or "classification"
