"""Processes that a test starts, and stops by their ids."""

import contextlib
import socket
import subprocess

import psutil

from tests.harness.client import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def command_of(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.cmdline()
    return []


def parent_of(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.ppid()


def still_running(processes):
    def runs(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if runs(process)]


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
        family = self.family()
        kill_all(family)
        self.popen.wait()
        wait_until(lambda: not still_running(family), what="the end of killed processes")

    def stop(self, signal=15):
        family = self.family()
        self.popen.send_signal(signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(20)
        kill_all(family)
        self.popen.wait()


def kill_all(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
