"""What a fit may take of the machine. None of it can change a number."""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import psutil
from filelock import FileLock, Timeout
from sklearn import config_context, get_config

from foldwise.arrays import Floats
from foldwise.refusal import Refusal

T = TypeVar("T")

# scikit-learn searches neighbours in chunks of 256 rows, and in another way below 1,024 rows.
_BLOCK_ROWS = 2048
_DEFAULT_SHARE = 0.75
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def _memory_bytes(workers: int) -> int:
    """One worker's share of the machine's memory, or its container's limit if that is less."""
    limits = [path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists()]
    return min(
        [psutil.virtual_memory().total // workers, *(int(limit) for limit in limits if limit.isdigit())]
    )


class Machine:
    def __init__(self, budget_bytes: int | None = None, workers: int = 1) -> None:
        self.cores = 1  # More when other processes have nothing to do.
        self.slots = 1
        self.on_waiting: Callable[[], None] = lambda: None
        self._budget_bytes = budget_bytes or _DEFAULT_SHARE * _memory_bytes(workers)
        self._memory_lock = FileLock(Path(tempfile.gettempdir(), f"foldwise-{os.getuid()}-memory.lock"))

    @property
    def holds_memory_lock(self) -> bool:
        return self._memory_lock.is_locked

    def reserve(self, size_bytes: float, what: str, remedy: str) -> None:
        """Refuse work that is past the memory budget, and wait if it is too large to run beside others.

        Half the budget is shared out among the processes. Work that needs more than its share takes a lock, which
        one process holds at a time.
        """
        if size_bytes > self._budget_bytes:
            raise Refusal(
                f"Out of memory: {what} needs about {size_bytes / 2**20:,.0f} MiB, and the worker's budget is "
                f"{self._budget_bytes / 2**20:,.0f} MiB. {remedy}, or raise FOLDWISE_WORKER_MEMORY_BYTES."
            )
        while size_bytes > self._budget_bytes / (2 * self.slots) and not self.holds_memory_lock:
            try:
                self._memory_lock.acquire(timeout=0.1, poll_interval=0.01)
            except Timeout:
                self.on_waiting()

    def release(self) -> None:
        self._memory_lock.release(force=True)

    def map_blocks(self, work: Callable[[slice], T], rows: int) -> list[T]:
        """Run `work` on blocks of rows, one for each core. Rows must not affect each other."""
        blocks = min(self.cores, rows // _BLOCK_ROWS)
        if blocks < 2:
            return [work(slice(0, rows))]
        edges = [rows * block // blocks // 256 * 256 for block in range(blocks)] + [rows]
        config = get_config()

        def configured(start: int, stop: int) -> T:
            with config_context(**config):
                return work(slice(start, stop))

        with ThreadPoolExecutor(blocks) as threads:
            return list(threads.map(configured, edges, edges[1:]))

    def map_rows(self, predict: Callable[[Floats], Floats], x: Floats) -> Floats:
        """What `predict(x)` gives, with the rows shared among the cores."""
        blocks = self.map_blocks(lambda block: predict(x[block]), len(x))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
