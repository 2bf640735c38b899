"""Temporary folders that a killed process does not leave for good.

A folder is locked while it is in use, and a lock ends with its process. Each process first removes the unlocked
ones.
"""

import contextlib
import fcntl
import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# Machines may share a temporary folder, and not see each other's locks.
_SUFFIX = f".{socket.gethostname()}.scratch"


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    _remove_abandoned()
    folder, maker = Path(tempfile.mkdtemp(prefix="foldwise-")), os.getpid()
    try:
        with locked(folder):
            # It gets its suffix only now, so that no other process finds it unlocked and removes it.
            folder = folder.rename(f"{folder}{_SUFFIX}")
            yield folder
    finally:
        # A forked child also comes here when it exits.
        if os.getpid() == maker:
            _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    # Where the process is out of file descriptors, `rmtree` fails even on an empty folder.
    with contextlib.suppress(OSError):
        folder.rmdir()
    if folder.exists():
        # The next folder's maker then tries again.
        _remove_abandoned.cache_clear()


@contextlib.contextmanager
def locked(folder: Path, how: int = fcntl.LOCK_SH) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


@cache
def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"foldwise-*{_SUFFIX}"):
        with contextlib.suppress(OSError), locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(folder)
