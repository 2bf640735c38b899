"""A larger fitted model often holds the smaller one.

With the same seed, the first 100 trees of a forest of 400 are the forest of 100, and so it is with the
stages of boosting. A tree that stopped at depth 7 is the tree for every max_depth above 7.
"""

import copy
import math
import time
from typing import Any

from threadpoolctl import threadpool_limits

from foldwise.arrays import Floats
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.tasks.task import Prediction
from foldwise_worker.engine.plain import Fitter, Predictor
from foldwise_worker.engine.tree_answers import predict_by_trees


class PrefixFitter(Fitter):
    takes_weights = True
    members: tuple[str, ...]  # The model's lists that have one entry for each tree or stage.
    _largest: Any = None
    _size = 0.0
    _seconds = 0.0

    def fit(self, pipeline: Pipeline) -> Predictor:
        size = int(pipeline.size)
        if size > self._size:
            self._largest, self._size, started = None, 0, time.perf_counter()
            self._largest = self._grow(pipeline)
            self._size, self._seconds = size, time.perf_counter() - started + self.borrowed_seconds
        else:
            self.borrowed_seconds += self._seconds * size / self._size
        model = self._shorten(self._largest, size)
        return lambda side: self._predict(model, self.fold.x[side])

    def _grow(self, pipeline: Pipeline) -> Any:
        return self.fit_plainly(pipeline)

    def _shorten(self, largest: Any, size: int) -> Any:
        model = copy.copy(largest)
        for name in self.members:
            setattr(model, name, getattr(model, name)[:size])
        return model

    def _predict(self, model: Any, x: Floats) -> Prediction:
        return self.fold.task.predict(model, x, "probability")


class ForestFitter(PrefixFitter):
    members = ("estimators_",)

    def _grow(self, pipeline: Pipeline) -> Any:
        forest = pipeline.estimator.build().set_params(n_jobs=self.threads)
        # Threads would add up the trees' votes in any order.
        return forest.fit(self.fold.x_fit, self.fold.y_fit, self.fold.weights).set_params(n_jobs=None)

    def _predict(self, model: Any, x: Floats) -> Prediction:
        return predict_by_trees(model, lambda ask: self.machine.map_rows(ask, x), self.fold.classes)


class AdaBoostFitter(PrefixFitter):
    members = ("estimators_", "estimator_weights_")


class GradientBoostingFitter(PrefixFitter):
    members = ("_predictors",)

    def _grow(self, pipeline: Pipeline) -> Any:
        if self.threads == 1:
            return self.fit_plainly(pipeline)
        with threadpool_limits(self.threads, "openmp"):
            return self.fit_plainly(pipeline)


class TreeFitter(Fitter):
    takes_weights = True
    _full_depth = math.inf  # The depth at which the last tree stopped of itself, if it did.

    def fit(self, pipeline: Pipeline) -> Predictor:
        if self._full_depth >= pipeline.size:
            self.forget()
            self._full_depth = math.inf
        tree, depth = self.shared("tree", lambda: self._grow(pipeline))
        # A pruned tree does not show how deep it grew.
        if depth < pipeline.size and not pipeline.estimator.args["ccp_alpha"]:
            self._full_depth = depth
        return lambda side: predict_by_trees(tree, lambda ask: ask(self.fold.x[side]), self.fold.classes)

    def _grow(self, pipeline: Pipeline) -> tuple[Any, int]:
        """A fitted tree and its depth."""
        tree = self.fit_plainly(pipeline)
        return tree, tree.get_depth()
