"""The splits and models of a script, as calls of the functions in `plain`."""

from typing import Any

import numpy as np

from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.candidate import Candidate
from foldwise.evaluation.candidates import list_candidates, list_tuned_values
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.external import External
from foldwise.evaluation.job import Job
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.splits.folds import make_folds
from foldwise.python_source import Bracketed, Raw, call, column_expression
from foldwise.spec.splits import Predefined, Rule, TestSet


def split_of(rule: Rule, rows: Rows) -> Bracketed:
    if isinstance(rule, TestSet):
        fold: Any = Raw(f"np.where(rows >= {rows.source.first_test_row}, 0, -1)")
    elif isinstance(rule, Predefined):
        numbers = np.full(len(rows), -1)
        for made in make_folds(rule, rows):
            numbers[made.test] = made.fold
        fold = call(
            "recode", column_expression(rule.column), rows.column(rule.column).recoding(numbers.tolist())
        )
    else:
        return call("partial", Raw(rule.kind), **rule.model_dump(exclude={"kind"}))
    return call("partial", Raw("predefined"), fold=fold)


def model_of(job: Job, rows: Rows) -> Bracketed:
    candidates = list_candidates(job)
    first = candidates[0]
    if job.search is None:
        return _with_threshold(job, first.source(rows))
    inner, sign = split_of(job.search.split, rows), METRICS[job.search.metric].sign
    if isinstance(first, External):
        return call("tuned_where_scored", first.source(rows), inner=inner, sign=sign)
    refine = Raw("best_threshold") if job.model.threshold == "tune" else None
    return call("tuned", _print_candidates(job, rows, candidates), inner=inner, sign=sign, refine=refine)


def _print_candidates(job: Job, rows: Rows, candidates: list[Candidate]) -> Any:
    """A loop over the grid where only the estimator's arguments vary, else a list."""
    grid, first, values = job.model.tune, candidates[0], list_tuned_values(job.model)
    # Not so of preprocessing, nor of a null that stands for a default.
    is_as_written = all(
        tuned.items() <= candidate.params.items() for tuned, candidate in zip(values, candidates, strict=True)
    )
    if len(candidates) == 1 or not is_as_written or not isinstance(first, Pipeline):
        return [_with_threshold(job, candidate.source(rows)) for candidate in candidates]
    tried = values if job.model.draws else call("model_selection.ParameterGrid", grid)
    each_one = _with_threshold(job, first.source(rows, looped=grid))
    return Bracketed("[", [("", each_one), ("for params in ", tried)], "]", separator="")


def _with_threshold(job: Job, model: Bracketed) -> Bracketed:
    threshold = job.model.fixed_threshold
    return model if threshold is None else call("at_threshold", model, threshold)
