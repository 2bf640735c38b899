"""`foldwise run`: the Python client at work, from files to a leaderboard. Whatever goes wrong becomes a few lines."""

import contextlib
import io
import json
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from foldwise.cli import results
from foldwise.cli.submission import Submission
from foldwise_client import FoldwiseError, NotFoldwise, Refused, Result, Unavailable
from foldwise_client.http import HttpService, open_session
from foldwise_client.leaderboards import printable
from foldwise_client.progress import run_to_end

FAILED, NOT_MET, INTERRUPTED = 1, 3, 130


def run_submission(
    submission: Submission, url: str | None, report: Path | None, folder: Path | None, as_json: bool
) -> int:
    """Upload, run, show and save an experiment, and give the exit status."""
    # A CI job that is stopped gets SIGTERM, and should cancel too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Redirected output on Windows has a code page that lacks most scripts.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _connect(url) as service:
            uploads = {name: _upload(service, submission, name) for name in submission.files}
            result = _run(service, submission.spec_with(uploads))
            _show(result, as_json)
            _save(result, report, folder)
    except KeyboardInterrupt:
        return INTERRUPTED
    except FoldwiseError as error:
        lines = [*str(error).split("\n"), *_advise(error, submission)]
        raise click.ClickException("\n".join(map(printable, lines))) from None
    if result.status != "succeeded":
        _say(f"The experiment's status is {result.status}. {result.experiment['error'] or ''}".strip())
        return FAILED
    if url is not None:
        _say(f"The experiment is at {result.experiment['links']['self']}")
    return NOT_MET if result.passed is False else 0


def _say(line: str) -> None:
    click.echo(printable(line), err=True)


@contextlib.contextmanager
def _connect(url: str | None) -> Iterator[HttpService]:
    if url is None:
        # It needs Unix, and --url does not.
        from foldwise.cli.own_service import own_service

        with own_service() as own:
            # Nothing would restart it, so an outage is its end.
            yield HttpService(open_session(own, use_proxies=False), outage_seconds=0)
        return
    try:
        session = open_session(url, os.environ.get("FOLDWISE_API_KEY"))
    except ValueError as error:
        raise click.UsageError(f"{error} Check --url and FOLDWISE_API_KEY.") from None
    yield HttpService(session)


def _advise(error: FoldwiseError, submission: Submission) -> list[str]:
    """The remedies for an error, in the command's own terms."""
    if isinstance(error, NotFoldwise):
        return ["Check --url."]
    if isinstance(error, Unavailable) and error.status is None:
        return ["Check that `foldwise serve` runs there, or leave out --url."]
    if not isinstance(error, Refused):
        return []
    if error.status == 401:
        return ["`foldwise run` takes it from FOLDWISE_API_KEY."]
    if error.status == 404 and error.detail.startswith("There is nothing at"):
        return ["--url takes the address of the service itself, as `foldwise serve` prints it."]
    return submission.advice_on([fault.pointer for fault in error.faults])


def _upload(service: HttpService, submission: Submission, name: str) -> str:
    """Upload a file and give its dataset's id. Show its notes, which say what was guessed or dropped."""
    file, options = submission.files[name]
    shown = click.format_filename(file)
    try:
        dataset = service.upload(file, {"name": name, **options})
    except Refused as refused:
        if not refused.faults:
            raise
        lines = [
            *f"{shown}: {refused}".split("\n"),
            "An option for reading a file is given as --read OPTION=VALUE.",
        ]
        raise click.ClickException("\n".join(map(printable, lines))) from None
    for note in dataset["notes"]:
        _say(f"{shown}: {note}")
    return dataset["id"]


def _run(service: HttpService, spec: bytes) -> Result:
    experiment = run_to_end(
        service,
        spec,
        on_submitted=lambda experiment_id: _say(f"Experiment {experiment_id}"),
        on_cancelled=lambda experiment_id: _say(f"Cancelled experiment {experiment_id}."),
    )
    return Result(service, experiment)


def _show(result: Result, as_json: bool) -> None:
    summary, findings = result.items("summary"), result.items("findings")
    if as_json:
        click.echo(json.dumps({"experiment": result.experiment, "summary": summary, "findings": findings}))
    else:
        required = result.items("requirements") if result.spec.get("require") else []
        click.echo(results.describe(result.experiment, summary, findings, required))


def _save(result: Result, report: Path | None, folder: Path | None) -> None:
    try:
        # The folder comes first, since it must be empty and the report may be meant for it.
        if folder:
            result.save(folder)
            _say(f"The results are in {folder}.")
        if report:
            result.save_report(report)
            _say(f"The report is in {report}.")
    except OSError as error:
        raise click.ClickException(
            f"{error.filename or 'A file'} cannot be written: {error.strerror or error}."
        ) from None
