"""Runs experiments inside the caller's process, with the service's planner, steps, store and analysis."""

import json
import os
import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy.exc import StatementError
from threadpoolctl import ThreadpoolController

from foldwise.ingest.description import ReadOptions
from foldwise.operations import Operations
from foldwise.refusal import Refusal, quote, suggest
from foldwise.results.descriptions import describe_dataset, describe_experiment
from foldwise.results.gallery import REPORT
from foldwise.results.tables import TABLES, Reading
from foldwise.scratch import scratch_folder
from foldwise.settings import Settings
from foldwise.store import datasets, experiments, leases, schema
from foldwise.store.database import Database
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.preparing import import_learners
from foldwise_worker.runtime.units import run_unit
from foldwise_worker.workspace import Workspace

_WORKER = "in-process"


class InProcess:
    """Foldwise on a data folder that nothing else uses meanwhile. It answers with what the API's JSON holds.

    No other process watches a fit, so `fit_timeout_seconds` is not enforced and a native crash ends the caller.
    """

    def __init__(self, data_dir: Path, **settings: Any) -> None:
        data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._settings = Settings(data_dir=data_dir, database_url=None, broker_url=None, **settings)
        self.operations = Operations(self._settings)
        self._database = self.operations.database
        schema.migrate(self._database)
        with self._database.write() as connection:
            experiments.restart_outdated(connection)
        machine = Machine(self._settings.worker_memory_bytes)
        self._workspace = Workspace(Database(self._settings, durable=False), machine, self._settings)
        # The controller knows only the libraries that are loaded when it is made.
        import_learners()
        self._thread_pools = ThreadpoolController()

    def upload(self, file: Path, name: str | None = None, **options: Any) -> dict[str, Any]:
        """Store a file as a dataset, and give its description. `options` are those of `ReadOptions`."""
        if unknown := sorted(options.keys() - ReadOptions.model_fields.keys()):
            raise Refusal(
                f"{quote(unknown[0])} is not an option. {suggest(unknown[0], ReadOptions.model_fields)}"
            )
        if (size := file.stat().st_size) > (most := self._settings.max_upload_bytes):
            raise Refusal(f"The file has {size:,} bytes, and max_upload_bytes is {most:,}. Raise it.", 413)
        with scratch_folder() as folder:
            copy = shutil.copyfile(file, folder / "upload")
            dataset_id = self.operations.store_upload(copy, name or file.name, ReadOptions(**options))
        with self._database.read() as connection:
            return _as_json(describe_dataset(datasets.get(connection, dataset_id)))

    def plan(self, spec: Mapping[str, Any]) -> dict[str, Any]:
        return orjson.loads(self.operations.plan(_encode(spec)))

    def submit(self, spec: Mapping[str, Any]) -> str:
        """Queue an experiment for `run_next_unit`, and give its id."""
        return self.operations.submit(_encode(spec))

    def run(self, spec: Mapping[str, Any]) -> dict[str, Any]:
        """Run an experiment to its end, and give its description. An interruption cancels it."""
        experiment_id = self.submit(spec)
        try:
            while self.run_next_unit():
                pass
        except BaseException:
            self.cancel(experiment_id)
            raise
        return self.experiment(experiment_id)

    def run_next_unit(self) -> bool:
        """Claim a unit, run it and store its results. Say whether there was one."""
        with self._workspace.database.write() as connection:
            # An interrupted run may have left a lease.
            leases.release(connection, _WORKER)
            lease = leases.claim(connection, _WORKER, os.getpid())
        if lease is None:
            return False
        # On one thread, as on a worker, numbers do not depend on the machine's size. Warnings are for findings to say.
        with (
            self._workspace.in_use(),
            self._thread_pools.limit(limits=1),
            warnings.catch_warnings(action="ignore"),
        ):
            try:
                outcome = run_unit(self._workspace, lease)
            finally:
                self._workspace.release_memory_lock()
        try:
            with self._workspace.database.write() as connection:
                outcome.hand_in(connection)
        except StatementError as error:
            if not outcome.results.rows:
                raise
            with self._workspace.database.write() as connection:
                outcome.as_failure(error).hand_in(connection)
        return True

    def cancel(self, experiment_id: str) -> None:
        with self._database.write() as connection:
            experiments.cancel(connection, experiment_id)

    def resume(self, experiment_id: str) -> None:
        """Queue again what was cancelled or failed, for `run_next_unit`."""
        with self._database.write() as connection:
            experiments.resume(connection, experiment_id, self._settings.max_queued_experiments)

    def experiment(self, experiment_id: str) -> dict[str, Any]:
        with self._database.read() as connection:
            return _as_json(describe_experiment(experiments.get(connection, experiment_id)))

    def table(self, experiment_id: str, name: str, **filters: Any) -> list[dict[str, Any]]:
        """All items of a result table that match the filters."""
        if name not in TABLES:
            raise Refusal(f"There is no table {quote(name)}. {suggest(name, TABLES)}", 404)
        wanted = TABLES[name].filters(**filters).model_dump(exclude_none=True)
        with (
            self._database.read() as connection,
            experiments.being_read(connection, experiment_id) as experiment,
        ):
            return _as_json([item for _, item in TABLES[name].read(Reading(connection, experiment, wanted))])

    def report(self, experiment_id: str) -> str:
        return self.operations.render(experiment_id, REPORT).decode()

    def script(self, experiment_id: str) -> str:
        return self.operations.make_script(experiment_id)

    def close(self) -> None:
        self._database.engine.dispose()
        self._workspace.database.engine.dispose()


def _encode(spec: Mapping[str, Any]) -> bytes:
    """The spec as JSON. orjson would write NaN as null, which planning could then not refuse."""
    return json.dumps(dict(spec)).encode()


def _as_json(value: Any) -> Any:
    """The value as a client of the API would read it: NaN is None, and a time is text."""
    return orjson.loads(orjson.dumps(value, option=orjson.OPT_UTC_Z))
