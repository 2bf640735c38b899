"""Runs one model under one split, fold by fold, with no shared work."""

import math
from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import ParameterGrid

from tests.oracle.pipeline import pipeline_of
from tests.oracle.scores import LOSSES, Answers, answers_of, pooled, score
from tests.oracle.splits import folds_of, inner_of


@dataclass(frozen=True)
class Fit:
    test_rows: list  # Positions in the file.
    n_train: int
    test: Answers
    train: Answers | None
    chosen: dict
    candidates: list  # Of (params, Run).


@dataclass(frozen=True)
class Run:
    repeats: list  # Of lists of Fit.
    classes: int
    positive: int | None
    fewest_units: int  # The rows, or the groups, of the smallest test part.
    whole_basis: str | None = None

    def only(self, folds):
        """The run on some of its folds, scored as the whole one is."""
        kept = [self.fits[fold] for fold in folds]
        repeats = ([fit for fit in repeat if any(fit is other for other in kept)] for repeat in self.repeats)
        return replace(self, repeats=list(filter(None, repeats)), whole_basis=self.basis)

    @property
    def fits(self):
        return [fit for repeat in self.repeats for fit in repeat]

    @property
    def basis(self):
        if self.whole_basis:
            return self.whole_basis
        if not self.classes:
            return "pooled" if self.fewest_units < 10 else "mean"
        return "mean" if all(len(set(fit.test.actual)) == self.classes for fit in self.fits) else "pooled"

    def by_fold(self, metric, side="test"):
        return [score(metric, getattr(fit, side), self.positive) for fit in self.fits]

    def pooled(self, metric):
        together = (pooled([fit.test for fit in repeat]) for repeat in self.repeats)
        return mean_of([score(metric, answers, self.positive) for answers in together])

    def value(self, metric):
        return mean_of(self.by_fold(metric)) if self.basis == "mean" else self.pooled(metric)


def mean_of(values):
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None


def run(problem, split, model, spec):
    """`model` has its kind, its fixed `settings` and its `tune` as lists."""
    repeats = folds_of(split, problem, spec.get("seed", 42))
    lacks_a_class = any(len(set(problem.y[test])) < len(problem.classes) for it in repeats for _, test in it)
    is_shuffled = split["kind"] in ("kfold", "leave_one_out", "auto") and not (
        split["kind"] == "auto" and problem.order_by
    )
    on_all_rows = model.get("is_baseline") and lacks_a_class and is_shuffled
    fits = [[_fit(problem, *pair, split, model, spec, on_all_rows) for pair in repeat] for repeat in repeats]
    units = np.arange(len(problem.y)) if problem.groups is None else problem.groups
    fewest_units = min(len(set(units[test])) for repeat in repeats for _, test in repeat)
    return Run(fits, len(problem.classes), problem.positive, fewest_units)


def _fit(problem, train_rows, test_rows, split, model, spec, on_all_rows):
    train, test = problem.take(train_rows), problem.take(test_rows)
    chosen, candidates = _tune(train, inner_of(split), model, spec) if model.get("tune") else ({}, [])
    own = [
        name
        for name in problem.features
        if name in model.get("features", problem.features) and name not in model.get("exclude", [])
    ]
    pipeline = pipeline_of(
        model["kind"], model["settings"] | chosen, replace(problem, features=own), spec.get("seed", 42)
    )
    fitted_on = problem if on_all_rows else train
    pipeline.fit(
        fitted_on.x,
        fitted_on.y,
        **({} if problem.weights is None else {"model__sample_weight": fitted_on.weights}),
    )

    def ask(part):
        prepared = pipeline[:-1].transform(part.x)
        return answers_of(pipeline[-1], prepared, part.y, len(problem.classes), part.weights)

    with_training = spec.get("train_scores", True) and split["kind"] != "leave_one_out"
    on_train = ask(train) if with_training else None
    return Fit(test.frame.index.tolist(), len(train_rows), ask(test), on_train, chosen, candidates)


def _tune(train, inner, model, spec):
    metric = spec.get("metric", "f1_macro")
    candidates = [
        (params, run(train, inner, model | {"tune": None, "settings": model["settings"] | params}, spec))
        for params in ParameterGrid(model["tune"])
    ]
    sign = -1 if metric in LOSSES else 1
    running = list(range(len(candidates)))
    if model.get("search") == "halving":
        candidates, running = _halve(candidates, metric, sign)
    values = np.array([candidates[position][1].value(metric) for position in running], dtype=float)
    return candidates[running[np.nanargmax(sign * values)]][0], candidates


def _halve(candidates, metric, sign):
    """Each candidate with only the inner folds that halving tries it on, and the positions of those that last."""
    folds = len(candidates[0][1].fits)
    rounds, running, tried = min(folds, 10), list(range(len(candidates))), list(candidates)
    for done in range(1, rounds + 1):
        for position in running:
            params, whole = candidates[position]
            tried[position] = params, whole.only({fold for fold in range(folds) if fold % rounds < done})
        if done < rounds:
            best_first = sorted(running, key=lambda position: -sign * tried[position][1].value(metric))
            running = sorted(best_first[: max(2, math.ceil(len(running) / 3))])
    return tried, running
