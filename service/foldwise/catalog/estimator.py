"""A scikit-learn object as data, so that it can be planned, compared and printed without being made."""

import inspect
import pkgutil
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from foldwise.python_source import Bracketed, Raw, format_on_one_line


@dataclass(frozen=True)
class Function:
    """A library's function or constant, as the argument of an estimator."""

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
    words: str | None = None  # For the report, where scikit-learn's own would not do.

    def build(self) -> Any:
        """The unfitted object."""
        return load_class(self.path)(**self._with_nested(lambda nested: nested.build()))

    def source(self) -> Bracketed:
        """The Python expression that builds it, without the arguments that are the class's defaults."""
        defaults = {
            name: given.default for name, given in inspect.signature(load_class(self.path)).parameters.items()
        }
        args = self._with_nested(lambda nested: nested.source())
        changed = [
            (f"{name}=", value) for name, value in args.items() if repr(value) != repr(defaults.get(name))
        ]
        changed += [("**", Raw(self.unpacks))] if self.unpacks else []
        return Bracketed(f"{self.path.rpartition('.')[2]}(", changed, ")")

    def describe(self) -> str:
        """Its words, or its source on one line, with the arguments in the order of scikit-learn's own print."""
        return self.words or format_on_one_line(
            Estimator(self.path, dict(sorted(self.args.items()))).source()
        )

    def without(self, names: Collection[str]) -> "Estimator":
        return replace(self, args={name: value for name, value in self.args.items() if name not in names})

    def class_paths(self) -> Iterator[str]:
        """The classes and functions that its source names."""
        yield self.path
        nested: list[Estimator | Function] = []
        self._with_nested(nested.append)
        for value in nested:
            yield from value.class_paths()

    def _with_nested(self, convert: Callable[["Estimator | Function"], Any]) -> dict[str, Any]:
        def visit(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return type(value)(map(visit, value))
            return convert(value) if isinstance(value, Estimator | Function) else value

        return {name: visit(value) for name, value in self.args.items()}


@cache
def load_class(path: str) -> Any:
    return pkgutil.resolve_name(path)
