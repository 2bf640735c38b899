"""The models of a script. A model is a function from (data, train, test) to the test rows' predictions and scores."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.evaluation.assembly import TrainingPart, fit_pipeline
from foldwise.reproduce.plain.scoring import HeldOut, cross_predict, mean_score, score_rows
from foldwise.reproduce.plain.tables import Array, ExperimentData


def learner(estimator: Any, steps: Any = (), on_all_rows: bool = False, calibration: Any = None) -> Any:
    """A model that fits the steps and the estimator on the training rows.

    A model is a function from (data, train, test) to the test rows' predictions and scores. A baseline of classes
    under pooled scores is fitted on all rows, so that its answer does not change with the fold.
    """

    def predict(data: ExperimentData, train: Array, test: Array) -> Any:
        time = np.lexsort([data.position, data.time]).argsort() if data.is_in_time else None
        whole = TrainingPart(data.x, data.roles, data.y, data.classes > 0, data.weights, data.groups, time)
        fit = calibration.fit if calibration else fit_pipeline
        fitted, x = fit(whole if on_all_rows else whole.take(train), steps, estimator), data.x[test]
        if not data.classes:
            return fitted.predict(x), np.empty((len(test), 0))
        has_probabilities = hasattr(fitted, "predict_proba")
        raw_scores = fitted.predict_proba(x) if has_probabilities else fitted.decision_function(x)
        # A class that the training part lacks gets the lowest score.
        scores = np.full((len(test), data.classes), 0.0 if has_probabilities else np.finfo(float).min)
        by_class = raw_scores if raw_scores.ndim == 2 else np.column_stack([-raw_scores, raw_scores])
        # A booster gives two columns even for one class.
        scores[:, fitted.classes_] = by_class[:, : len(fitted.classes_)]
        return fitted.predict(x), scores

    return predict


def on_columns(model: Any, positions: list[int]) -> Any:
    """The model with only some of the features, which are given by their positions."""

    def predict(data: ExperimentData, train: Array, test: Array) -> Any:
        roles = "".join(data.roles[position] for position in positions)
        return model(replace(data, x=data.x[:, positions], roles=roles), train, test)

    return predict


def cheapest(baseline: Any) -> Any:
    """A model that always gives the class with the lowest expected cost."""

    def predict(data: Any, train: Array, test: Array) -> Any:
        _, priors = baseline(data, train, test)
        return (priors @ data.costs / (data.costs.max() or 1)).round(12).argmin(axis=1), priors

    return predict


def given_classes(column: Array) -> Any:
    """A model that gives the classes that another system predicted, and no scores."""
    return lambda data, _, test: (column[test].astype(int), np.full((len(test), data.classes), np.nan))


def fitted_elsewhere() -> Any:
    """Stands for a model of which Foldwise was given only the predictions."""

    def predict(*_: Any) -> Any:
        raise NotImplementedError("it was fitted outside Foldwise, which has only its predictions")

    return predict


def given_numbers(column: Array) -> Any:
    """A model that gives the numbers that another system predicted."""
    return lambda data, _, test: (column[test], np.empty((len(test), 0)))


def given_scores(column: Array, are_probabilities: bool) -> Any:
    """A model that gives another system's scores of the positive class."""

    def predict(data: ExperimentData, _: Array, test: Array) -> Any:
        other = 1 - column[test] if are_probabilities else -column[test]
        scores = np.column_stack([other, column[test]] if data.positive else [column[test], other])
        return scores.argmax(axis=1), scores

    return predict


def apply_threshold(data: Any, scores: Array, threshold: float) -> tuple[Array, Array]:
    """The predicted classes and the scores. A score at or above the threshold means the positive class."""
    return np.where(scores[:, data.positive] >= threshold, data.positive, 1 - data.positive), scores


def at_threshold(model: Any, threshold: float) -> Any:
    """The model with its classes decided by a threshold."""
    return lambda data, train, test: apply_threshold(data, model(data, train, test)[1], threshold)


def best_threshold(
    data: ExperimentData, model: Any, held_out: list[HeldOut], sign: int
) -> tuple[Any, list[HeldOut]]:
    """The model at its best threshold on the inner folds, and what it then predicts for them.

    Every threshold that gives other classes is tried. Of equally good ones, the lowest wins.
    """
    distinct = np.unique(np.concatenate([scores[:, data.positive] for _, _, scores in held_out]))
    if not np.isfinite(distinct).all():
        raise ValueError("The scores are not finite.")
    midpoints = distinct[:-1] / 2 + distinct[1:] / 2
    thresholds = np.concatenate([distinct[:1], midpoints, [np.nextafter(distinct[-1], np.inf)]])
    by_fold = []
    for rows, _, scores in held_out:
        # A fold's score changes only at its own rows' scores, so it is worked out only there.
        fold_thresholds = np.append(np.unique(scores[:, data.positive]), np.inf)
        values = np.array(
            [score_rows(data, rows, *apply_threshold(data, scores, cut)) for cut in fold_thresholds]
        )
        by_fold.append(values[fold_thresholds.searchsorted(thresholds)])
    gains = sign * np.nanmean(by_fold, axis=0)
    threshold = thresholds[np.isclose(gains, np.nanmax(gains), rtol=1e-12, atol=0).argmax()]
    decided = [(rows, *apply_threshold(data, scores, threshold)) for rows, _, scores in held_out]
    return at_threshold(model, threshold), decided


def tuned(candidates: list[Any], inner: Any, sign: int, refine: Any = None) -> Any:
    """A model that chooses the first best candidate on the inner folds, and fits it on all training rows.

    `sign` is -1 if a lower score is better. `refine` may improve each candidate, as `best_threshold` does.
    """

    def predict(data: ExperimentData, train: Array, test: Array) -> Any:
        best, best_gain = None, -np.inf
        for model in candidates:
            with suppress(
                Exception
            ):  # A candidate that fails, as with more neighbours than rows, is skipped.
                held_out = cross_predict(data, model, inner, train)
                if refine:
                    model, held_out = refine(data, model, held_out, sign)
                if (gain := sign * mean_score(data, held_out)) > best_gain:
                    best, best_gain = model, gain
        if best is None:
            raise ValueError("No candidate has a score.")
        return best(data, train, test)

    return predict


def tuned_where_scored(model: Any, inner: Any, sign: int) -> Any:
    """Another system's scores, at a threshold tuned on the training rows that it has scored, or else at 0.5."""

    def predict(data: ExperimentData, train: Array, test: Array) -> Any:
        folds = []
        for repeat, inner_train, inner_test in inner(data, train):
            _, scores = model(data, inner_train, inner_test)
            if len(scored := inner_test[~np.isnan(scores[:, 0])]):
                folds.append((repeat, inner_train, scored))
        chosen = tuned([model], lambda *_: folds, sign, best_threshold) if folds else at_threshold(model, 0.5)
        return chosen(data, train, test)

    return predict
