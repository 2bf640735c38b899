"""The baseline's estimator, which gives every row the classes' shares. DummyClassifier's checks outweigh that."""

import numpy as np

from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.tasks.task import Prediction
from foldwise_worker.engine.plain import Fitter, Predictor
from foldwise_worker.engine.preparing import PreparedFold, Side


class PriorFitter(Fitter):
    @staticmethod
    def serves(pipeline: Pipeline, fold: PreparedFold) -> bool:
        return pipeline.estimator.args["strategy"] == "prior"

    def fit(self, pipeline: Pipeline) -> Predictor:
        shares = np.bincount(self.fold.y_fit, minlength=self.fold.classes) / len(self.fold.y_fit)

        def predict(side: Side) -> Prediction:
            rows = len(self.fold.x[side])
            return Prediction(np.full(rows, shares.argmax()), np.tile(shares, (rows, 1)))

        return predict
