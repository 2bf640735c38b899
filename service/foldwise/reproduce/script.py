"""`reproduce.py`: every cell of an experiment, from its job."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import orjson

from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.candidates import list_candidates
from foldwise.evaluation.data.rows import Rows, select_rows
from foldwise.evaluation.job import Job
from foldwise.ingest import builtin
from foldwise.python_source import Bracketed, Raw, call, statement
from foldwise.reproduce.evaluating import model_of, split_of
from foldwise.reproduce.loading import File, loading_lines
from foldwise.reproduce.preamble import preamble_for
from foldwise.store import datasets, experiments, results
from foldwise.store.database import Database
from foldwise.store.sources import open_job_source, open_source

_HEADER = '''"""Prints each model's {metric}, as experiment {id} of Foldwise gave it.

    python reproduce.py{arguments}
{downloads}
The study itself is at the end of this file, after the functions that it uses.
The scores were made with scikit-learn {scikit-learn} and NumPy {numpy}. Other versions may give others.{svm}
"""'''
_DOWNLOADS = "\nEach file is at /v1/datasets/ of the service, under that name. Reading them needs pyarrow.\n"
_SVM = "\nOn 2,000 rows or more, Foldwise may round an SVM's kernel differently, which moves about 1 label in 4,000."
_SETUP = """def metric(data: Data, actual: Array, predicted: Array, scores: Array) -> Any:
    return {expression}


if len(sys.argv) != {words}:
    sys.exit(__doc__)
threadpool_limits(1)  # Sums, and so ties, depend on the number of threads.
warnings.simplefilter("ignore")  # The experiment's findings tell of rare classes and of convergence."""


@dataclass(frozen=True)
class Evaluation:
    dataset: str
    split: str
    model: str
    job: Job


def make_script(database: Database, experiment_id: str) -> str:
    with database.read() as connection, experiments.being_read(connection, experiment_id) as experiment:
        cells = [
            Evaluation(
                it.dataset,
                it.split,
                it.model,
                results.get_job(connection, it.cell),
            )
            for it in results.list_links(connection, experiment.number)
        ]
    ids = _dataset_ids(experiment.spec, cells)
    uploads = list(dict.fromkeys(it for own in ids.values() for it in own if it not in builtin.NAMES))
    metric = METRICS[experiment.metric]
    expression = metric.in_sklearn + ("" if metric.per_row else " if len(actual) > 1 else np.nan")
    sections = [_SETUP.format(expression=expression, words=len(uploads) + 1)]
    for (name, data), of_data in groupby(cells, lambda cell: (cell.dataset, cell.job.data)):
        rows, own = select_rows(open_job_source(database, data), data), list(of_data)
        files = [_file(database, it) for it in ids[name][: 1 + rows.is_of_test_file.any()]]
        sections += ["\n".join(loading_lines(own[0].job, rows, files, uploads)), *_boards(own, rows)]
    body = "\n\n".join(sections)
    header = _HEADER.format(
        **experiment.versions,
        metric=experiment.metric,
        id=experiment.id,
        arguments="".join(f" {it}.parquet" for it in uploads),
        downloads=_DOWNLOADS * bool(uploads),
        svm=_SVM * any(cell.job.model.kernel_rows for cell in cells),
    )
    return f"{header}\n\n{preamble_for(body, _classes(cells))}\n\n\n{body}\n"


def _dataset_ids(spec: str, cells: list[Evaluation]) -> dict[str, list[str]]:
    """Of each dataset, and of its test file if a split tests it."""
    tested = {cell.dataset for cell in cells if cell.job.data.test and cell.job.data.test.is_tested}
    return {
        it["name"]: [it["id"], it["test"]["id"]] if it["name"] in tested else [it["id"]]
        for it in orjson.loads(spec)["datasets"]
    }


def _file(database: Database, dataset_id: str) -> File:
    with database.read() as connection:
        return File(dataset_id, open_source(database, datasets.get(connection, dataset_id)))


def _boards(cells: list[Evaluation], rows: Rows) -> Iterator[str]:
    """A model is written again only if it differs under the next split."""
    written: dict[str, Bracketed] = {}
    for split, of_split in groupby(cells, lambda cell: cell.split):
        own = list(of_split)
        models = {cell.model: model_of(cell.job, rows) for cell in own}
        changed = {name: model for name, model in models.items() if written.get(name) != model}
        lines = [statement("models |= " if written else "models = ", changed)] if changed else []
        rule = split_of(own[0].job.split, rows)
        yield "\n".join(
            [*lines, statement("", call("report", own[0].dataset, split, Raw("data"), rule, Raw("models")))]
        )
        written = models


def _classes(cells: list[Evaluation]) -> set[str]:
    candidates = (candidate for cell in cells for candidate in list_candidates(cell.job))
    return {path for candidate in candidates for path in candidate.class_paths()}
