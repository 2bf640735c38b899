"""The search that keeps the best third of its candidates after each inner fold."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from foldwise.reproduce.plain.scoring import is_pooled, mean_score, pool
from foldwise.reproduce.plain.tables import Array, ExperimentData


def tuned_by_halving(candidates: list[Any], inner: Any, sign: int, refine: Any = None) -> Any:
    """A model that keeps the best third of the candidates after each inner fold, and fits the best on all rows.

    Two always stay. Beyond ten inner folds, a round takes every tenth. `sign` is -1 if a lower score is better.
    """

    def predict(data: ExperimentData, train: Array, test: Array) -> Any:
        folds = list(inner(data, train))
        rounds, pools = min(len(folds), 10), is_pooled(data, folds)
        running: dict[int, list[Any]] = {position: [] for position in range(len(candidates))}
        standing: dict[
            int, Any
        ] = {}  # Each candidate's place: first by the rounds that it has lasted, and then by its loss.
        for done in range(rounds):
            for position, tried in running.items():
                standing.pop(position, None)
                with suppress(Exception):  # A candidate that fails is dropped.
                    model = candidates[position]
                    tried += [
                        (repeat, (rows, *model(data, fit, rows))) for repeat, fit, rows in folds[done::rounds]
                    ]
                    held_out = pool(tried) if pools else [fold for _, fold in tried]
                    if refine:
                        model, held_out = refine(data, model, held_out, sign)
                    loss = np.nan_to_num(-sign * mean_score(data, held_out), nan=np.inf)
                    standing[position] = -done, loss, position, model
            ranked = sorted(standing[position] for position in running if position in standing)
            kept = ranked[: max(2, math.ceil(len(candidates) / 3 ** (done + 1)))]
            running = {position: running[position] for _, _, position, _ in kept}
        if not standing or min(standing.values())[1] == np.inf:
            raise ValueError("No candidate has a score.")
        return min(standing.values())[3](data, train, test)

    return predict
