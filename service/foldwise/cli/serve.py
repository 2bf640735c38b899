"""`foldwise serve`: everything on one machine."""

import contextlib
from collections.abc import Iterator
from functools import partial

import click
from filelock import FileLock, Timeout

from foldwise.cli.http import listen, serve_http, stopping_quietly
from foldwise.cli.schema import has_keys, prepare_if_needed
from foldwise.cli.workers import Supervisor
from foldwise.settings import Settings


def serve_everything(settings: Settings, host: str, port: int, workers: int | None) -> None:
    with stopping_quietly(), _lock_data_folder(settings), listen(settings, host, port) as listener:
        prepare_if_needed(settings)
        with Supervisor(workers):
            serve_http(settings, listener, partial(_suggest_a_request, has_keys(settings)))


@contextlib.contextmanager
def _lock_data_folder(settings: Settings) -> Iterator[None]:
    if settings.database_url and settings.broker_url:
        yield
        return
    try:
        held = FileLock(settings.data_dir / "serve.lock").acquire(blocking=False)
    except Timeout:
        raise click.ClickException(
            f"Another `foldwise serve` holds {settings.data_dir}. Stop it, or choose another folder with --data-dir."
        ) from None
    except OSError as error:
        raise click.ClickException(
            f"The data folder {settings.data_dir} cannot be written: {error.strerror}."
        ) from None
    with held:
        yield


def _suggest_a_request(needs_key: bool, url: str) -> None:
    key = '-H "Authorization: Bearer $FOLDWISE_API_KEY" ' if needs_key else ""
    click.echo("Ctrl-C stops it. Try" + (", with a key in FOLDWISE_API_KEY:" if needs_key else ":"))
    click.echo(
        f"curl -s {url}/v1/experiments {key}-H 'Content-Type: application/json' -H 'Prefer: wait=30' "
        """-d '{"datasets": ["iris"]}'"""
    )
