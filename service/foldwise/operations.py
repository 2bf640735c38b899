"""The operations that need a core for more than a moment: uploading, planning, exporting and drawing.

Imports stand inside the methods, so that the API process can name them and hold neither Arrow nor scikit-learn.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.ingest.description import ReadOptions
from foldwise.refusal import Refusal
from foldwise.results.held_out_rows import open_finished, open_held_out_splits
from foldwise.results.keys import START, Key, Keyed
from foldwise.results.tables import Reading, open_experiment
from foldwise.settings import Limits, Settings
from foldwise.spec.experiment import Spec
from foldwise.spec.faults import parse_spec
from foldwise.store import admission, datasets, experiments, renderings
from foldwise.store.database import Database

if TYPE_CHECKING:
    from foldwise.planning.result import PlannedExperiment


@dataclass(frozen=True)
class PlannedFolds:
    spec: str  # The resolved one, as JSON.
    jobs: dict[tuple[str, str], str]  # Any one job of each dataset and split, as JSON.
    lines: int  # Of their table, or a few more.


class Operations:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self._has_builtins = False

    def add_builtins(self) -> None:
        """Store scikit-learn's built-in datasets, unless they are there."""
        from foldwise.store import sources

        if not self._has_builtins:
            sources.add_builtins(self.database)
            self._has_builtins = True

    def store_upload(
        self, upload: Path, name: str, options: ReadOptions, limits: Limits | None = None
    ) -> str:
        """Store a file as a dataset, and give its id. The caller removes the scratch files beside `upload`."""
        import pyarrow as pa

        from foldwise.ingest.reading import ingest

        parquet = upload.with_name("table.parquet")
        try:
            description = ingest(upload, parquet, options, limits or self.settings)
        finally:
            pa.default_memory_pool().release_unused()
        with self.database.write() as connection:
            return datasets.add(connection, name, description, parquet)

    def read_rows(self, sha256: str, start: int, count: int) -> Iterable[dict[str, Any]]:
        from foldwise.store.sources import page_of_rows

        return page_of_rows(self.database, sha256, start, count)

    def plan(self, spec_json: bytes) -> str:
        """The plan of a spec, as JSON. Nothing is queued."""
        return self._make_plan(parse_spec(spec_json, self.settings), dry_run=True).plan.model_dump_json()

    def plan_folds(self, spec_json: bytes) -> PlannedFolds:
        """What `export_folds` needs, from the same planning as a submission."""
        planned = self._make_plan(parse_spec(spec_json, self.settings))
        lines = sum(split.folds * (split.n_train.max + split.n_test.max) for split in planned.plan.folds)
        if lines > (most := self.settings.max_repeated_rows):
            raise Refusal.at(
                "/splits",
                f"The table of these folds would have about {lines:,} lines, and the limit is {most:,} "
                "(max_repeated_rows). Use fewer folds or repeats, or a `sample`.",
            )
        jobs = {(cell.dataset, cell.split): cell.job for cell in planned.cells}
        return PlannedFolds(planned.plan.spec.model_dump_json(), jobs, lines)

    def export_folds(self, folds: PlannedFolds, with_actual: bool, file: Path) -> None:
        from foldwise.results.fold_rows import write_fold_rows

        write_fold_rows(self.database, folds.spec, folds.jobs, with_actual, file)

    def submit(self, spec_json: bytes, idempotency_key: str | None = None) -> str:
        """Plan an experiment, queue it, and give its id."""
        spec = parse_spec(spec_json, self.settings)
        idempotency = admission.Idempotency(idempotency_key, _hash_spec(spec)) if idempotency_key else None
        admit = partial(
            admission.admit, idempotency=idempotency, most_queued=self.settings.max_queued_experiments
        )
        # Once to spare the planning, and again under the write lock, where the answer holds.
        with self.database.read() as connection:
            if earlier := admit(connection):
                return earlier
        planned = self._make_plan(spec)
        with self.database.write() as connection:
            return admit(connection) or experiments.submit(connection, planned, idempotency)

    def _make_plan(self, spec: Spec, dry_run: bool = False) -> "PlannedExperiment":
        from foldwise.planning.plan import make_plan
        from foldwise.store.sources import find_source

        self.add_builtins()
        open_earlier = partial(open_held_out_splits, self.database)
        return make_plan(spec, partial(find_source, self.database), self.settings, dry_run, open_earlier)

    def export(
        self,
        experiment_id: str,
        name: str,
        filters: dict[str, Any],
        base_url: str,
        file: Path,
        most_cells: float,
    ) -> bool:
        """Write a result table to `file`, and say whether it fitted into `most_cells` table cells."""
        from foldwise.results.exports import export_table

        with (
            self.database.read() as connection,
            experiments.being_read(connection, experiment_id) as experiment,
        ):
            reading = Reading(connection, experiment, filters, base_url=base_url)
            return export_table(name, reading, file, most_cells)

    @contextmanager
    def compare(
        self, experiment_id: str, other_id: str, filters: Mapping[str, str], since: Key = START
    ) -> Iterator[Keyed]:
        """Give the comparisons between the models of two experiments, to be read inside the block."""
        from foldwise.analysis.between_experiments import compare_experiments
        from foldwise.store.sources import load_rows

        with (
            self.database.read() as connection,
            open_finished(connection, experiment_id) as experiment,
            open_finished(connection, other_id) as other,
        ):
            yield compare_experiments(
                experiment, other, filters, since, lambda entry: load_rows(self.database, entry.job.data)
            )

    def make_script(self, experiment_id: str) -> str:
        """The text of reproduce.py."""
        from foldwise.reproduce.script import make_script

        return make_script(self.database, experiment_id)

    def render(self, experiment_id: str, name: str) -> bytes:
        """The report or the picture with this file name. What had to be drawn for it is stored."""
        from foldwise.report.rendering import Rendering

        with (
            self.database.read() as connection,
            experiments.being_read(connection, experiment_id) as experiment,
        ):
            rendering = Rendering(self.database, open_experiment(connection, experiment))
            content = rendering.file(name)
        if rendering.made:
            with self.database.write() as connection:
                renderings.save(connection, experiment, rendering.made)
        return content


def _hash_spec(spec: Spec) -> str:
    """A digest of the parsed spec, so that a retry may differ in spacing and in the order of fields."""
    return hashlib.sha256(spec.model_dump_json().encode()).hexdigest()
