"""Reads diagnostics. Each is a cell, whose steps leave rows in `pieces`."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, exists, select

from foldwise.store.database import AnyRow
from foldwise.store.status import ACTIVE
from foldwise.store.tables import candidates, cells, diagnostics, experiments, folds, links, pieces

_SUBJECTS = cells.alias()
_ALL = (
    select(
        *diagnostics.c["position", "cell", "kind", "link", "reused"],
        *links.c["dataset", "split", "model"],
        *cells.c["status", "error", "folds", "fits"],
        links.c.cell.label("subject"),
        _SUBJECTS.c.status.label("subject_status"),
        _SUBJECTS.c.folds.label("subject_folds"),
        experiments.c.metric,
    )
    .select_from(diagnostics)
    .join(cells, cells.c.number == diagnostics.c.cell)
    .join(experiments, experiments.c.number == diagnostics.c.experiment)
    .join(links, (links.c.experiment == diagnostics.c.experiment) & (links.c.position == diagnostics.c.link))
    .join(_SUBJECTS, _SUBJECTS.c.number == links.c.cell)
    .where(diagnostics.c.experiment == bindparam("experiment"))
    .order_by(diagnostics.c.position)
)


def list_all(connection: Connection, experiment: int) -> Sequence[AnyRow]:
    """An experiment's diagnostics. `link` is the position, and `subject` the cell, of the model that each examines."""
    return connection.execute(_ALL, {"experiment": experiment}).all()


def get(connection: Connection, experiment: int, cell: int) -> AnyRow:
    return connection.execute(_ALL.where(diagnostics.c.cell == cell), {"experiment": experiment}).one()


def any_active(connection: Connection, experiment: int) -> bool:
    active = exists().where(
        diagnostics.c.experiment == experiment,
        diagnostics.c.cell == cells.c.number,
        cells.c.status.in_(ACTIVE),
    )
    return bool(connection.scalar(select(active)))


def chosen_candidates(connection: Connection, cell: int, among: range) -> dict[int, int]:
    """The candidate that a tuned cell chose on each of these folds, by the fold's position."""
    query = select(candidates.c.position, candidates.c.candidate).where(
        candidates.c.cell == cell,
        candidates.c.position.between(among[0], among[-1]),
        candidates.c.item["selected"].as_boolean(),
    )
    return dict(connection.execute(query.order_by(candidates.c.position)).all())


def fitted_params(connection: Connection, cell: int, position: int) -> dict[str, Any]:
    query = select(folds.c.params).where(folds.c.cell == cell, folds.c.position == position)
    return connection.execute(query).scalar_one()


def final_model(connection: Connection, experiment: int, link: int) -> bytes | None:
    query = select(pieces.c.packed).where(
        pieces.c.cell == diagnostics.c.cell,
        diagnostics.c.experiment == experiment,
        diagnostics.c.link == link,
        diagnostics.c.kind == "final_model",
    )
    return connection.scalar(query)
