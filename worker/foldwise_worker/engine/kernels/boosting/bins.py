"""Sets the validation rows aside and bins the rest, as scikit-learn's histogram boosting does."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.utils.stats import _weighted_percentile

from foldwise.arrays import Codes, Floats
from foldwise_worker.engine.kernels.compiling import Array, kernel, unsigned
from foldwise_worker.engine.kernels.targets import combine_weights, is_numeric

MOST_BINS = 256
_MOST_ROWS_WITHOUT_STOPPING = 10_000
_SAMPLE_ROWS = 200_000  # Thresholds come from a sample of a larger table.
_LANES = 32  # Lines of flags are padded to a multiple, so that vector instructions take them whole.


class Bins(NamedTuple):
    """The binned rows. A histogram has an entry for each bin of each column."""

    by_column: Array  # Columns × rows.
    starts: Array  # Each column's first entry, and the number of entries.
    thresholds: Floats  # For each entry, the highest value of its bin.
    wide: Array  # Rows × the columns with more than two bins.
    wide_starts: Array
    flags: Array  # Rows × the columns with two bins: whether the row is in the first.
    flag_starts: Array


class Targets(NamedTuple):
    labels: Floats
    weights: Floats | None

    def take(self, rows: Codes) -> "Targets":
        return Targets(self.labels[rows], None if self.weights is None else self.weights[rows])


@dataclass(frozen=True)
class Binned:
    classes: Codes | None  # None in a regression.
    bins: Bins
    targets: Targets
    validation: tuple[Floats, Targets] | None
    column_seed: int  # For the draws of `max_features`.


def binning_key(args: Mapping[str, Any]) -> Hashable:
    """Candidates with the same key can share one result of `bin_rows`."""
    names = ("max_bins", "early_stopping", "validation_fraction", "class_weight", "random_state")
    return tuple(repr(args.get(name)) for name in names)


def bin_rows(args: Mapping[str, Any], x: Floats, y: Array, weights: Floats | None = None) -> Binned:
    classes, labels = (None, y) if is_numeric(y) else np.unique(y, return_inverse=True)
    targets, validation = Targets(labels.astype(np.float64), combine_weights(args, labels, weights)), None
    generator = np.random.RandomState(args["random_state"])
    row_seed, column_seed = (int(generator.randint(2**32 - 1, dtype=np.uint64)) for _ in range(2))
    fitted: Any = slice(None)
    stops = args["early_stopping"]
    if len(y) > _MOST_ROWS_WITHOUT_STOPPING if stops == "auto" else stops:
        fitted, held = train_test_split(
            np.arange(len(y)),
            test_size=args["validation_fraction"],
            stratify=None if classes is None else targets.labels,
            random_state=row_seed,
        )
        targets, validation = targets.take(fitted), (np.ascontiguousarray(x[held]), targets.take(held))
    sample, weights = _sample_rows(targets, row_seed)
    by_column, thresholds = np.empty((x.shape[1], len(targets.labels)), np.uint8), []
    for column, binned in zip(x.T, by_column, strict=True):
        values = np.require(column[fitted], np.float64, ["C", "W"])
        thresholds.append(np.append(_find_thresholds(values[sample], weights, args["max_bins"]), np.inf))
        padded = np.append(thresholds[-1], np.full(MOST_BINS - len(thresholds[-1]), np.inf))
        _fill_bins(values, padded, (len(thresholds[-1]) - 1).bit_length(), binned)
    return Binned(classes, _lay_out(by_column, thresholds), targets, validation, column_seed)


def _sample_rows(targets: Targets, seed: int) -> tuple[Any, Floats | None]:
    """The rows that decide the thresholds, and their weights."""
    rows, weights = len(targets.labels), targets.weights
    if rows <= _SAMPLE_ROWS:
        return slice(None), weights
    chances = None if weights is None else weights / weights.sum()
    return np.random.RandomState(seed).choice(rows, _SAMPLE_ROWS, p=chances), None


def _find_thresholds(values: Floats, weights: Floats | None, max_bins: int) -> Floats:
    ordered = np.sort(values)
    distinct = _drop_repeats(ordered)
    if len(distinct) <= max_bins:
        return (distinct[:-1] + distinct[1:]) / 2
    percents = np.linspace(0, 100, max_bins + 1)[1:-1]
    if weights is not None:
        return np.unique(_weighted_percentile(ordered, weights[values.argsort()], percents, average=True))
    # NumPy's percentile by "averaged_inverted_cdf", which would sort again.
    places = len(ordered) * (percents / 100) - 1
    below = places.astype(np.int64)
    lower, upper = ordered[below], ordered[below + 1]
    return _drop_repeats(np.where(places == below, upper - (upper - lower) * 0.5, upper))


def _drop_repeats(ordered: Floats) -> Floats:
    return ordered[np.append(True, ordered[1:] != ordered[:-1])]


@kernel
def _fill_bins(values: Floats, thresholds: Floats, bits: int, bins: Array) -> None:
    """Find the first threshold that is at least each value, bit by bit, so that no branch depends on it."""
    for row in range(len(values)):
        bins[row] = 0
    for bit in range(bits - 1, -1, -1):
        for row in range(len(values)):
            bins[row] |= np.int64(thresholds[unsigned(bins[row] + (1 << bit) - 1)] < values[row]) << bit


def _lay_out(by_column: Array, thresholds: list[Floats]) -> Bins:
    sizes = np.array([len(line) for line in thresholds])
    starts = np.append(0, sizes.cumsum()).astype(np.uint32)
    wide, flagged = np.flatnonzero(sizes > 2), np.flatnonzero(sizes == 2)
    flags = np.zeros((by_column.shape[1], -(-len(flagged) // _LANES) * _LANES), np.uint8)
    flags[:, : len(flagged)] = by_column[flagged].T == 0
    wide_bins = np.ascontiguousarray(by_column[wide].T)
    return Bins(
        by_column, starts, np.concatenate(thresholds), wide_bins, starts[wide], flags, starts[flagged]
    )
