"""The kernel's formula, and its values between new rows and a model's support vectors."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise_worker.engine.kernels.svm.cache import KernelFormula, raise_to
from foldwise_worker.engine.kernels.threads import map_in_threads, row_blocks

_BLOCK_VALUES = 2**17  # A block stays in the processor's cache between its product and its exponential.
_FEWEST_BLOCK_ROWS = 32


def read_formula(args: Mapping[str, Any], x: Floats) -> KernelFormula:
    if args["kernel"] == "linear":
        return KernelFormula(False, 1.0, 0.0, 1)
    gamma = args["gamma"]
    if gamma == "scale":
        variance = np.ascontiguousarray(x).var()  # SVC sums row by row.
        gamma = 1.0 / (x.shape[1] * variance) if variance else 1.0
    elif gamma == "auto":
        gamma = 1.0 / x.shape[1]
    return KernelFormula(args["kernel"] == "rbf", float(gamma), float(args["coef0"]), args["degree"])


class SupportVectors:
    """The rows that a fitted model compares new ones with."""

    def __init__(self, formula: KernelFormula, x: Floats) -> None:
        self.formula, self.x = formula, x
        gamma, ones = formula.gamma, np.ones(len(x))
        # Their product with (a, a², 1) is the RBF's exponent, or with (a, 1) the polynomial's base.
        self._extended = np.vstack(
            (2 * gamma * x.T, -gamma * ones, -gamma * np.einsum("ij,ij->i", x, x))
            if formula.is_rbf
            else (gamma * x.T, formula.coef0 * ones)
        )

    def map_blocks(self, decide: Callable[[Floats, Floats], Floats], x: Floats, threads: int) -> Floats:
        """What `decide` makes of each block of rows and its kernel values, which are rows × support vectors."""

        def decide_block(block: slice) -> Floats:
            rows = np.array(x[block], order="C")
            return decide(rows, self._compare(rows))

        blocks = row_blocks(len(x), max(_FEWEST_BLOCK_ROWS, _BLOCK_VALUES // max(len(self.x), 1)))
        return np.concatenate(map_in_threads(decide_block, blocks, threads))

    def _compare(self, x: Floats) -> Floats:
        if not self.formula.is_rbf:
            return raise_to(np.column_stack((x, np.ones(len(x)))) @ self._extended, self.formula.degree)
        values = np.column_stack((x, np.einsum("ij,ij->i", x, x), np.ones(len(x)))) @ self._extended
        return np.exp(values, out=values)
