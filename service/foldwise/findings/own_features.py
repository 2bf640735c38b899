"""Which models use a column. Each may have its own `features` and `exclude`."""

from collections.abc import Collection

from foldwise.catalog.learners import EXTERNAL
from foldwise.findings.patches import Patch, SpecPart

_READ_NO_FEATURE = (EXTERNAL, "dummy")


def keeps(model: SpecPart, column: str) -> bool:
    """Tell whether a spec's model keeps one of the dataset's features."""
    return column in (model.value.get("features") or [column]) and column not in model.value.get(
        "exclude", []
    )


def list_users(spec: SpecPart, column: str) -> list[str] | None:
    """List the models that use a feature, or give None if no model leaves it out."""
    models = [model for model in spec.each("models") if model["kind"] not in _READ_NO_FEATURE]
    users = [model["name"] for model in models if keeps(model, column)]
    return None if len(users) == len(models) else users


def is_used(spec: SpecPart, column: str) -> bool:
    return list_users(spec, column) != []


def take_from_models(spec: SpecPart, columns: Collection[str]) -> Patch:
    """Give the patch that takes columns out of the models' `features`, which may name only the dataset's own."""
    # Another dataset may still have them.
    models = spec.each("models") if len(spec["datasets"]) == 1 else []
    return [
        step
        for model in models
        if not set(columns).isdisjoint(features := model.value.get("features") or [])
        for step in model.set(features=[name for name in features if name not in columns])
    ]
