"""The folds of a step that splits a training part: target encoding, and calibration."""

from typing import Any

import numpy as np
from sklearn import model_selection

from foldwise.evaluation.assembly import TrainingPart


def split_inside(part: TrainingPart, seed: int) -> list[tuple[Any, Any]]:
    """Five folds that test each row once. Groups stay whole and, in time, the folds are unshuffled blocks."""
    rows = np.arange(len(part.y))
    has_groups = part.groups is not None and np.ptp(part.groups) > 0
    units = np.unique(part.groups, return_inverse=True)[1] if has_groups else rows
    folds = min(5, units.max() + 1)
    if part.time is not None:
        _, starts = np.unique(units[np.argsort(part.time)], return_index=True)
        blocks = (np.isin(units, block) for block in np.array_split(np.argsort(starts), folds))
        return [(rows[~is_tested], rows[is_tested]) for is_tested in blocks]
    options = {"n_splits": folds, "shuffle": True, "random_state": seed}
    if has_groups:
        return list(model_selection.GroupKFold(**options).split(rows, groups=units))
    if part.has_classes and np.bincount(part.y).max() >= folds:
        return list(model_selection.StratifiedKFold(**options).split(rows, part.y))
    return list(model_selection.KFold(**options).split(rows))
