"""The commands. Each imports what it needs when it runs, so that --help is instant."""

import os
import sys
from pathlib import Path

import click

from foldwise.cli.settings import load_settings
from foldwise.unix import explain_missing_unix

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
port_option = click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
workers_option = click.option(
    "--workers", type=click.IntRange(1), help="Worker processes.  [default: one a core]"
)
data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of the embedded database and broker.  [default: FOLDWISE_DATA_DIR, else the user's data folder]",
)
existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="foldwise")
@click.pass_context
def main(context: click.Context) -> None:
    """Foldwise evaluates models on tables honestly. Start with `foldwise run DATA.csv` or `foldwise serve`."""
    if context.invoked_subcommand != "run":
        _require_unix(f"`foldwise {context.invoked_subcommand}`")


def _require_unix(command: str) -> None:
    if reason := explain_missing_unix(command, instead="`foldwise run --url`"):
        raise click.ClickException(reason)


@main.command()
@host_option
@port_option
@data_dir_option
@workers_option
def serve(host: str, port: int, data_dir: Path | None, workers: int | None) -> None:
    """Migrate, then run the API and the workers until stopped."""
    from foldwise.cli.serve import serve_everything

    serve_everything(load_settings(data_dir), host, port, workers)


def _parse_pairs(_context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = dict(pair.split("=", 1) for pair in given if "=" in pair)
    if len(pairs) < len(given):
        raise click.BadParameter(f"Each should be {option.metavar}, with a name of its own.")
    return pairs


def _parse_files(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, Path]:
    files = _parse_pairs(context, option, given)
    return {name: existing_file(Path(file).expanduser(), option, context) for name, file in files.items()}


def _check_url(_context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    if url is not None and not url.lower().startswith(("http://", "https://")):
        raise click.BadParameter("It should start with http:// or https://, as in http://127.0.0.1:8000.")
    return url


def _check_parent_exists(_context: click.Context, _option: click.Parameter, file: Path | None) -> Path | None:
    if file and not file.parent.is_dir():
        raise click.BadParameter(f"The folder {file.parent} does not exist.")
    return file


def _check_folder_is_new(context: click.Context, option: click.Parameter, folder: Path | None) -> Path | None:
    if folder and folder.exists() and any(folder.iterdir()):
        raise click.BadParameter(f"{folder} has files in it, which could be overwritten. Name a new folder.")
    return _check_parent_exists(context, option, folder)


@main.command()
@click.argument("file", type=existing_file)
@click.option("--target", metavar="COLUMN", help="The column to predict in a data file.")
@click.option(
    "--task",
    type=click.Choice(["classification", "regression"]),
    help="Whether a data file's target holds classes or numbers.  [default: from the target]",
)
@click.option("--weight", metavar="COLUMN", help="The column of row weights in a data file.")
@click.option(
    "--data",
    metavar="NAME=FILE",
    multiple=True,
    callback=_parse_files,
    help="Upload FILE as the spec's dataset, test file or predictions NAME. May be repeated.",
)
@click.option(
    "--read",
    metavar="OPTION=VALUE",
    multiple=True,
    callback=_parse_pairs,
    help="How to read the files, such as sheet=2 or header=false. May be repeated.",
)
@click.option(
    "--url",
    metavar="URL",
    callback=_check_url,
    help="A running service.  [default: its own, in a temporary folder]",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_check_parent_exists,
    help="Save the HTML report here.",
)
@click.option(
    "--save",
    metavar="FOLDER",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    callback=_check_folder_is_new,
    help="Save the tables, the report, the pictures, the script and final models in a new folder.",
)
@click.option("--json", "as_json", is_flag=True, help="Print {experiment, summary, findings} as JSON.")
def run(
    file: Path,
    target: str | None,
    task: str | None,
    weight: str | None,
    data: dict[str, Path],
    read: dict[str, str],
    url: str | None,
    report: Path | None,
    save: Path | None,
    as_json: bool,
) -> None:
    """Run a spec or a saved experiment (.json), or the default spec on a data file, and print the leaderboard.

    The exit status is 3 if the spec's `require` does not pass, and 1 if the spec is refused or its run fails.
    A key for --url goes in FOLDWISE_API_KEY.
    """
    if url is None:
        _require_unix("`foldwise run` without --url")
    from foldwise.cli.run import run_submission
    from foldwise.cli.submission import read_submission

    if report and report.exists() and any(map(report.samefile, [file, *data.values()])):
        raise click.UsageError(f"--report would overwrite {report}, which is an input. Name another file.")
    given = {"target": target, "task": task, "weight": weight}
    fields = {name: value for name, value in given.items() if value is not None}
    sys.exit(run_submission(read_submission(file, fields, data, read), url, report, save, as_json))


@main.command()
@host_option
@port_option
@data_dir_option
def api(host: str, port: int, data_dir: Path | None) -> None:
    """Run the API alone."""
    from foldwise.cli.http import listen, serve_http, stopping_quietly
    from foldwise.cli.schema import await_schema

    settings = load_settings(data_dir)
    await_schema(settings)
    with stopping_quietly():
        serve_http(settings, listen(settings, host, port))


@main.command()
@data_dir_option
@workers_option
def worker(data_dir: Path | None, workers: int | None) -> None:
    """Run workers alone."""
    from foldwise.cli.schema import await_schema
    from foldwise.cli.workers import single_thread_environment, worker_command

    await_schema(load_settings(data_dir))
    command = worker_command(workers)
    os.execve(command[0], command, single_thread_environment())


@main.command()
@data_dir_option
def migrate(data_dir: Path | None) -> None:
    """Create or upgrade the database's schema."""
    from foldwise.cli.schema import prepare_database

    prepare_database(load_settings(data_dir))


@main.group()
def keys() -> None:
    """API keys. Once one has been made, every request needs one."""


@keys.command()
@click.argument("name")
@click.option("--read-only", is_flag=True, help="The key can read everything, and change nothing.")
@data_dir_option
def create(name: str, read_only: bool, data_dir: Path | None) -> None:
    """Make a key, and print it."""
    from foldwise.cli.keys import create_key

    create_key(load_settings(data_dir), name, read_only)


@keys.command("list")
@data_dir_option
def list_(data_dir: Path | None) -> None:
    """Show the keys' names."""
    from foldwise.cli.keys import list_keys

    list_keys(load_settings(data_dir))


@keys.command()
@click.argument("name")
@data_dir_option
def revoke(name: str, data_dir: Path | None) -> None:
    """End a key. Revoking the last does not reopen the service."""
    from foldwise.cli.keys import revoke_key

    revoke_key(load_settings(data_dir), name)
