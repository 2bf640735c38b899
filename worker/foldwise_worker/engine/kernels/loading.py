"""Loads the compiled kernels from Numba's cache, so that no fit pays for that. The first time, it compiles them.

An installation can do so ahead of its first start: `python -m foldwise_worker.engine.kernels.loading`.
"""

import gc
import logging
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numba.core import event

from foldwise.catalog.classifiers import CLASSIFIERS
from foldwise_worker.engine.kernels.boosting import model as boosting
from foldwise_worker.engine.kernels.boosting.bins import bin_rows
from foldwise_worker.engine.kernels.compiling import KERNELS
from foldwise_worker.engine.kernels.forest import model as forest
from foldwise_worker.engine.kernels.forest.ranks import rank_columns
from foldwise_worker.engine.kernels.svm import model as svm

_log = logging.getLogger(__name__)
# At any log level, since `foldwise run` shows only errors and the wait would look like a hang.
_log.setLevel(logging.WARNING)


class _NotCachedError(Exception):
    pass


class _CompilingRefuser(event.Listener):
    def on_start(self, _: Any) -> None:
        raise _NotCachedError

    def on_end(self, _: Any) -> None:
        pass


def load_kernels() -> None:
    """Make every kernel ready. Of the processes that start together, one compiles and the others wait for it."""
    if _load_from_cache():
        return
    folder = KERNELS[0].stats.cache_path
    if folder is None:
        _compile("No folder can keep them, so every process must. Set NUMBA_CACHE_DIR to a writable folder.")
        return
    with FileLock(Path(folder, "compiling.lock")):
        if not _load_from_cache():
            _compile("Later starts skip this.")


def _load_from_cache() -> bool:
    """Whether every kernel was there."""
    try:
        with event.install_listener("numba:compile", _CompilingRefuser()):
            _call_every_kernel()
    except _NotCachedError:
        return False
    return True


def _compile(remark: str) -> None:
    _log.warning("Compiling the learners for this machine, which takes about 20 seconds. %s", remark)
    _call_every_kernel()
    # A worker pauses collection while it loads, and would keep the compiler's garbage for good.
    gc.collect()


def _call_every_kernel() -> None:
    """Each kernel has one signature, so a tiny fit of each family reaches them all."""
    x, y = np.eye(2), np.arange(2)
    forest.fit(_default_args("decision_tree"), rank_columns(x), y).predict(x)
    forest.fit(_default_args("decision_tree"), rank_columns(x), y.astype(float))
    args = _default_args("gradient_boosting") | {"max_iter": 1}
    boosting.fit(args, bin_rows(args, x, y))
    args = _default_args("svm")
    svm.fit(args, svm.SvmProblem(args, x, y))


def _default_args(kind: str) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in CLASSIFIERS[kind].params.items()} | {
        "random_state": 0
    }


if __name__ == "__main__":
    load_kernels()
