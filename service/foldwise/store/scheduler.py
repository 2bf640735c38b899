"""Decides which experiment is served next: the one whose `turn` is lowest.

A turn grows by the worker seconds that its experiment uses. That alone would let a flood of small experiments
crowd out a large one. So an experiment's first seconds also lower the oldest one's turn, by half as much, which
leaves the oldest a third of the time.

A worker whose slots are all taken has a spare process, which serves only small experiments.
"""

from sqlalchemy import Connection, bindparam, case, delete, exists, func, insert, select, update

from foldwise.store import mismatches
from foldwise.store.tables import experiments, turns, units, workers
from foldwise.versions import job_versions

FIRST_SECONDS = 5
_SMALL_SECONDS = 60
_CREDIT = 0.5
_EPSILON = 1e-6

_ITS_NEXT_UNIT = (
    select(units.c.number)
    .where(units.c.experiment == turns.c.experiment, units.c.worker.is_(None))
    .order_by(units.c.priority, units.c.number)
    .limit(1)
    .correlate(turns)
    .scalar_subquery()
)
_HAS_WAITING_UNIT = _ITS_NEXT_UNIT.is_not(None)
_CLAIMANT = bindparam("claimant", type_=workers.c.id.type)
_CAN_BE_CLAIMED = mismatches.is_unrecorded(_CLAIMANT), _HAS_WAITING_UNIT

NEXT_UNIT = (
    select(_ITS_NEXT_UNIT)
    .select_from(turns)
    .where(*_CAN_BE_CLAIMED)
    .order_by(turns.c.turn, turns.c.experiment)
    .limit(1)
    .scalar_subquery()
)

_LEASED = units.alias()
_SLOTS_ARE_TAKEN = (
    select(func.count())
    .where(_LEASED.c.worker == _CLAIMANT, _LEASED.c.by_spare.is_not(True))
    .scalar_subquery()
    >= select(workers.c.slots).where(workers.c.id == _CLAIMANT).scalar_subquery()
)
_IS_BEING_SERVED = exists().where(_LEASED.c.experiment == turns.c.experiment, _LEASED.c.worker.is_not(None))
_NEXT_SMALL = (
    select(turns.c.seconds)
    .where(_SLOTS_ARE_TAKEN, turns.c.seconds < _SMALL_SECONDS, ~_IS_BEING_SERVED, *_CAN_BE_CLAIMED)
    .order_by(turns.c.seconds >= FIRST_SECONDS, turns.c.experiment)
    .limit(1)
)
NEXT_SMALL_UNIT = _NEXT_SMALL.with_only_columns(_ITS_NEXT_UNIT).select_from(turns).scalar_subquery()

_STATUS = select(experiments.c.status).where(experiments.c.number == turns.c.experiment).scalar_subquery()
_FIRST = select(turns.c.turn).order_by(turns.c.turn).limit(1)
_LAST = select(turns.c.turn).order_by(turns.c.turn.desc()).limit(1)
_PLACES = select(
    _FIRST.where(_STATUS == "running", _HAS_WAITING_UNIT).scalar_subquery(),
    _LAST.where(_STATUS == "queued").scalar_subquery(),
    _LAST.scalar_subquery(),
)
_VERSIONS = select(experiments.c.versions).where(experiments.c.number == bindparam("experiment"))

_CHARGE = (
    update(turns)
    .where(turns.c.experiment == bindparam("served"))
    .values(turn=turns.c.turn + bindparam("more"), seconds=turns.c.seconds + bindparam("more"))
    .returning(turns.c.turn, turns.c.seconds)
)
_OLDEST_OTHER = (
    select(turns.c.experiment)
    .where(turns.c.experiment != bindparam("served"), _HAS_WAITING_UNIT)
    .order_by(turns.c.experiment)
    .limit(1)
    .correlate(None)
    .scalar_subquery()
)
_FRONT = bindparam("front", type_=turns.c.turn.type)
_CREDITED = turns.c.turn - bindparam("credit")
_CREDIT_OLDEST = (
    update(turns)
    .where(turns.c.experiment == _OLDEST_OTHER, turns.c.turn > _FRONT)
    .values(turn=case((_CREDITED > _FRONT, _CREDITED), else_=_FRONT))
)


def add(connection: Connection, experiment: int, is_outdated: bool = False) -> None:
    """Put an experiment just before the next running one, but never before one that was queued earlier.

    So it is served next, and cannot then starve the others. Running experiments whose units are all leased do
    not count, since their time is added only when the units end.

    It needs a worker with the versions that planned it or, if it `is_outdated`, with those of this process.
    """
    next_running, last_queued, last = connection.execute(_PLACES).one()
    turn = (last or 0.0) if next_running is None else next_running - _EPSILON
    if last_queued is not None:
        turn = max(turn, last_queued)
    versions = connection.execute(_VERSIONS, {"experiment": experiment}).scalar_one()
    needs = mismatches.encode_needs(job_versions(versions) if is_outdated else versions)
    connection.execute(
        insert(turns), {"experiment": experiment, "turn": turn, "seconds": 0.0, "needs": needs}
    )


def find_seconds_of_next_small(connection: Connection, worker: str) -> float | None:
    """The time that the next experiment of a worker's spare process has had so far, or None if none waits for it."""
    return connection.scalar(_NEXT_SMALL, {"claimant": worker})


def charge(connection: Connection, experiment: int, seconds: float) -> None:
    """Add the seconds that a unit took to its experiment's turn."""
    turn, total_seconds = connection.execute(_CHARGE, {"served": experiment, "more": seconds}).one()
    if total_seconds < FIRST_SECONDS:
        connection.execute(
            _CREDIT_OLDEST, {"served": experiment, "credit": _CREDIT * seconds, "front": turn - seconds}
        )


def remove(connection: Connection, experiment: int) -> None:
    """Take an experiment out of line, and delete its units. Workers stop when they find their leases gone."""
    mismatches.clear_explanations(connection, experiment)
    for table in (units, turns):
        connection.execute(delete(table).where(table.c.experiment == experiment))
