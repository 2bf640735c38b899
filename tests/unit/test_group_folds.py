"""Our stratified group folds are scikit-learn's, row for row."""

import numpy as np
import pytest
from sklearn.model_selection import StratifiedGroupKFold

from foldwise.evaluation.splits import group_folds


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("seed", range(60))
def test_the_folds_are_those_of_stratified_group_kfold(seed, monkeypatch):
    random = np.random.default_rng(seed)
    folds, classes = int(random.choice([2, 3, 5, 10, 17])), int(random.choice([1, 2, 3, 9, 20]))
    groups = random.integers(random.integers(folds, 80), size=random.integers(400, 600)) * 3
    # Groups of one class and of equal size make many ties.
    if seed % 2:
        groups = np.arange(len(groups)) // random.integers(3, 20)
    y = (groups // 3 if seed % 3 == 0 else random.integers(99, size=len(groups))) % classes
    if seed % 5 == 0:
        monkeypatch.setattr(group_folds, "_NUMBERS_AT_ONCE", 50)
    ours, theirs = np.random.RandomState(seed), np.random.RandomState(seed)
    for _ in range(2):
        assigned = group_folds.stratified_group_folds(y, groups, folds, ours)
        splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=theirs)
        for fold, (_, test) in enumerate(splitter.split(y, y, groups)):
            assert np.array_equal(np.flatnonzero(assigned == fold), test)
