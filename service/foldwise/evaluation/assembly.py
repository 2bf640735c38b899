"""Fits steps and a learner as one scikit-learn pipeline. reproduce.py gets a copy of this file's definitions."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer


@dataclass
class TrainingPart:
    """The rows that a pipeline is fitted on. Classes are numbered from 0."""

    x: Any
    roles: str  # A letter for each column: n number, d date, b 0 or 1, c category, t text.
    y: Any
    has_classes: bool
    weights: Any = None
    groups: Any = None
    time: Any = None  # Each row's rank in time, if the rows have an order.
    arguments: dict[str, Any] = field(default_factory=dict)  # What steps have to tell the learner.

    def take(self, rows: Any) -> "TrainingPart":
        by_row = {name: getattr(self, name) for name in ("x", "y", "weights", "groups", "time")}
        return replace(self, **{name: values[rows] for name, values in by_row.items() if values is not None})


def fit_pipeline(part: TrainingPart, steps: Any, estimator: Any, labels: Any = None) -> Any:
    """The fitted scikit-learn pipeline of the steps and the estimator. With `labels`, it predicts those.

    Each step is a pair of the roles that it takes and a transformer. Steps whose roles are None come last, and
    take all columns. In place of a transformer there may be an object that makes one for the part (`adapt`), or
    one that changes the part and has nothing to do for new rows (`adjust`).
    """
    encoder, encoded = fit_column_steps(part, [(takes, step) for takes, step in steps if takes])
    model = fit_encoded(encoded, [step for takes, step in steps if not takes], estimator, labels)
    return make_pipeline(*(step for _, step in encoder.steps + model.steps))


def fit_column_steps(part: TrainingPart, steps: Any) -> tuple[Any, TrainingPart]:
    """The fitted pipeline of the steps that have roles, and the part as they leave it."""

    def make_block(role: str, columns: Any) -> Any:
        own = [adapt_step(step, part, part.x[:, columns]) for takes, step in steps if role in takes]
        # A DataFrame's column-major layout sets the order of sums, which breaks ties of distance.
        options = {"dtype": "float64", "order": "F"}
        to_floats = FunctionTransformer(np.asarray, kw_args=options, feature_names_out="one-to-one")
        return make_pipeline(*([] if role == "t" else [to_floats]), *own)

    # A column with no value to learn from is left out, as is a text that no step reads. Only NaN differs from itself.
    has_values, reads_text = (part.x == part.x).any(axis=0), any("t" in takes for takes, _ in steps)
    kept = [
        column for column, role in enumerate(part.roles) if has_values[column] and (role != "t" or reads_text)
    ]
    blocks: list[tuple[str, Any]] = []
    for role, run in groupby(kept, key=part.roles.__getitem__):
        columns = list(run)
        # Each date and each text becomes several columns of its own. A vectoriser takes a vector.
        apart: dict[str, list[Any]] = {"d": [[column] for column in columns], "t": columns}
        blocks += [(role, block) for block in apart.get(role, [columns])]
    if not blocks:
        no_columns = FunctionTransformer(np.take, kw_args={"indices": [], "axis": 1}).fit(part.x)
        return make_pipeline(no_columns), replace(part, x=part.x[:, :0], roles="")
    joined = make_column_transformer(
        *((make_block(*block), block[1]) for block in blocks), sparse_threshold=1
    )
    x = joined.fit_transform(part.x, part.y)
    spans = zip(blocks, joined.output_indices_.values(), strict=False)
    roles = "".join(role * (span.stop - span.start) for (role, _), span in spans)
    return make_pipeline(joined), replace(part, x=x, roles=roles)


def adapt_step(step: Any, part: TrainingPart, columns: Any) -> Any:
    """The step's transformer for these columns of the part."""
    return step.adapt(part, columns) if hasattr(step, "adapt") else step


def fit_encoded(part: TrainingPart, steps: Any, estimator: Any, labels: Any = None) -> Any:
    """The fitted pipeline of the steps that take all columns, and of the estimator."""
    transformers = []
    for step in steps:
        if hasattr(step, "adjust"):
            part = step.adjust(part)
        else:
            transformers.append(clone(step))
            part = replace(part, x=transformers[-1].fit_transform(part.x, part.y))
    model = learner = clone(estimator)
    while part.arguments and (hasattr(learner, "regressor") or hasattr(learner, "estimators")):
        learner = learner.regressor if hasattr(learner, "regressor") else learner.estimators[0][1]
    learner.set_params(**part.arguments)
    weights = {} if part.weights is None else {"sample_weight": part.weights}
    return make_pipeline(
        *transformers, model.fit(part.x, part.y if labels is None else labels[part.y], **weights)
    )
