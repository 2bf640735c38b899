"""Loading a file in a process of its own, which is killed if it grows too large.

On some damaged files a reader written in C crashes, and on some small ones it takes all memory.
"""

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar

import psutil

from foldwise.ingest.upload import Upload, refuse_if_damaged
from foldwise.refusal import Refusal

_Loaded = TypeVar("_Loaded")

_POLL_SECONDS = 0.01
_BYTES_OF_INTERPRETER, _BYTES_OF_LIBRARIES = 30_000_000, 200_000_000
# As the library gives it, as Arrow holds it, and as it is sent.
_COPIES_OF_TABLE = 3


def load_in_own_process(load: Callable[[Upload], _Loaded], upload: Upload, kind: str) -> _Loaded:
    """The result of `load`. Whatever it adds to the upload's notes is lost."""
    # Unlike a pool's process, this one ends by itself if its parent is killed.
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    loader = context.Process(target=_send, args=(load, upload, kind, sender))
    with receiver:
        with sender:
            loader.start()
        try:
            outcome = _receive(receiver, psutil.Process(loader.pid), upload, kind)
        except EOFError:
            outcome = Refusal(f"The {kind} is damaged: its reader crashed. Save or copy it again.")
        finally:
            loader.kill()
            loader.join()
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome  # type: ignore[return-value]


def _send(load: Callable[[Upload], object], upload: Upload, kind: str, sender: Connection) -> None:
    try:
        with refuse_if_damaged(kind):
            sender.send(load(replace(upload, report_bytes=sender.send)))
    except Refusal as refusal:
        sender.send(refusal)


def _receive(receiver: Connection, loader: psutil.Process, upload: Upload, kind: str) -> object:
    """The loader's last message. Those before it are the sizes that it has found its table to have."""
    table_bytes = 0
    while True:
        while not receiver.poll(_POLL_SECONDS):
            _check_memory(loader, upload, kind, _BYTES_OF_LIBRARIES + _COPIES_OF_TABLE * table_bytes)
        message = receiver.recv()
        if not isinstance(message, int):
            return message
        table_bytes = max(table_bytes, message)


def try_script(script: Path, file: Path, upload: Upload, kind: str) -> None:
    """Refuses a file on which a script takes too much memory. Any other failure is left to the real reading."""
    with subprocess.Popen([sys.executable, "-P", script, file], stderr=subprocess.DEVNULL) as trial:
        try:
            process = psutil.Process(trial.pid)
            while trial.poll() is None:
                _check_memory(process, upload, kind, _BYTES_OF_INTERPRETER)
                time.sleep(_POLL_SECONDS)
        finally:
            trial.kill()
    if trial.returncode < 0:
        raise Refusal(f"The {kind} is damaged or too large: its reader crashed. Save it again, or as CSV.")


def _check_memory(process: psutil.Process, upload: Upload, kind: str, expected_bytes: int) -> None:
    with suppress(psutil.NoSuchProcess):
        upload.check_expansion(
            (process.memory_info().rss - expected_bytes) // _COPIES_OF_TABLE,
            f"What the {kind} holds, such as repeated text, distant cells or unused variables,",
        )
