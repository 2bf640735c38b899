"""A stored dataset or experiment as users see it, over HTTP or inside one process."""

from typing import Any

import orjson

from foldwise.store.database import AnyRow


def describe_dataset(dataset: AnyRow) -> dict[str, Any]:
    return {
        "id": dataset.id,
        "name": dataset.name,
        **orjson.loads(dataset.description),
        "builtin": dataset.builtin,
        "created_at": dataset.created_at,
    }


def describe_experiment(experiment: AnyRow) -> dict[str, Any]:
    """Its fields, for orjson to write: the spec stays the JSON text that was stored."""
    return {
        "id": experiment.id,
        "name": experiment.name,
        "status": experiment.status,
        "progress": {"done": experiment.fits_done, "total": experiment.fits},
        "spec": orjson.Fragment(experiment.spec),
        "versions": experiment.versions,
        "error": experiment.error,
        "conclusion": experiment.conclusion,
        "passed": experiment.passed,
        "created_at": experiment.created_at,
        "started_at": experiment.started_at,
        "finished_at": experiment.finished_at,
    }
