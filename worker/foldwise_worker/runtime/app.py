"""The Celery application, and its one task. Both the worker and its pool processes import this."""

import logging
import os
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from celery.signals import setup_logging, worker_process_init
from sqlalchemy import Connection

from foldwise.loading import loading
from foldwise.logs import configure_logging
from foldwise.queue.broker import WORK_TASK, make_celery, wake
from foldwise.settings import Settings
from foldwise.store import workers
from foldwise.store.database import Database
from foldwise.versions import current_versions
from foldwise_worker.runtime.identity import Identity
from foldwise_worker.runtime.recovery import HEARTBEAT_SECONDS

if TYPE_CHECKING:
    from foldwise_worker.runtime.runner import Runner

READY_SIGNAL = signal.SIGUSR2

settings = Settings()
app = make_celery(settings)


class WakingDatabase(Database):
    """A database that wakes idle slots after each write, since any write of a worker may queue a unit."""

    def __init__(self) -> None:
        super().__init__(settings, durable=False)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with super().write() as connection:
            yield connection
            # A worker that cannot run a unit would else pass its message round until a dead one's lease ran out.
            idle = workers.wakeups_needed(connection, heard_within=3 * HEARTBEAT_SECONDS)
        # Each slot that wakes does the same. Waking them all would send messages by the square of their number.
        wake(app, min(idle, 2))


def make_runner(is_spare: bool) -> "Runner":
    load_libraries()
    # Now, so that they are those of the code that is loaded, whatever is installed later.
    current_versions()
    # What scikit-learn warns of in users' data is for findings to say, not for the log.
    for category in (UserWarning, RuntimeWarning):
        warnings.simplefilter("ignore", category)
    # Imported here, so that the worker's main process holds no scikit-learn.
    from foldwise_worker.engine.machine import Machine
    from foldwise_worker.runtime.runner import Runner
    from foldwise_worker.workspace import Workspace

    machine = Machine(settings.worker_memory_bytes, settings.workers_per_machine)
    workspace = Workspace(WakingDatabase(), machine, settings)
    return Runner(workspace, Identity.inherited(), is_spare)


@cache
def _runner() -> "Runner":
    return make_runner(is_spare=False)


@app.task(name=WORK_TASK)
def work() -> None:
    _runner().drain()


@cache
def load_libraries() -> None:
    """Load all that a pool process needs. It starts no thread and opens no connection, so a fork may follow."""
    with loading():
        import foldwise_worker.runtime.runner  # noqa: F401
        from foldwise_worker.engine.preparing import import_learners

        import_learners()


@worker_process_init.connect
def _warm_up(**_: Any) -> None:
    _runner()
    worker = Identity.inherited()
    worker.leave_if_orphaned()
    os.kill(worker.pid, READY_SIGNAL)


@setup_logging.connect
def _configure_logging(**_: Any) -> None:
    configure_logging(settings)


def quieten_celery() -> None:
    """Drop Celery's messages about lost processes. They are routine here, and recovery logs each in one line."""
    logging.getLogger("celery.worker.request").addFilter(
        lambda record: "WorkerLostError" not in record.getMessage()
    )
    logging.getLogger("multiprocessing").addFilter(lambda record: "exited with" not in record.getMessage())
