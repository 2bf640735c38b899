"""The spec's `diagnostics`. A new one is an entry here, and its function in foldwise_worker.diagnostics."""

from dataclasses import dataclass
from typing import Literal

LEARNING_SHARES = (0.1, 0.325, 0.55, 0.775, 1.0)
# One row can be neither shuffled nor drawn, so under leave_one_out diagnostics use this many folds instead.
STAND_IN_FOLDS = 5


@dataclass(frozen=True)
class Diagnostic:
    """Work that runs per model and `split`, per `model` under the first split, or per `dataset`."""

    each: Literal["split", "model", "dataset"]
    description: str
    most_steps: int = 1
    fits_per_fold: int = 1
    uses_metric: bool = False


DIAGNOSTICS = {
    "importance": Diagnostic("split", "Which columns each model relies on.", most_steps=10, uses_metric=True),
    "learning_curve": Diagnostic(
        "split",
        "Whether more rows would help.",
        most_steps=5,
        fits_per_fold=len(LEARNING_SHARES),
        uses_metric=True,
    ),
    "decision_boundary": Diagnostic("model", "A map of what each model predicts where."),
    "projection": Diagnostic("dataset", "The rows drawn in two dimensions."),
    "final_model": Diagnostic("model", "Each model fitted on all rows, as a file to download."),
}
