"""Stores an experiment's plan: its cells, and its links to those that have succeeded before."""

import hashlib
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, exists, func, insert, select, union, update

from foldwise.planning.result import Cell, Diagnosis, Planned
from foldwise.spec.learners import BASELINE
from foldwise.store import results
from foldwise.store.database import among
from foldwise.store.tables import cells, diagnostics, experiments, findings, links
from foldwise.versions import current_versions

_LINKING = (links, diagnostics)


def find_finished_cells(connection: Connection, planned: Planned) -> dict[str, int]:
    """The numbers of the cells that the plan can reuse, by their keys."""
    if not planned.plan.spec.reuse:
        return {}
    found = (
        select(cells.c.key, func.min(cells.c.number))
        .where(among(cells.c.key, {cell.key for cell in _all_cells(planned)}), cells.c.status == "succeeded")
        .group_by(cells.c.key)
    )
    return dict(connection.execute(found).all())


def experiment_columns(planned: Planned, finished: dict[str, int]) -> dict[str, Any]:
    """The values of an experiment's row that come from its plan."""
    return {
        "metric": planned.plan.spec.metric,
        "fits": planned.plan.fits,
        "fits_done": sum(cell.fits for cell in _all_cells(planned) if cell.key in finished),
        "versions": current_versions(),
        "spec": planned.plan.spec.model_dump_json(),
        "question": _question(planned),
    }


def add(connection: Connection, number: int, planned: Planned, finished: dict[str, int]) -> None:
    results.add_findings(connection, number, planned.plan.findings)
    _link_cells(connection, number, planned, finished)
    if planned.diagnoses:
        _link_diagnoses(connection, number, planned.diagnoses, finished)


def replace(connection: Connection, number: int, planned: Planned) -> None:
    remove(connection, number)
    finished = find_finished_cells(connection, planned)
    connection.execute(
        update(experiments).where(experiments.c.number == number), experiment_columns(planned, finished)
    )
    add(connection, number, planned, finished)


def remove(connection: Connection, number: int) -> None:
    """Delete an experiment's links and findings, and the cells that no other experiment uses."""
    linked = connection.scalars(select_cells(number)).all()
    for table in (*_LINKING, findings):
        connection.execute(delete(table).where(table.c.experiment == number))
    unused = (~exists().where(table.c.cell == cells.c.number) for table in _LINKING)
    connection.execute(delete(cells).where(among(cells.c.number, linked), *unused))


def select_cells(number: int) -> Any:
    """A query for the numbers of an experiment's cells, those of diagnostics included."""
    return union(*(select(table.c.cell).where(table.c.experiment == number) for table in _LINKING))


def _all_cells(planned: Planned) -> list[Cell]:
    return [*planned.cells, *(diagnosis.cell for diagnosis in planned.diagnoses)]


def _question(planned: Planned) -> str:
    """A hash of all that the analysis depends on."""
    asked = planned.plan.spec.model_dump_json(
        exclude={"name", "tags", "reuse", "fit_timeout_seconds", "diagnostics"}
    )
    return hashlib.sha256("".join([asked, *(cell.key for cell in planned.cells)]).encode()).hexdigest()


def _cell_numbers(connection: Connection, planned: Sequence[Cell], finished: dict[str, int]) -> list[int]:
    """Makes the cells that cannot be reused."""
    new = [
        {
            field: getattr(cell, field)
            for field in ("key", "job", "family", "folds", "fits", "searches_per_fold")
        }
        | {"status": "queued", "folds_done": 0, "fits_done": 0}
        for cell in planned
        if cell.key not in finished
    ]
    inserting = insert(cells).returning(cells.c.number, sort_by_parameter_order=True)
    made = iter(connection.scalars(inserting, new).all() if new else [])
    return [finished.get(cell.key) or next(made) for cell in planned]


def _link_diagnoses(
    connection: Connection, number: int, planned: Sequence[Diagnosis], finished: dict[str, int]
) -> None:
    numbers = _cell_numbers(connection, [it.cell for it in planned], finished)
    connection.execute(
        insert(diagnostics),
        [
            {"experiment": number, "position": position, "cell": numbers[position]}
            | {"kind": it.kind, "link": it.link, "reused": it.cell.key in finished}
            for position, it in enumerate(planned)
        ],
    )


def _link_cells(connection: Connection, number: int, planned: Planned, finished: dict[str, int]) -> None:
    numbers = _cell_numbers(connection, planned.cells, finished)
    connection.execute(
        insert(links),
        [
            {
                "experiment": number,
                "position": position,
                "cell": numbers[position],
                "dataset": cell.dataset,
                "split": cell.split,
                "model": cell.model,
                "is_baseline": planned.plan.spec.baseline and cell.model == BASELINE,
                "reused": cell.key in finished,
            }
            for position, cell in enumerate(planned.cells)
        ],
    )
