"""What the client needs of Foldwise, whether that is behind a URL or inside this process."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

Json = dict[str, Any]

ACTIVE = ("queued", "running")


class Service(Protocol):
    """Answers are those of the HTTP API, and a spec is the bytes of its JSON."""

    def upload(self, file: Path, options: Mapping[str, Any]) -> Json: ...

    def plan(self, spec: bytes) -> Json: ...

    def save_folds(self, spec: bytes, file: Path) -> None:
        """Save the rows of each fold as Parquet, with the column `actual`."""

    def submit(self, spec: bytes, idempotency_key: str) -> Json: ...

    def poll(self, experiment_id: str, wait: int = 0) -> Json:
        """The experiment, as soon as it has ended or after about `wait` seconds."""

    def cancel(self, experiment_id: str) -> None: ...

    def read_items(self, experiment_id: str, table: str, filters: Mapping[str, Any]) -> list[Json]: ...

    def compare(self, experiment_id: str, other_id: str, filters: Mapping[str, Any]) -> list[Json]: ...

    def save_result(self, experiment_id: str, name: str, file: Path, filters: Mapping[str, Any]) -> None:
        """Save what is at `name` under the experiment's URL, such as summary.csv or plots/roc-0.pdf."""

    def save_dataset(self, dataset_id: str, file: Path) -> None:
        """Save a dataset as Parquet, as Foldwise read it."""


def encode_spec(spec: Mapping[str, Any]) -> bytes:
    """The spec as JSON. NaN is kept, for the service to refuse where it stands."""
    return json.dumps(dict(spec), default=_to_plain).encode()


def _to_plain(value: Any) -> Any:
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays, and a frame's `columns`.
        return value.tolist()
    raise TypeError(
        f"A spec holds text, numbers, lists and dicts, and cannot hold a {type(value).__name__}. "
        "A column is given by its name, and a split as in {'kind': 'kfold', 'folds': 5}."
    )
