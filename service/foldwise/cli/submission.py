"""What `foldwise run` was given: a spec with the files that it names, or one data file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from foldwise.refusal import quote, suggest


@dataclass(frozen=True)
class Submission:
    spec: bytes
    files: Mapping[str, Path]  # By the ids that stand for them in the spec.
    read_options: Mapping[str, str]
    advice: Mapping[str, str]  # By the end of a fault's pointer: its remedy in the command's own terms.

    def spec_with(self, uploads: Mapping[str, str]) -> bytes:
        """The spec, with each file's name replaced by the id of its upload."""
        if not uploads:
            return self.spec
        spec = json.loads(self.spec)
        for entry in _dataset_entries(spec):
            entry["id"] = uploads.get(entry["id"], entry["id"])
        return json.dumps(spec).encode()

    def advice_on(self, pointers: Sequence[str]) -> list[str]:
        return [
            line for end, line in self.advice.items() if any(pointer.endswith(end) for pointer in pointers)
        ]


def read_submission(
    file: Path, target: str | None, data: Mapping[str, Path], options: Mapping[str, str]
) -> Submission:
    is_json = file.suffix.lower() == ".json"
    if is_json and target is None:
        if options and not data:
            raise click.UsageError("--read goes with a file to upload. Give --data, or a data file.")
        advice = {"/id": "To use a file, add --data ID=FILE. An earlier upload needs --url of its service."}
        submission = Submission(file.read_bytes(), data, options, advice)
        _check_names(submission, file)
        return submission
    if data:
        raise click.UsageError(
            "--data goes with a spec, and --target with a data file. Give one or the other."
        )
    name = click.format_filename(file.name)[:200]
    spec = json.dumps({"datasets": [{"id": name, "target": target}]}).encode()
    remedy = "--target COLUMN names the column of classes."
    if is_json:
        remedy += " It makes a .json file data; a spec names its target inside."
    return Submission(spec, {name: file}, options, {"/target": remedy})


def _check_names(submission: Submission, file: Path) -> None:
    try:
        spec = json.loads(submission.spec)
    except (ValueError, RecursionError) as error:
        raise click.ClickException(f"{file} is not JSON: {error}. If it is data, give --target.") from None
    if not isinstance(spec, dict):
        raise click.ClickException(
            f"{file} is not a spec, which is a JSON object. If it is data, give --target."
        )
    named = [entry["id"] for entry in _dataset_entries(spec)]
    for name in submission.files:
        if name not in named:
            raise click.UsageError(f"No dataset of {file} has the id {quote(name)}. {suggest(name, named)}")


def _dataset_entries(spec: dict[str, Any]) -> list[dict[str, Any]]:
    """The spec's datasets and test files, with their shorthand written out in place.

    Malformed ones are skipped, for the service to refuse.
    """
    if not isinstance(spec.get("datasets"), list):
        return []
    spec["datasets"] = [{"id": entry} if isinstance(entry, str) else entry for entry in spec["datasets"]]
    datasets = [entry for entry in spec["datasets"] if isinstance(entry, dict)]
    for dataset in datasets:
        if isinstance(dataset.get("test"), str):
            dataset["test"] = {"id": dataset["test"]}
    entries = [*datasets, *(entry.get("test") for entry in datasets)]
    return [entry for entry in entries if isinstance(entry, dict) and isinstance(entry.get("id"), str)]
