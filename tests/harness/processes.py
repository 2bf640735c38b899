"""Processes that a test starts, and stops by their ids."""

import contextlib
import socket
import subprocess

import psutil

from tests.harness.client import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def for_each(processes, action):
    """The results by process. Any may end between being listed and being touched, and is then left out."""
    results = {}
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
            results[process] = action(process)
    return results


def those_of(processes, condition):
    return [process for process, holds in for_each(processes, condition).items() if holds]


def still_running(processes):
    return those_of(processes, lambda it: it.is_running() and it.status() != psutil.STATUS_ZOMBIE)


def kill_all(processes):
    for_each(processes, psutil.Process.kill)


def pools_of(parents):
    """The running pool processes that these started. A zombie has no command line."""
    children = [child for some in for_each(parents, psutil.Process.children).values() for child in some]
    return those_of(children, lambda it: "spawn_main" in " ".join(it.cmdline()))


def having_loaded(processes, library):
    return those_of(processes, lambda it: any(library in part.path for part in it.memory_maps()))


def resident_bytes(processes):
    return for_each(processes, lambda it: it.memory_info().rss)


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
