"""LightGBM and XGBoost can predict with their first trees alone, so one fit serves every smaller `n_estimators`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Codes, Floats
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.tasks.regression import predict_numbers
from foldwise.evaluation.tasks.task import Prediction
from foldwise_worker.engine.prefixes import PrefixFitter
from foldwise_worker.engine.preparing import PreparedFold
from foldwise_worker.engine.tree_answers import predict_likeliest


@dataclass(frozen=True)
class FirstTrees:
    """A fitted booster, with the arguments that make it predict with only some of its trees."""

    booster: Any
    classes_: Codes | None
    args: dict[str, Any]


class BoosterFitter(PrefixFitter):
    takes_weights = True
    takes_any_values = True

    def _predict(self, model: FirstTrees, x: Floats) -> Prediction:
        if model.classes_ is None:
            return predict_numbers(model.booster.predict(x, **model.args))
        probabilities = np.asarray(model.booster.predict_proba(x, **model.args), dtype=np.float64)
        return predict_likeliest(model, probabilities[:, : len(model.classes_)], self.fold.classes)


class LightGbmFitter(BoosterFitter):
    worth_threads = 1_500_000  # Its threads wait for each other at every leaf.

    def _grow(self, pipeline: Pipeline) -> Any:
        # Histograms by column are the same on any number of threads. On one thread those by row, which are often
        # quicker, add in the same order, so LightGBM may choose.
        threads = self.threads
        return self.fit_plainly(pipeline.with_arguments({"n_jobs": threads, "force_col_wise": threads > 1}))

    def _shorten(self, largest: Any, size: int) -> FirstTrees:
        return FirstTrees(largest, getattr(largest, "classes_", None), {"num_iteration": size})


class XgboostFitter(BoosterFitter):
    """It stays on one thread, since XGBoost does not promise equal trees on more."""

    @staticmethod
    def serves(pipeline: Pipeline, fold: PreparedFold) -> bool:
        # The plain path turns a transformed target back in XGBoost's 32 bits.
        return not pipeline.target_transformers

    def _shorten(self, largest: Any, size: int) -> FirstTrees:
        args = {"iteration_range": (0, size)}
        if self.fold.classes:
            # The classifier stands inside a vote of one, which numbers the classes for it.
            return FirstTrees(largest.estimators_[0], largest.classes_, args)
        return FirstTrees(largest, None, args)
