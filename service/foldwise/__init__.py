"""The Foldwise service: specs, planning, storage, the API and the command. `evaluate` needs no running service."""

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.unix import explain_missing_unix

if TYPE_CHECKING:
    from foldwise_client import Result


def evaluate(
    data: Any,
    target: str | None = None,
    models: Mapping[str, Any] | Sequence[Any] | None = None,
    *,
    data_dir: str | os.PathLike[str] | None = None,
    default_models: bool = False,
    read: Mapping[str, Any] | None = None,
    n_jobs: int = -1,
    progress: bool | None = None,
    **fields: Any,
) -> "Result":
    """Evaluate models on a table, on this machine, and give the result. Ctrl-C cancels.

    The arguments are those of `foldwise_client.Client.evaluate`, and `n_jobs` processes make all fits.
    Runs are kept in `data_dir` if it is given, and else only until Python exits.
    """
    if reason := explain_missing_unix("foldwise.evaluate", instead="foldwise_client.Client(url).evaluate"):
        raise OSError(reason)
    # By name, since the service never imports the worker.
    session = import_module("foldwise_worker.local_session")
    folder = None if data_dir is None else Path(data_dir).expanduser().absolute()
    with session.open_local_service(folder, n_jobs) as service:
        from foldwise_client import evaluation

        options = evaluation.Options(default_models, read or {}, n_jobs, progress)
        return evaluation.evaluate(service, data, models, {"target": target, **fields}, options)
