"""The processes that work beside the caller of `foldwise.evaluate`, on the other cores.

Each runs `extra_process.py`, so none imports the caller's script, as one of `multiprocessing` would.
They stay for five minutes, since a notebook soon calls again, and end when their input closes.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress

from foldwise.cli.workers import single_thread_environment
from foldwise.settings import Settings


class ExtraProcesses:
    def __init__(self) -> None:
        self._processes: list[subprocess.Popen[bytes]] = []
        self._order = b"null\n"

    def keep(self, count: int) -> None:
        """Start or stop processes until there are `count`."""
        self.collect_ended()
        while len(self._processes) > count:
            _end(self._processes.pop())
        while len(self._processes) < count:
            process = subprocess.Popen(
                # They find the packages that the caller finds, and no others.
                [sys.executable, "-P", "-m", "foldwise_worker.extra_process"],
                env=single_thread_environment() | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                bufsize=0,
                # Ctrl-C is for the caller alone.
                start_new_session=True,
            )
            self._processes.append(process)
            self._tell(process)

    def assign(self, settings: Settings | None) -> None:
        """Have them run the units in the data folder of `settings` or, with None, rest."""
        self._order = json.dumps(settings and settings.model_dump(mode="json")).encode() + b"\n"
        for process in self._processes:
            self._tell(process)

    def collect_ended(self) -> list[int]:
        """Forget the processes that have ended, and give their ids."""
        ended = [process for process in self._processes if process.poll() is not None]
        for process in ended:
            self._processes.remove(process)
            _end(process)
        return [process.pid for process in ended]

    def _tell(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.write(self._order)


def _end(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()
