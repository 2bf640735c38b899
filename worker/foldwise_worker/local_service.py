"""`InProcess` as the Python client's `Service`, so that `foldwise.evaluate` is the client's own code."""

import json
import math
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from foldwise.refusal import Refusal
from foldwise.results.gallery import LATEX, MARKDOWN, REPORT
from foldwise.results.tables import TABLES
from foldwise.scratch import scratch_folder
from foldwise.store import datasets, diagnostics, experiments, leases, workers
from foldwise.store.status import ACTIVE
from foldwise.store.work import Unit
from foldwise_client import Fault, Refused
from foldwise_client.service import Json
from foldwise_worker.extra_processes import ExtraProcesses
from foldwise_worker.in_process import InProcess, read_filters
from foldwise_worker.unit_loop import LOOK_SECONDS, WORKER

_SCRIPT = "reproduce.py"
_FILES = (REPORT, _SCRIPT, MARKDOWN, LATEX)
_PROGRESS_SECONDS = 0.2


@contextmanager
def _refusing_as_client() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        faults = [Fault(fault.pointer, fault.detail) for fault in refusal.faults]
        raise Refused(refusal.detail, refusal.status, faults) from None


class LocalService:
    """An experiment advances while it is polled: the caller runs units, beside `slots` - 1 extra processes."""

    def __init__(self, foldwise: InProcess, extras: ExtraProcesses, slots: int) -> None:
        self._foldwise = foldwise
        self._operations = foldwise.operations
        self._database = foldwise.operations.database
        self._extras = extras
        self._slots = slots

    @_refusing_as_client()
    def upload(self, file: Path, options: Mapping[str, Any]) -> Json:
        return self._foldwise.upload(file, **options)

    @_refusing_as_client()
    def plan(self, spec: bytes) -> Json:
        return json.loads(self._operations.plan(spec))

    @_refusing_as_client()
    def save_folds(self, spec: bytes, file: Path) -> None:
        self._operations.export_folds(self._operations.plan_folds(spec), True, file)

    @_refusing_as_client()
    def submit(self, spec: bytes, idempotency_key: str) -> Json:
        experiment_id = self._operations.submit(spec, idempotency_key)
        with self._database.write() as connection:
            # The leases' sizes follow the number of slots.
            workers.record_heartbeat(connection, WORKER, self._slots)
        self._extras.keep(self._slots - 1)
        self._extras.assign(self._operations.settings)
        return self.poll(experiment_id)

    @_refusing_as_client()
    def poll(self, experiment_id: str, wait: int = 0) -> Json:
        try:
            self._work(experiment_id, min(wait, _PROGRESS_SECONDS))
        except Exception:
            # Or the next call would take it up again.
            self.cancel(experiment_id)
            raise
        links = {name: f"/v1/experiments/{experiment_id}/{name}" for name in (*TABLES, *_FILES)}
        return self._foldwise.experiment(experiment_id) | {"links": links}

    def _work(self, experiment_id: str, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self._is_active(experiment_id):
            self._recover_crashes()
            if not (self._foldwise.units.has_work() and self._foldwise.run_next_unit()):
                time.sleep(LOOK_SECONDS)

    def _is_active(self, experiment_id: str) -> bool:
        with self._database.read() as connection:
            return experiments.get(connection, experiment_id).status in ACTIVE

    def _recover_crashes(self) -> None:
        """Queue again the units of extra processes that died, and replace those processes."""
        if not (ended := self._extras.collect_ended()):
            return
        with self._database.write() as connection:
            lost = [Unit.from_row(row) for row in workers.held_by(connection, WORKER) if row.pid in ended]
            for unit in lost:
                leases.release_crashed(connection, unit, unit.start)
        # One that died with no unit may be unable to start, and would be replaced for ever.
        if lost:
            self._extras.keep(self._slots - 1)

    def cancel(self, experiment_id: str) -> None:
        self._foldwise.cancel(experiment_id)

    @_refusing_as_client()
    def read_items(self, experiment_id: str, table: str, filters: Mapping[str, Any]) -> list[Json]:
        return self._foldwise.table(experiment_id, table, **filters)

    @_refusing_as_client()
    def compare(self, experiment_id: str, other_id: str, filters: Mapping[str, Any]) -> list[Json]:
        return self._foldwise.compare(experiment_id, other_id, **filters)

    @_refusing_as_client()
    def save_result(self, experiment_id: str, name: str, file: Path, filters: Mapping[str, Any]) -> None:
        path = PurePosixPath(name)
        if path.suffix in (".csv", ".parquet"):
            wanted = read_filters(path.stem, filters)
            # The suffix of an export's file decides its format, and the user's file may have any.
            with scratch_folder() as folder:
                self._operations.export(experiment_id, path.stem, wanted, "/", folder / path.name, math.inf)
                shutil.move(folder / path.name, file)
        elif name == _SCRIPT:
            file.write_bytes(self._foldwise.script(experiment_id).encode())
        elif path.suffix == ".skops":
            file.write_bytes(self._read_final_model(experiment_id, path.stem))
        else:
            file.write_bytes(self._operations.render(experiment_id, path.name))

    def _read_final_model(self, experiment_id: str, number: str) -> bytes:
        with self._database.read() as connection:
            experiment = experiments.get(connection, experiment_id)
            model = diagnostics.final_model(connection, experiment.number, int(number))
        if model is None:
            raise Refusal(f"The experiment has no final model {number}. Its table `models` lists them.", 404)
        return model

    @_refusing_as_client()
    def save_dataset(self, dataset_id: str, file: Path) -> None:
        with self._database.read() as connection:
            sha256 = datasets.get(connection, dataset_id).sha256
        with datasets.StoredFile(self._database, sha256) as stored, file.open("wb") as copy:
            shutil.copyfileobj(stored, copy)
