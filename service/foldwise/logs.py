"""One log format for every process. A line ends with the ids of its request and experiment, if it has any."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from foldwise.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request", default=None)
experiment_id: ContextVar[str | None] = ContextVar("experiment", default=None)


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_ids)
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(name)s: %(message)s%(ids)s",
        level=logging.WARNING,
        handlers=[handler],
    )
    for package in ("foldwise", "foldwise_worker"):
        logging.getLogger(package).setLevel(settings.log_level.upper())


@contextmanager
def about_experiment(id_: str) -> Iterator[None]:
    token = experiment_id.set(id_)
    try:
        yield
    finally:
        experiment_id.reset(token)


def _add_ids(record: logging.LogRecord) -> bool:
    record.ids = "".join(
        f" {variable.name}={variable.get()}" for variable in (request_id, experiment_id) if variable.get()
    )
    return True
