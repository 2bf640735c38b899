"""Which workers cannot run which experiments, because their versions differ from those that planned them.

A worker finds that out when it is about to claim a unit. It records the `needs` that it does not meet, and the
scheduler passes over every experiment with those needs for as long as that worker lives.
"""

from collections.abc import Mapping
from functools import lru_cache

import orjson
from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, update

from foldwise.store.tables import experiments, mismatches, turns, workers
from foldwise.versions import describe_mismatch

_MOST_NAMED = 3


def encode_needs(versions: Mapping[str, str]) -> str:
    return orjson.dumps(versions, option=orjson.OPT_SORT_KEYS).decode()


def is_unrecorded(worker: ColumnElement[str]) -> ColumnElement[bool]:
    """A condition on `turns`: as far as is known, this worker can run the experiment."""
    recorded = exists().where(mismatches.c.worker == worker, mismatches.c.needs == turns.c.needs)
    return ~recorded.correlate_except(mismatches)


def record_if_unmet(connection: Connection, worker: str, needs: str) -> bool:
    """Say whether this process lacks the versions, and record it for its worker if so."""
    if difference := _describe(needs):
        connection.execute(insert(mismatches).values(worker=worker, needs=needs, difference=difference))
    return difference is not None


@lru_cache(64)
def _describe(needs: str) -> str | None:
    return describe_mismatch(orjson.loads(needs))


def forget_departed(connection: Connection) -> None:
    connection.execute(delete(mismatches).where(mismatches.c.worker.not_in(select(workers.c.id))))


def find_differences(connection: Connection) -> dict[str, str]:
    """For each worker that cannot run some unfinished experiment, what it has instead."""
    current = select(mismatches).where(mismatches.c.needs.in_(select(turns.c.needs)))
    return {row.worker: row.difference for row in connection.execute(current)}


def explain_waits(connection: Connection) -> None:
    """Give an `error` to the experiments that no worker can run. They wait, since the right one may be restarting."""
    of_workers = select(mismatches).where(mismatches.c.worker.in_(select(workers.c.id))).subquery()
    everyone = select(func.count()).select_from(workers).scalar_subquery()
    unmet = select(of_workers.c.needs).group_by(of_workers.c.needs).having(func.count() == everyone)
    for needs in connection.scalars(unmet).all():
        named = select(of_workers).where(of_workers.c.needs == needs).order_by(of_workers.c.worker)
        causes = (
            f"Worker {row.worker} has {row.difference}."
            for row in connection.execute(named.limit(_MOST_NAMED))
        )
        error = (
            f"No worker can run it, so it waits. {' '.join(causes)} Start a worker with the API's versions."
        )
        waiting = experiments.c.number.in_(select(turns.c.experiment).where(turns.c.needs == needs))
        connection.execute(
            update(experiments)
            .where(waiting, experiments.c.error.is_distinct_from(error))
            .values(error=error)
        )


def clear_explanations(connection: Connection, experiment: int | None = None) -> None:
    """Take back what `explain_waits` said of one experiment, or of all."""
    in_line = select(turns.c.experiment)
    chosen = in_line if experiment is None else in_line.where(turns.c.experiment == experiment)
    explained = experiments.c.number.in_(chosen), experiments.c.error.is_not(None)
    connection.execute(update(experiments).where(*explained).values(error=None))
