"""A scikit-learn object as data, so that it can be planned, compared and printed without being made."""

import inspect
import pkgutil
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from foldwise.python_source import Bracketed


@dataclass(frozen=True)
class Estimator:
    path: str  # The import path of its class, such as "sklearn.svm.SVC".
    args: Mapping[str, Any] = field(default_factory=dict)  # A value may be an Estimator too.

    def build(self) -> Any:
        """The unfitted object."""
        return load_class(self.path)(**self._with_nested(Estimator.build))

    def source(self) -> Bracketed:
        """The Python expression that builds it, without the arguments that are the class's defaults."""
        defaults = inspect.signature(load_class(self.path)).parameters
        args = self._with_nested(Estimator.source)
        changed = [
            (f"{name}=", value) for name, value in args.items() if repr(value) != repr(defaults[name].default)
        ]
        return Bracketed(f"{self.path.rpartition('.')[2]}(", changed, ")")

    def describe(self) -> str:
        """The object as scikit-learn prints it, on one line."""
        return " ".join(repr(self.build()).split())

    def without(self, names: Collection[str]) -> "Estimator":
        return Estimator(self.path, {name: value for name, value in self.args.items() if name not in names})

    def class_paths(self) -> Iterator[str]:
        """The classes that its source names."""
        yield self.path
        for value in self.args.values():
            if isinstance(value, Estimator):
                yield from value.class_paths()

    def _with_nested(self, convert: Callable[["Estimator"], Any]) -> dict[str, Any]:
        return {
            name: convert(value) if isinstance(value, Estimator) else value
            for name, value in self.args.items()
        }


@cache
def load_class(path: str) -> Any:
    return pkgutil.resolve_name(path)
