"""One neighbour search at the largest k serves every k and both weightings.

A row's five nearest are of the classes A A B B B. Then k = 1 votes A, k = 3 votes A by 2 to 1, and k = 5
votes B. If the third and fourth are equally far and differ in class, which of them k = 3 takes is up to
scikit-learn, so it is asked about just those rows. A regression averages the same neighbours' targets.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import weighted_mode

from foldwise.arrays import Codes, Floats, Targets
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.tasks.class_scores import has_no_clear_winner
from foldwise.evaluation.tasks.regression import predict_numbers
from foldwise.evaluation.tasks.task import Prediction
from foldwise_worker.engine.plain import Fitter, Predictor
from foldwise_worker.engine.preparing import Side

# NumPy adds fewer numbers than this one by one, as we do; more, in pairs.
_SUMMED_IN_ORDER = 8
# BLAS computes the rows of a full tile alike, wherever they stand.
_TILE_ROWS = 16


@dataclass
class Neighbours:
    """Each row's neighbours, nearest first."""

    distances: Floats
    labels: Targets
    classes: int  # 0 in a regression.

    @cached_property
    def closeness(self) -> Floats:
        """The inverse distances, as ranks × rows. As in scikit-learn, neighbours at distance 0 outvote all others."""
        with np.errstate(divide="ignore", over="ignore"):
            inverse = 1.0 / np.ascontiguousarray(self.distances.T)
        exact = np.isinf(inverse)
        return np.where(exact[:1], exact, inverse)

    @cached_property
    def is_ambiguous(self) -> NDArray[np.bool_]:
        """At index k - 1, the rows whose k-th neighbour is in a tie that may hold different targets."""
        tied = (self.distances[:, 1:] == self.distances[:, :-1]).T
        mixed = tied & (self.labels[:, 1:] != self.labels[:, :-1]).T
        # A tie that reaches the end of the list may go on beyond it.
        mixed[-1] = tied[-1]
        for lines in (range(1, len(tied)), range(len(tied) - 2, -1, -1)):
            for line in lines if mixed.any() else ():
                mixed[line] |= tied[line] & mixed[line - lines.step]
        return mixed

    @cached_property
    def _vote_positions(self) -> Codes:
        """At index i, where in the flattened votes each row's i-th neighbour counts."""
        return np.ascontiguousarray(self.labels.T) + self.classes * np.arange(len(self.labels))

    def votes(self, k: int, weights: str) -> Floats:
        """Each row's votes for each class. Sums run nearest first, as in predict_proba."""
        vote_weights = self.closeness[:k].ravel() if weights == "distance" else None
        votes = np.bincount(
            self._vote_positions[:k].ravel(), vote_weights, minlength=len(self.labels) * self.classes
        )
        return votes.reshape(-1, self.classes).astype(np.float64, copy=False)

    def average(self, k: int, weights: str) -> Floats:
        """Each row's mean target. The arrays are laid out as in KNeighborsRegressor, and so are summed alike."""
        targets = np.ascontiguousarray(self.labels[:, :k])
        if weights == "uniform":
            return targets.mean(axis=1)
        closeness = np.ascontiguousarray(self.closeness[:k].T)
        return (targets * closeness).sum(axis=1) / closeness.sum(axis=1)


class NeighbourFitter(Fitter):
    _model: Any = None

    def fit(self, pipeline: Pipeline) -> Predictor:
        k, weights = pipeline.estimator.args["n_neighbors"], pipeline.estimator.args["weights"]
        rows = len(self.fold.y_fit)
        if k > rows:
            return super().fit(pipeline)
        # From half the rows on, scikit-learn searches by brute force, which rounds differently.
        if self._model is None or self._model.n_neighbors < k or (self._model.n_neighbors >= rows // 2 > k):
            self.forget()
        # The estimator's own search, without its checks of the target.
        args = pipeline.estimator.without(["weights"]).args
        self._model = self.shared("model", lambda: NearestNeighbors(**args).fit(self.fold.x_fit))
        return lambda side: self._predict(side, k, weights)

    def _predict(self, side: Side, k: int, weights: str) -> Prediction:
        x, largest = self.fold.x[side], self._model.n_neighbors
        neighbours = self.shared(side, lambda: self._search(x, largest))
        tally = Neighbours.votes if self.fold.classes else Neighbours.average
        votes = tally(neighbours, k, weights)
        if k < largest and neighbours.is_ambiguous[k - 1].any():
            rows = np.flatnonzero(neighbours.is_ambiguous[k - 1])
            again = self.shared((side, k), lambda: self._search_again(x, rows, k, neighbours))
            votes[rows] = tally(again, k, weights)
        if not self.fold.classes:
            return predict_numbers(votes)
        predicted = votes.argmax(axis=1)
        if weights == "distance" and k >= _SUMMED_IN_ORDER and (close := has_no_clear_winner(votes)).any():
            close &= neighbours.distances[:, 0] > 0
            if close.any():
                nearest = neighbours if k == largest else self._search(x, k)
                predicted[close] = weighted_mode(nearest.labels[close], nearest.closeness.T[close], axis=1)[
                    0
                ].ravel()
        return Prediction(predicted, votes / votes.sum(axis=1, keepdims=True))

    def _search(self, x: Floats, k: int) -> Neighbours:
        blocks = self.machine.map_blocks(lambda block: self._model.kneighbors(x[block], k), len(x))
        distances, positions = (np.concatenate(arrays) for arrays in zip(*blocks, strict=True))
        targets = self.fold.y_fit[positions]
        if not self.fold.classes:
            # A sum rounds by the order of its terms, and that of equally far neighbours depends on k.
            tied = (distances[:, 1:] == distances[:, :-1]).any(axis=1)
            order = np.lexsort((targets[tied], distances[tied]))
            targets[tied] = np.take_along_axis(targets[tied], order, axis=1)
        return Neighbours(distances, targets, self.fold.classes)

    def _search_again(self, x: Floats, rows: Codes, k: int, neighbours: Neighbours) -> Neighbours:
        padded = np.resize(rows, -(-len(rows) // _TILE_ROWS) * _TILE_ROWS)
        again, taken = self._search(x[padded], k), slice(len(rows))
        if not np.array_equal(again.distances[taken], neighbours.distances[rows, :k]):
            # These rows round differently on their own.
            again, taken = self._search(x, k), rows  # type: ignore[assignment]
        return Neighbours(again.distances[taken], again.labels[taken], again.classes)
