"""The shape of each result table's items. Tables write plain JSON for speed; tests hold it against these."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from foldwise.evaluation.scores import Basis
from foldwise.store.status import Status

Item = dict[str, Any]  # One item of a result table.


class Answer(BaseModel):
    model_config = ConfigDict(protected_namespaces=())


class OfCell(Answer):
    dataset: str = Field(examples=["iris"])
    split: str = Field(examples=["kfold"])
    model: str = Field(examples=["svm"])


class OfFold(OfCell):
    repeat: int
    fold: int


class Score(Answer):
    value: float | None = Field(description="The score to quote: `mean` or `pooled`, as `basis` says.")
    basis: Basis
    mean: float | None = Field(description="Over the folds in which the metric is defined.")
    std: float | None = Field(description="Of those folds, with n − 1. It is no confidence interval.")
    pooled: float | None = Field(
        description="Of each repeat's held-out predictions together; the repeats' mean."
    )
    n: int = Field(description="The folds in which the metric is defined.")
    low: float | None = Field(description="Of the 95% interval around `value`.")
    high: float | None
    interval: str | None = Field(
        description="The interval's method. Test scores have one once every model has ended.",
        examples=["row_jackknife"],
    )
    reason: str | None = Field(description="Why `value` is null.")


class SummaryRow(OfCell):
    status: Status
    error: str | None
    rank: int | None = Field(
        description="By `metric`, within the dataset and split. Equal scores share a rank."
    )
    reused: bool
    test: dict[str, Score] | None = Field(description="Null until the model's folds are done.")
    train: dict[str, Score] | None = Field(
        description="Null too without `train_scores`, and under leave_one_out."
    )
    fit_seconds: float | None = Field(description="The mean over folds, preprocessing and tuning included.")
    predict_seconds: float | None


class FoldRow(OfFold):
    n_train: int
    n_test: int
    params: dict[str, Any] = Field(description="As fitted, with what tuning chose.", examples=[{"C": 10.0}])
    test: dict[str, float | None] = Field(examples=[{"accuracy": 0.9333333333333333, "log_loss": None}])
    train: dict[str, float | None] | None
    undefined: dict[str, str] = Field(
        description="Why a score is null; `train.` marks one of training alone."
    )
    fit_seconds: float
    predict_seconds: float


class PredictionRow(OfFold):
    row: int = Field(description="The position among the dataset's rows, from 0.")
    id: str | None = Field(default=None, description="From `id_column`, if the spec names one.")
    actual: str | float = Field(description="A class, or in a regression a number.")
    predicted: str | float | None = Field(description="Null if a regressor gave no finite number.")
    scores: dict[str, float | None] = Field(
        description="Probabilities, else decision values. Empty in a regression."
    )


class ClassRow(OfCell):
    label: str
    precision: float
    recall: float | None
    f1: float | None
    support: int
    predicted_as: dict[str, int] = Field(description="This class's row of the confusion matrix.")
    reason: str | None = Field(description="Why a score is null.")


class CandidateRow(OfFold):
    params: dict[str, Any] = Field(examples=[{"n_neighbors": 5}])
    selected: bool
    inner_folds: int | None = Field(
        description="How many it was scored on: fewer than all if halving dropped it. Null if 0.1.0 stored it."
    )
    validation: dict[str, float | None] | None = Field(description="Over the inner folds; null if it failed.")
    train: dict[str, float | None] | None
    error: str | None


class ComparisonRow(OfCell):
    other: str = Field(
        description="Later in the spec than `model`, or a model of `other_experiment`.", examples=["knn"]
    )
    metric: str = Field(examples=["f1_macro"])
    method: str = Field(examples=["paired_row_jackknife"])
    difference: float | None = Field(description="The score of `model` minus that of `other`.")
    low: float | None = Field(description="Of the difference's 95% interval, not adjusted for other pairs.")
    high: float | None
    statistic: float | None = Field(description="Student's t.")
    p_value: float | None = Field(description="Two-sided.")
    p_adjusted: float | None = Field(description="By Holm, over the pairs of this dataset and split.")
    p_better: float | None = Field(
        description="The posterior's share in which `model` leads by more than is negligible."
    )
    p_equivalent: float | None
    p_worse: float | None
    folds_won: int | None = Field(
        description="The folds in which `model` scores better. Null on one test part, or if no fold has both scores."
    )
    corrected_t_p: float | None = Field(
        description="Nadeau and Bengio's p-value, not adjusted. It decides nothing. Null unless scores are means "
        "over several folds."
    )
    verdict: Literal["better", "worse", "equivalent", "unclear"] = Field(description="Of `model`.")
    reason: str | None = Field(description="Why a number is null, or a low `p_adjusted` names no winner.")


class RankingRow(Answer):
    dataset: None = Field(description="A ranking is over all of them.")
    split: str = Field(examples=["kfold"])
    model: str = Field(examples=["svm"])
    metric: str = Field(examples=["f1_macro"])
    datasets: int = Field(description="Their number. A model that lacks a score on one is not ranked.")
    mean_rank: float = Field(description="1 is the best.")
    friedman_p: float = Field(description="That all models rank alike. Exact where datasets are few.")
    critical_difference: float = Field(description="Nemenyi's, in mean ranks. It decides nothing.")
    tied_with: list[str] = Field(
        description="The models that Friedman's and Wilcoxon's tests cannot tell from this one."
    )


class SegmentRow(OfCell):
    column: str = Field(examples=["Contract"])
    value: str | None = Field(description="Null for the rows in which it is missing.", examples=["Two year"])
    rows: int = Field(description="Distinct held-out rows.")
    test: dict[str, float | None]
    undefined: dict[str, str] = Field(description="Why a score is null.")


class RequirementRow(OfCell):
    metric: str = Field(examples=["recall"])
    on: Literal["value", "low", "high"]
    min: float | None
    max: float | None
    against: str | None = Field(description="The model whose score is subtracted.")
    against_experiment: str | None = Field(description="That model's experiment, if it is another.")
    observed: float | None = Field(description="With `against`, of the difference.")
    passed: bool
    reason: str | None = Field(
        description="Why `observed` is null, that only the interval's width fails it, or that the two predict alike."
    )


class Point(Answer):
    """Beside `x` and `y`, a point has only the fields of its curve's kind."""

    x: Any = Field(description="A number, or for `validation` any value of the parameter.", examples=[0.02])
    y: float | None
    threshold: float | None = Field(default=None, description="Null where no row is called positive.")
    precision: float | None = None
    recall: float | None = None
    rows: int | None = Field(default=None, description="In a bin of `calibration`.")
    std: float | None = Field(default=None, description="Of `y` over the folds.")
    train: float | None = None
    train_std: float | None = None
    selected: int | None = Field(default=None, description="The outer folds that chose this candidate.")
    reason: str | None = Field(default=None, description="Why `y` is null.")


class CurveRow(OfCell):
    kind: str = Field(examples=["roc"])
    label: str | None = Field(description="The class; for `validation`, the parameter on `x`.")
    metric: str | None = Field(description="On `y`, for `threshold`, `validation` and `learning`.")
    params: dict[str, Any] | None = Field(description="The other parameters of a `validation` curve.")
    area: float | None = Field(
        description="ROC AUC, or average precision, of all held-out predictions together."
    )
    chance: float | None = Field(description="What no skill gives: of `area`, or for `threshold` of `y`.")
    points: list[Point]


class ImportanceRow(OfCell):
    feature: str = Field(description="A column of the dataset, before any encoding.")
    metric: str
    mean: float = Field(description="How much `metric` worsens on held-out rows when the column is shuffled.")
    std: float | None = Field(description="Over shuffles and folds.")


class OfScope(Answer):
    """`dataset`, `split` and `model` are null where it spans several."""

    dataset: str | None
    split: str | None
    model: str | None
    kind: str


class DiagnosticRow(OfScope):
    status: Status
    error: str | None
    reused: bool


class PlotRow(OfScope):
    url: str = Field(description="Of the SVG. With `.png` or `.pdf` in place of `.svg`, of that format.")


class ModelRow(OfCell):
    """`split` is the one whose `inner` tuned it."""

    params: dict[str, Any] = Field(description="As fitted, with what tuning chose on all rows.")
    rows: int = Field(description="Those that it was fitted on.")
    url: str = Field(description="Of the skops file.")
