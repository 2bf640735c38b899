"""Reading from a new database, and from one with 10,000 experiments and a million fold rows."""

import statistics
import tempfile
import time
from pathlib import Path

from sqlalchemy import func, insert, select

from foldwise.settings import Settings
from foldwise.store import tables
from foldwise.store.database import Database
from tests.harness.servers import missing_servers
from tests.harness.stacks import Embedded, Team

_EXPERIMENTS = 10_000
_SPEC = {
    "datasets": ["iris"],
    "models": ["naive_bayes"],
    "splits": [{"kind": "kfold", "repeats": 5}],
    "metrics": ["accuracy"],
    "train_scores": False,
}


def _fill(database):
    """Copies the first experiment, with its two cells of 50 folds."""
    with database.write() as connection:

        def rows(table, condition):
            return [dict(row._mapping) for row in connection.execute(select(table).where(condition))]

        (experiment,) = rows(tables.experiments, tables.experiments.c.number == 1)
        links, cells = (
            rows(tables.links, tables.links.c.experiment == 1),
            rows(tables.cells, tables.cells.c.number <= 2),
        )
        folds = rows(tables.folds, tables.folds.c.cell <= 2)
        experiment["idempotency_key"] = None  # No two experiments may share one.
        for number in range(1000, 1000 + _EXPERIMENTS):
            connection.execute(
                insert(tables.experiments), experiment | {"number": number, "id": f"copy{number}"}
            )
            connection.execute(
                insert(tables.cells), [row | {"number": row["number"] + 2 * number} for row in cells]
            )
            connection.execute(
                insert(tables.links),
                [row | {"experiment": number, "cell": row["cell"] + 2 * number} for row in links],
            )
            connection.execute(
                insert(tables.folds), [row | {"cell": row["cell"] + 2 * number} for row in folds]
            )
        return connection.scalar(select(func.count()).select_from(tables.folds))


def _milliseconds(client, url):
    def once():
        started = time.perf_counter()
        client.get(url).raise_for_status()
        return (time.perf_counter() - started) * 1000

    return statistics.median(once() for _ in range(200))


def _measure(stack):
    client = stack.client
    experiment, *_ = (client.run(_SPEC) for _ in range(20))
    last_page = client.get(f"{experiment.url}/folds", params={"limit": 90}).json()["next"]
    urls = {
        "status poll": experiment.url,
        "list page": "/v1/experiments?limit=20",
        "last page of folds": last_page,
    }
    new = {name: _milliseconds(client, url) for name, url in urls.items()}
    settings = Settings(
        data_dir=stack.env["FOLDWISE_DATA_DIR"], database_url=stack.env.get("FOLDWISE_DATABASE_URL")
    )
    stored = _fill(Database(settings, durable=False))
    for name, url in urls.items():
        full = _milliseconds(client, url)
        print(
            f"{type(stack).__name__}, {name}: {new[name]:.1f} ms new, "
            f"{full:.1f} ms with {stored:,} fold rows, {full / new[name]:.2f}×"
        )


def report():
    for kind in (Embedded,) if missing_servers() else (Embedded, Team):
        with tempfile.TemporaryDirectory() as folder, kind(Path(folder), workers=1) as stack:
            _measure(stack)
