"""Fits an SVR."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise_worker.engine.kernels.svm.cache import KernelCache, make_cache
from foldwise_worker.engine.kernels.svm.solver import solve
from foldwise_worker.engine.kernels.svm.support import SupportVectors, read_formula


@dataclass(frozen=True)
class Svr:
    support: SupportVectors
    weights: Floats
    intercept: float

    def predict(self, x: Floats, threads: int = 1) -> Floats:
        return self.support.map_blocks(lambda _, values: values @ self.weights, x, threads) + self.intercept


def cache_rows(args: Mapping[str, Any], x: Floats) -> KernelCache:
    """A training part under one kernel. It serves every C, epsilon and tolerance, one fit at a time."""
    return make_cache(read_formula(args, x), np.array(x, np.float64, order="C"))


def fit(args: Mapping[str, Any], cache: KernelCache, y: Floats) -> Svr:
    edges = np.concatenate((y - args["epsilon"], y + args["epsilon"]))
    bounds = np.repeat((float(args["C"]), -float(args["C"])), len(y))
    solved, intercept = solve(cache, edges, bounds, float(args["tol"]), args.get("shrinking", True))
    weights = solved[: len(y)] + solved[len(y) :]
    return Svr(SupportVectors(cache.formula, cache.x[weights != 0]), weights[weights != 0], intercept)
