"""An experiment's life: submitted, found, cancelled, resumed, deleted."""

import hashlib
import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, delete, exists, func, insert, or_, select, union, update

from foldwise.planning.job import library_versions
from foldwise.planning.result import Cell, Diagnosis, Planned
from foldwise.refusal import Refusal, quote
from foldwise.spec.experiment import Spec
from foldwise.spec.learners import BASELINE
from foldwise.store import advance, results, turns, verdicts
from foldwise.store.admission import Idempotency, require_room
from foldwise.store.database import AnyRow, among
from foldwise.store.status import ACTIVE
from foldwise.store.tables import cells, datasets, diagnostics, experiments, links, tags, uses

_LINKING = (links, diagnostics)


def submit(connection: Connection, planned: Planned, idempotency: Idempotency | None = None) -> str:
    spec = planned.plan.spec
    experiment_id = secrets.token_hex(8)
    every = [*planned.cells, *(it.cell for it in planned.diagnoses)]
    finished = _finished_cells(connection, every) if spec.reuse else {}
    number = connection.execute(
        insert(experiments).returning(experiments.c.number),
        {
            "id": experiment_id,
            "name": spec.name,
            "status": "queued",
            "metric": spec.metric,
            "fit_timeout_seconds": spec.fit_timeout_seconds,
            "fits": planned.plan.fits,
            "fits_done": sum(cell.fits for cell in every if cell.key in finished),
            "created_at": datetime.now(UTC),
            "versions": library_versions(),
            "spec": spec.model_dump_json(),
            "question": _question(planned),
            "is_whole": False,
            **(asdict(idempotency) if idempotency else {}),
        },
    ).scalar_one()
    _record_uses(connection, number, spec)
    if spec.tags:
        connection.execute(
            insert(tags), [{"experiment": number, "tag": f"{k}:{v}"} for k, v in spec.tags.items()]
        )
    results.add_findings(connection, number, planned.plan.findings)
    _link_cells(connection, number, planned, finished)
    if planned.diagnoses:
        _link_diagnoses(connection, number, planned.diagnoses, finished)
    advance.start(connection, number)
    return experiment_id


def _question(planned: Planned) -> str:
    """A hash of all that the analysis depends on."""
    asked = planned.plan.spec.model_dump_json(
        exclude={"name", "tags", "reuse", "fit_timeout_seconds", "diagnostics"}
    )
    return hashlib.sha256("".join([asked, *(cell.key for cell in planned.cells)]).encode()).hexdigest()


def _finished_cells(connection: Connection, planned: Sequence[Cell]) -> dict[str, int]:
    found = (
        select(cells.c.key, func.min(cells.c.number))
        .where(among(cells.c.key, {cell.key for cell in planned}), cells.c.status == "succeeded")
        .group_by(cells.c.key)
    )
    return dict(connection.execute(found).all())


def _record_uses(connection: Connection, number: int, spec: Spec) -> None:
    used = {(it.name, table.id) for it in spec.datasets for table in (it, it.test) if table}
    wanted = {dataset for _, dataset in used}
    if gone := wanted - set(connection.scalars(select(datasets.c.id).where(datasets.c.id.in_(wanted)))):
        raise Refusal(f"The dataset {quote(min(gone))} was deleted just now.", 409)
    connection.execute(
        insert(uses), [{"experiment": number, "name": name, "dataset": dataset} for name, dataset in used]
    )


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


def get(connection: Connection, experiment_id: str) -> AnyRow:
    experiment = connection.execute(select(experiments).where(experiments.c.id == experiment_id)).first()
    if experiment is None:
        raise _unknown(experiment_id)
    return experiment


@contextmanager
def being_read(connection: Connection, experiment_id: str) -> Iterator[AnyRow]:
    """A read has no snapshot. Deleted meanwhile, it is a 404, and neither a failure nor a part that looks whole."""
    experiment = get(connection, experiment_id)
    try:
        yield experiment
    finally:
        if connection.scalar(select(experiments.c.number).where(experiments.c.id == experiment_id)) is None:
            raise _unknown(experiment_id) from None


def _unknown(experiment_id: str) -> Refusal:
    return Refusal(
        f"There is no experiment with the id {quote(experiment_id)}. GET /v1/experiments lists them.", 404
    )


def id_of(connection: Connection, number: int) -> str:
    return connection.execute(select(experiments.c.id).where(experiments.c.number == number)).scalar_one()


def newest_first(
    connection: Connection,
    before: int | None,
    limit: int,
    status: str | None = None,
    dataset: str | None = None,
    tagged: Sequence[str] = (),
) -> Sequence[AnyRow]:
    number = experiments.c.number
    query = select(experiments).order_by(number.desc()).limit(limit)
    if before is not None:
        query = query.where(number < before)
    if status:
        query = query.where(experiments.c.status == status)
    if dataset:
        using = or_(uses.c.dataset == dataset, uses.c.name == dataset)
        query = query.where(number.in_(select(uses.c.experiment).where(using)))
    for tag in tagged:
        query = query.where(number.in_(select(tags.c.experiment).where(tags.c.tag == tag)))
    return connection.execute(query).all()


def dataset_names(connection: Connection, numbers: Collection[int]) -> dict[int, list[str]]:
    names: dict[int, list[str]] = {number: [] for number in numbers}
    for row in connection.execute(select(uses).where(uses.c.experiment.in_(numbers)).order_by(uses.c.name)):
        names[row.experiment].append(row.name)
    return names


def still_active(connection: Connection, ids: Collection[str]) -> set[str]:
    rows = connection.execute(select(experiments.c.id, experiments.c.status).where(experiments.c.id.in_(ids)))
    return {row.id for row in rows if row.status in ACTIVE}


def cancel(connection: Connection, experiment_id: str) -> None:
    experiment = get(connection, experiment_id)
    if experiment.status not in ACTIVE:
        return
    turns.leave(connection, experiment.number)
    connection.execute(
        update(cells).where(_linked_to(experiment), cells.c.status.in_(ACTIVE)).values(status="cancelled")
    )
    connection.execute(
        update(experiments)
        .where(experiments.c.number == experiment.number)
        .values(status="cancelled", finished_at=datetime.now(UTC))
    )


def resume(connection: Connection, experiment_id: str, most_queued: int) -> None:
    """Takes up what was cancelled or failed. Folds that have results are not fitted again."""
    experiment = get(connection, experiment_id)
    if experiment.status in ACTIVE:
        return
    stopped = (_linked_to(experiment), cells.c.status != "succeeded")
    reopened = connection.execute(update(cells).where(*stopped).values(status="queued", error=None)).rowcount
    if not reopened and experiment.status == "succeeded":
        return
    require_room(connection, most_queued)
    verdicts.drop(connection, experiment.number)
    done = select(func.sum(cells.c.fits_done)).where(_linked_to(experiment))
    connection.execute(
        update(experiments)
        .where(experiments.c.number == experiment.number)
        .values(status="queued", error=None, finished_at=None, fits_done=done.scalar_subquery())
    )
    advance.start(connection, experiment.number)


def remove(connection: Connection, experiment_id: str) -> None:
    experiment = get(connection, experiment_id)
    linked = connection.scalars(_cells_of(experiment)).all()
    connection.execute(delete(experiments).where(experiments.c.number == experiment.number))
    unused = (~exists().where(table.c.cell == cells.c.number) for table in _LINKING)
    connection.execute(delete(cells).where(among(cells.c.number, linked), *unused))


def _cells_of(experiment: AnyRow) -> Any:
    return union(*(select(table.c.cell).where(table.c.experiment == experiment.number) for table in _LINKING))


def _linked_to(experiment: AnyRow) -> Any:
    return cells.c.number.in_(_cells_of(experiment))
