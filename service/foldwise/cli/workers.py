"""Starts the worker as a process of its own: the service never imports it."""

import contextlib
import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from importlib import import_module

import psutil

from foldwise.loading import loading

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_STOP_SECONDS = 10
_GROUP_SECONDS = 2

_log = logging.getLogger(__name__)


def single_thread_environment() -> dict[str, str]:
    """The environment for processes that fit: on one thread, numbers do not depend on the machine's size."""
    # A last fit may borrow cores. Threads that spin slow it tenfold if those are busy, and threads that sleep at once
    # slow LightGBM fivefold if they are idle. So they spin for a moment.
    waiting = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "1000"}
    return {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, "1"), **waiting}


def worker_command(slots: int | None) -> list[str]:
    # -P keeps the user's files in the current folder from shadowing modules.
    return [sys.executable, "-P", "-m", "foldwise_worker", str(slots or 0)]


def fork_worker() -> psutil.Process:
    """Start a worker that inherits the loaded libraries. The caller must have no thread or connection yet."""
    worker = multiprocessing.get_context("fork").Process(target=_run_forked_worker, args=(os.getpid(),))
    worker.start()
    return psutil.Process(worker.pid)


def _run_forked_worker(parent: int) -> None:
    os.setpgid(0, 0)
    with loading():
        worker = import_module("foldwise_worker.__main__")
    worker.main(0, parent, forks=True)


class Supervisor:
    """Keeps one worker running, for as long as the `with` block lasts. `first` is one that has been started."""

    def __init__(self, slots: int | None, first: psutil.Process | None = None) -> None:
        self._first = first
        self._command = [*worker_command(slots), str(os.getpid())]
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_running, name="supervisor", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _keep_running(self) -> None:
        worker = self._first or self._spawn()
        while not self._stopping.wait(0.5):
            if _has_ended(worker):
                _log.warning("The worker ended with status %s; starting another.", worker.wait())
                _end_group(worker)
                if self._stopping.wait(1):
                    return
                worker = self._spawn()
        _stop(worker)

    def _spawn(self) -> psutil.Process:
        # In a process group of its own, so that Ctrl-C comes to it once, and through us.
        return psutil.Popen(
            self._command, env=single_thread_environment(), stdin=subprocess.DEVNULL, process_group=0
        )


def _has_ended(worker: psutil.Process, wait_seconds: float = 0) -> bool:
    try:
        worker.wait(wait_seconds)
    except psutil.TimeoutExpired:
        return False
    return True


def _stop(worker: psutil.Process) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        worker.terminate()
        if not _has_ended(worker, _STOP_SECONDS):
            worker.kill()
            worker.wait()
    _end_group(worker)


def _end_group(worker: psutil.Process) -> None:
    """Kill the processes that a worker left, after a moment in which one of them frees the others' semaphores."""
    if not _wait_until_empty(worker.pid):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, signal.SIGKILL)
        _wait_until_empty(worker.pid)


def _wait_until_empty(group: int) -> bool:
    deadline = time.monotonic() + _GROUP_SECONDS
    while any(_runs_in(group, pid) for pid in psutil.pids()):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def _runs_in(group: int, pid: int) -> bool:
    try:
        return os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except (OSError, psutil.Error):
        return False
