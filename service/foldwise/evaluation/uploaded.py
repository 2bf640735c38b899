"""The kind `predictions`: a model that was fitted elsewhere on the experiment's folds."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from foldwise.evaluation.candidate import Candidate
from foldwise.evaluation.data.rows import Rows
from foldwise.python_source import Bracketed, call


@dataclass(frozen=True)
class UploadedPredictions(Candidate):
    sha256: str | None = None  # Of the table.
    chosen: dict[str, str] = field(
        default_factory=dict
    )  # The dataset and split, if the table has those columns.
    error: str | None = None  # Why there is no table.

    @property
    def params(self) -> dict[str, Any]:
        return {}

    def source(self, rows: Rows) -> Bracketed:
        return call("fitted_elsewhere")

    def describe(self, varied: Collection[str] = ()) -> str:
        return "fitted outside Foldwise on the same folds, and scored from its uploaded predictions"
