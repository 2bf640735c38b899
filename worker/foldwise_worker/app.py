"""The Celery application, and its one task. Both the worker and its pool processes import this."""

import os
import signal
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from celery.signals import setup_logging, worker_process_init

from foldwise.logs import configure_logging
from foldwise.queue.broker import WORK_TASK, make_celery, wake
from foldwise.settings import Settings
from foldwise.store.database import Database

if TYPE_CHECKING:
    from foldwise_worker.runner import Runner

WORKER_ID = "_FOLDWISE_WORKER_ID"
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
    return Runner(workspace, os.environ[WORKER_ID], partial(wake, app))


@app.task(name=WORK_TASK)
def work() -> None:
    _runner().drain()


@worker_process_init.connect
def _warm_up(**_: Any) -> None:
    from foldwise_worker.engine.parts import import_learners

    import_learners()
    _runner()
    os.kill(os.getppid(), WARM)


@setup_logging.connect
def _configure_logging(**_: Any) -> None:
    configure_logging(settings)
