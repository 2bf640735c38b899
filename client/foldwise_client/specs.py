"""Writes the arguments of `evaluate` as the parts of a spec."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from foldwise_client import frames
from foldwise_client.service import Json
from foldwise_client.uploads import Uploads

# Any other keyword of `evaluate` is a field of the spec itself.
DATASET_FIELDS = (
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


def upload_datasets(data: Any, fields: Mapping[str, Any], uploads: Uploads) -> list[Json]:
    """Upload the data, and give the spec's `datasets`. `fields` apply to each that does not set them itself."""
    shared = {name: value for name, value in fields.items() if name in DATASET_FIELDS and value is not None}
    given = data if isinstance(data, (list, tuple)) else [data]
    datasets = [{**shared, **_write_out(entry)} for entry in given]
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
    return {"name": type(estimator).__name__, **model}
