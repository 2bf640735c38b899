"""`foldwise run`: a client of the HTTP API, from files to a leaderboard."""

import contextlib
import json
import os
import secrets
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from foldwise.cli import results
from foldwise.cli.client import Client, Refused
from foldwise.cli.own_service import own_service
from foldwise.cli.saving import save_experiment
from foldwise.cli.submission import Submission
from foldwise.store.status import ACTIVE

FAILED, NOT_MET, INTERRUPTED = 1, 3, 130


def run_submission(
    submission: Submission, url: str | None, report: Path | None, folder: Path | None, as_json: bool
) -> int:
    """Upload, run, show and save an experiment, and give the exit status."""
    # A CI job that is stopped gets SIGTERM, and should cancel too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _connect(url) as client:
            uploads = {name: _upload(client, submission, name) for name in submission.files}
            experiment = _run(client, submission.spec_with(uploads))
            _show(client, experiment, as_json)
            _save(client, experiment, report, folder)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Refused as refused:
        raise click.ClickException(
            "\n".join([refused.message, *submission.advice_on(refused.pointers)])
        ) from None
    if experiment["status"] != "succeeded":
        cause = results.printable(experiment["error"] or "")
        click.echo(f"The experiment's status is {experiment['status']}. {cause}".strip(), err=True)
        return FAILED
    if url is not None:
        click.echo(f"The experiment is at {results.printable(experiment['links']['self'])}", err=True)
    return NOT_MET if experiment.get("passed") is False else 0


@contextlib.contextmanager
def _connect(url: str | None) -> Iterator[Client]:
    if url is not None:
        yield Client(url, os.environ.get("FOLDWISE_API_KEY"))
    else:
        with own_service() as own:
            yield Client(own, use_proxies=False)


def _upload(client: Client, submission: Submission, name: str) -> str:
    """Upload a file and give its dataset's id. Show its notes, which say what was guessed or dropped."""
    file = submission.files[name]
    shown = results.printable(click.format_filename(file))
    try:
        dataset = client.upload(file, {"name": name, **submission.read_options})
    except Refused as refused:
        raise click.ClickException(
            f"{shown}: {refused.message}\nAn option for reading a file is given as --read OPTION=VALUE."
        ) from None
    for note in dataset["notes"]:
        click.echo(f"{shown}: {results.printable(note)}", err=True)
    return dataset["id"]


def _run(client: Client, spec: bytes) -> dict[str, Any]:
    key = secrets.token_hex(16)
    try:
        return _follow(client, client.submit(spec, key))
    except KeyboardInterrupt:
        # The key finds the experiment even if the first answer never came.
        experiment_id = client.submit(spec, key)["id"]
        client.cancel(experiment_id)
        click.echo(f"Cancelled experiment {experiment_id}.", err=True)
        raise


def _follow(client: Client, experiment: dict[str, Any]) -> dict[str, Any]:
    fits, label = experiment["progress"]["total"], f"Experiment {experiment['id']}"
    with click.progressbar(length=fits, label=label, show_pos=True, file=sys.stderr) as bar:
        while True:
            bar.update(experiment["progress"]["done"] - bar.pos)
            if experiment["status"] not in ACTIVE:
                return experiment
            experiment = client.poll(experiment["id"])


def _show(client: Client, experiment: dict[str, Any], as_json: bool) -> None:
    summary, findings = (client.table(experiment["id"], name) for name in ("summary", "findings"))
    if as_json:
        click.echo(json.dumps({"experiment": experiment, "summary": summary, "findings": findings}))
    else:
        required = client.table(experiment["id"], "requirements") if experiment["spec"].get("require") else []
        click.echo(results.describe(experiment, summary, findings, required))


def _save(client: Client, experiment: dict[str, Any], report: Path | None, folder: Path | None) -> None:
    try:
        if report:
            client.download(f"/v1/experiments/{experiment['id']}/report.html", report)
            click.echo(f"The report is in {report}.", err=True)
        if folder:
            save_experiment(client, experiment, folder)
            click.echo(f"The results are in {folder}.", err=True)
    except OSError as error:
        raise click.ClickException(
            f"{error.filename or 'A file'} cannot be written: {error.strerror}."
        ) from None
