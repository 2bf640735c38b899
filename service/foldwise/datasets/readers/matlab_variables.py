"""Loading a MATLAB file in a process of its own: on some damaged files, SciPy's reader crashes."""

import math
import multiprocessing
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from scipy import io, sparse

from foldwise.datasets.source import Source, refusing_damage
from foldwise.refusal import Refusal


def load_variables(source: Source) -> dict[str, np.ndarray]:
    # Unlike a pool's process, this one ends by itself if its parent is killed.
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    loader = context.Process(target=_send_variables, args=(source, sender))
    with receiver:
        with sender:
            loader.start()
        try:
            outcome = receiver.recv()
        except EOFError:
            outcome = Refusal("The MATLAB file is damaged: its reader crashed. Save or copy it again.")
    loader.join()
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome


def _send_variables(source: Source, sender: Connection) -> None:
    try:
        with refusing_damage("MATLAB file"):
            sender.send(_load(source))
    except Refusal as refusal:
        sender.send(refusal)


def _load(source: Source) -> dict[str, Any]:
    with source.path.open("rb") as file:
        cells = sum(math.prod(shape) for _, shape, _ in io.whosmat(file))
        source.check_bytes(8 * cells, "At 8 bytes a value, the MATLAB file")
        loaded = io.loadmat(file, spmatrix=False)
    return {name: _densify(value) for name, value in loaded.items() if not name.startswith("__")}


def _densify(value: Any) -> np.ndarray:
    if not sparse.issparse(value):
        return np.asarray(value)
    # Indices that point outside the matrix would be written to without a check.
    value.check_format(full_check=True)
    return value.toarray()
