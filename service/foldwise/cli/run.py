"""`foldwise run`: a client of the HTTP API, from files to a leaderboard."""

import contextlib
import json
import os
import secrets
import signal
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from foldwise.cli import results
from foldwise.cli.client import Client
from foldwise.cli.own_service import own_service
from foldwise.refusal import quote, suggest
from foldwise.store.status import ACTIVE

FAILED, NOT_MET, INTERRUPTED = 1, 3, 130


@dataclass(frozen=True)
class Study:
    spec: bytes
    files: Mapping[str, Path]  # By the ids that stand for them in the spec.


def study_of(file: Path, target: str | None, data: Mapping[str, Path]) -> Study:
    if file.suffix.lower() == ".json" and target is None:
        study = Study(file.read_bytes(), data)
        _check_names(study, file)
        return study
    if data:
        raise click.UsageError(
            "--data goes with a spec, and --target with a data file. Give one or the other."
        )
    name = click.format_filename(file.name)[:200]
    return Study(json.dumps({"datasets": [{"id": name, "target": target}]}).encode(), {name: file})


def _check_names(study: Study, file: Path) -> None:
    try:
        spec = json.loads(study.spec)
    except (ValueError, RecursionError) as error:
        raise click.ClickException(f"{file} is not JSON: {error}. If it is data, give --target.") from None
    if not isinstance(spec, dict):
        raise click.ClickException(
            f"{file} is not a spec, which is a JSON object. If it is data, give --target."
        )
    named = [part["id"] for part in _parts_with_id(spec)]
    for name in study.files:
        if name not in named:
            raise click.UsageError(f"No dataset of {file} has the id {quote(name)}. {suggest(name, named)}")


def _parts_with_id(spec: dict[str, Any]) -> list[dict[str, Any]]:
    """The datasets and test files, with their shorthand written out. Whatever is amiss is the service's to refuse."""
    if not isinstance(spec.get("datasets"), list):
        return []
    spec["datasets"] = [{"id": it} if isinstance(it, str) else it for it in spec["datasets"]]
    datasets = [it for it in spec["datasets"] if isinstance(it, dict)]
    for dataset in datasets:
        if isinstance(dataset.get("test"), str):
            dataset["test"] = {"id": dataset["test"]}
    parts = [*datasets, *(it.get("test") for it in datasets)]
    return [it for it in parts if isinstance(it, dict) and isinstance(it.get("id"), str)]


def run_study(study: Study, url: str | None, report: Path | None, as_json: bool) -> int:
    """Gives the exit status."""
    # A CI job that is stopped gets SIGTERM, and should cancel too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _connected(url) as client:
            experiment = _run(client, _with_uploads(client, study))
            _show(client, experiment, as_json)
            if report:
                _save(client.report(experiment["id"]), report)
    except KeyboardInterrupt:
        return INTERRUPTED
    if experiment["status"] != "succeeded":
        cause = results.printable(experiment["error"] or "")
        click.echo(f"The experiment's status is {experiment['status']}. {cause}".strip(), err=True)
        return FAILED
    return NOT_MET if experiment.get("passed") is False else 0


@contextlib.contextmanager
def _connected(url: str | None) -> Iterator[Client]:
    if url is not None:
        yield Client(url, os.environ.get("FOLDWISE_API_KEY"))
    else:
        with own_service() as own:
            yield Client(own, use_proxies=False)


def _with_uploads(client: Client, study: Study) -> bytes:
    if not study.files:
        return study.spec
    spec = json.loads(study.spec)
    ids = {name: client.upload(file, name) for name, file in study.files.items()}
    for part in _parts_with_id(spec):
        part["id"] = ids.get(part["id"], part["id"])
    return json.dumps(spec).encode()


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


def _save(page: bytes, report: Path) -> None:
    try:
        report.write_bytes(page)
    except OSError as error:
        raise click.ClickException(f"{report} cannot be written: {error.strerror}.") from None
    click.echo(f"The report is in {report}.", err=True)
