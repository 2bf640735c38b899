"""How often folds put rows that belong together on both sides."""

import numpy as np

from foldwise.arrays import Codes
from foldwise.evaluation.splits.folds import FoldAssignment, Folds


def count_seen(codes: Codes, folds: Folds) -> tuple[int, int]:
    """Count the test rows whose code is in their training part too, and all test rows, over all repeats."""
    if not isinstance(folds, FoldAssignment):
        found = (np.isin(codes[fold.test], codes[fold.train], kind="table") for fold in folds)
        return sum(int(marks.sum()) for marks in found), sum(len(fold.test) for fold in folds)
    # Fold by fold, leave-one-out would take n² steps.
    seen, codes = 0, codes[folds.among]
    for assigned in folds.assigned:
        some_fold = np.empty(codes.max() + 1, dtype=assigned.dtype)
        some_fold[codes] = assigned
        straddles = np.bincount(codes[some_fold[codes] != assigned], minlength=len(some_fold)) > 0
        seen += int((straddles[codes] & (assigned >= 0)).sum())
    return seen, int((folds.assigned >= 0).sum())
