"""Writes the arguments of `evaluate` as the parts of a spec."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from foldwise_client import frames
from foldwise_client.service import Json
from foldwise_client.uploads import Uploads

# Any other keyword of `evaluate` is a field of the spec itself.
_DATASET_FIELDS = (
    "target",
    "task",
    "features",
    "exclude",
    "categorical",
    "text",
    "missing",
    "missing_values",
    "group",
    "order_by",
    "id_column",
    "weight",
    "positive_label",
    "labels",
    "costs",
    "segments",
    "test",
    "sample",
)
_FIELDS_OF_A_COLUMN = ("target", "group", "order_by", "id_column", "weight")
_FIELDS_OF_COLUMNS = ("features", "exclude", "categorical", "text", "segments")


def divide_fields(fields: Mapping[str, Any]) -> tuple[Json, Json]:
    """Give the keywords that belong to each dataset, and those of the spec itself. None stands for a default."""
    if "datasets" in fields:
        raise TypeError("`datasets` is no keyword. Give a list of them as the first argument, `data`.")
    given = {name: value for name, value in fields.items() if value is not None}
    # A misspelt keyword goes where the service will suggest the right one.
    own = [name for name in given if difflib.get_close_matches(name, _DATASET_FIELDS, cutoff=0.8)]
    return {name: given.pop(name) for name in own}, given


def _name_columns(field: str, value: Any) -> Any:
    """A field's value with its columns as text, since a frame may name them by numbers or tuples."""
    if field in _FIELDS_OF_A_COLUMN and isinstance(value, (Integral, tuple)):
        return str(value)
    if field in _FIELDS_OF_COLUMNS and isinstance(value, Iterable) and not isinstance(value, str):
        return [str(name) for name in value]
    return value


def upload_datasets(data: Any, shared: Mapping[str, Any], uploads: Uploads) -> list[Json]:
    """Upload the data, and give the spec's `datasets`. `shared` has fields for each that does not set them."""
    given = data if isinstance(data, (list, tuple)) else [data]
    datasets = [
        {field: _name_columns(field, value) for field, value in {**shared, **_write_out(entry)}.items()}
        for entry in given
    ]
    for number, dataset in enumerate(datasets, 1):
        # Frames have no names, and the datasets of a spec need distinct ones.
        is_nameless = len(datasets) > 1 and frames.is_frame(dataset["id"])
        dataset["id"] = uploads.add(
            dataset["id"], dataset.get("name", f"data_{number}" if is_nameless else None)
        )
        if dataset.get("test") is not None:
            test = _write_out(dataset["test"])
            dataset["test"] = {
                **test,
                "id": uploads.add(test["id"], "test" if frames.is_frame(test["id"]) else None),
            }
    return datasets


def _write_out(entry: Any) -> Json:
    if not (isinstance(entry, Mapping) and "id" in entry):
        return {"id": entry}
    is_description_of_upload = "sha256" in entry
    return {"id": entry["id"]} if is_description_of_upload else dict(entry)


def list_models(models: Mapping[str, Any] | Sequence[Any]) -> list[Json]:
    """The models as a spec lists them. One of the user's own has a `name` and its `estimator`."""
    if isinstance(models, Mapping):
        return [{**_write_out_model(model), "name": name} for name, model in models.items()]
    return [_write_out_model(model) for model in (models if isinstance(models, (list, tuple)) else [models])]


def _write_out_model(given: Any) -> Json:
    if isinstance(given, str):
        return {"kind": given}
    model = dict(given) if isinstance(given, Mapping) else {"estimator": given}
    if hasattr(model.get("kind"), "fit"):
        raise TypeError('`kind` is a name, such as "svm". Give an estimator alone, or as {"estimator": ...}.')
    if "estimator" not in model:
        return model
    estimator = model["estimator"]
    if isinstance(estimator, type):
        raise TypeError(f"{estimator.__name__} is a class. Give an instance: {estimator.__name__}().")
    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise TypeError(
            f"A {type(estimator).__name__} is no model. Give a kind, a model's spec, or a scikit-learn "
            "estimator, which has `get_params`, `fit` and `predict`."
        )
    if unknown := model.keys() - {"estimator", "name", "threshold"}:
        raise TypeError(
            f"An estimator takes only `name` and `threshold`. Do `{min(unknown)}` inside a pipeline."
        )
    learner = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    return {"name": type(learner).__name__, **model}
