"""Runs a worker: `python -m foldwise_worker SLOTS [PARENT_PID]`, with 0 for one slot a core."""

import contextlib
import logging
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NoReturn

import joblib
import psutil
from billiard import semaphore_tracker

from foldwise.logs import configure_logging
from foldwise.scratch import scratch_folder
from foldwise.store.database import UNAVAILABLE
from foldwise.versions import current_versions
from foldwise_worker.runtime.app import (
    READY_SIGNAL,
    WakingDatabase,
    app,
    load_libraries,
    quieten_celery,
    settings,
)
from foldwise_worker.runtime.identity import Identity
from foldwise_worker.runtime.pool import make_pool_class
from foldwise_worker.runtime.recovery import HEARTBEAT_SECONDS, Recovery
from foldwise_worker.runtime.spare import Spare
from foldwise_worker.runtime.watchdog import CHECK_SECONDS, Watchdog

_log = logging.getLogger("foldwise_worker")


def main(slots: int, parent: int | None = None, forks: bool = False) -> None:
    """Run until stopped. With `forks`, the libraries are loaded once, here, and the pool's processes inherit them."""
    if forks:
        load_libraries()
    configure_logging(settings)
    quieten_celery()
    # joblib's count, unlike Python's, respects a container's share of the machine.
    slots = slots or joblib.cpu_count()
    ready, signalled, stopping = threading.Event(), threading.Event(), threading.Event()
    signal.signal(READY_SIGNAL, lambda *_: ready.set())
    for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda *_: signalled.set())
    # Now, so that they are those of the code that is loaded, whatever is installed later.
    current_versions()
    cleanup = contextlib.ExitStack()
    folder = cleanup.enter_context(scratch_folder())
    # For the folder that billiard makes.
    tempfile.tempdir = str(folder)
    worker, database, tracker = Identity.create(folder), WakingDatabase(), _start_tracker()
    recovery = Recovery(database, worker, slots, settings.lease_seconds)
    watchdog, spare = Watchdog(database, worker), Spare(database, worker, slots)

    def shut_down(status: int) -> NoReturn:
        """Kill the pool and exit at once. Celery's own shutdown would wait for fits that may take hours."""
        stopping.set()
        try:
            # An open pool would replace the processes that are killed here.
            controller.pool.close()
            recovery.retire(partial(_kill_children, tracker))
            _kill_children(tracker)
            cleanup.close()
            os.close(semaphore_tracker.getfd())
            psutil.wait_procs([tracker], timeout=2)
        finally:
            os._exit(status)

    def shut_down_when_told() -> None:
        while not signalled.wait(0.5) and parent in (None, os.getppid()):
            pass
        shut_down(0)

    def start_threads() -> None:
        for target in (
            partial(_repeat, recovery.run, HEARTBEAT_SECONDS, ready, stopping),
            partial(_repeat, watchdog.check, CHECK_SECONDS, ready, stopping),
            partial(_repeat, spare.check, CHECK_SECONDS, ready, stopping),
            shut_down_when_told,
        ):
            threading.Thread(target=target, daemon=True).start()

    controller = app.WorkController(
        pool_cls=make_pool_class(forks, on_started=start_threads),
        concurrency=slots,
        hostname=worker.name,
        without_mingle=True,
        without_gossip=True,
    )
    try:
        controller.start()
    except Exception:
        _log.exception("The worker failed.")
    shut_down(1)


def _repeat(
    action: Callable[[], None], seconds: float, begin: threading.Event, stopping: threading.Event
) -> None:
    begin.wait()
    while True:
        try:
            action()
        except UNAVAILABLE as error:
            _log.warning("The database is unavailable; trying again. %s", error)
        except Exception:
            # A worker that is leaving removes the folder that these read.
            if stopping.is_set():
                return
            _log.exception("%s failed; trying again.", action.__qualname__)
        time.sleep(seconds)


def _start_tracker() -> psutil.Process:
    """Start the process that frees the pool's semaphores after we exit, with its warning about that turned off."""
    before = set(psutil.Process().children())
    sys.warnoptions.append("ignore:semaphore_tracker")
    semaphore_tracker.ensure_running()
    (tracker,) = set(psutil.Process().children()) - before
    return tracker


def _kill_children(spared: psutil.Process) -> None:
    children = [child for child in psutil.Process().children() if child != spared]
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()
    psutil.wait_procs(children, timeout=3)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else None)
