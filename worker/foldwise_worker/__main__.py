"""Runs a worker: `python -m foldwise_worker SLOTS [PARENT_PID]`, with 0 for one slot a core."""

import contextlib
import os
import secrets
import signal
import socket
import sys
import threading
from functools import partial

import joblib
import psutil

from foldwise.logs import configure_logging
from foldwise.queue.broker import wake
from foldwise.store.database import Database
from foldwise_worker.app import WARM, WORKER_ID, app, settings
from foldwise_worker.sweep import Sweep


def main(slots: int, parent: int | None = None) -> None:
    configure_logging(settings)
    # joblib's count, unlike Python's, respects a container's share of the machine.
    slots = slots or joblib.cpu_count()
    worker = os.environ[WORKER_ID] = f"{socket.gethostname()}-{secrets.token_hex(4)}"
    sweep = Sweep(
        Database(settings, durable=False), worker, slots, settings.lease_seconds, partial(wake, app)
    )
    warm, stopping = threading.Event(), threading.Event()
    signal.signal(WARM, lambda *_: warm.set())
    for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda *_: stopping.set())

    def sweep_once_warm() -> None:
        warm.wait()
        sweep.run()

    def stop_when_told() -> None:
        while not stopping.wait(0.5) and parent in (None, os.getppid()):
            pass
        sweep.retire(_kill_pool)
        # Celery's own shutdown would wait for fits that may take hours.
        _kill_pool()
        os._exit(0)

    for target in (sweep_once_warm, stop_when_told):
        threading.Thread(target=target, daemon=True).start()
    app.WorkController(concurrency=slots, hostname=worker, without_mingle=True, without_gossip=True).start()
    sweep.retire(_kill_pool)
    os._exit(1)


def _kill_pool() -> None:
    children = psutil.Process().children()
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
