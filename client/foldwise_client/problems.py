"""One dataset as the user's estimators see it: raw features, a target in the user's own values, and weights."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise_client import frames
from foldwise_client.folds import DatasetFolds
from foldwise_client.uploads import Uploads


@dataclass(frozen=True)
class Problem:
    dataset: DatasetFolds
    x: Any
    x_of_test_file: Any
    y: NDArray[Any]  # By row of `x`. It means nothing in a row that no fold uses.
    classes: list[Any] | None  # The value in `y` for each of the dataset's labels.
    weights: NDArray[np.float64] | None
    withheld: list[str]  # The frame's columns that are neither features nor the target.


def load_problem(dataset: DatasetFolds, uploads: Uploads) -> Problem:
    spec, frame = dataset.spec, uploads.load_frame(dataset.spec["id"])
    features = spec["features"] or []
    test = frames.select_columns(uploads.load_frame(spec["test"]["id"]), features) if spec["test"] else None
    classes = None if dataset.labels is None else _list_classes(dataset, dataset.labels, frame)
    return Problem(
        dataset,
        frames.select_columns(frame, features),
        test,
        dataset.actual if classes is None else classes[dataset.actual],
        None if classes is None else classes.tolist(),
        _read_weights(frame, spec["weight"]) if spec["weight"] else None,
        frames.list_other_columns(frame, [*features, spec["target"]]),
    )


def _list_classes(dataset: DatasetFolds, labels: list[str], frame: Any) -> NDArray[Any]:
    """Each class as the user's frame spells it, since an estimator may need 0 and 1, or name "Yes" in a setting."""
    if dataset.spec["labels"]:
        are_integers = all(re.fullmatch(r"0|-?[1-9]\d*", label) for label in labels)
        return np.array([int(label) for label in labels] if are_integers else labels)
    codes, first_rows = np.unique(dataset.actual, return_index=True)
    return np.array(
        frames.read_column(frames.take_rows(frame, first_rows[codes >= 0]), dataset.spec["target"])
    )


def _read_weights(frame: Any, name: str) -> NDArray[np.float64]:
    # A gap can only be in a row that no fold uses, or the service would have refused it.
    column = frames.to_arrow(frames.select_columns(frame, [name])).column(0)
    return column.cast("float64", safe=False).to_numpy()
