"""Lets a shortcut learn a transformed target, as TransformedTargetRegressor lets an estimator."""

from dataclasses import replace
from typing import Any

from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.tasks.regression import predict_numbers
from foldwise.evaluation.tasks.task import Prediction
from foldwise_worker.engine.plain import Fitter, Predictor
from foldwise_worker.engine.preparing import Side


def on_transformed_target(shortcut: type[Fitter]) -> type[Fitter]:
    """A fitter that hands the shortcut the transformed target, and turns its predictions back."""

    class OnTransformedTarget(Fitter):
        def fit(self, pipeline: Pipeline) -> Predictor:
            transformers, inner = self.shared("target", lambda: self._transform(pipeline))
            inner.borrowed_seconds = 0.0
            learner = replace(pipeline.learner, standardises_target=False)
            predict_transformed = inner.fit(replace(pipeline, learner=learner, target_steps=()))
            self.borrowed_seconds += inner.borrowed_seconds

            def predict(side: Side) -> Prediction:
                values = predict_transformed(side).predicted[:, None]
                for transformer in reversed(transformers):
                    values = transformer.inverse_transform(values)
                return predict_numbers(values[:, 0])

            return predict

        def _transform(self, pipeline: Pipeline) -> tuple[list[Any], Fitter]:
            transformers, y = (
                [estimator.build() for estimator in pipeline.target_transformers],
                self.fold.y_fit[:, None],
            )
            for transformer in transformers:
                y = transformer.fit_transform(y)
            return transformers, shortcut(replace(self.fold, y_fit=y[:, 0], shared={}), self.machine)

    # A worker keeps a fitter under its class's name.
    OnTransformedTarget.__name__ += shortcut.__name__
    return OnTransformedTarget
