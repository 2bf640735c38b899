"""How far an experiment's cells have come."""

from sqlalchemy import Connection, case, func, select

from foldwise.store.database import AnyRow
from foldwise.store.tables import cells, folds, links


def count_folds(connection: Connection, experiment: int, metric: str, **place: str) -> dict[int, AnyRow]:
    """Give `folds`, `folds_done` and, for an unfinished cell, their `mean` score, by the link's position."""
    mean = select(func.avg(folds.c.test[metric].as_float())).where(folds.c.cell == cells.c.number)
    query = (
        select(
            links.c.position,
            *cells.c["folds", "folds_done"],
            case((cells.c.status.not_in(("succeeded", "failed")), mean.scalar_subquery())).label("mean"),
        )
        .select_from(links)
        .filter_by(experiment=experiment, **place)
        .join(cells)
    )
    return {row.position: row for row in connection.execute(query)}
