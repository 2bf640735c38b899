"""The Celery application, and its one task. Both the worker and its pool processes import this."""

import logging
import os
import signal
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from celery.signals import setup_logging, worker_process_init

from foldwise.logs import configure_logging
from foldwise.queue.broker import WORK_TASK, make_celery, wake
from foldwise.settings import Settings
from foldwise.store.database import Database
from foldwise_worker.identity import Identity

if TYPE_CHECKING:
    from foldwise_worker.runner import Runner

WARM = signal.SIGUSR2

settings = Settings()
app = make_celery(settings)


@cache
def _runner() -> "Runner":
    # Imported here, so that the worker's main process holds no scikit-learn.
    from foldwise_worker.engine.machine import Machine
    from foldwise_worker.runner import Runner
    from foldwise_worker.workspace import Workspace

    workspace = Workspace(Database(settings, durable=False), Machine(settings.worker_memory_bytes))
    return Runner(workspace, Identity.inherited(), partial(wake, app))


@app.task(name=WORK_TASK)
def work() -> None:
    _runner().drain()


@worker_process_init.connect
def _warm_up(**_: Any) -> None:
    from foldwise_worker.engine.parts import import_learners

    import_learners()
    _runner()
    worker = Identity.inherited()
    worker.leave_if_orphaned()
    os.kill(worker.pid, WARM)


@setup_logging.connect
def _configure_logging(**_: Any) -> None:
    configure_logging(settings)


def quieten_celery() -> None:
    """A lost process or broker is an everyday event here, which the sweep reports in one line."""
    logging.getLogger("celery.worker.request").addFilter(lambda it: "WorkerLostError" not in it.getMessage())
    logging.getLogger("multiprocessing").addFilter(lambda it: "exited with" not in it.getMessage())
    logging.getLogger("celery.worker.consumer.consumer").addFilter(_without_traceback)


def _without_traceback(record: logging.LogRecord) -> bool:
    if record.levelno <= logging.WARNING:
        record.exc_info = None
    return True
