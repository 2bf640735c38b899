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
class Column:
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

    def columns(self) -> Iterator["Column"]:
        yield self

    @cached_property
    def type(self) -> pa.DataType:
        """Once all values are seen. Mixed ones are text: as `max_features`, 1 and 1.0 differ."""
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
class Group:
    """The fields of a model or, with `of_any_key`, the keys of a mapping in the order that they come."""

    prefix: str
    members: dict[str, "Column | Group"]
    of_any_key: Any = None

    def take(self, values: list[Any], batch: Batch) -> None:
        objects = [value or {} for value in values]
        keys = dict.fromkeys(chain.from_iterable(objects)) if self.of_any_key else self.members
        for key in keys:
            self._member(key).take([it.get(key) for it in objects], batch)

    def take_block(self, block: dict[str, Any], batch: Batch) -> None:
        """Many items as one, with an array for each value."""
        for key, values in block.items():
            self._member(key).take_block(values, batch)

    def _member(self, key: str) -> "Column | Group":
        if key not in self.members:
            self.members[key] = _shape(self.prefix + key, self.of_any_key)
        return self.members[key]

    def columns(self) -> Iterator[Column]:
        return chain.from_iterable(member.columns() for member in self.members.values())


def shape_of(item: type[BaseModel], prefix: str = "") -> Group:
    fields = item.model_fields
    return Group(prefix, {name: _shape(prefix + name, it.annotation) for name, it in fields.items()})


def rows_of(items: Iterable[dict[str, Any]], model: type[BaseModel]) -> Iterable[dict[str, Any]]:
    for name, it in model.model_fields.items():
        if _listed_objects(_bare(it.annotation)):
            items = _one_for_each(items, name)
    return items


def _one_for_each(items: Iterable[dict[str, Any]], name: str) -> Iterator[dict[str, Any]]:
    return (item | {name: member} for item in items for member in item[name] or [None])


def _shape(name: str, annotation: Any) -> Column | Group:
    bare = _bare(annotation)
    bare = _listed_objects(bare) or bare
    if _is_model(bare):
        return shape_of(bare, f"{name}_")
    if get_origin(bare) is dict:
        return Group(f"{name}_", {}, get_args(bare)[1])
    return Column(name, _ARROW.get(bare))


def _bare(annotation: Any) -> Any:
    """Without `| None` and constraints."""
    origin, args = get_origin(annotation), [it for it in get_args(annotation) if it is not NoneType]
    if origin is Annotated or (origin in (Union, UnionType) and len(args) == 1):
        return _bare(args[0])
    return type(args[0]) if origin is Literal else annotation


def _listed_objects(annotation: Any) -> Any:
    member = get_args(annotation)[0] if get_origin(annotation) is list else None
    return member if _is_model(member) or get_origin(member) is dict else None


def _is_model(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else orjson.dumps(value).decode()
