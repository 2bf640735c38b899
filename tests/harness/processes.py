"""Processes that a test starts, and stops by their ids."""

import contextlib
import socket
import subprocess

import psutil


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Process:
    def __init__(self, command, log, **options):
        self.command = [str(word) for word in command]
        self.log = log
        self._options = options
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._options,
            )

    def family(self):
        """It and all that it started."""
        with contextlib.suppress(psutil.NoSuchProcess):
            if self.popen.poll() is None:
                own = psutil.Process(self.popen.pid)
                return [own, *own.children(recursive=True)]
        return []

    def kill(self):
        _kill(self.family())
        self.popen.wait()

    def stop(self, signal=15):
        family = self.family()
        self.popen.send_signal(signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(20)
        _kill(family)
        self.popen.wait()


def _kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
