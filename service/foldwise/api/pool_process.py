"""What runs inside a process of the API's pool. Each process holds one `Operations`."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import psutil

from foldwise.loading import loading
from foldwise.operations import Operations
from foldwise.settings import Settings

T = TypeVar("T")

_operations: Operations


def open_operations(settings: Settings) -> None:
    global _operations
    _operations = Operations(settings)


def start(settings: Settings) -> None:
    open_operations(settings)
    # Ctrl-C reaches every process of the terminal; the API stops this one in its own time.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def call(operation: Callable[..., T], *args: Any) -> T:
    return operation(_operations, *args)


def warm_up() -> int:
    """Load what planning needs, and give the size of the process in bytes."""
    if "foldwise.planning.plan" not in sys.modules:
        with loading():
            import foldwise.planning.plan
            import foldwise.store.sources  # noqa: F401

    return psutil.Process().memory_info().rss
