"""Parses a spec, and turns pydantic's errors into faults that point into the JSON as it was sent."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from foldwise.catalog.learners import PLUGINS
from foldwise.catalog.limits import PREPROCESS_PREFIX
from foldwise.refusal import Fault, Refusal, listing, pointer_to, quote, suggest
from foldwise.settings import Limits
from foldwise.spec.base import NO_NUL
from foldwise.spec.bounds import check_lists, check_text
from foldwise.spec.experiment import TAG_KEY, Spec
from foldwise.spec.other_names import find_meanings
from foldwise.spec.splits import RULES

Schema = Mapping[str, Any]
_MOST_FAULTS = 100
_MOST_CHOICES = 50  # Enough for every list that a spec has.
_NOT_IN_THE_JSON = {"[list]", "[range]", "[grid]", "[auto]", "[key]"}
_PATTERN_RULES = {
    NO_NUL: "It cannot hold NUL",
    TAG_KEY: "A tag's key cannot be empty, or hold a colon or NUL",
}
_JSON_TYPES = {
    "model_type": "an object",
    "model_attributes_type": "an object",
    "dict_type": "an object",
    "list_type": "a list, in square brackets",
    "int_type": "a whole number, without quotes",
    "float_type": "a number, without quotes",
    "bool_type": "true or false, without quotes",
    "string_type": "text, in quotes",
}


def parse_spec(body: bytes, limits: Limits) -> Spec:
    check_text(body, limits)
    try:
        parsed = from_json(body.removeprefix(codecs.BOM_UTF8))
        check_lists(parsed, limits)
        return Spec.model_validate(parsed)
    except ValidationError as invalid:
        errors = invalid.errors(include_url=False)[:_MOST_FAULTS]
        raise Refusal.of(_make_fault(error) for error in errors) from None
    except ValueError as error:
        raise Refusal.at(
            "", f'The body is not JSON: {error}. The smallest spec is {{"datasets": ["iris"]}}.'
        ) from None


def _make_fault(error: Mapping[str, Any]) -> Fault:
    path, schemas, parents = _follow_location(error["loc"])
    kind = error["type"]
    given: Any = error.get("input")
    if kind == "extra_forbidden":
        detail = f"{quote(path[-1])} is not a field here. {_suggest_place(str(path[-1]), parents)}"
    elif kind == "missing":
        detail = f"{quote(path[-1])} is required. Add it."
    elif kind == "union_tag_invalid":
        path.append("kind")
        detail = f"{quote(given['kind'])} is not a known kind. {_suggest(given['kind'], _choices(schemas))}"
        for plugin in PLUGINS.broken:
            if plugin.kind == given["kind"] and path[0] == "models":
                detail = f"The plug-in {quote(plugin.kind)} of the package {plugin.package} is broken. {plugin.error}"
    elif kind == "union_tag_not_found":
        path.append("kind")
        detail = f'"kind" is required. Choose from {listing(_choices(schemas), _MOST_CHOICES)}.'
    elif kind == "literal_error" and path[-1:] == ["tune"]:
        detail = f'{quote(given)} is not allowed. It should be "auto", or an object with the values to try.'
    elif kind == "literal_error":
        detail = f"{quote(given)} is not known. {_suggest(given, _choices(schemas))}"
    else:
        detail = describe(error)
        if path[-2:-1] == ["params"] and isinstance(given, list | dict):
            detail += " To try several values, move it to `tune` or `sweep`."
        elif path[2:3] == ["costs"] and kind == "dict_type":
            detail += ' Write costs by actual, then predicted class: {"Yes": {"No": 5}}.'
    return Fault(pointer_to(*path), detail)


def _suggest_place(name: str, parents: list[Schema]) -> str:
    """Advice on an unknown field. A known name in the wrong place is commoner than a misspelling."""
    fields = {key: field for schema in parents for key, field in schema.get("properties", {}).items()}
    if name == "random_state":
        return "Use the spec's \"seed\", or a split's."
    if PREPROCESS_PREFIX + name in fields:
        return f"Did you mean {quote(PREPROCESS_PREFIX + name)}?"
    for meant in (name, *find_meanings(name)):
        if meant in fields:
            return f"Did you mean {quote(meant)}?"
        if place := _find_place(meant, fields):
            return f"Put it {place}." if meant == name else f"Did you mean {quote(meant)}, {place}?"
        if kinds := [
            kind for kind, rule in RULES.items() if "inner" in fields and meant in rule.model_fields
        ]:
            owners = " or ".join(map(quote, kinds))
            return (
                f"A split has {quote(meant)} only if its kind is {owners}. This one takes {listing(fields)}."
            )
    return _suggest(name, list(fields))


def _find_place(name: str, fields: Mapping[str, Schema]) -> str | None:
    """Say which of an object's fields has a field of this name inside it, if any."""
    for container in ("params", "preprocess"):
        if any(_child(schema, name) for schema in _alternatives(fields.get(container, {}))):
            return f"inside {quote(container)}"
    for container in ("datasets", "splits", "models"):
        entry = _child(_first_alternative(fields.get(container, {})), 0)
        if any(_child(schema, name) for schema in _alternatives(entry)):
            return f"inside an entry of {quote(container)}"
    return None


def _first_alternative(schema: Schema) -> Schema:
    return next(_alternatives(schema), {})


def _suggest(unknown: object, known: list[str]) -> str:
    meant = next((name for name in find_meanings(str(unknown)) if name in known), str(unknown))
    return suggest(meant, known, _MOST_CHOICES)


def describe(error: Mapping[str, Any]) -> str:
    """A message with the value and the rule of any pydantic error."""
    message: str = error["msg"]
    if error["type"] in _JSON_TYPES:
        message = f"Input should be {_JSON_TYPES[error['type']]}"
    elif error["type"] == "too_short" and not error["input"]:
        message = "It cannot be empty"
    elif error["type"] == "string_pattern_mismatch":
        message = _PATTERN_RULES.get(error["ctx"]["pattern"], "It is malformed")
    message = message.removeprefix("Value error, ").replace("Input should", "It should")
    return (
        f"{quote(error.get('input'))} is not allowed. {message.replace(' after validation', '').rstrip('.')}."
    )


def _follow_location(location: Sequence[str | int]) -> tuple[list[str | int], list[Schema], list[Schema]]:
    """The JSON path of a pydantic location, and the schemas that may apply there and one level up."""
    path: list[str | int] = []
    schemas: list[Schema] = [_spec_schema()]
    parents: list[Schema] = []
    for key in location:
        chosen = [schema for schema in schemas if _kind(schema) == key]
        if chosen and len(schemas) > 1:
            schemas = chosen
        elif key not in _NOT_IN_THE_JSON:
            path.append(key)
            parents = schemas
            schemas = [child for schema in parents for child in _alternatives(_child(schema, key))]
    return path, schemas, parents


def _child(schema: Schema, key: str | int) -> Schema:
    return schema.get("items", {}) if isinstance(key, int) else schema.get("properties", {}).get(key, {})


def _alternatives(schema: Schema) -> Iterator[Schema]:
    if "$ref" in schema:
        yield from _alternatives(_spec_schema()["$defs"][schema["$ref"].rpartition("/")[2]])
    elif members := schema.get("anyOf") or schema.get("oneOf"):
        for member in members:
            yield from _alternatives(member)
    elif schema:
        yield schema


def _kind(schema: Schema) -> str | None:
    return schema.get("properties", {}).get("kind", {}).get("const")


def _choices(schemas: list[Schema]) -> list[str]:
    return [choice for schema in schemas for choice in schema.get("enum", [])]


@cache
def _spec_schema() -> Schema:
    return Spec.model_json_schema()
