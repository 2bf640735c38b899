"""Writes a finding's `fix`: a JSON Patch (RFC 6902) on the resolved spec."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from foldwise.refusal import pointer_to


class PatchOperation(TypedDict):
    op: Literal["add", "remove", "replace"]
    path: str
    value: NotRequired[Any]


Patch = list[PatchOperation]


@dataclass(frozen=True)
class SpecPart:
    """The resolved spec, or an object or list in it: `spec.named("models", "knn").at("params").set(p=1)`."""

    value: Any  # As JSON.
    pointer: str = ""

    def __getitem__(self, field: str) -> Any:
        return self.value[field]

    def at(self, key: str | int) -> "SpecPart":
        return SpecPart(self.value[key], self.pointer + pointer_to(key))

    def each(self, field: str) -> list["SpecPart"]:
        return [self.at(field).at(position) for position in range(len(self[field]))]

    def named(self, field: Literal["datasets", "splits", "models"], name: str) -> "SpecPart":
        """Give the dataset, split or model with a name. A swept model goes by the name of its sweep."""
        return self.at(field).at([member["name"] for member in self[field]].index(name))

    def set(self, fields: Mapping[str, Any] | None = None, /, **more: Any) -> Patch:
        """Give the patch that sets these fields, whether or not they are there."""
        return [
            {"op": "add", "path": self.pointer + pointer_to(field), "value": value}
            for field, value in {**(fields or {}), **more}.items()
        ]

    def append(self, *values: Any) -> Patch:
        return [{"op": "add", "path": f"{self.pointer}/-", "value": value} for value in values]

    def replace(self, value: Any) -> Patch:
        return [{"op": "replace", "path": self.pointer, "value": value}]

    def remove(self) -> Patch:
        return [{"op": "remove", "path": self.pointer}]


def apply_patch(spec: Mapping[str, Any], patch: Patch) -> Any:
    """Give a copy of the spec with a patch that `SpecPart` wrote."""
    patched = deepcopy(spec)
    for operation in patch:
        *path, last = (key.replace("~1", "/").replace("~0", "~") for key in operation["path"].split("/")[1:])
        parent: Any = patched
        for key in path:
            parent = parent[int(key) if isinstance(parent, list) else key]
        if isinstance(parent, list) and last == "-":
            parent.append(operation["value"])
        elif operation["op"] == "remove":
            del parent[int(last) if isinstance(parent, list) else last]
        else:
            parent[int(last) if isinstance(parent, list) else last] = operation["value"]
    return patched
