"""Loading a file in a process of its own: on some damaged files, a reader written in C crashes."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

from foldwise.ingest.upload import Upload, refuse_if_damaged
from foldwise.refusal import Refusal

_Loaded = TypeVar("_Loaded")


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
            outcome = receiver.recv()
        except EOFError:
            outcome = Refusal(f"The {kind} is damaged: its reader crashed. Save or copy it again.")
    loader.join()
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome


def _send(load: Callable[[Upload], object], upload: Upload, kind: str, sender: Connection) -> None:
    try:
        with refuse_if_damaged(kind):
            sender.send(load(upload))
    except Refusal as refusal:
        sender.send(refusal)
