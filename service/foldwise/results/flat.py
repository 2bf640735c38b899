"""Nested items as flat columns, typed by the items' model.

`test.accuracy` becomes `test_accuracy`. A list of objects gives a row for each; any other list is JSON text.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import orjson
import pyarrow as pa
from pydantic import BaseModel

_ARROW = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string(), NoneType: pa.string()}

Batch = dict[str, Any]


@dataclass
class FlatColumn:
    name: str
    declared: pa.DataType | None
    seen: set[type] = field(default_factory=set)

    def take(self, values: list[Any], batch: Batch) -> None:
        if self.declared:
            batch[self.name] = pa.array(values, self.declared)
        else:
            self.seen |= set(map(type, values)) - {NoneType}
            batch[self.name] = values

    def take_block(self, values: Any, batch: Batch) -> None:
        batch[self.name] = pa.array(values, self.declared)

    def columns(self) -> Iterator["FlatColumn"]:
        yield self

    @cached_property
    def type(self) -> pa.DataType:
        """Its Arrow type, once all values are seen. Mixed ones are text: as `max_features`, 1 and 1.0 differ."""
        only = _ARROW.get(next(iter(self.seen))) if len(self.seen) == 1 else None
        return self.declared or only or pa.string()

    def array(self, batch: Batch, rows: int) -> pa.Array:
        if self.name not in batch:
            return pa.nulls(rows, self.type)
        if self.declared:
            return batch[self.name]
        values = batch[self.name]
        return pa.array(map(_as_text, values) if self.type == pa.string() else values, self.type)


@dataclass
class ColumnGroup:
    """The fields of a model or, with `of_any_key`, the keys of a mapping in the order that they come."""

    prefix: str
    members: dict[str, "FlatColumn | ColumnGroup"]
    of_any_key: Any = None

    def take(self, values: list[Any], batch: Batch) -> None:
        objects = [value or {} for value in values]
        keys = dict.fromkeys(chain.from_iterable(objects)) if self.of_any_key else self.members
        for key in keys:
            self._member(key).take([parent.get(key) for parent in objects], batch)

    def take_block(self, block: dict[str, Any], batch: Batch) -> None:
        """Take many items at once, given as one with an array for each value."""
        for key, values in block.items():
            self._member(key).take_block(values, batch)

    def _member(self, key: str) -> "FlatColumn | ColumnGroup":
        if key not in self.members:
            self.members[key] = _shape(self.prefix + key, self.of_any_key)
        return self.members[key]

    def columns(self) -> Iterator[FlatColumn]:
        return chain.from_iterable(member.columns() for member in self.members.values())


def build_shape(item: type[BaseModel], prefix: str = "") -> ColumnGroup:
    fields = item.model_fields
    return ColumnGroup(
        prefix, {name: _shape(prefix + name, info.annotation) for name, info in fields.items()}
    )


def unnest_rows(items: Iterable[dict[str, Any]], model: type[BaseModel]) -> Iterable[dict[str, Any]]:
    for name, info in model.model_fields.items():
        if _listed_objects(_strip_annotation(info.annotation)):
            items = _one_for_each(items, name)
    return items


def _one_for_each(items: Iterable[dict[str, Any]], name: str) -> Iterator[dict[str, Any]]:
    return (item | {name: member} for item in items for member in item[name] or [None])


def _shape(name: str, annotation: Any) -> FlatColumn | ColumnGroup:
    bare = _strip_annotation(annotation)
    bare = _listed_objects(bare) or bare
    if _is_model(bare):
        return build_shape(bare, f"{name}_")
    if get_origin(bare) is dict:
        return ColumnGroup(f"{name}_", {}, get_args(bare)[1])
    return FlatColumn(name, _ARROW.get(bare))


def _strip_annotation(annotation: Any) -> Any:
    """Give the type without `| None` and constraints."""
    origin, args = get_origin(annotation), [arg for arg in get_args(annotation) if arg is not NoneType]
    if origin is Annotated or (origin in (Union, UnionType) and len(args) == 1):
        return _strip_annotation(args[0])
    return type(args[0]) if origin is Literal else annotation


def _listed_objects(annotation: Any) -> Any:
    member = get_args(annotation)[0] if get_origin(annotation) is list else None
    return member if _is_model(member) or get_origin(member) is dict else None


def _is_model(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else orjson.dumps(value).decode()
