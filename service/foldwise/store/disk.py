"""Keeps room for deletes on the disk of a SQLite database, which must write in order to free anything.

Other writes stop while some space is still free. In case another program takes that, a file holds more in reserve.
"""

import contextlib
import errno
import os
import shutil
from pathlib import Path

RESERVE_BYTES = 8 * 2**20
# More than SQLite's cache, which a commit has yet to write.
_MARGIN_BYTES = 4 * 2**20
_BLOCK_BYTES = 2**18


class Disk:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._reserve = folder / "reserve"

    def measure_room(self) -> int:
        """The bytes that writes other than deletes may still take. The disk counts as full if it is negative."""
        return self._measure_free() + self._measure_reserve() - RESERVE_BYTES - _MARGIN_BYTES

    def release_reserve_if_needed(self) -> None:
        if self._measure_free() < RESERVE_BYTES:
            self._reserve.unlink(missing_ok=True)

    def fill_reserve(self) -> None:
        """Take as much of the reserve as there is room for."""
        if missing := max(RESERVE_BYTES - self._measure_reserve(), 0) // _BLOCK_BYTES:
            # Zeros would take no room on a file system that compresses.
            block = os.urandom(_BLOCK_BYTES)
            try:
                with self._reserve.open("ab", buffering=0) as file:
                    for _ in range(missing):
                        file.write(block)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise

    def _measure_free(self) -> int:
        return shutil.disk_usage(self._folder).free

    def _measure_reserve(self) -> int:
        with contextlib.suppress(FileNotFoundError):
            return self._reserve.stat().st_size
        return 0
