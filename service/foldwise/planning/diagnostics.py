"""Plans each diagnostic as a cell of its own, so that asking for one leaves the models' keys as they are."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from foldwise.catalog.diagnostics import DIAGNOSTICS, STAND_IN_FOLDS
from foldwise.evaluation.candidates import list_tuned_values
from foldwise.evaluation.data.columns import matrix_roles
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.job import Job
from foldwise.evaluation.splits.folds import count_folds
from foldwise.planning.datasets import DatasetPlan
from foldwise.planning.result import PlannedCell, PlannedDiagnostic
from foldwise.refusal import Refusal, quote, refusing_at
from foldwise.settings import Limits
from foldwise.spec.experiment import Spec
from foldwise.spec.splits import LeaveOneOut


def plan_diagnostics(
    cells: Sequence[PlannedCell], datasets: Sequence[DatasetPlan], spec: Spec, limits: Limits
) -> list[PlannedDiagnostic]:
    """A cell for each diagnostic of each model or dataset. `spec` is the resolved one."""
    planned, rows_by_dataset = [], {dataset.name: dataset.rows for dataset in datasets}
    for kind in dict.fromkeys(spec.diagnostics):
        for link, job in _select_cells(kind, cells):
            cell = _plan_cell(kind, cells[link], job, str(spec.metric))
            with refusing_at(f"/diagnostics/{spec.diagnostics.index(kind)}", f"On {quote(cell.dataset)}: "):
                if not matrix_roles(job.data.roles):
                    raise Refusal.at("", f"{kind} needs features, and there are none. Leave it out.")
                if kind == "importance":
                    _check_width(job, limits)
                if kind == "final_model":
                    cell = replace(
                        cell, fits=cell.fits + _count_tuning_fits(job, rows_by_dataset[cell.dataset])
                    )
            planned.append(PlannedDiagnostic(kind, link, cell))
    return planned


def folds_by_step(kind: str, job: Job, folds: int) -> list[range]:
    """The folds of each step: one or, where scores are pooled, those of a repeat.

    They are spread over the split and end at its last fold, which in time is the one that knows the most.
    """
    diagnostic = DIAGNOSTICS[kind]
    if isinstance(job.split, LeaveOneOut):
        folds = min(folds, STAND_IN_FOLDS)
    is_pooled = diagnostic.uses_metric and job.basis == "pooled"
    width = folds // getattr(job.split, "repeats", 1) if is_pooled else 1
    count = min(folds // width, diagnostic.most_steps)
    ends = ((step + 1) * (folds // width) // count * width for step in range(count))
    return [range(end - width, end) for end in ends]


def _select_cells(kind: str, cells: Sequence[PlannedCell]) -> Iterator[tuple[int, Job]]:
    """The position and the job of each cell that a diagnostic looks into."""
    each, seen = DIAGNOSTICS[kind].each, set()
    for link, cell in enumerate(cells):
        scope = {"split": link, "model": (cell.dataset, cell.model), "dataset": cell.dataset}[each]
        if scope not in seen:
            seen.add(scope)
            job = Job.model_validate_json(cell.job)
            if each == "dataset" or job.model.reads_features:
                yield link, job


def _plan_cell(kind: str, model_cell: PlannedCell, job: Job, metric: str) -> PlannedCell:
    diagnostic = DIAGNOSTICS[kind]
    depends_on = (
        job.model_dump_json(include={"data": True, "model": {"seed"}, "versions": True})
        if diagnostic.each == "dataset"
        else model_cell.key
    )
    key = f"{kind} {metric if diagnostic.uses_metric else ''} {depends_on}"
    steps = folds_by_step(kind, job, model_cell.folds)
    if diagnostic.each == "dataset":
        # It borrows a model's job, but looks at all of the dataset's features.
        whole = job.model_copy(update={"model": job.model.model_copy(update={"roles": None})})
        model_cell = replace(model_cell, job=whole.model_dump_json())
    return replace(
        model_cell,
        key=hashlib.sha256(key.encode()).hexdigest(),
        folds=len(steps),
        fits=sum(map(len, steps)) * diagnostic.fits_per_fold,
        search_rounds=[],
        metrics=[job.search.metric] if job.search else [],
        can_rescore=False,
    )


def _count_tuning_fits(job: Job, rows: Rows) -> int:
    """Count the fits that tuning the final model takes."""
    if job.search is None:
        return 0
    try:
        folds = count_folds(job.search.split, rows, np.arange(len(rows)))
        return job.search.count_fits(folds, len(list_tuned_values(job.model)))
    except Refusal as refusal:
        if not refusal.faults:
            raise
        # It points into the inner split.
        raise Refusal.at("", f"A final model is tuned on all rows. {refusal.faults[0].detail}") from None


def _check_width(job: Job, limits: Limits) -> None:
    """Refuse importance for too many columns: each costs a prediction on all, so time grows with their square."""
    columns = len(matrix_roles(job.roles))
    if columns > limits.max_permuted_columns:
        raise Refusal.at(
            "",
            f"importance shuffles each feature in turn, and there are {columns:,}; the limit is "
            f"{limits.max_permuted_columns:,} (max_permuted_columns). Name fewer `features`, or leave it out.",
        )
