"""What `foldwise.evaluate` holds during a call: a data folder to itself, and a process for each other core."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import joblib
from filelock import FileLock, Timeout

from foldwise.scratch import scratch_folder
from foldwise_client import Refused
from foldwise_client.service import Service
from foldwise_worker.extra_processes import ExtraProcesses

_extras = ExtraProcesses()
_one_call_at_a_time = threading.Lock()
_until_exit = ExitStack()


@atexit.register
def _clean_up() -> None:
    _extras.keep(0)
    _until_exit.close()


@cache
def _temporary_folder() -> Path:
    """One folder for all calls, so that they reuse each other's work and their results can be compared."""
    return _until_exit.enter_context(scratch_folder())


# A forked process may call `evaluate` beside its parent, and then needs a folder of its own.
os.register_at_fork(after_in_child=_temporary_folder.cache_clear)


@contextmanager
def open_local_service(data_dir: Path | None, n_jobs: int) -> Iterator[Service]:
    """Give a service that can run experiments inside the block, and read their results afterwards too."""
    slots = joblib.effective_n_jobs(n_jobs)
    with _one_call_at_a_time, _lock(folder := data_dir or _temporary_folder()):
        # They start first, and so load their libraries while this process loads its own.
        _extras.keep(slots - 1)
        from foldwise_worker.in_process import InProcess
        from foldwise_worker.local_service import LocalService

        foldwise = InProcess(folder)
        try:
            yield LocalService(foldwise, _extras, slots)
        except KeyboardInterrupt:
            # Their fits could go on for hours.
            _extras.keep(0)
            raise
        finally:
            _extras.assign(None)
            foldwise.retire()


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        # The lock of `foldwise serve`, which may be given the same folder.
        held = FileLock(folder / "serve.lock").acquire(blocking=False)
    except Timeout:
        raise Refused(
            f"`foldwise serve` or another call of `evaluate` holds {folder}. "
            "Use foldwise_client.Client with that service, or choose another `data_dir`.",
            409,
        ) from None
    with held:
        yield
