"""Celery's pool, changed so that its first processes can be forked."""

from collections.abc import Callable
from typing import Any

from billiard.context import ForkProcess, SpawnProcess
from celery.concurrency.asynpool import AsynPool
from celery.concurrency.prefork import TaskPool


def make_pool_class(forks: bool, on_started: Callable[[], None]) -> type[TaskPool]:
    """A pool that calls `on_started` once it has its first processes. With `forks`, those inherit what is loaded.

    A replacement is always spawned: by then there are threads and SQLite connections, and a fork may copy neither.
    """

    class Processes(AsynPool):
        may_fork = forks

        def Process(self, **options: Any) -> Any:
            return (ForkProcess if self.may_fork else SpawnProcess)(**options)

    class Pool(TaskPool):
        Pool = Processes

        def on_start(self) -> None:
            super().on_start()
            Processes.may_fork = False
            on_started()

    return Pool
