"""Fits trees, forests, boosting and SVMs with the compiled learners in `kernels/`."""

from collections.abc import Mapping
from typing import Any

from foldwise.arrays import Floats
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.tasks.class_scores import from_decisions
from foldwise.evaluation.tasks.regression import predict_numbers
from foldwise.evaluation.tasks.task import Prediction
from foldwise_worker.engine.kernels.boosting import model as boosting
from foldwise_worker.engine.kernels.boosting.bins import bin_rows, binning_key
from foldwise_worker.engine.kernels.forest import model as forest
from foldwise_worker.engine.kernels.forest.ranks import rank_columns
from foldwise_worker.engine.kernels.svm import model as svm
from foldwise_worker.engine.kernels.svm import regressor as svr
from foldwise_worker.engine.plain import Fitter, Predictor
from foldwise_worker.engine.prefixes import PrefixFitter, TreeFitter
from foldwise_worker.engine.preparing import PreparedFold, Side
from foldwise_worker.engine.tree_answers import predict_by_trees


def _serves_trees(pipeline: Pipeline, fold: PreparedFold) -> bool:
    return forest.serves(pipeline.estimator.args, fold.x_fit, fold.y_fit, fold.weights)


def _grow_trees(fitter: Fitter, pipeline: Pipeline) -> forest.Forest:
    args, fold = pipeline.estimator.args, fitter.fold
    if pipeline.kind == "extra_trees":
        args = {**args, "splitter": "random"}
    ranks = fitter.shared_on_fold("ranks", lambda: rank_columns(fold.x_fit))
    return forest.fit(args, ranks, fold.y_fit, fitter.threads, fold.weights)


class CompiledTreeFitter(TreeFitter):
    serves = staticmethod(_serves_trees)

    def _grow(self, pipeline: Pipeline) -> tuple[Any, int]:
        tree = _grow_trees(self, pipeline)
        return tree, tree.depths[0]


class CompiledForestFitter(PrefixFitter):
    serves = staticmethod(_serves_trees)

    def _grow(self, pipeline: Pipeline) -> forest.Forest:
        return _grow_trees(self, pipeline)

    def _shorten(self, largest: forest.Forest, size: int) -> forest.Forest:
        return largest.first(size)

    def _predict(self, model: forest.Forest, x: Floats) -> Prediction:
        return predict_by_trees(model, lambda ask: ask(x, self.machine.cores), self.fold.classes)


class CompiledBoostingFitter(PrefixFitter):
    @staticmethod
    def serves(pipeline: Pipeline, fold: PreparedFold) -> bool:
        return boosting.serves(pipeline.estimator.args, fold.x_fit, fold.y_fit, fold.weights)

    def _grow(self, pipeline: Pipeline) -> boosting.Booster:
        args, fold = pipeline.estimator.args, self.fold
        binned = self.shared_on_fold(
            "bins", lambda: bin_rows(args, fold.x_fit, fold.y_fit, fold.weights), binning_key(args)
        )
        return boosting.fit(args, binned, self.threads)

    def _shorten(self, largest: boosting.Booster, size: int) -> boosting.Booster:
        return largest.first(size)


class CompiledSvmFitter(Fitter):
    """The members of a family differ only in C and the class weights, so they share the kernel's values."""

    @staticmethod
    def serves(pipeline: Pipeline, fold: PreparedFold) -> bool:
        return svm.serves(pipeline.estimator.args, fold.x_fit, fold.y_fit)

    def fit(self, pipeline: Pipeline) -> Predictor:
        return (self._fit_classes if self.fold.classes else self._fit_numbers)(pipeline.estimator.args)

    def _fit_numbers(self, args: Mapping[str, Any]) -> Predictor:
        fold = self.fold
        cache = self.shared(svm.problem_key(args), lambda: svr.cache_rows(args, fold.x_fit))
        model = svr.fit(args, cache, fold.y_fit)
        return lambda side: predict_numbers(model.predict(fold.x[side], self.threads))

    def _fit_classes(self, args: Mapping[str, Any]) -> Predictor:
        fold = self.fold
        problem = self.shared(svm.problem_key(args), lambda: svm.SvmProblem(args, fold.x_fit, fold.y_fit))
        model = svm.fit(args, problem, self.threads)

        def predict(side: Side) -> Prediction:
            predicted, decisions = model.predict_with_decisions(fold.x[side], self.threads)
            return from_decisions(predicted, decisions, model.classes_, fold.classes)

        return predict
