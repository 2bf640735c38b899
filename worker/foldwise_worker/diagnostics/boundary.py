"""The class that a model gives at each point of a plane.

With two numeric features the plane is theirs, and the model is the real one. Beyond two, the same learner is
fitted anew on two principal components.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.decomposition import PCA

from foldwise.arrays import Codes, Floats
from foldwise.catalog.roles import Role
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.splits.folds import Fold
from foldwise.refusal import Refusal
from foldwise_worker.diagnostics import subsets
from foldwise_worker.diagnostics.subject import Piece, Subject
from foldwise_worker.engine.preparing import prepare

_PIXELS = 200
_MOST_DRAWN = 600
_MOST_FOR_A_GUIDE = 5_000


@dataclass(frozen=True)
class Plane:
    axes: list[str]
    fold: Fold
    train: Floats
    test: Floats
    is_guide: bool


def decision_boundary(subject: Subject) -> Piece:
    features = subject.workspace.table(subject.cell).features
    is_flat = len(features.numbers) == 2 and not len(features.categories)
    plane = _of_features(subject) if is_flat else _of_components(subject)
    points = np.vstack((plane.train, plane.test))
    extent = _extent(points)
    if ((points < np.transpose(extent)[0]) | (points > np.transpose(extent)[1])).any():
        subject.notes.append("A few outlying rows are beyond the edges.")
    pixels = np.stack(np.meshgrid(*(np.linspace(a, b, _PIXELS) for a, b in extent)), axis=-1).reshape(-1, 2)
    regions, predicted = np.split(_predict(subject, plane, np.vstack((pixels, plane.test))), [len(pixels)])
    y, fold = subject.rows.y, plane.fold
    is_wrong = predicted != y[fold.test]
    train, test = _drawn(subject, fold.train), _drawn(subject, fold.test)
    return Piece(
        {
            "axes": plane.axes,
            "extent": extent,
            "is_guide": plane.is_guide,
            "regions": regions.reshape(_PIXELS, _PIXELS).tolist(),
            "train": {"at": plane.train[train].tolist(), "actual": y[fold.train[train]].tolist()},
            "test": {"at": plane.test[test].tolist(), "actual": y[fold.test[test]].tolist()},
            "is_wrong": is_wrong[test].tolist(),
            "errors": int(is_wrong.sum()),
            "tested": len(fold.test),
        }
    )


def _of_features(subject: Subject) -> Plane:
    rows, fold = subject.rows, subject.fold
    names = [it.name for it in columns_with(rows.data.roles, rows.source, Role.NUMBER, Role.ZERO_ONE)]
    at = subject.workspace.table(subject.cell).features.numbers.T
    return Plane(names, fold, at[fold.train], at[fold.test], is_guide=False)


def _of_components(subject: Subject) -> Plane:
    fold = subject.sampled_fold(_MOST_FOR_A_GUIDE)
    part = subject.prepare(subject.pipeline.steps, fold)
    if min(part.x_fit.shape) < 2:
        raise Refusal("A plane needs two columns, and the model has one. The picture `features` shows it.")
    pca = PCA(2, random_state=subject.seed).fit(part.x_fit)
    axes = [f"PC {at} ({share:.0%})" for at, share in enumerate(pca.explained_variance_ratio_, 1)]
    return Plane(axes, fold, pca.transform(part.x_fit), pca.transform(part.x["test"]), is_guide=True)


def _extent(points: Floats) -> list[list[float]]:
    """Far outliers are left outside, or they would squeeze the boundary into a corner."""
    least, lower, upper, most = np.nanquantile(points, (0, 0.05, 0.95, 1), axis=0)
    reach = np.where(upper > lower, 0.25 * (upper - lower), np.inf)
    low, high = np.maximum(least, lower - reach), np.minimum(most, upper + reach)
    margin = np.where(high > low, 0.04 * (high - low), 0.5)
    return np.column_stack((low - margin, high + margin)).tolist()


def _predict(subject: Subject, plane: Plane, asked: Floats) -> Codes:
    x, y = plane.train, subject.rows.y[plane.fold.train]
    if not plane.is_guide:
        both = np.vstack((x, asked)).T
        features = replace(subject.workspace.table(subject.cell).features, numbers=both)
        train, test = np.split(np.arange(both.shape[1]), [len(x)])
        part = prepare(subject.pipeline.steps, features, train, y, test, subject.cell.job.task)
        x, asked = part.x_fit, part.x["test"]
    elif subject.pipeline.learner.needs_non_negative:
        least = np.vstack((x, asked)).min(axis=0)
        x, asked = x - least, asked - least
    return subject.fit(x, y)(asked).predicted


def _drawn(subject: Subject, part: Codes) -> Codes:
    """Positions within the part."""
    if len(part) > _MOST_DRAWN:
        subject.notes.append(f"At most {_MOST_DRAWN} training and {_MOST_DRAWN} held-out rows are drawn.")
    return np.flatnonzero(np.isin(part, subsets.stratified(subject.rows, part, _MOST_DRAWN, subject.seed)))
