"""Follows an experiment to its end, with a bar for whoever is watching."""

from __future__ import annotations

import logging
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from foldwise_client.leaderboards import printable
from foldwise_client.service import ACTIVE, Json, Service

_log = logging.getLogger("foldwise_client")


@contextmanager
def progress_bar(label: str, fits: int, is_shown: bool | None) -> Iterator[Callable[[int], object]]:
    """Give a function that takes the fits done so far. By default the bar shows in a terminal or a notebook."""
    if is_shown is None:
        is_in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        is_shown = is_in_notebook or bool(sys.stderr and sys.stderr.isatty())
    if not is_shown:
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=fits, unit="fit", leave=False) as bar:
        yield lambda done: bar.update(done - bar.n)


def follow(service: Service, experiment: Json, progress: bool | None) -> Json:
    """The experiment, once it has ended. If the service says why it must wait, that is logged."""
    told = None
    if experiment["status"] in ACTIVE:
        with progress_bar("Foldwise", experiment["progress"]["total"], progress) as show:
            while experiment["status"] in ACTIVE:
                show(experiment["progress"]["done"])
                if experiment["error"] not in (None, told):
                    _log.warning("%s", printable(told := experiment["error"]))
                experiment = service.poll(experiment["id"], wait=1)
    return experiment


def run_to_end(
    service: Service,
    spec: bytes,
    progress: bool | None = None,
    on_submitted: Callable[[str], None] = lambda experiment_id: None,
    on_cancelled: Callable[[str], None] = lambda experiment_id: None,
) -> Json:
    """Submit a spec, and give its experiment once it has ended. Ctrl-C cancels it."""
    key, experiment = secrets.token_hex(16), None
    try:
        experiment = service.submit(spec, key)
        on_submitted(experiment["id"])
        return follow(service, experiment, progress)
    except KeyboardInterrupt:
        # The key finds the experiment even if the first answer never came.
        experiment_id = (experiment or service.submit(spec, key))["id"]
        service.cancel(experiment_id)
        on_cancelled(experiment_id)
        raise
