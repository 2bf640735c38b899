"""The image's default command: `serve` on every address, with a first key so that it is closed to strangers."""

from pathlib import Path

import click

from foldwise.cli.main import port_option, workers_option
from foldwise.cli.schema import has_keys, open_database, prepare_database
from foldwise.cli.serve import serve_everything
from foldwise.cli.settings import load_settings
from foldwise.settings import Settings
from foldwise.store import keys


@click.command()
@port_option
@workers_option
def main(port: int, workers: int | None) -> None:
    settings = load_settings(None)
    key_file = settings.data_dir / "admin.key"
    if not has_keys(settings):
        _create_first_key(settings, key_file)
    if key_file.exists():
        # Logs are often collected where more people can read them.
        click.echo(f"The first key is in {key_file}. Read it with `docker exec CONTAINER cat {key_file}`.")
    serve_everything(settings, "0.0.0.0", port, workers)


def _create_first_key(settings: Settings, file: Path) -> None:
    prepare_database(settings)
    file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    file.touch(mode=0o600)
    # The file is written before the commit, so that no key is made that nobody has.
    with open_database(settings) as database, database.write() as connection:
        file.write_text(keys.create(connection, "admin", read_only=False) + "\n")


if __name__ == "__main__":
    main()
