"""Deletes datasets and experiments and gives their space back, also when the disk is full."""

from sqlalchemy import delete, select, update

from foldwise.store import datasets, experiments, tables
from foldwise.store.database import Database, DiskFull
from foldwise.store.plans import CELL_IS_UNUSED
from foldwise.store.tables import cells, metadata

_TABLES_OF_A_CELL = [
    table for table in metadata.tables.values() if table.primary_key.columns.keys()[:1] == ["cell"]
]


def delete_dataset(database: Database, dataset_id: str) -> None:
    with database.write_to_free_space() as connection:
        datasets.remove(connection, dataset_id)
    database.shrink()


def delete_experiment(database: Database, experiment_id: str) -> None:
    try:
        with database.write_to_free_space() as connection:
            experiments.remove(connection, experiment_id)
    except DiskFull:
        _delete_in_parts(database, experiment_id)
    database.shrink()


def _delete_in_parts(database: Database, experiment_id: str) -> None:
    """Delete an experiment, and then its cells. SQLite logs each page of small rows that a transaction deletes."""
    with database.write_to_free_space() as connection:
        connection.execute(delete(tables.experiments).where(tables.experiments.c.id == experiment_id))
        # Among them are any that an interrupted delete has left.
        unused = connection.execute(select(cells.c.number, cells.c.folds).where(CELL_IS_UNUSED)).all()
    for cell, folds in unused:
        _delete_folds(database, cell, range(folds))


def _delete_folds(database: Database, cell: int, folds: range) -> None:
    """Delete these folds of a cell, in halves if need be, and the cell with its last fold."""
    try:
        with database.write_to_free_space() as connection:
            # A new experiment may have reused it meanwhile. None can once it has this status.
            unused = update(cells).where(cells.c.number == cell, CELL_IS_UNUSED).values(status="cancelled")
            if connection.execute(unused).rowcount:
                for table in _TABLES_OF_A_CELL:
                    among_folds = table.c.position.between(folds.start, folds.stop - 1)
                    connection.execute(delete(table).where(table.c.cell == cell, among_folds))
                connection.execute(delete(cells).where(cells.c.number == cell, cells.c.folds == folds.stop))
    except DiskFull:
        if len(folds) < 2:
            raise
        _delete_folds(database, cell, folds[: len(folds) // 2])
        _delete_folds(database, cell, folds[len(folds) // 2 :])
