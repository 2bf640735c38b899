"""The usual pipeline steps in NumPy: scikit-learn's bits, without its checks and copies.

They may change the arrays that they are given, and their values must be small enough to square.
"""

from typing import Any

import numpy as np
from sklearn.preprocessing import OneHotEncoder

from foldwise.arrays import Codes, Floats
from foldwise.catalog.estimator import Estimator

_EPSILON = np.finfo(np.float64).eps


def build_quick(estimator: Estimator) -> Any:
    """An unfitted transformer that gives what the estimator's would. It is that one, if none here is equal."""
    match estimator.path.rpartition(".")[2], estimator.args:
        case "SimpleImputer", {"strategy": "median", **others} if not others:
            return MedianImputer()
        case "StandardScaler", args if not args:
            return Standardiser()
        case "OneHotEncoder", {"handle_unknown": "ignore", "max_categories": most, "sparse_output": False}:
            return CodeEncoder(most)
    return estimator.build()


def count_encoded_columns(encoder: Any, columns: int, features: int) -> list[int]:
    """How many of its output columns a fitted encoder of categories gives each feature."""
    if isinstance(encoder, CodeEncoder):
        return encoder.widths
    if isinstance(encoder, OneHotEncoder):
        return [min(len(seen), encoder.max_categories) for seen in encoder.categories_]
    return [columns // features] * features


class MedianImputer:
    """SimpleImputer, for columns that each have a value."""

    def fit_transform(self, x: Floats, y: Codes) -> Floats:
        ordered, columns = np.sort(x, axis=0), np.arange(x.shape[1])
        known = len(x) - np.isnan(x).sum(axis=0)
        self._medians = (ordered[(known - 1) // 2, columns] + ordered[known // 2, columns]) / 2
        return self.transform(x)

    def transform(self, x: Floats) -> Floats:
        np.copyto(x, self._medians, where=np.isnan(x))
        return x


class Standardiser:
    """StandardScaler, for columns without gaps."""

    def fit_transform(self, x: Floats, y: Codes) -> Floats:
        rows = len(x)
        self._means = x.sum(axis=0) / rows
        x -= self._means
        # The second term corrects for the rounding of the mean.
        variances = ((x * x).sum(axis=0) - x.sum(axis=0) ** 2 / rows) / rows
        is_constant = variances <= rows * _EPSILON * variances + (rows * self._means * _EPSILON) ** 2
        self._scales = np.sqrt(np.where(is_constant, 1.0, variances))
        x /= self._scales
        return x

    def transform(self, x: Floats) -> Floats:
        x -= self._means
        x /= self._scales
        return x


class CodeEncoder:
    """OneHotEncoder, for categories that are coded from 0 up. A code that it has not seen gets no 1."""

    def __init__(self, most_categories: int) -> None:
        self._most = most_categories
        self._width = 0
        self.widths: list[int] = []
        # For each column, the output column of each code. -1 stands for none, and ends each array.
        self._positions: list[Codes] = []

    def fit_transform(self, x: Codes, y: Codes) -> Floats:
        for codes in x.T:
            counts = np.bincount(codes)
            seen = np.flatnonzero(counts)
            # The rarest categories share one last column.
            by_count = seen[np.argsort(counts[seen], kind="stable")]
            frequent = np.sort(by_count[-(self._most - 1) :])
            positions = np.full(len(counts) + 1, -1)
            positions[seen] = self._width + len(frequent)
            positions[frequent] = self._width + np.arange(len(frequent))
            self._positions.append(positions)
            self.widths.append(min(len(seen), self._most))
            self._width += self.widths[-1]
        return self.transform(x)

    def transform(self, x: Codes) -> Floats:
        encoded = np.zeros((len(x), self._width))
        row_starts = np.arange(len(x)) * self._width
        for codes, positions in zip(x.T, self._positions, strict=True):
            columns = positions.take(codes, mode="clip")
            encoded.ravel()[(row_starts + columns)[columns >= 0]] = 1
        return encoded
