"""`reproduce.py`: every cell of an experiment, from its job."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby

import orjson

from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.candidates import list_candidates
from foldwise.evaluation.data.rows import Rows, select_rows
from foldwise.evaluation.job import Job
from foldwise.evaluation.time_order import follows_time
from foldwise.ingest import builtin
from foldwise.python_source import Bracketed, Raw, call, statement
from foldwise.reproduce.evaluating import print_model, print_split
from foldwise.reproduce.loading import DatasetFile, print_loading
from foldwise.reproduce.preamble import print_preamble
from foldwise.store import datasets, experiments, results
from foldwise.store.database import Database
from foldwise.store.sources import open_job_source, open_source

_HEADER = '''"""Prints each model's {metric}, as experiment {id} of Foldwise gave it.

    python reproduce.py{arguments}
{downloads}
The experiment itself is at the end of this file, after the functions that it uses.
The scores were made with {libraries}.
Other versions may give others.{svm}
"""'''
_DOWNLOADS = "\nEach file is at /v1/datasets/ of the service, under that name. Reading them needs pyarrow.\n"
_SVM = """
Unless `engine` is "stock", Foldwise solves an SVM itself, to the same tolerance. Up to 1 label in 1,000 may differ."""
_SETUP = """def metric(data: ExperimentData, actual: Array, predicted: Array, scores: Array, weights: Any) -> Any:
    return {expression}


if len(sys.argv) != {argv_length}:
    sys.exit(__doc__)
threadpool_limits(1)  # Sums, and so ties, depend on the number of threads.
warnings.simplefilter("ignore")  # The experiment's findings tell of rare classes and of convergence."""


@dataclass(frozen=True)
class ScriptCell:
    dataset: str
    split: str
    model: str
    job: Job


def make_script(database: Database, experiment_id: str) -> str:
    with database.read() as connection, experiments.being_read(connection, experiment_id) as experiment:
        cells = [
            ScriptCell(link.dataset, link.split, link.model, results.get_job(connection, link.cell))
            for link in results.list_links(connection, experiment.number)
        ]
    ids = _dataset_ids(experiment.spec, cells)
    every_id = dict.fromkeys(chain.from_iterable(ids.values()))
    uploads = [dataset_id for dataset_id in every_id if dataset_id not in builtin.NAMES]
    metric = METRICS[experiment.metric]
    expression = metric.in_sklearn + ("" if metric.per_row else " if len(actual) > 1 else np.nan")
    sections = [_SETUP.format(expression=expression, argv_length=len(uploads) + 1)]
    for (name, data), group in groupby(cells, lambda cell: (cell.dataset, cell.job.data)):
        rows, own = select_rows(open_job_source(database, data), data), list(group)
        files = [
            _open_file(database, dataset_id) for dataset_id in ids[name][: 1 + rows.is_of_test_file.any()]
        ]
        sections += [
            "\n".join(print_loading(own[0].job, rows, files, uploads)),
            *_print_leaderboards(own, rows),
        ]
    body = "\n\n".join(sections)
    header = _HEADER.format(
        libraries=", ".join(
            f"{name} {number}"
            for name, number in experiment.versions.items()
            if name not in ("foldwise", "foldwise_source")
        ),
        metric=experiment.metric,
        id=experiment.id,
        arguments="".join(f" {upload}.parquet" for upload in uploads),
        downloads=_DOWNLOADS * bool(uploads),
        svm=_SVM * any(cell.job.model.kind == "svm" and cell.job.model.engine == "fast" for cell in cells),
    )
    return f"{header}\n\n{print_preamble(body, _list_class_paths(cells))}\n\n\n{body}\n"


def _dataset_ids(spec: str, cells: list[ScriptCell]) -> dict[str, list[str]]:
    """By each dataset's name: its id and, if a split tests it, the id of its test file."""
    tested = {cell.dataset for cell in cells if cell.job.data.test and cell.job.data.test.is_tested}
    return {
        dataset["name"]: [dataset["id"], dataset["test"]["id"]]
        if dataset["name"] in tested
        else [dataset["id"]]
        for dataset in orjson.loads(spec)["datasets"]
    }


def _open_file(database: Database, dataset_id: str) -> DatasetFile:
    with database.read() as connection:
        return DatasetFile(dataset_id, open_source(database, datasets.get(connection, dataset_id)))


def _print_leaderboards(cells: list[ScriptCell], rows: Rows) -> Iterator[str]:
    """The lines that score the models under each split. A model is printed again only if it has changed."""
    written: dict[str, Bracketed] = {}
    is_in_time = False
    for split, group in groupby(cells, lambda cell: cell.split):
        own = list(group)
        models = {cell.model: print_model(cell.job, rows) for cell in own}
        changed = {name: model for name, model in models.items() if written.get(name) != model}
        lines = [statement("models |= " if written else "models = ", changed)] if changed else []
        if is_in_time != (is_in_time := follows_time(own[0].job)):
            lines.append(f"data.is_in_time = {is_in_time}")
        rule = print_split(own[0].job.split, rows)
        yield "\n".join(
            [*lines, statement("", call("report", own[0].dataset, split, Raw("data"), rule, Raw("models")))]
        )
        written = models


def _list_class_paths(cells: list[ScriptCell]) -> set[str]:
    candidates = (candidate for cell in cells for candidate in list_candidates(cell.job))
    return {path for candidate in candidates for path in candidate.class_paths()}
