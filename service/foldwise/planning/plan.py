"""From a spec to its plan. A dry run and a submission both come through here."""

from functools import partial

import numpy as np

from foldwise.arrays import Codes
from foldwise.evaluation.survey import survey_features
from foldwise.findings.finding import Finding
from foldwise.findings.patches import SpecPart
from foldwise.findings.registry import run_checks
from foldwise.findings.stages import (
    ChosenTask,
    DatasetFeatures,
    FoldFeatures,
    PlannedDataset,
    PlannedModels,
    PlannedSplit,
    PlannedWork,
    RelatedRows,
    Stage,
)
from foldwise.planning.datasets import Finder
from foldwise.planning.dependent_rows import Separation, separate_rows
from foldwise.planning.durations import Workload
from foldwise.planning.fixes import drop_refused_fixes
from foldwise.planning.predictions import check_prediction_tables
from foldwise.planning.requirements import OpenEarlier, check_earlier_experiments
from foldwise.planning.result import ClassSizes, Plan, PlannedExperiment, Span, SplitSizes
from foldwise.planning.splits import SplitPlan
from foldwise.planning.work import plan_work
from foldwise.settings import Limits
from foldwise.spec.experiment import Spec


def make_plan(
    spec: Spec, find: Finder, limits: Limits, dry_run: bool = False, open_earlier: OpenEarlier | None = None
) -> PlannedExperiment:
    """An experiment leaves the reading of features to its analysis, unless its split depends on them.

    Without `open_earlier`, it leaves the earlier experiments that `require` names to the analysis too.
    """
    checks_relations = dry_run or not (spec.splits or any(dataset.test for dataset in spec.datasets))
    work = plan_work(spec, find, limits)
    separation = separate_rows(spec, work, find, limits) if checks_relations else Separation(work, {})
    work = separation.work
    check_prediction_tables(work.models, work.splits)
    if open_earlier:
        check_earlier_experiments(work.spec, work.splits, open_earlier)
    resolved = work.spec.model_dump(mode="json")
    findings = [
        finding
        for position in range(len(work.datasets))
        for finding in _check_dataset(SpecPart(resolved), spec, separation, position, dry_run)
    ]
    plan = Plan.model_construct(
        spec=work.spec,
        fits=work.fits,
        folds=[_measure_split(split) for split in work.splits],
        findings=drop_refused_fixes(findings, resolved, find, limits),
    )
    return PlannedExperiment(plan, work.cells, work.diagnostics, checks_relations)


def _check_dataset(
    spec: SpecPart, written: Spec, separation: Separation, position: int, dry_run: bool
) -> list[Finding]:
    work = separation.work
    dataset, name = work.datasets[position], work.datasets[position].name
    own = [split for split in work.splits if split.dataset.name == name]
    folds = {split.name: partial(getattr, split, "folds") for split in own}
    workloads = [Workload.of_split(split, work.spec.train_scores) for split in own]
    left_out = [model for model in work.left_out if model.dataset == name]
    stages: list[Stage] = [
        PlannedDataset(spec, dataset),
        *(PlannedSplit(spec, split) for split in own),
        PlannedModels(spec, dataset, work.models),
        PlannedWork(spec, dataset, work.models, workloads, left_out),
    ]
    if guess := work.task.guesses.get(position):
        fields = written.model_dump(mode="json", exclude_unset=True)
        stages.insert(0, ChosenTask(spec, dataset, work.task, guess, fields))
    if relations := separation.relations.get(position):
        chosen, refusal = separation.chosen.get(position), separation.refusals.get(position)
        stages.append(RelatedRows(spec, name, relations, folds, chosen, refusal))
    findings = list(run_checks(*stages))
    if not dry_run:
        return findings
    survey = survey_features(dataset.with_test_rows or dataset.rows, {})
    by_split = (FoldFeatures(spec, name, survey, split, load, findings) for split, load in folds.items())
    return [*findings, *run_checks(DatasetFeatures(spec, name, survey), *by_split)]


def _measure_split(split: SplitPlan) -> SplitSizes:
    def span(counts: Codes | list[int]) -> Span:
        return Span(min=int(np.min(counts)), max=int(np.max(counts)))

    rows, train, test = split.dataset.rows, split.train_counts, split.test_counts
    return SplitSizes(
        dataset=split.dataset.name,
        split=split.name,
        kind=split.rule.kind,
        folds=len(split.folds),
        basis=split.basis,
        n_train=span(train.sum(axis=1)),
        n_test=span(test.sum(axis=1)),
        classes={
            label: ClassSizes(
                rows=int(rows.class_counts[code]), train=span(train[:, code]), test=span(test[:, code])
            )
            for code, label in enumerate(rows.classes)
        },
        inner_folds=span(split.inner.counts) if split.inner else None,
    )
