"""The store's side of faults, in orders that are hard to bring about in a running service."""

from collections import Counter
from dataclasses import replace
from functools import partial

import pytest
from sqlalchemy import func, select

from foldwise.planning.plan import make_plan
from foldwise.settings import Limits
from foldwise.spec.experiment import Spec
from foldwise.store import experiments, leases, tables, workers
from foldwise.store.sources import find_source
from foldwise.store.work import Results
from foldwise_worker.runtime.identity import Identity
from foldwise_worker.runtime.recovery import Recovery


@pytest.fixture
def submit(database):
    spec = Spec.model_validate(
        {"datasets": ["iris"], "splits": ["kfold"], "models": ["knn"], "baseline": False, "reuse": False}
    )
    planned = make_plan(spec, partial(find_source, database), Limits())
    with database.write() as connection:
        workers.record_heartbeat(connection, "worker", 4)
    return lambda connection: experiments.submit(connection, planned)


def work_for(connection, seconds):
    """Takes the next unit, and hands it back undone."""
    lease = leases.claim(connection, "worker", 1)
    assert leases.hand_in(connection, lease.unit, lease.unit.start, seconds, Results())
    return lease.experiment_id


def test_a_newcomer_goes_next_and_then_takes_turns(database, submit):
    with database.write() as connection:
        submit(connection)
        while leases.claim(connection, "worker", 2):
            pass  # Long fits, for which it has not been charged yet.
        old = submit(connection)
        assert work_for(connection, 3000) == old
        new = submit(connection)
        assert [work_for(connection, 10) for _ in range(4)] == [new, old, new, old]


def test_a_lease_that_was_lost_stores_nothing(database, submit):
    with database.write() as connection:
        submit(connection)
        lost = leases.claim(connection, "worker", 1).unit
        leases.release(connection, "worker")
        taken = leases.claim(connection, "worker", 2).unit
        assert taken.number == lost.number
        assert not leases.hand_in(connection, lost, lost.stop, 1, Results())
        assert leases.hand_in(connection, taken, taken.stop, 1, Results())
        assert not leases.hand_in(connection, taken, taken.stop, 1, Results())


def test_a_claim_that_the_database_forgot_is_not_taken_for_the_next(database, submit):
    with database.write() as connection:
        submit(connection)
        with connection.begin_nested() as undone:
            forgotten = leases.claim(connection, "worker", 1).unit
            undone.rollback()
        leases.claim(connection, "worker", 2)
        assert not leases.hand_in(connection, forgotten, forgotten.stop, 1, Results())


def test_steps_that_were_stored_or_handed_back_are_not_taken_again(database, submit):
    with database.write() as connection:
        submit(connection), submit(connection), submit(connection)
        unit = leases.claim(connection, "worker", 1).unit
        leases.store_before(connection, unit, 1, Results())
        leases.hand_back_from(connection, unit, 2)
        assert not leases.hand_in(connection, unit, 2, 1, Results())
        assert not leases.hand_in(connection, replace(unit, start=1), 3, 1, Results())
        assert leases.hand_in(connection, replace(unit, start=1), 2, 1, Results())


def test_a_unit_that_an_idle_process_seems_to_hold_is_freed_without_blame(database, submit, tmp_path):
    with database.write() as connection:
        submit(connection)
        leases.claim(connection, "worker", 1)
    Recovery(database, Identity("worker", 0, tmp_path / "none"), 4, 15).run()
    with database.read() as connection:
        units = tables.units.c
        assert connection.execute(select(func.count(units.worker), func.max(units.crashes))).one() == (0, 0)


def test_a_flood_of_small_experiments_leaves_a_large_one_its_share_and_each_stays_quick(database, submit):
    clients, small_seconds, large_seconds = 30, 0.06, 0.5
    with database.write() as connection:
        large, now, had, waits = submit(connection), 0.0, 0.0, []
        small = {submit(connection): (now, 2) for _ in range(clients)}  # Since when, and the units left.
        while len(waits) < 3 * clients:
            lease = leases.claim(connection, "worker", 1)
            served = lease.experiment_id
            seconds = large_seconds if served == large else small_seconds / 2
            leases.hand_in(connection, lease.unit, lease.unit.start, seconds, Results())
            now += seconds
            if served == large:
                had += seconds
                continue
            since, left = small.pop(served)
            if left > 1:
                small[served] = (since, left - 1)
            else:
                experiments.cancel(connection, served)
                waits.append(now - since)
                small[submit(connection)] = (now, 2)
    assert 0.3 < had / now < 0.45
    assert max(waits) < 2.5 * clients * small_seconds


def test_large_experiments_have_equal_time(database, submit):
    with database.write() as connection:
        every = [submit(connection) for _ in range(5)]
        assert Counter(work_for(connection, 10) for _ in range(20)) == dict.fromkeys(every, 4)
