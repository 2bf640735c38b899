"""Runs experiments inside the caller's process, with the service's planner, steps, store and analysis."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from foldwise.ingest.description import ReadOptions
from foldwise.operations import Operations
from foldwise.refusal import Refusal, quote, suggest
from foldwise.results.descriptions import describe_dataset, describe_experiment
from foldwise.results.gallery import REPORT
from foldwise.results.tables import TABLES, Filters, Reading
from foldwise.scratch import scratch_folder
from foldwise.settings import Settings
from foldwise.spec.faults import describe
from foldwise.store import datasets, experiments, schema, workers
from foldwise_client.service import encode_spec
from foldwise_worker.unit_loop import WORKER, UnitLoop

M = TypeVar("M", bound=BaseModel)


class _ComparisonFilters(Filters):
    other: str | None = None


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
            # Whoever killed a run, as by restarting a notebook, does not want it to hold up the next.
            for unit in workers.held_by(connection, WORKER):
                experiments.cancel(connection, experiments.get_id(connection, unit.experiment))
            workers.remove(connection, WORKER)
        self.units = UnitLoop(self._settings)

    def upload(self, file: Path, name: str | None = None, **options: Any) -> dict[str, Any]:
        """Store a file as a dataset, and give its description. `options` are those of `ReadOptions`."""
        reading = _parse_options(ReadOptions, options)
        if (size := file.stat().st_size) > (most := self._settings.max_upload_bytes):
            raise Refusal(f"The file has {size:,} bytes, and max_upload_bytes is {most:,}. Raise it.", 413)
        with scratch_folder() as folder:
            copy = shutil.copyfile(file, folder / "upload")
            dataset_id = self.operations.store_upload(copy, name or file.name, reading)
        with self._database.read() as connection:
            return _as_json(describe_dataset(datasets.get(connection, dataset_id)))

    def plan(self, spec: Mapping[str, Any]) -> dict[str, Any]:
        return orjson.loads(self.operations.plan(encode_spec(spec)))

    def submit(self, spec: Mapping[str, Any]) -> str:
        """Queue an experiment for `run_next_unit`, and give its id."""
        return self.operations.submit(encode_spec(spec))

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
        return self.units.run_next_unit()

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
        wanted = read_filters(name, filters)
        with (
            self._database.read() as connection,
            experiments.being_read(connection, experiment_id) as experiment,
        ):
            return _as_json([item for _, item in TABLES[name].read(Reading(connection, experiment, wanted))])

    def compare(self, experiment_id: str, other_id: str, **filters: Any) -> list[dict[str, Any]]:
        """Each model of one experiment against each of another."""
        wanted = _parse_options(_ComparisonFilters, filters).model_dump(exclude_none=True)
        with self.operations.compare(experiment_id, other_id, wanted) as items:
            return _as_json([item for _, item in items])

    def report(self, experiment_id: str) -> str:
        return self.operations.render(experiment_id, REPORT).decode()

    def script(self, experiment_id: str) -> str:
        return self.operations.make_script(experiment_id)

    def retire(self) -> None:
        """Give up the leases of all processes, and close. A later read opens the database again."""
        with self._database.write() as connection:
            workers.remove(connection, WORKER)
        self.close()

    def close(self) -> None:
        self._database.engine.dispose()
        self.units.close()


def read_filters(table: str, filters: Mapping[str, Any]) -> dict[str, Any]:
    """The filters of a result table, checked as the API checks its query."""
    if table not in TABLES:
        raise Refusal(f"There is no table {quote(table)}. {suggest(table, TABLES)}", 404)
    return _parse_options(TABLES[table].filters, filters).model_dump(exclude_none=True)


def _parse_options(model: type[M], given: Mapping[str, Any]) -> M:
    if unknown := sorted(given.keys() - model.model_fields.keys()):
        raise Refusal(f"{quote(unknown[0])} is not an option. {suggest(unknown[0], model.model_fields)}")
    try:
        # As text, like a query, so that sheet=2 means the same here.
        return model(**{name: str(value) for name, value in given.items() if value is not None})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise Refusal(f"{error['loc'][0]}: {describe(error)}") from None


def _as_json(value: Any) -> Any:
    """The value as a client of the API would read it: NaN is None, and a time is text."""
    return orjson.loads(orjson.dumps(value, option=orjson.OPT_UTC_Z))
