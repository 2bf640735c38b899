"""Submits, finds, cancels, resumes and deletes experiments."""

import re
import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, or_, select, update

from foldwise.planning.result import PlannedExperiment
from foldwise.refusal import Refusal, quote
from foldwise.spec.experiment import Spec
from foldwise.spec.models import PredictionsModel
from foldwise.store import advance, analyses, plans, scheduler
from foldwise.store.admission import Idempotency, require_room
from foldwise.store.database import AnyRow
from foldwise.store.status import ACTIVE
from foldwise.store.tables import cells, datasets, experiments, tags, uses
from foldwise.versions import describe_mismatch


def submit(connection: Connection, planned: PlannedExperiment, idempotency: Idempotency | None = None) -> str:
    """Store a planned experiment, queue its first units, and give its id."""
    spec = planned.plan.spec
    experiment_id = secrets.token_hex(8)
    reusable = plans.find_reusable(connection, planned)
    number = connection.execute(
        insert(experiments).returning(experiments.c.number),
        {
            "id": experiment_id,
            "name": spec.name,
            "status": "queued",
            "fit_timeout_seconds": spec.fit_timeout_seconds,
            "created_at": datetime.now(UTC),
            "is_whole": False,
            **plans.experiment_columns(planned, reusable),
            **(asdict(idempotency) if idempotency else {}),
        },
    ).scalar_one()
    _record_uses(connection, number, spec)
    if spec.tags:
        connection.execute(
            insert(tags),
            [{"experiment": number, "tag": f"{key}:{value}"} for key, value in spec.tags.items()],
        )
    plans.add(connection, number, planned, reusable)
    advance.start(connection, number)
    return experiment_id


def _record_uses(connection: Connection, number: int, spec: Spec) -> None:
    test_files = {(dataset.name, dataset.test.id) for dataset in spec.datasets if dataset.test}
    # A table of predictions is listed under the first dataset's name.
    predictions = {
        (spec.datasets[0].name, model.id)
        for model in spec.models
        if isinstance(model, PredictionsModel) and model.id
    }
    targets = dict.fromkeys(test_files | predictions) | {
        (dataset.name, dataset.id): dataset.target for dataset in spec.datasets
    }
    wanted = {dataset for _, dataset in targets}
    if gone := wanted - set(connection.scalars(select(datasets.c.id).where(datasets.c.id.in_(wanted)))):
        raise Refusal(f"The dataset {quote(min(gone))} was deleted just now.", 409)
    connection.execute(
        insert(uses),
        [
            {"experiment": number, "name": name, "dataset": dataset, "target": target}
            for (name, dataset), target in targets.items()
        ],
    )


def get(connection: Connection, experiment_id: str) -> AnyRow:
    experiment = connection.execute(select(experiments).where(experiments.c.id == experiment_id)).first()
    if experiment is None:
        raise _unknown_refusal(experiment_id)
    return experiment


@contextmanager
def being_read(connection: Connection, experiment_id: str) -> Iterator[AnyRow]:
    """Give an experiment's row, and raise a 404 afterwards if it was deleted meanwhile.

    A read has no snapshot, so it could otherwise fail, or give some of the rows as if they were all.
    """
    experiment = get(connection, experiment_id)
    try:
        yield experiment
    finally:
        if connection.scalar(select(experiments.c.number).where(experiments.c.id == experiment_id)) is None:
            raise _unknown_refusal(experiment_id) from None


def _unknown_refusal(experiment_id: str) -> Refusal:
    return Refusal(
        f"There is no experiment with the id {quote(experiment_id)}. GET /v1/experiments lists them.", 404
    )


def get_id(connection: Connection, number: int) -> str:
    return connection.execute(select(experiments.c.id).where(experiments.c.number == number)).scalar_one()


def newest_first(
    connection: Connection,
    before: int | None,
    limit: int,
    status: str | None = None,
    dataset: str | None = None,
    tagged: Sequence[str] = (),
    search: str = "",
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
    return connection.execute(query.where(*map(_mentions, search.split()))).all()


def _mentions(word: str) -> ColumnElement[bool]:
    """The condition that a word is an experiment's id, or is in its name, datasets, targets or tags."""
    # SQLite's LIKE ignores the case of ASCII letters only.
    pattern, number = f"(?i){re.escape(word)}", experiments.c.number
    in_dataset = or_(uses.c.name.regexp_match(pattern), uses.c.target.regexp_match(pattern))
    return or_(
        experiments.c.id == word,
        experiments.c.name.regexp_match(pattern),
        exists().where(uses.c.experiment == number, in_dataset),
        exists().where(tags.c.experiment == number, tags.c.tag.regexp_match(pattern)),
    )


def list_datasets(connection: Connection, number: int) -> Sequence[AnyRow]:
    """An experiment's datasets and their targets by name, without the test files."""
    query = select(uses).where(uses.c.experiment == number, uses.c.target.is_not(None))
    return connection.execute(query.order_by(uses.c.name)).all()


def still_active(connection: Connection, ids: Collection[str]) -> set[str]:
    rows = connection.execute(select(experiments.c.id, experiments.c.status).where(experiments.c.id.in_(ids)))
    return {row.id for row in rows if row.status in ACTIVE}


def cancel(connection: Connection, experiment_id: str) -> None:
    experiment = get(connection, experiment_id)
    if experiment.status not in ACTIVE:
        return
    scheduler.remove(connection, experiment.number)
    connection.execute(
        update(cells).where(_linked_to(experiment), cells.c.status.in_(ACTIVE)).values(status="cancelled")
    )
    connection.execute(
        update(experiments)
        .where(experiments.c.number == experiment.number)
        .values(status="cancelled", finished_at=datetime.now(UTC))
    )


def resume(connection: Connection, experiment_id: str, most_queued: int) -> None:
    """Queue again what was cancelled or failed. Stored folds are fitted again only after an upgrade."""
    experiment = get(connection, experiment_id)
    if experiment.status in ACTIVE:
        return
    stopped = (_linked_to(experiment), cells.c.status != "succeeded")
    reopened = connection.execute(update(cells).where(*stopped).values(status="queued", error=None)).rowcount
    if not reopened and experiment.status == "succeeded":
        return
    require_room(connection, most_queued)
    analyses.remove(connection, experiment.number)
    done = select(func.sum(cells.c.fits_done)).where(_linked_to(experiment))
    connection.execute(
        update(experiments)
        .where(experiments.c.number == experiment.number)
        .values(status="queued", error=None, finished_at=None, fits_done=done.scalar_subquery())
    )
    start = advance.plan_again if describe_mismatch(experiment.versions) else advance.start
    start(connection, experiment.number)


def restart_outdated(connection: Connection) -> None:
    """Have workers plan again the unfinished experiments that other versions planned."""
    active = select(*experiments.c["number", "versions"]).where(experiments.c.status.in_(ACTIVE))
    for experiment in connection.execute(active.order_by(experiments.c.number)).all():
        if describe_mismatch(experiment.versions):
            advance.plan_again(connection, experiment.number)


def remove(connection: Connection, experiment_id: str) -> None:
    experiment = get(connection, experiment_id)
    plans.remove(connection, experiment.number)
    connection.execute(delete(experiments).where(experiments.c.number == experiment.number))


def _linked_to(experiment: AnyRow) -> ColumnElement[bool]:
    return cells.c.number.in_(plans.select_cells(experiment.number))
