"""A scikit-learn object as data, so that it can be planned, compared and printed without being made."""

import inspect
import pkgutil
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from foldwise.python_source import Bracketed, Raw


@dataclass(frozen=True)
class Function:
    """A library's function, as the argument of an estimator."""

    path: str

    def build(self) -> Any:
        return load_class(self.path)

    def source(self) -> Raw:
        return Raw(self.path.rpartition(".")[2])

    def class_paths(self) -> Iterator[str]:
        yield self.path


@dataclass(frozen=True)
class Estimator:
    path: str  # The import path of its class, such as "sklearn.svm.SVC".
    args: Mapping[str, Any] = field(default_factory=dict)  # A value may be an Estimator or a Function.
    unpacks: str | None = None  # A variable of the script that holds its other arguments.

    def build(self) -> Any:
        """The unfitted object."""
        return load_class(self.path)(**self._with_nested(lambda nested: nested.build()))

    def source(self) -> Bracketed:
        """The Python expression that builds it, without the arguments that are the class's defaults."""
        defaults = inspect.signature(load_class(self.path)).parameters
        args = self._with_nested(lambda nested: nested.source())
        changed = [
            (f"{name}=", value) for name, value in args.items() if repr(value) != repr(defaults[name].default)
        ]
        changed += [("**", Raw(self.unpacks))] if self.unpacks else []
        return Bracketed(f"{self.path.rpartition('.')[2]}(", changed, ")")

    def describe(self) -> str:
        """The object as scikit-learn prints it, on one line."""
        return re.sub(r"<u?func(?:tion)? '?(\w+)[^>]*>", r"\1", " ".join(repr(self.build()).split()))

    def without(self, names: Collection[str]) -> "Estimator":
        return Estimator(self.path, {name: value for name, value in self.args.items() if name not in names})

    def class_paths(self) -> Iterator[str]:
        """The classes and functions that its source names."""
        yield self.path
        for value in self.args.values():
            if isinstance(value, Estimator | Function):
                yield from value.class_paths()

    def _with_nested(self, convert: Callable[["Estimator | Function"], Any]) -> dict[str, Any]:
        return {
            name: convert(value) if isinstance(value, Estimator | Function) else value
            for name, value in self.args.items()
        }


@cache
def load_class(path: str) -> Any:
    return pkgutil.resolve_name(path)
