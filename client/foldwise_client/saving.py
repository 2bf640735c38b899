"""Saves all that an experiment made, as files that need no service."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from foldwise_client.service import Json, Service

_LONGEST_STEM = 50  # In characters, of up to four bytes each.
_LONGEST_WORD = 18  # A picture's name has up to three.
_DEVICE_ON_WINDOWS = r"(?i)con|prn|aux|nul|(com|lpt)\d"


def save_experiment(service: Service, experiment: Json, folder: Path) -> None:
    """Download everything into a folder that is new or empty."""
    folder.mkdir(exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} has files in it, which could be overwritten. Name a new folder.")
    (folder / "experiment.json").write_text(json.dumps(experiment, indent=2))

    def save(name: str, file: Path) -> None:
        service.save_result(experiment["id"], name, file, {})

    for name in experiment["links"]:
        if "." in name:
            save(name, folder / Path(name).name)
        elif name not in ("self", "plots"):
            save(f"{name}.csv", table := folder / f"{Path(name).name}.csv")
            if not _has_rows(table):
                table.unlink()
    models = service.read_items(experiment["id"], "models", {})
    for model, stem in zip(models, _name_models(models)):
        save(f"models/{PurePosixPath(model['url']).name}", folder / f"{stem}.skops")
    for plot in service.read_items(experiment["id"], "plots", {}):
        stem = PurePosixPath(plot["url"]).stem
        words = (
            _make_safe(plot[field], _LONGEST_WORD) for field in ("dataset", "split", "model") if plot[field]
        )
        (folder / "plots").mkdir(exist_ok=True)
        save(f"plots/{stem}.pdf", folder / "plots" / f"{'-'.join([stem, *words])}.pdf")
    for dataset_id in dict.fromkeys(entry["id"] for entry in list_tables(experiment["spec"])):
        service.save_dataset(dataset_id, folder / f"{dataset_id}.parquet")


def list_tables(spec: Json) -> list[Json]:
    """The parts of a spec that name an upload by `id`: its datasets, test files and tables of predictions.

    Their shorthand is written out in place. Malformed ones are skipped, for the service to refuse.
    """
    if not isinstance(spec.get("datasets"), list):
        return []
    spec["datasets"] = [{"id": entry} if isinstance(entry, str) else entry for entry in spec["datasets"]]
    datasets = [entry for entry in spec["datasets"] if isinstance(entry, dict)]
    for dataset in datasets:
        if isinstance(dataset.get("test"), str):
            dataset["test"] = {"id": dataset["test"]}
    models = spec["models"] if isinstance(spec.get("models"), list) else []
    entries = [*datasets, *(dataset.get("test") for dataset in datasets), *models]
    return [entry for entry in entries if isinstance(entry, dict) and isinstance(entry.get("id"), str)]


def _has_rows(csv: Path) -> bool:
    with csv.open("rb") as lines:
        return bool(lines.readline() and lines.readline())


def _name_models(models: Sequence[Json]) -> Iterator[str]:
    """Yield a file's stem for each final model. Each is distinct, and stays inside the folder, on any system."""
    has_several_datasets = len({model["dataset"] for model in models}) > 1
    taken: set[str] = set()
    for model in models:
        name = f"{model['dataset']}-{model['model']}" if has_several_datasets else model["model"]
        stem = plain = _make_safe(name, _LONGEST_STEM) or "model"
        number = 1
        while stem.casefold() in taken or re.fullmatch(_DEVICE_ON_WINDOWS, stem):
            number += 1
            stem = f"{plain}_{number}"
        taken.add(stem.casefold())
        yield stem


def _make_safe(name: str, longest: int) -> str:
    return re.sub(r"[^\w=-]+", "_", name)[:longest].strip("_-")
