"""Stores an experiment's plan: its cells, and its links to those that have succeeded before."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, and_, delete, exists, insert, select, union, update

from foldwise.catalog.learners import BASELINE
from foldwise.planning.result import PlannedCell, PlannedDiagnostic, PlannedExperiment
from foldwise.store import results
from foldwise.store.database import AnyRow, among
from foldwise.store.tables import cells, diagnostics, experiments, findings, links
from foldwise.store.tiers import assign_tiers

_LINKING = (links, diagnostics)
CELL_IS_UNUSED = and_(*(~exists().where(table.c.cell == cells.c.number) for table in _LINKING))


@dataclass(frozen=True)
class Reusable:
    """The cells that have succeeded with the keys of a plan."""

    by_key: dict[str, list[AnyRow]]

    def with_metrics(self, cell: PlannedCell) -> int | None:
        """The number of a stored cell that has all the metrics that this one needs."""
        equal = self.by_key.get(cell.key, [])
        return next((found.number for found in equal if set(cell.metrics) <= set(found.metrics)), None)

    def with_predictions(self, cell: PlannedCell) -> int | None:
        """The number of a stored cell whose predictions can be scored for this one."""
        return self.by_key[cell.key][0].number if cell.can_rescore and cell.key in self.by_key else None

    def spares_fits(self, cell: PlannedCell) -> bool:
        return bool(self.with_metrics(cell) or self.with_predictions(cell))


def find_reusable(connection: Connection, planned: PlannedExperiment) -> Reusable:
    by_key: dict[str, list[AnyRow]] = {}
    if planned.plan.spec.reuse:
        keys = {cell.key for cell in _all_cells(planned)}
        query = select(*cells.c["key", "number", "metrics"]).where(
            among(cells.c.key, keys), cells.c.status == "succeeded"
        )
        for found in connection.execute(query.order_by(cells.c.number)):
            by_key.setdefault(found.key, []).append(found)
    return Reusable(by_key)


def experiment_columns(planned: PlannedExperiment, reusable: Reusable) -> dict[str, Any]:
    """The values of an experiment's row that come from its plan."""
    return {
        "metric": planned.plan.spec.metric,
        "metrics": planned.plan.spec.metrics,
        "relations_checked": planned.relations_checked,
        "fits": planned.plan.fits,
        "fits_done": sum(cell.fits for cell in _all_cells(planned) if reusable.spares_fits(cell)),
        "versions": {name: number for cell in planned.cells for name, number in cell.versions.items()},
        "spec": planned.plan.spec.model_dump_json(),
        "question": _analysis_key(planned),
    }


def add(connection: Connection, number: int, planned: PlannedExperiment, reusable: Reusable) -> None:
    results.add_findings(connection, number, planned.plan.findings)
    _link_cells(connection, number, planned, reusable)
    if planned.diagnostics:
        _link_diagnoses(connection, number, planned.diagnostics, reusable)


def replace(connection: Connection, number: int, planned: PlannedExperiment) -> None:
    remove(connection, number)
    reusable = find_reusable(connection, planned)
    connection.execute(
        update(experiments).where(experiments.c.number == number), experiment_columns(planned, reusable)
    )
    add(connection, number, planned, reusable)


def remove(connection: Connection, number: int) -> None:
    """Delete an experiment's links and findings, and the cells that no other experiment uses."""
    linked = connection.scalars(select_cells(number)).all()
    for table in (*_LINKING, findings):
        connection.execute(delete(table).where(table.c.experiment == number))
    connection.execute(delete(cells).where(among(cells.c.number, linked), CELL_IS_UNUSED))


def select_cells(number: int) -> Any:
    """A query for the numbers of an experiment's cells, those of diagnostics included."""
    return union(*(select(table.c.cell).where(table.c.experiment == number) for table in _LINKING))


def _all_cells(planned: PlannedExperiment) -> list[PlannedCell]:
    return [*planned.cells, *(diagnosis.cell for diagnosis in planned.diagnostics)]


def _analysis_key(planned: PlannedExperiment) -> str:
    """A hash of all that the analysis depends on."""
    relevant = planned.plan.spec.model_dump_json(
        exclude={"name", "tags", "reuse", "fit_timeout_seconds", "diagnostics"}
    )
    parts = [relevant, str(planned.relations_checked), *(cell.key for cell in planned.cells)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def _ensure_cells(connection: Connection, planned: Sequence[PlannedCell], reusable: Reusable) -> list[int]:
    """The number of each planned cell: that of a reusable one, or of one that is inserted now."""
    found = [reusable.with_metrics(cell) for cell in planned]
    tiers = assign_tiers([0 if reusable.spares_fits(cell) else cell.estimated_seconds for cell in planned])
    new = [
        {
            field: getattr(cell, field)
            for field in ("key", "job", "family", "folds", "fits", "search_rounds", "metrics")
        }
        | {"status": "queued", "folds_done": 0, "fits_done": 0, "rescores": reusable.with_predictions(cell)}
        | {"tier": tier}
        for cell, number, tier in zip(planned, found, tiers, strict=True)
        if number is None
    ]
    inserting = insert(cells).returning(cells.c.number, sort_by_parameter_order=True)
    made = iter(connection.scalars(inserting, new).all() if new else [])
    return [number or next(made) for number in found]


def _link_diagnoses(
    connection: Connection, number: int, planned: Sequence[PlannedDiagnostic], reusable: Reusable
) -> None:
    numbers = _ensure_cells(connection, [diagnosis.cell for diagnosis in planned], reusable)
    connection.execute(
        insert(diagnostics),
        [
            {"experiment": number, "position": position, "cell": numbers[position]}
            | {"kind": diagnosis.kind, "link": diagnosis.link, "reused": reusable.spares_fits(diagnosis.cell)}
            for position, diagnosis in enumerate(planned)
        ],
    )


def _link_cells(connection: Connection, number: int, planned: PlannedExperiment, reusable: Reusable) -> None:
    numbers = _ensure_cells(connection, planned.cells, reusable)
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
                "reused": reusable.spares_fits(cell),
            }
            for position, cell in enumerate(planned.cells)
        ],
    )
