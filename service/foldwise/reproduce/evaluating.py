"""The splits and models of a script, as calls of the functions in `plain`."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.planning.columns import columns_with
from foldwise.planning.external import external_predictions
from foldwise.planning.folds import each, make_folds
from foldwise.planning.grids import candidates_of
from foldwise.planning.job import External, Job, Role
from foldwise.planning.recipes import Recipe, Step, recipe_of
from foldwise.planning.rows import Rows
from foldwise.reproduce.code import Bracketed, Raw, call, construction
from foldwise.reproduce.loading import column_of, recoding
from foldwise.spec.metrics import METRICS
from foldwise.spec.splits import Predefined, Rule, TestSet


def split_of(rule: Rule, rows: Rows) -> Bracketed:
    if isinstance(rule, TestSet):
        fold: Any = Raw(f"np.where(rows >= {rows.source.first_test_row}, 0, -1)")
    elif isinstance(rule, Predefined):
        numbers = np.full(len(rows), -1)
        for made in each(make_folds(rule, rows)):
            numbers[made.test] = made.fold
        fold = call("recode", column_of(rule.column), recoding(rows.column(rule.column), numbers.tolist()))
    else:
        return call("partial", Raw(rule.kind), **rule.model_dump(exclude={"kind"}))
    return call("partial", Raw("predefined"), fold=fold)


def recipes_of(job: Job) -> list[Recipe]:
    return [recipe_of(job.setup, tuned, job.data.roles) for tuned in candidates_of(job.setup)]


def model_of(job: Job, rows: Rows) -> Any:
    recipes = recipes_of(job)
    if job.tuning is None:
        return _candidate(job, rows, recipes[0], recipes[0].estimator)
    inner, sign = split_of(job.tuning.split, rows), METRICS[job.tuning.metric].sign
    if job.setup.external:
        return call("tuned_where_scored", _external(job.setup.external, job, rows), inner=inner, sign=sign)
    refine = Raw("best_threshold") if job.setup.threshold == "tune" else None
    return call("tuned", _candidates(job, rows, recipes), inner=inner, sign=sign, refine=refine)


def _candidates(job: Job, rows: Rows, recipes: list[Recipe]) -> Any:
    """As a loop over the grid, where only the estimator's arguments vary."""
    grid, first = job.setup.tune, recipes[0]
    # Not so of preprocessing, nor of a null that planning fills in.
    is_as_written = all(
        tuned.items() <= recipe.estimator.args.items()
        for tuned, recipe in zip(candidates_of(job.setup), recipes, strict=True)
    )
    if len(recipes) == 1 or not is_as_written:
        return [_candidate(job, rows, recipe, recipe.estimator) for recipe in recipes]
    fixed = replace(
        first.estimator, args={name: it for name, it in first.estimator.args.items() if name not in grid}
    )
    each_one = _candidate(job, rows, first, construction(fixed, ("**", Raw("params"))))
    tried = candidates_of(job.setup) if job.setup.draws else call("model_selection.ParameterGrid", grid)
    return Bracketed("[", [("", each_one), ("for params in ", tried)], "]", separator="")


def _candidate(job: Job, rows: Rows, recipe: Recipe, estimator: Step | Bracketed) -> Any:
    if job.setup.external:
        model = _external(job.setup.external, job, rows)
    elif recipe.kind == "dummy":
        model = call("learner", estimator, on_all_rows=job.fit_on_all_rows or None)
    else:
        model = _learner(recipe, estimator, rows)
    if job.setup.threshold not in (None, "tune"):
        return call("at_threshold", model, job.setup.threshold)
    return call("cheapest", model) if job.answers_cheapest else model


def _learner(recipe: Recipe, estimator: Step | Bracketed, rows: Rows) -> Bracketed:
    """Without the steps that no column needs."""
    steps, roles = recipe.preparation, rows.data.roles
    has_gaps = any(it.missing for it in columns_with(roles, rows.source, Role.NUMBER, Role.ZERO_ONE))
    return call(
        "learner",
        estimator,
        impute=steps.impute if has_gaps else None,
        scale=steps.scale if Role.NUMBER in roles else None,
        encode=steps.encode if Role.CATEGORY in roles else None,
        reduce=list(steps.reduce) or None,
    )


def _external(external: External, job: Job, rows: Rows) -> Bracketed:
    column = column_of(external.column)
    if external.holds_scores:
        return call(
            "given_scores", call("floats", column), are_probabilities=job.scoring.scores == "probability"
        )
    classes = recoding(rows.column(external.column), external_predictions(external, rows).tolist())
    return call("given_classes", call("recode", column, classes))
