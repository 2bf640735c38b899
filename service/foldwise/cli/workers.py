"""Starts the worker as a process of its own: the service never imports it."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import threading
import time

import psutil

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_STOP_SECONDS = 10
_GROUP_SECONDS = 2

_log = logging.getLogger(__name__)


def single_thread_environment() -> dict[str, str]:
    """The environment for processes that fit: on one thread, numbers do not depend on the machine's size."""
    # A last fit may borrow cores. If they turn out to be busy, threads that spin would slow it tenfold.
    return {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, "1"), "OMP_WAIT_POLICY": "PASSIVE"}


def worker_command(slots: int | None) -> list[str]:
    # -P keeps the user's files in the current folder from shadowing modules.
    return [sys.executable, "-P", "-m", "foldwise_worker", str(slots or 0)]


class Supervisor:
    """Keeps one worker running, for as long as the `with` block lasts."""

    def __init__(self, slots: int | None) -> None:
        self._command = [*worker_command(slots), str(os.getpid())]
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_running, name="supervisor", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _keep_running(self) -> None:
        while not self._stopping.is_set():
            # In a process group of its own, so that Ctrl-C comes to it once, and through us.
            worker = subprocess.Popen(
                self._command, env=single_thread_environment(), stdin=subprocess.DEVNULL, process_group=0
            )
            while worker.poll() is None and not self._stopping.wait(0.5):
                pass
            if self._stopping.is_set():
                _stop(worker)
            else:
                _log.warning("The worker ended with status %s; starting another.", worker.returncode)
                _end_group(worker)
                self._stopping.wait(1)


def _stop(worker: subprocess.Popen[bytes]) -> None:
    worker.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        worker.wait(_STOP_SECONDS)
    worker.kill()
    worker.wait()
    _end_group(worker)


def _end_group(worker: subprocess.Popen[bytes]) -> None:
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
