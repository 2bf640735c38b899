"""The process of the service that `foldwise run` starts: `python -m foldwise.cli.own_server FOLDER SOCKET`.

It serves once a line on its input says that the database is ready. When its input closes, it ends and removes its
data, so it never outlives the command, even if that is killed.

It has one user, so it reads and plans on threads. It then holds scikit-learn, and the worker can inherit that.
"""

import os
import shutil
import socket
import sys
import threading
from pathlib import Path
from typing import NoReturn

from foldwise.cli.settings import load_settings
from foldwise.cli.workers import Supervisor, fork_worker
from foldwise.loading import loading
from foldwise.settings import Settings


def serve(folder: Path, listener: socket.socket) -> None:
    with loading():
        import joblib
        import pyarrow as pa

        import foldwise.operations
        import foldwise.planning.plan
        import foldwise.store.sources  # noqa: F401

    if not _read_input():
        _exit(folder)
    settings = load_settings(folder)
    # On macOS, the system's libraries are not safe to use after a fork.
    supervisor = Supervisor(None, first=fork_worker() if sys.platform == "linux" else None)
    # The environment allows one thread, which is for fits. Reading a file may use every core.
    pa.set_cpu_count(joblib.cpu_count())
    threading.Thread(target=_serve_http, args=(settings, listener), daemon=True).start()
    with supervisor:
        _read_input()
    _exit(folder)


def _read_input() -> bytes:
    return os.read(sys.stdin.fileno(), 1)


def _serve_http(settings: Settings, listener: socket.socket) -> None:
    with listener:
        # Imported after the fork, while the worker loads the rest of what it needs.
        with loading():
            from foldwise.api.pool import ThreadPool
            from foldwise.cli.http import serve_http

        serve_http(settings, listener, make_pool=ThreadPool)


def _exit(folder: Path) -> NoReturn:
    """Remove the data and end at once: no client is left, and an orderly exit would only keep the user waiting."""
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
