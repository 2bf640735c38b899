"""Chooses the split, the metric and the models of a spec that does not name them.

A choice depends on the spec and its tables alone, and is written into the spec as if the user had named it.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.catalog.learners import DEFAULT_KINDS, LEARNERS
from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.splits.folds import make_folds
from foldwise.planning.datasets import DatasetPlan
from foldwise.planning.durations import Workload, measure_fit
from foldwise.planning.metrics import suits
from foldwise.planning.models import ModelPlan
from foldwise.planning.obstacles import find_training_parts
from foldwise.planning.splits import SplitPlan, with_inner_folds
from foldwise.refusal import Refusal
from foldwise.settings import Limits
from foldwise.spec.experiment import Spec
from foldwise.spec.splits import SPLITS, KFold, Split
from foldwise.statistics.design import choose_repeats

_FOLDS = 10
# One test part is precise enough beyond so many rows, if the rarest class has, and the groups number, so many.
_HOLDOUT_ROWS = 100_000
_PLENTY = 1_000
# Groups can leave a fold empty although there is one for each fold, but not when there are this many.
_MANY_GROUPS = 100
_MANY_MINUTES = 300  # In seconds.
# Their time grows with the square of the rows.
_LEFT_OUT_IF_SLOW = ("svm", "knn")
_RARE = 1 / 5
_EARLY_STOPPING_ROWS = 10_000  # Beyond these, scikit-learn's boosting stops early by default.


@dataclass(frozen=True)
class LeftOutModel:
    """A default model that will not run, because of an obstacle on a dataset or the seconds it would take there."""

    dataset: str
    name: str
    obstacle: str | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Choices:
    spec: Spec  # It names its metric and its models.
    splits: list[SplitPlan]  # With inner folds, if the chosen models need them.
    left_out: list[LeftOutModel]


def choose_split(datasets: Sequence[DatasetPlan], seed: int) -> Split:
    """Choose the split from the tables alone, so that adding a model to a spec does not change its folds."""
    kinds = {
        "test_set" if dataset.spec.test else "kfold" if dataset.spec.order_by is None else "time_series"
        for dataset in datasets
    }
    if len(kinds) > 1:
        raise Refusal.at(
            "/splits",
            'Only some datasets have `order_by` or `test`, so there is no default split. Use ["auto"], or name some.',
        )
    kind, tables = kinds.pop(), [dataset.rows for dataset in datasets]
    if kind != "kfold":
        return SPLITS[kind].model_validate({})
    if all(map(_suits_holdout, tables)):
        return SPLITS["holdout"].model_validate({})
    repeats = min(map(_afford_repeats, tables))
    rules = (KFold(folds=folds, repeats=repeats, seed=seed) for folds in range(_FOLDS, 1, -1))
    # If not even two folds work, planning refuses the usual ten and says why.
    rule = next((rule for rule in rules if all(_can_divide(rows, rule) for rows in tables)), KFold())
    return SPLITS[kind](**dict(rule))


def _count_units(rows: Rows) -> int:
    """Count what a split deals into folds: the groups if there are any, and else the rows."""
    return len(rows) if rows.groups is None else len(np.unique(rows.groups.codes))


def _suits_holdout(rows: Rows) -> bool:
    return len(rows) > _HOLDOUT_ROWS and min(np.bincount(rows.strata).min(), _count_units(rows)) >= _PLENTY


def _afford_repeats(rows: Rows) -> int:
    """Give the repeats that suit so many rows, or fewer if they would add nothing or take too long."""
    repeats = choose_repeats(len(rows))
    # With one row or group in each fold, every repeat would be the same.
    if repeats == 1 or _count_units(rows) <= _FOLDS:
        return 1
    # Few rows are still slow to fit if they have thousands of columns, or many classes.
    size = measure_fit(rows, training=len(rows), predicted=len(rows))
    learners = [LEARNERS[rows.data.task][kind] for kind in DEFAULT_KINDS[rows.data.task]]
    one_pass = _FOLDS * sum(learner.estimate_seconds(size, learner.defaults) for learner in learners)
    return max(1, min(repeats, int(_MANY_MINUTES / one_pass)))


def _can_divide(rows: Rows, rule: KFold) -> bool:
    try:
        if _count_units(rows) < _MANY_GROUPS:
            make_folds(rule, rows)
    except Refusal:
        return False
    return True


def choose_metric_and_models(
    spec: Spec, splits: list[SplitPlan], models: Sequence[ModelPlan], limits: Limits
) -> Choices:
    """Choose what depends on the folds. `spec` has its splits, and `models` are its own or all default ones."""
    spec = spec.model_copy(update={"metric": spec.metric or _choose_metric(spec, splits, models)})
    if "models" in spec.model_fields_set:
        return Choices(spec, splits, [])
    threshold = None
    if spec.metric == "cost" and all(split.dataset.task.positive is not None for split in splits):
        # Training parts that are too small for inner folds leave the thresholds as they are.
        with suppress(Refusal):
            splits, threshold = [with_inner_folds(split, spec.seed, limits) for split in splits], "tune"
    required = {name for line in spec.require for name in line.own_models.values()}
    reasons = (
        _find_reason_to_leave_out(
            replace(model, config=model.config.model_copy(update={"threshold": threshold})), splits, spec
        )
        for model in models
        if model.config.learner and model.name not in required
    )
    left_out = {reason.name: reason for reason in reasons if reason}
    kept = [
        model.model_copy(update={"threshold": threshold, "params": _choose_params(model.kind, splits)})
        for model in spec.models
        if model.kind not in left_out
    ]
    return Choices(spec.model_copy(update={"models": kept}), splits, list(left_out.values()))


def _choose_params(kind: str, splits: Sequence[SplitPlan]) -> dict[str, Any]:
    # To stop early, boosting sets aside a stratified share of its rows, which fails if a class has only one.
    if kind == "gradient_boosting" and any(
        len(split.dataset.rows) > _EARLY_STOPPING_ROWS and (split.train_counts == 1).any() for split in splits
    ):
        return {"early_stopping": False}
    return {}


def _choose_metric(spec: Spec, splits: Sequence[SplitPlan], models: Sequence[ModelPlan]) -> str:
    """Choose a ranking metric for a rare class, where a metric of labels would mostly judge the threshold 0.5."""
    first, *others = map(_choose_ranking_metric, splits)
    if first and all(other == first for other in others) and not _relies_on_usual_metric(spec, models):
        return first
    usual = {split.dataset.task.default_metric for split in splits}
    return next(
        name for name in METRICS if name in usual and all(suits(name, split.dataset) for split in splits)
    )


def _choose_ranking_metric(split: SplitPlan) -> str | None:
    task, rows = split.dataset.task, split.dataset.rows
    counts = np.bincount(rows.strata[~rows.is_of_test_file])
    if task.positive is None or task.costs or counts.min() > _RARE * counts.sum():
        return None
    # Test rows of one class cannot be ranked, whether to score a model or to tune it.
    if not split.test_counts.any(axis=0).all() or (split.inner and not split.inner.tests_every_stratum):
        return None
    return "average_precision" if counts.argmin() == task.positive else "roc_auc"


def _relies_on_usual_metric(spec: Spec, models: Sequence[ModelPlan]) -> bool:
    judges_labels = any(
        model.config.scores == "none" or (model.written and model.written.threshold is not None)
        for model in models
    )
    # `metrics` need not list the spec's own metric, so a requirement that names another may mean that one.
    return judges_labels or any(
        line.metric is None or (spec.metrics is not None and line.metric not in spec.metrics)
        for line in spec.require
    )


def _find_reason_to_leave_out(
    model: ModelPlan, splits: Sequence[SplitPlan], spec: Spec
) -> LeftOutModel | None:
    learner, seconds = LEARNERS[spec.task][model.config.kind], dict[str, float]()
    for split in splits:
        dataset, parts = split.dataset.name, find_training_parts(split)(model)
        for _, obstacle in learner.find_obstacles(model.config.settings, parts):
            return LeftOutModel(dataset, model.name, obstacle=obstacle)
        if model.name in _LEFT_OUT_IF_SLOW:
            workload = Workload.of_split(split, spec.train_scores)
            seconds[dataset] = seconds.get(dataset, 0) + workload.estimate_seconds(model)
    slow = (
        LeftOutModel(name, model.name, seconds=total)
        for name, total in seconds.items()
        if total > _MANY_MINUTES
    )
    return next(slow, None)
