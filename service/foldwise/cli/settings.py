"""Loads the settings for a command. The imports wait for the call, so that --help is instant."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from foldwise.settings import Settings


def load_settings(data_dir: Path | None = None) -> "Settings":
    from pydantic import ValidationError

    from foldwise.logs import configure_logging
    from foldwise.settings import Settings

    if data_dir:
        # Through the environment, so that child processes have it too.
        os.environ["FOLDWISE_DATA_DIR"] = str(data_dir)
    try:
        settings = Settings()
        if settings.database_url is None or settings.broker_url is None:
            _require_sqlite()
            settings.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    except ValidationError as invalid:
        faults = (f"FOLDWISE_{str(error['loc'][0]).upper()}: {error['msg']}." for error in invalid.errors())
        raise click.ClickException(" ".join(faults)) from None
    except OSError as error:
        raise click.ClickException(
            f"The data folder {error.filename} cannot be made: {error.strerror}."
        ) from None
    configure_logging(settings)
    return settings


def _require_sqlite() -> None:
    """Refuse an SQLite that lacks RETURNING, as some supported Linux releases still ship."""
    import sqlite3

    if sqlite3.sqlite_version_info < (3, 35):
        raise click.ClickException(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Foldwise needs 3.35. Use a newer Python, "
            "or set FOLDWISE_DATABASE_URL and FOLDWISE_BROKER_URL."
        )
