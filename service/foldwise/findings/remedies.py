"""The fixes that several checks share."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from foldwise.catalog.learners import grid_parameters
from foldwise.findings.own_features import take_from_models
from foldwise.findings.patches import Patch, SpecPart


def set_group(spec: SpecPart, name: str, group: Mapping[str, Any]) -> Patch:
    """Give the patch that sets a dataset's group, whose column stops being a feature."""
    dataset = spec.named("datasets", name)
    features = dataset["features"] or []
    if group.get("column") not in features:
        return dataset.set(group=group)
    removal = dataset.at("features").at(features.index(group["column"])).remove()
    return dataset.set(group=group) + removal + take_from_models(spec, [group["column"]])


def split_in_time(spec: SpecPart, dataset: str, split: str) -> Patch:
    """Give the patch that puts a split in time in the place of a shuffled one."""
    # Splits are shared, and `auto` still shuffles the datasets that have no order.
    have_order = all(other["order_by"] or other["name"] == dataset for other in spec["datasets"])
    return replace_split(spec, split, "time_series" if have_order else "auto")


def replace_split(spec: SpecPart, name: str, kind: str) -> Patch:
    """Give the patch that replaces a split by one of another kind, or removes it if the spec has that kind."""
    split = spec.named("splits", name)
    if any(other["kind"] == kind for other in spec["splits"]):
        return split.remove()
    return split.replace({"kind": kind})


def change_settings(model: SpecPart, field: str, **settings: Any) -> Patch | None:
    """Give the patch on a model's `params` or `preprocess`, or None if it tunes or sweeps one of these."""
    return model.at(field).set(settings) if settings.keys() <= model[field].keys() else None


def is_allowed(kind: str, name: str, value: Any) -> bool:
    """Tell whether a kind's parameter takes a value."""
    try:
        _validator(kind, name).validate_python(value, strict=True)
    except ValidationError:
        return False
    return True


@cache
def _validator(kind: str, name: str) -> TypeAdapter[Any]:
    return TypeAdapter(grid_parameters(kind)[name].values.annotation)
