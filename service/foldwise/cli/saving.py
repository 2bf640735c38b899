"""Saves all that an experiment made, as files that need no service."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

from foldwise.cli.client import Client

_NOT_TABLES = ("self", "plots")  # The report holds the pictures.


def save_experiment(client: Client, experiment: dict[str, Any], folder: Path) -> None:
    """Download everything into a folder. Each file is named as its URL ends, so no user's text becomes a path."""
    path = f"/v1/experiments/{experiment['id']}"
    folder.mkdir(exist_ok=True)
    (folder / "experiment.json").write_text(json.dumps(experiment, indent=2))
    for name in experiment["links"]:
        if name not in _NOT_TABLES and ("." in name or client.has_rows(experiment["id"], name)):
            _save(client, f"{path}/{name if '.' in name else f'{name}.csv'}", folder)
    for model in client.table(experiment["id"], "models"):
        _save(client, f"{path}/models/{PurePosixPath(model['url']).name}", folder)
    for entry in experiment["spec"]["datasets"]:
        for dataset in filter(None, (entry, entry["test"])):
            _save(client, f"/v1/datasets/{dataset['id']}.parquet", folder)


def _save(client: Client, path: str, folder: Path) -> None:
    client.download(path, folder / PurePosixPath(path).name)
