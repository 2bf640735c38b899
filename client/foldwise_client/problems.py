"""One dataset as the user's estimators see it: raw features, a target in the user's own values, and weights."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise_client import frames
from foldwise_client.folds import DatasetFolds
from foldwise_client.service import Json
from foldwise_client.spellings import match_spellings
from foldwise_client.uploads import Uploads


@dataclass(frozen=True)
class Problem:
    dataset: DatasetFolds
    x: Any
    x_of_test_file: Any
    y: NDArray[Any]  # By row of `x`. It means nothing in a row that no fold uses.
    classes: list[Any] | None  # The value in `y` for each of the dataset's labels.
    weights: NDArray[np.float64] | None
    groups: NDArray[Any] | None  # Only if a column names them.
    withheld: list[str]  # The frame's columns that are neither features nor the target.
    shifted_from: int | None  # The first position in `x` that a withheld column before it has shifted.


def load_problem(dataset: DatasetFolds, uploads: Uploads) -> Problem:
    spec, frame = dataset.spec, uploads.load_frame(dataset.spec["id"])
    features = spec["features"] or []
    x = _select_features(frame, spec)
    test = None
    if spec["test"]:
        test = match_spellings(_select_features(uploads.load_frame(spec["test"]["id"]), spec), x)
    withheld = frames.list_other_columns(frame, [*features, spec["target"]])
    as_passed = [name for name in frame.columns if name in x.columns or str(name) in withheld]
    classes = None if dataset.labels is None else _list_classes(dataset, dataset.labels, frame)
    return Problem(
        dataset,
        x,
        test,
        dataset.actual if classes is None else classes[dataset.actual],
        None if classes is None else classes.tolist(),
        _read_weights(frame, spec["weight"]) if spec["weight"] else None,
        _read_groups(frame, spec["group"]),
        withheld,
        next((position for position, name in enumerate(x.columns) if name != as_passed[position]), None),
    )


def _select_features(frame: Any, spec: Json) -> Any:
    """The features, with gaps where the built-in models see gaps."""
    features = spec["features"] or []
    x = frames.select_columns(frame, features)
    for name, own_name in zip(features, x.columns):
        if codes := spec["missing_values"].get(name):
            x = frames.blank_values(x, own_name, codes)
    return x


def _list_classes(dataset: DatasetFolds, labels: list[str], frame: Any) -> NDArray[Any]:
    """Each class as the user's frame spells it, since an estimator may need 0 and 1, or name "Yes" in a setting."""
    if dataset.spec["labels"]:
        are_integers = all(re.fullmatch(r"0|-?[1-9]\d*", label) for label in labels)
        return np.array([int(label) for label in labels] if are_integers else labels)
    codes, first_rows = np.unique(dataset.actual, return_index=True)
    values = np.array(
        frames.read_column(frames.take_rows(frame, first_rows[codes >= 0]), dataset.spec["target"])
    )
    # scikit-learn takes no objects as classes, such as the intervals of pandas.cut.
    return np.array(labels) if values.dtype == object else values


def _read_groups(frame: Any, group: Json | str | None) -> NDArray[Any] | None:
    group = {"column": group} if isinstance(group, str) else group
    if not (group and group.get("column")):
        return None
    values, separator = frames.read_column(frame, group["column"]), group.get("before_last")
    return np.array([str(value).rsplit(separator, 1)[0] for value in values] if separator else values)


def _read_weights(frame: Any, name: str) -> NDArray[np.float64]:
    # A gap can only be in a row that no fold uses, or the service would have refused it.
    column = frames.to_arrow(frames.select_columns(frame, [name])).column(0)
    return column.cast("float64", safe=False).to_numpy()
