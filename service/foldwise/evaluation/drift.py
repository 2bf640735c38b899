"""Finds the features whose test file does not look like their training file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from foldwise.arrays import Codes
from foldwise.catalog.roles import Role
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import MISSING, Coded
from foldwise.findings.wording import percent
from foldwise.ingest.description import Column
from foldwise.refusal import listing

# The chance of a false alarm over all columns, if both files are drawn from one source.
_LEVEL = 0.001
_NOTABLE_SHARE = 0.1


@dataclass(frozen=True)
class Drift:
    kind: str
    share: float  # Of the rows that it affects.
    p_value: float
    words: str


def find_drifts(rows: Rows, features: Sequence[Column]) -> dict[str, Drift]:
    """Give, by name, how each feature differs beyond chance in the test file."""
    if not rows.is_of_test_file.any():
        return {}
    roles = dict(zip(rows.source.columns, rows.data.roles, strict=True))
    found = {}
    for column, values in zip(features, rows.source.read_each(features), strict=True):
        drifts = _compare(Coded.of(values.take(rows.positions)), rows, roles[column.name])
        if real := next((drift for drift in drifts if drift.p_value < _LEVEL / len(features)), None):
            found[column.name] = real
    return found


def _compare(column: Coded, rows: Rows, role: str) -> Iterator[Drift]:
    training, test = column.codes[~rows.is_of_test_file], column.codes[rows.is_of_test_file]
    yield from _compare_gaps(training == MISSING, test == MISSING)
    training, test = training[training != MISSING], test[test != MISSING]
    # Nearly every text is new, and texts have no range.
    if len(training) > 1 and len(test) > 1 and role != Role.TEXT:
        yield from (_find_new_values if role == Role.CATEGORY else _compare_ranges)(column, training, test)


def _compare_gaps(training: np.ndarray, test: np.ndarray) -> Iterator[Drift]:
    if (change := abs(test.mean() - training.mean())) >= 2 * _NOTABLE_SHARE:
        p_value = stats.fisher_exact([[gaps.sum(), (~gaps).sum()] for gaps in (training, test)]).pvalue
        words = f"it is missing in {percent(test.mean())} of its rows, and in {percent(training.mean())} in training"
        yield Drift("missing", float(change), p_value, words)


def _find_new_values(column: Coded, training: Codes, test: Codes) -> Iterator[Drift]:
    counts = np.bincount(training, minlength=len(column.values))
    is_new = counts[test] == 0
    # A new row is about as likely to have a new value as a training row is to have one of its own (Good, 1953).
    expected = int((counts == 1).sum())
    if is_new.mean() >= _NOTABLE_SHARE / 2 + 1.5 * expected / len(training):
        p_value = stats.betabinom.sf(is_new.sum() - 1, len(test), expected + 1, len(training) - expected + 1)
        new, sizes = np.unique(test[is_new], return_counts=True)
        commonest = listing((column.labels[code] for code in new[np.argsort(-sizes, kind="stable")]), most=3)
        words = f"{percent(is_new.mean())} of its values never occur in training ({commonest})"
        yield Drift("new_values", float(is_new.mean()), p_value, words)


def _compare_ranges(column: Coded, training: Codes, test: Codes) -> Iterator[Drift]:
    """Find a wider range in the test file, and a far narrower one, as after a change of unit."""
    for kind, bounds, others, least in (
        ("wider_range", training, test, _NOTABLE_SHARE),
        ("narrower_range", test, training, 0.5),
    ):
        is_outside = (others < bounds.min()) | (others > bounds.max())
        if is_outside.mean() >= least:
            p_value = stats.betabinom.sf(is_outside.sum() - 1, len(others), 2, len(bounds) - 1)
            there, here = _format_range(column, test), _format_range(column, training)
            words = f"it runs from {there} there, and from {here} in training"
            yield Drift(kind, float(is_outside.mean()), p_value, words)


def _format_range(column: Coded, codes: Codes) -> str:
    ends = (column.values[int(code)].as_py() for code in (codes.min(), codes.max()))
    return " to ".join(f"{end:g}" if isinstance(end, float) else str(end) for end in ends)
