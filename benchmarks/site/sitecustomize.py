"""Has each worker process add up the seconds that it spends inside the learners' own `fit`."""

import functools
import mmap
import os
import sys
import threading
import time
from importlib import import_module
from pathlib import Path


def _count_fits(folder):
    from foldwise.catalog.learners import LEARNERS

    path = Path(folder, str(os.getpid()))
    path.write_bytes(bytes(8))
    with path.open("r+b") as file:
        total = memoryview(mmap.mmap(file.fileno(), 8)).cast("d")
    outermost = threading.Lock()

    def counted(fit):
        @functools.wraps(fit)
        def wrapper(*args, **options):
            if not outermost.acquire(blocking=False):
                return fit(*args, **options)
            started = time.process_time()
            try:
                return fit(*args, **options)
            finally:
                total[0] += time.process_time() - started
                outermost.release()

        return wrapper

    for learner in LEARNERS.values():
        module, _, name = learner.estimator.rpartition(".")
        estimator = getattr(import_module(module), name)
        estimator.fit = counted(estimator.fit)


if any("billiard.spawn" in word for word in sys.orig_argv):
    _count_fits(os.environ["FIT_SECONDS_FOLDER"])
