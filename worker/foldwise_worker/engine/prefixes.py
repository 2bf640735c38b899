"""A larger fitted model often holds the smaller one.

With the same seed, the first 100 trees of a forest of 400 are the forest of 100, and so it is with the
stages of boosting. A tree that stopped at depth 7 is the tree for every max_depth above 7.
"""

import copy
import time
from typing import Any

from threadpoolctl import threadpool_limits

from foldwise.arrays import Floats
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.tasks.class_scores import pad_missing_classes, predict_with_probabilities
from foldwise.evaluation.tasks.task import Prediction
from foldwise_worker.engine.plain import Fitter, Predictor

# Below this many values in a training part, threads cost more than they save.
_WORTH_THREADS = 50_000


class PrefixFitter(Fitter):
    members: tuple[str, ...]  # The model's lists that have one entry for each tree or stage.
    _largest: Any = None
    _size = 0.0
    _seconds = 0.0

    def fit(self, pipeline: Pipeline) -> Predictor:
        size = int(pipeline.size)
        if size > self._size:
            self._largest, self._size, started = None, 0, time.perf_counter()
            self._largest = self._grow(
                pipeline, self.machine.cores if self.fold.x_fit.size > _WORTH_THREADS else 1
            )
            self._size, self._seconds = size, time.perf_counter() - started
        else:
            self.borrowed_seconds += self._seconds * size / self._size
        model = copy.copy(self._largest)
        for name in self.members:
            setattr(model, name, getattr(model, name)[:size])
        return lambda side: self._predict(model, self.fold.x[side])

    def _grow(self, pipeline: Pipeline, cores: int) -> Any:
        return self.fit_plainly(pipeline)

    def _predict(self, model: Any, x: Floats) -> Prediction:
        return predict_with_probabilities(model, x, self.fold.classes)


class ForestFitter(PrefixFitter):
    members = ("estimators_",)

    def _grow(self, pipeline: Pipeline, cores: int) -> Any:
        forest = pipeline.estimator.build().set_params(n_jobs=cores).fit(self.fold.x_fit, self.fold.y_fit)
        # Threads would add up the trees' votes in any order.
        return forest.set_params(n_jobs=None)

    def _predict(self, model: Any, x: Floats) -> Prediction:
        return _predict_likeliest(model, self.machine.map_rows(model.predict_proba, x), self.fold.classes)


class AdaBoostFitter(PrefixFitter):
    members = ("estimators_", "estimator_weights_")


class GradientBoostingFitter(PrefixFitter):
    members = ("_predictors",)

    def _grow(self, pipeline: Pipeline, cores: int) -> Any:
        if cores == 1:
            return self.fit_plainly(pipeline)
        with threadpool_limits(cores, "openmp"):
            return self.fit_plainly(pipeline)


class TreeFitter(Fitter):
    _deepest: Any = None

    def fit(self, pipeline: Pipeline) -> Predictor:
        if not self._can_reuse_tree(pipeline):
            self.forget()
        tree = self._deepest = self.shared("tree", lambda: self.fit_plainly(pipeline))
        return lambda side: _predict_likeliest(tree, tree.predict_proba(self.fold.x[side]), self.fold.classes)

    def _can_reuse_tree(self, pipeline: Pipeline) -> bool:
        """Whether the last tree stopped short of both depth limits. A pruned tree does not show how deep it grew."""
        tree = self._deepest
        return (
            tree is not None
            and not tree.ccp_alpha
            and tree.get_depth() < min(pipeline.size, tree.max_depth or pipeline.size)
        )


def _predict_likeliest(model: Any, probabilities: Floats, classes: int) -> Prediction:
    """The first of the likeliest classes, as trees and forests predict, so that a tie needs no second pass."""
    return Prediction(
        model.classes_[probabilities.argmax(axis=1)],
        pad_missing_classes(probabilities, model.classes_, classes, 0),
    )
