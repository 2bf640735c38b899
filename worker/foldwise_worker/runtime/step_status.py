"""How a pool process tells the worker's main process which step it is on.

Its status is in a small mapped file, named by the process id, that exists while the process takes units. Writing
to it costs no system call, and reading it needs nothing from a process that is stuck in native code.
"""

import mmap
import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from foldwise.scratch import locked
from foldwise.store.work import Lease

_LAYOUT = struct.Struct("qqqddd")
_BETWEEN_STEPS = bytes(_LAYOUT.size)


class StepStatus(NamedTuple):
    unit: int
    attempt: int
    step: int
    step_began: float  # By time.monotonic, which the processes of a machine share.
    fit_began: float
    fit_timeout_seconds: float


class StatusWriter:
    def __init__(self, shared: mmap.mmap) -> None:
        self._shared = shared

    @contextmanager
    def during(self, lease: Lease, step: int) -> Iterator[None]:
        now, unit = time.monotonic(), lease.unit
        self._shared[:] = _LAYOUT.pack(unit.number, unit.attempt, step, now, now, lease.fit_timeout_seconds)
        try:
            yield
        finally:
            self._shared[:] = _BETWEEN_STEPS

    def note_new_fit(self) -> None:
        status = StepStatus(*_LAYOUT.unpack(self._shared))
        self._shared[:] = _LAYOUT.pack(*status._replace(fit_began=time.monotonic()))


@contextmanager
def open_writer(folder: Path) -> Iterator[StatusWriter]:
    """Create this process's status file, and delete it at the end."""
    # A cleaner of temporary files may have taken the folder.
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / str(os.getpid())
    try:
        path.write_bytes(_BETWEEN_STEPS)
        with locked(folder), path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as shared:
            yield StatusWriter(shared)
    finally:
        path.unlink(missing_ok=True)


def read_all(folder: Path) -> dict[int, StepStatus | None]:
    """The status of each pool process, by its id. None stands for one that is between two steps."""
    statuses: dict[int, StepStatus | None] = {}
    for path in folder.glob("[0-9]*"):
        try:
            content, again = path.read_bytes(), path.read_bytes()
        except FileNotFoundError:
            continue
        # Two equal readings were not taken in the middle of a write.
        is_on_step = any(content) and content == again
        statuses[int(path.name)] = StepStatus(*_LAYOUT.unpack(content)) if is_on_step else None
    return statuses


def remove(folder: Path, pid: int) -> None:
    (folder / str(pid)).unlink(missing_ok=True)
