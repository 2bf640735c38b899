"""Finds exact copies of rows that chance cannot explain."""

from functools import partial

import numpy as np

from foldwise.arrays import Codes
from foldwise.catalog.roles import FEATURES, Role
from foldwise.evaluation.data.fingerprints import Hashes, hash_features
from foldwise.evaluation.data.rows import Rows

_NOTABLE_SHARE = 0.025
_EARLY_LOOKS = (6, 30, 300)


def find_unexplained_copies(rows: Rows) -> Codes | None:
    """Give each row the number of its set of copies, or give None if they are few or may be different cases.

    Where different cases can agree in every column, still more of them agree in all columns but one.
    """
    hash_each = partial(hash_features, rows.source, rows.data.roles, rows.positions)
    fingerprints = np.zeros(len(rows), dtype=np.uint64)
    for count, hashes in enumerate(hash_each(), 1):
        fingerprints += hashes
        # Most tables show in a few columns that they have no copies.
        if count in _EARLY_LOOKS and not _are_many_equal(fingerprints):
            return None
    if not _are_many_equal(fingerprints):
        return None
    distinct, first, codes, sizes = np.unique(
        fingerprints, return_index=True, return_inverse=True, return_counts=True
    )
    is_nearly_copied = np.zeros(len(distinct), dtype=bool)
    features, texts = rows.columns_with(*FEATURES), rows.columns_with(Role.TEXT)
    for column, hashes in zip(features, hash_each(), strict=True):
        # Different cases seldom share a text, however few the other columns are.
        if column in texts:
            continue
        _, rest, agreeing = np.unique(distinct - hashes[first], return_inverse=True, return_counts=True)
        is_nearly_copied |= agreeing[rest] > 1
        if is_nearly_copied.sum() > (sizes > 1).sum() / 2:
            return None
    return codes


def _are_many_equal(fingerprints: Hashes) -> bool:
    ordered = np.sort(fingerprints)
    return bool((ordered[1:] == ordered[:-1]).mean() >= _NOTABLE_SHARE)
