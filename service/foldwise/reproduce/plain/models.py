"""Each makes a function from (data, train, test) to the predicted classes and the scores of the test rows."""

from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np
from sklearn.base import clone

from foldwise.evaluation.assembly import assemble
from foldwise.reproduce.plain.scoring import Answers, held_out, mean_score
from foldwise.reproduce.plain.tables import Array, Data


def learner(estimator: Any, steps: Any = (), on_all_rows: bool = False) -> Any:
    """A baseline under pooled scores counts all rows: a prior that moved with each fold would be no floor."""

    def answer(data: Data, train: Array, test: Array) -> Any:
        rows = slice(None) if on_all_rows else train
        known = ~np.isnan(data.x[rows]).all(axis=0)  # A column with no value to learn from is left out.
        model = assemble("".join(compress(data.roles, known)), steps, estimator)
        fitted, x = clone(model).fit(data.x[rows][:, known], data.y[rows]), data.x[test][:, known]
        has_probabilities = hasattr(fitted, "predict_proba")
        given = fitted.predict_proba(x) if has_probabilities else fitted.decision_function(x)
        # A class that the training part lacks gets the lowest score.
        scores = np.full((len(test), data.y.max() + 1), 0.0 if has_probabilities else np.finfo(float).min)
        scores[:, fitted.classes_] = given if given.ndim == 2 else np.column_stack([-given, given])
        return fitted.predict(x), scores

    return answer


def cheapest(baseline: Any) -> Any:
    def answer(data: Any, train: Array, test: Array) -> Any:
        _, priors = baseline(data, train, test)
        return (priors @ data.costs / (data.costs.max() or 1)).round(12).argmin(axis=1), priors

    return answer


def given_classes(column: Array) -> Any:
    return lambda data, _, test: (column[test].astype(int), np.full((len(test), data.y.max() + 1), np.nan))


def given_scores(column: Array, are_probabilities: bool) -> Any:
    def answer(data: Data, _: Array, test: Array) -> Any:
        other = 1 - column[test] if are_probabilities else -column[test]
        scores = np.column_stack([other, column[test]] if data.positive else [column[test], other])
        return scores.argmax(axis=1), scores

    return answer


def cut(data: Any, scores: Array, threshold: float) -> tuple[Array, Array]:
    return np.where(scores[:, data.positive] >= threshold, data.positive, 1 - data.positive), scores


def at_threshold(model: Any, threshold: float) -> Any:
    return lambda data, train, test: cut(data, model(data, train, test)[1], threshold)


def best_threshold(data: Data, model: Any, parts: list[Answers], sign: int) -> tuple[Any, list[Answers]]:
    """Tries every cut of the inner folds' scores. Of equally good ones, it takes the lowest."""
    seen = np.unique(np.concatenate([scores[:, data.positive] for _, _, scores in parts]))
    if not np.isfinite(seen).all():
        raise ValueError("The scores are not finite.")
    tried = np.concatenate([seen[:1], seen[:-1] / 2 + seen[1:] / 2, [np.nextafter(seen[-1], np.inf)]])
    by_part = []
    for actual, _, scores in parts:
        own = np.append(np.unique(scores[:, data.positive]), np.inf)
        values = np.array([data.metric(data, actual, *cut(data, scores, it)) for it in own])
        by_part.append(values[own.searchsorted(tried)])
    gains = sign * np.nanmean(by_part, axis=0)
    threshold = tried[np.isclose(gains, np.nanmax(gains), rtol=1e-12, atol=0).argmax()]
    return at_threshold(model, threshold), [(it[0], *cut(data, it[2], threshold)) for it in parts]


def tuned(candidates: list[Any], inner: Any, sign: int, refine: Any = None) -> Any:
    """Takes the first best candidate on the inner folds, and fits it anew. `sign` is -1 if lower is better."""

    def answer(data: Data, train: Array, test: Array) -> Any:
        best, best_gain = None, -np.inf
        for model in candidates:
            with suppress(Exception):  # Such as more neighbours than rows.
                parts = held_out(data, model, inner(data, train))
                if refine:
                    model, parts = refine(data, model, parts, sign)
                if (gain := sign * mean_score(data, parts)) > best_gain:
                    best, best_gain = model, gain
        if best is None:
            raise ValueError("No candidate has a score.")
        return best(data, train, test)

    return answer


def tuned_where_scored(model: Any, inner: Any, sign: int) -> Any:
    """Tunes another system's threshold on the training rows that it has scored. With none, it stays 0.5."""

    def answer(data: Data, train: Array, test: Array) -> Any:
        folds = [
            (repeat, fit, asked[~np.isnan(model(data, fit, asked)[1][:, 0])])
            for repeat, fit, asked in inner(data, train)
        ]
        folds = [fold for fold in folds if len(fold[2])]
        chosen = tuned([model], lambda *_: folds, sign, best_threshold) if folds else at_threshold(model, 0.5)
        return chosen(data, train, test)

    return answer
