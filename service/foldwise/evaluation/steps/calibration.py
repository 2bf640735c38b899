"""Calibration of a whole pipeline, as CalibratedClassifierCV does it with `ensemble=False`.

That class would give every fold the same steps, whereas some of them are made for the rows at hand.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline

from foldwise.evaluation.assembly import TrainingPart, fit_pipeline
from foldwise.evaluation.steps.inner_folds import split_inside


@dataclass
class Calibration:
    method: str
    seed: int

    def fit(self, part: TrainingPart, steps: Any, estimator: Any) -> Any:
        """The pipeline fitted on the whole part, with probabilities learnt from its scores on held-out rows."""
        scores, scored = self.score_held_out_rows(part, steps, estimator)
        folds = [(np.arange(len(scores)), scored)]
        calibrated = CalibratedClassifierCV(GivenScores(), method=self.method, cv=folds, ensemble=True)
        calibrated.fit(scores, part.y, sample_weight=part.weights)
        model = calibrated.calibrated_classifiers_[0].estimator = fit_pipeline(part, steps, estimator)
        return make_pipeline(calibrated.set_params(estimator=model, cv=None, ensemble=False))

    def score_held_out_rows(self, part: TrainingPart, steps: Any, estimator: Any) -> tuple[Any, Any]:
        """Each row's scores, and the rows that have some. A fold that trains without a class gives none."""
        tests, by_fold = [], []
        for train, test in split_inside(part, self.seed):
            if np.isin(part.y, part.y[train]).all():
                model = fit_pipeline(part.take(train), steps, estimator)
                scores = getattr(model, "decision_function", None) or model.predict_proba
                tests.append(test)
                by_fold.append(scores(part.x[test]))
        scored = np.concatenate(tests or [np.zeros(0, dtype=int)])
        # A class that no scored row has would get the probability 0. Only a very rare one among many may.
        unscored = np.bincount(part.y[~np.isin(part.y, part.y[scored])])
        if len(np.unique(part.y[scored])) < 2 or unscored.max(initial=0) >= 5:
            raise ValueError(
                "`calibrate` cannot learn a class whose rows all lie in one of its five folds, as in one group "
                "or one stretch of time. Leave it out, or merge that class with `labels`."
            )
        held_out = np.concatenate(by_fold)
        in_order = np.zeros((len(part.y), *held_out.shape[1:]), held_out.dtype)
        in_order[scored] = held_out
        has_two_probabilities = in_order.shape[1:] == (2,)
        return in_order[:, 1] if has_two_probabilities else in_order, np.sort(scored)


class GivenScores(ClassifierMixin, BaseEstimator):
    """A classifier whose input is its scores."""

    def fit(self, x: Any, y: Any, sample_weight: Any = None) -> Any:
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, x: Any) -> Any:
        return x
