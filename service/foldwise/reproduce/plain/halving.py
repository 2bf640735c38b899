"""The search that drops the worse half of its candidates after each inner fold."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from foldwise.reproduce.plain.scoring import is_pooled, mean_score, pool
from foldwise.reproduce.plain.tables import Array, ExperimentData


def tuned_by_halving(candidates: list[Any], inner: Any, sign: int, refine: Any = None) -> Any:
    """A model that keeps the better half of the candidates after each inner fold, and fits the best on all rows.

    Two always stay. Beyond ten inner folds, a round takes every tenth. `sign` is -1 if a lower score is better.
    """

    def predict(data: ExperimentData, train: Array, test: Array) -> Any:
        folds = list(inner(data, train))
        rounds, pools = min(len(folds), 10), is_pooled(data, folds)
        running: dict[int, list[Any]] = {position: [] for position in range(len(candidates))}
        for done in range(rounds):
            ranked = []
            for position, tried in running.items():
                with suppress(Exception):  # A candidate that fails is dropped.
                    model = candidates[position]
                    tried += [
                        (repeat, (rows, *model(data, fit, rows))) for repeat, fit, rows in folds[done::rounds]
                    ]
                    held_out = pool(tried) if pools else [fold for _, fold in tried]
                    if refine:
                        model, held_out = refine(data, model, held_out, sign)
                    ranked.append(
                        (np.nan_to_num(-sign * mean_score(data, held_out), nan=np.inf), position, model)
                    )
            ranked.sort(key=lambda entry: entry[:2])
            kept = ranked[: max(2, math.ceil(len(candidates) / 2 ** (done + 1)))]
            running = {position: running[position] for _, position, _ in kept}
        if not ranked or ranked[0][0] == np.inf:
            raise ValueError("No candidate has a score.")
        return ranked[0][2](data, train, test)

    return predict
