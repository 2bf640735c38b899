"""Loading a file in a process of its own: on some damaged files, a reader written in C crashes."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

from foldwise.ingest.source import Source, refusing_damage
from foldwise.refusal import Refusal

_Loaded = TypeVar("_Loaded")


def load_in_own_process(load: Callable[[Source], _Loaded], source: Source, kind: str) -> _Loaded:
    """What `load` gives. Whatever it adds to the source's notes is lost."""
    # Unlike a pool's process, this one ends by itself if its parent is killed.
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    loader = context.Process(target=_send, args=(load, source, kind, sender))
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


def _send(load: Callable[[Source], object], source: Source, kind: str, sender: Connection) -> None:
    try:
        with refusing_damage(kind):
            sender.send(load(source))
    except Refusal as refusal:
        sender.send(refusal)
