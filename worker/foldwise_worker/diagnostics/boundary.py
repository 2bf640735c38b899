"""What a model predicts at each point of a plane.

With two numeric features the plane is theirs, and the model is the real one. Beyond two, the same learner is
fitted anew on two principal components.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from foldwise.arrays import Codes, Floats, Targets
from foldwise.catalog.metrics import METRICS
from foldwise.catalog.roles import Role
from foldwise.catalog.task_kinds import TaskKind
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.splits.folds import Fold
from foldwise.refusal import Refusal
from foldwise_worker.diagnostics import subsets
from foldwise_worker.diagnostics.context import DiagnosticContext, Piece

_MOST_DRAWN = 600
_MOST_FOR_A_GUIDE = 5_000


@dataclass(frozen=True)
class Plane:
    axes: list[str]
    fold: Fold
    train: Floats
    test: Floats
    is_guide: bool  # It shows a model refitted on two components, and not the real one.


@dataclass(frozen=True)
class Tested:
    actual: Targets
    predicted: Targets
    weights: Floats | None
    drawn: Codes  # The positions of those that the picture shows.


def decision_boundary(context: DiagnosticContext) -> Piece:
    features = context.workspace.table(context.cell).features
    has_two_numbers = len(features.numbers) == len(features.all_roles) == 2
    plane = _plane_of_features(context) if has_two_numbers else _plane_of_components(context)
    points = np.vstack((plane.train, plane.test))
    extent = _extent(points)
    if ((points < np.transpose(extent)[0]) | (points > np.transpose(extent)[1])).any():
        context.notes.append("A few outlying rows are beyond the edges.")
    side, describe = _BY_TASK[context.rows.data.task]
    pixels = np.stack(np.meshgrid(*(np.linspace(a, b, side) for a, b in extent)), axis=-1).reshape(-1, 2)
    ground, predicted = np.split(_predict(context, plane, np.vstack((pixels, plane.test))), [len(pixels)])
    y, fold = context.rows.y, plane.fold
    train, test = _choose_drawn(context, fold.train), _choose_drawn(context, fold.test)
    return Piece(
        {
            "axes": plane.axes,
            "extent": extent,
            "is_guide": plane.is_guide,
            "train": {"at": plane.train[train].tolist(), "actual": y[fold.train[train]].tolist()},
            "test": {"at": plane.test[test].tolist(), "actual": y[fold.test[test]].tolist()},
            "tested": len(fold.test),
            **describe(
                ground.reshape(side, side),
                Tested(y[fold.test], predicted, context.rows.weights_at(fold.test), test),
            ),
        }
    )


def _describe_regions(ground: Codes, tested: Tested) -> dict[str, Any]:
    is_wrong = tested.predicted != tested.actual
    return {
        "regions": ground.tolist(),
        "is_wrong": is_wrong[tested.drawn].tolist(),
        "errors": int(is_wrong.sum()),
    }


def _describe_surface(ground: Floats, tested: Tested) -> dict[str, Any]:
    return {
        "surface": ground.tolist(),
        "rmse": METRICS["rmse"].compute(tested.actual, tested.predicted, tested.weights),
    }


# The pixels along a side, of which a border needs more than a slope does, and what is stored of the predictions.
_BY_TASK: dict[TaskKind, tuple[int, Callable[[Targets, Tested], dict[str, Any]]]] = {
    "classification": (200, _describe_regions),
    "regression": (100, _describe_surface),
}


def _plane_of_features(context: DiagnosticContext) -> Plane:
    rows, fold = context.rows, context.fold
    names = [column.name for column in columns_with(rows.data.roles, rows.source, Role.NUMBER, Role.ZERO_ONE)]
    if Role.DATE in rows.data.roles:
        context.notes.append("A date is in seconds since 1970.")
    points = context.workspace.table(context.cell).features.numbers.T
    return Plane(names, fold, points[fold.train], points[fold.test], is_guide=False)


def _plane_of_components(context: DiagnosticContext) -> Plane:
    fold = context.sampled_fold(_MOST_FOR_A_GUIDE)
    train, test = context.encode_densely(fold, context.pipeline.settings)
    if min(train.shape) < 2:
        raise Refusal("A plane needs two columns, and the model has one. The picture `features` shows it.")
    pca = PCA(2, random_state=context.seed).fit(train)
    axes = [f"PC {number} ({share:.0%})" for number, share in enumerate(pca.explained_variance_ratio_, 1)]
    return Plane(axes, fold, pca.transform(train), pca.transform(test), is_guide=True)


def _extent(points: Floats) -> list[list[float]]:
    """The range of each axis. Far outliers are left outside, or they would squeeze the boundary into a corner."""
    least, lower, upper, most = np.nanquantile(points, (0, 0.05, 0.95, 1), axis=0)
    reach = np.where(upper > lower, 0.25 * (upper - lower), np.inf)
    low, high = np.maximum(least, lower - reach), np.minimum(most, upper + reach)
    margin = np.where(high > low, 0.04 * (high - low), 0.5)
    return np.column_stack((low - margin, high + margin)).tolist()


def _predict(context: DiagnosticContext, plane: Plane, points: Floats) -> Targets:
    x = plane.train
    if plane.is_guide and context.pipeline.learner.needs_non_negative:
        least = np.vstack((x, points)).min(axis=0)
        x, points = x - least, points - least
    return context.fit_points(plane.fold.train, x, are_features=not plane.is_guide)(points).predicted


def _choose_drawn(context: DiagnosticContext, part: Codes) -> Codes:
    """The positions, within a part, of the rows that are drawn."""
    if len(part) > _MOST_DRAWN:
        context.notes.append(f"At most {_MOST_DRAWN} training and {_MOST_DRAWN} held-out rows are drawn.")
    return np.flatnonzero(np.isin(part, subsets.stratified(context.rows, part, _MOST_DRAWN, context.seed)))
