"""A candidate is a model with every setting fixed: a pipeline, the baseline, or another system's answers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any

from foldwise.evaluation.data.rows import Rows
from foldwise.python_source import Bracketed


class Candidate(ABC):
    @property
    @abstractmethod
    def params(self) -> dict[str, Any]:
        """Its settings, as the table `folds` shows them."""

    @abstractmethod
    def source(self, rows: Rows) -> Bracketed:
        """Its expression in reproduce.py, which calls a function of `reproduce.plain.models`."""

    @abstractmethod
    def describe(self, varied: Collection[str] = ()) -> str:
        """Its words in the report's methods, without the settings that are tuned or swept."""

    def class_paths(self) -> Iterable[str]:
        """The classes that its source names."""
        return ()
