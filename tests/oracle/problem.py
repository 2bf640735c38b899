"""A DataFrame and one of a spec's datasets, as X and y."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split


@dataclass(frozen=True)
class Problem:
    frame: pd.DataFrame  # Its index is the position in the file.
    features: list
    zero_one: list
    y: np.ndarray
    classes: list  # Empty in a regression.
    positive: int | None
    groups: np.ndarray | None
    order_by: str | None
    weights: np.ndarray | None = None
    texts: tuple = ()

    @property
    def x(self):
        return self.frame[self.features]

    def take(self, rows):
        groups = None if self.groups is None else self.groups[rows]
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, frame=self.frame.iloc[rows], y=self.y[rows], groups=groups, weights=weights)


def builtin(name):
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    if "target_names" not in bunch:
        return bunch.frame
    return bunch.data.assign(target=[str(bunch.target_names[code]) for code in bunch.target])


def problem_of(frame, dataset, reserved=()):
    """Identifiers are not detected here: drop them, or name `features`. Name `text`, and a regression's `task`."""
    target, group = dataset.get("target", "target"), dataset.get("group")
    weight, is_regression = dataset.get("weight"), dataset.get("task") == "regression"
    group = {"column": group} if isinstance(group, str) else group or {}
    taken = [target, group.get("column"), dataset.get("order_by"), dataset.get("id_column"), weight]
    taken += [*reserved, *dataset.get("exclude", [])]
    features = [name for name in frame if name in dataset.get("features", frame) and name not in taken]
    frame = frame.reset_index(drop=True).astype(dict.fromkeys(dataset.get("categorical", []), object))
    zero_one = [name for name in features if frame[name].dropna().isin([0, 1]).all()]
    frame = frame.dropna(subset=[target, *features] if dataset.get("missing") == "drop_rows" else [target])
    frame = frame[frame[weight] > 0] if weight else frame
    labels = frame[target].map(lambda label: dataset.get("labels", {}).get(str(label), label))
    if sample := dataset.get("sample"):
        frame, _, labels, _ = train_test_split(
            frame,
            labels,
            train_size=sample["rows"],
            stratify=None if is_regression else labels,
            random_state=sample.get("seed", 42),
        )
    values, y = np.unique(labels, return_inverse=True)
    classes = [str(value) for value in values]
    if is_regression:
        y, classes = labels.to_numpy(dtype=float), []
    positive = _positive(classes, y, dataset.get("positive_label"))
    weights = frame[weight].to_numpy(dtype=float) if weight else None
    groups = _groups(frame, group)
    return Problem(
        frame,
        features,
        zero_one,
        y,
        classes,
        positive,
        groups,
        dataset.get("order_by"),
        weights,
        tuple(dataset.get("text", ())),
    )


def _groups(frame, group):
    if not group:
        return None
    column = frame[group["column"]]
    if "before_last" in group:
        column = column.str.rsplit(group["before_last"], n=1).str[0]
    return column.to_numpy()


def _positive(classes, y, named):
    if len(classes) != 2:
        return None
    if named is not None:
        return classes.index(str(named))
    for code, label in enumerate(classes):
        if label.lower() in ("true", "yes") or (label == "1" and classes[1 - code] in ("0", "-1")):
            return code
    return 0 if (y == 0).sum() < (y == 1).sum() else 1
