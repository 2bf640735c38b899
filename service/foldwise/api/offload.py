"""The work that runs in the API's process pool: parsing, planning, exporting and drawing.

Imports stand inside the functions, so that the API process itself holds neither Arrow nor scikit-learn.
"""

import hashlib
import multiprocessing
import os
import signal
import sys
import threading
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from foldwise.api.answers import Json
from foldwise.api.paging import read_result_page
from foldwise.ingest.description import ReadOptions
from foldwise.loading import loading
from foldwise.results.tables import Reading, study_of
from foldwise.settings import Settings
from foldwise.spec.experiment import Spec
from foldwise.spec.faults import parse_spec
from foldwise.store import admission, datasets, experiments, renderings
from foldwise.store.database import Database

if TYPE_CHECKING:
    from foldwise.planning.result import PlannedExperiment

_settings: Settings


def enter(settings: Settings) -> None:
    global _settings
    _settings = settings
    # Ctrl-C reaches every process of the terminal; the API stops this one in its own time.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with_parent, daemon=True).start()


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@cache
def _database() -> Database:
    return Database(_settings)


def warm_up() -> int:
    """Gives the size of the process, in bytes."""
    if "foldwise.planning.plan" not in sys.modules:
        with loading():
            import foldwise.planning.plan
            import foldwise.store.sources  # noqa: F401

    return psutil.Process().memory_info().rss


@cache
def add_builtins() -> None:
    """Here, since they come from scikit-learn, which this process has loaded."""
    from foldwise.store import sources

    sources.add_builtins(_database())


def store_upload(upload: Path, name: str, options: ReadOptions) -> str:
    import pyarrow as pa

    from foldwise.ingest.reading import ingest

    parquet = upload.with_name("table.parquet")
    try:
        description = ingest(upload, parquet, options, _settings)
    finally:
        pa.default_memory_pool().release_unused()
    with _database().write() as connection:
        return datasets.add(connection, name, description, parquet)


def read_rows(sha256: str, start: int, count: int) -> list[dict[str, Any]]:
    from foldwise.store.sources import page_of_rows

    return page_of_rows(_database(), sha256, start, count)


def read_page(*what: Any) -> Json:
    return read_result_page(_database(), *what)


def export(
    experiment_id: str, name: str, filters: dict[str, Any], base_url: str, file: Path, most_cells: float
) -> bool:
    from foldwise.results.exports import export_table

    with _database().read() as connection, experiments.being_read(connection, experiment_id) as experiment:
        reading = Reading(connection, experiment, filters, base_url=base_url)
        return export_table(name, reading, file, most_cells)


def print_script(experiment_id: str) -> str:
    from foldwise.reproduce.script import make_script

    return make_script(_database(), experiment_id)


def render(experiment_id: str, name: str) -> bytes:
    from foldwise.report.rendering import Rendering

    with _database().read() as connection, experiments.being_read(connection, experiment_id) as experiment:
        rendering = Rendering(_database(), study_of(connection, experiment))
        content = rendering.file(name)
    if rendering.made:
        with _database().write() as connection:
            renderings.save(connection, experiment, rendering.made)
    return content


def _plan(spec: Spec, dry_run: bool = False) -> "PlannedExperiment":
    from foldwise.planning.plan import make_plan
    from foldwise.store.sources import find_source

    add_builtins()
    return make_plan(spec, partial(find_source, _database()), _settings, dry_run)


def plan(body: bytes) -> str:
    return _plan(parse_spec(body, _settings), dry_run=True).plan.model_dump_json()


def submit(body: bytes, idempotency_key: str | None) -> str:
    spec = parse_spec(body, _settings)
    idempotency = admission.Idempotency(idempotency_key, _digest(spec)) if idempotency_key else None
    admit = partial(admission.admit, idempotency=idempotency, most_queued=_settings.max_queued_experiments)
    # Once to spare the planning, and again under the write lock, where the answer holds.
    with _database().read() as connection:
        if earlier := admit(connection):
            return earlier
    planned = _plan(spec)
    with _database().write() as connection:
        return admit(connection) or experiments.submit(connection, planned, idempotency)


def _digest(spec: Spec) -> str:
    """Of the parsed spec, so that a retry may differ in spacing and in the order of fields."""
    return hashlib.sha256(spec.model_dump_json().encode()).hexdigest()
