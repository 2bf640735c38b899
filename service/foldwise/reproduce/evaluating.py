"""The splits and models of a script, as calls of the functions in `plain`."""

from typing import Any

import numpy as np

from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.candidate import Candidate
from foldwise.evaluation.candidates import list_candidates, list_tuned_values
from foldwise.evaluation.data.columns import matrix_columns
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.external import External
from foldwise.evaluation.job import Job
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.splits.folds import make_folds
from foldwise.python_source import Bracketed, Raw, call, column_expression
from foldwise.spec.splits import Predefined, Rule, TestSet


def print_split(rule: Rule, rows: Rows) -> Bracketed:
    if isinstance(rule, TestSet):
        row_folds: Any = Raw(f"np.where(rows >= {rows.source.first_test_row}, 0, -1)")
    elif isinstance(rule, Predefined):
        numbers = np.full(len(rows), -1)
        for fold in make_folds(rule, rows):
            numbers[fold.test] = fold.fold
        row_folds = call(
            "recode", column_expression(rule.column), rows.column(rule.column).recoding(numbers.tolist())
        )
    else:
        return call("partial", Raw(rule.kind), **rule.model_dump(exclude={"kind"}))
    return call("partial", Raw("predefined"), fold=row_folds)


def print_model(job: Job, rows: Rows) -> Bracketed:
    if job.model.roles is None:
        return _print_fitting(job, rows)
    own = rows.with_roles(job.roles)
    names = {column.name for column in matrix_columns(job.roles, rows.source)}
    kept = [
        at for at, column in enumerate(matrix_columns(rows.data.roles, rows.source)) if column.name in names
    ]
    return call("on_columns", _print_fitting(job, own), kept)


def _print_fitting(job: Job, rows: Rows) -> Bracketed:
    candidates = list_candidates(job)
    first = candidates[0]
    if job.search is None:
        return _with_threshold(job, first.source(rows))
    inner, sign = print_split(job.search.split, rows), METRICS[job.search.metric].sign
    if isinstance(first, External):
        return call("tuned_where_scored", first.source(rows), inner=inner, sign=sign)
    refine = Raw("best_threshold") if job.model.threshold == "tune" else None
    search = "tuned" if job.search.kind == "grid" else "tuned_by_halving"
    return call(search, _print_candidates(job, rows, candidates), inner=inner, sign=sign, refine=refine)


def _print_candidates(job: Job, rows: Rows, candidates: list[Candidate]) -> Any:
    """A loop over the grid where only the estimator's arguments vary, else a list."""
    grid, first, values = job.model.tune, candidates[0], list_tuned_values(job.model)
    # Tuned preprocessing is no argument of the estimator, a step may depend on one, and a null may stand for a value.
    is_as_written = isinstance(first, Pipeline) and all(
        isinstance(candidate, Pipeline)
        and candidate.steps == first.steps
        and tuned.items() <= candidate.estimator.args.items()
        for tuned, candidate in zip(values, candidates, strict=True)
    )
    if len(candidates) == 1 or not is_as_written or not isinstance(first, Pipeline):
        return [_with_threshold(job, candidate.source(rows)) for candidate in candidates]
    tried = values if job.model.draws else call("model_selection.ParameterGrid", grid)
    model = _with_threshold(job, first.source(rows, looped=grid))
    return Bracketed("[", [("", model), ("for params in ", tried)], "]", separator="")


def _with_threshold(job: Job, model: Bracketed) -> Bracketed:
    threshold = job.model.fixed_threshold
    return model if threshold is None else call("at_threshold", model, threshold)
