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
    new = Path(tempfile.mkdtemp(prefix="foldwise-"))
    with locked(new):
        # It gets its suffix only now, so that no other process finds it unlocked and removes it.
        folder = new.rename(f"{new}{_SUFFIX}")
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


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
