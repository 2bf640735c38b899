"""What each of the `ExtraProcesses` runs: it works on the units of the data folder that its input names."""

import json
import os
import queue
import sys
import threading
import time
from contextlib import closing, suppress

from foldwise.settings import Settings
from foldwise.store.database import UNAVAILABLE
from foldwise_worker.engine.preparing import import_learners
from foldwise_worker.unit_loop import LOOK_SECONDS, UnitLoop

_IDLE_SECONDS = 300


def _obey_input() -> None:
    """Do as the latest line of input says: work under these settings or, for null, rest."""
    lines = queue.SimpleQueue[str]()
    import_learners()
    threading.Thread(target=_read_input, args=(lines,), daemon=True).start()
    with suppress(queue.Empty):
        while True:
            settings = json.loads(lines.get(timeout=_IDLE_SECONDS))
            if settings and lines.empty():
                _work_until_told(Settings(**settings), lines)
    # An orderly exit would wait for the lock of the input that is being read.
    os._exit(0)


def _read_input(lines: queue.SimpleQueue[str]) -> None:
    for line in sys.stdin:
        lines.put(line)
    # The caller has ended, perhaps killed.
    os._exit(0)


def _work_until_told(settings: Settings, lines: queue.SimpleQueue[str]) -> None:
    with closing(UnitLoop(settings)) as loop:
        while lines.empty():
            if not (loop.has_work() and loop.run_next_unit()):
                time.sleep(LOOK_SECONDS)


if __name__ == "__main__":
    try:
        _obey_input()
    except UNAVAILABLE:
        # The caller meets the same fault and reports it, or has removed its folder.
        os._exit(1)
