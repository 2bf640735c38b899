"""What `foldwise run` was given: a spec with the files that it names, or one data file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from foldwise.refusal import quote, suggest


@dataclass(frozen=True)
class Study:
    spec: bytes
    files: Mapping[str, Path]  # By the ids that stand for them in the spec.
    read_options: Mapping[str, str]
    advice: Mapping[str, str]  # By the end of a fault's pointer: its remedy in the command's own terms.

    def spec_with(self, uploads: Mapping[str, str]) -> bytes:
        if not uploads:
            return self.spec
        spec = json.loads(self.spec)
        for part in _parts_with_id(spec):
            part["id"] = uploads.get(part["id"], part["id"])
        return json.dumps(spec).encode()

    def advice_on(self, pointers: Sequence[str]) -> list[str]:
        return [line for end, line in self.advice.items() if any(it.endswith(end) for it in pointers)]


def study_of(file: Path, target: str | None, data: Mapping[str, Path], options: Mapping[str, str]) -> Study:
    is_json = file.suffix.lower() == ".json"
    if is_json and target is None:
        if options and not data:
            raise click.UsageError("--read goes with a file to upload. Give --data, or a data file.")
        advice = {"/id": "To use a file, add --data ID=FILE. An earlier upload needs --url of its service."}
        study = Study(file.read_bytes(), data, options, advice)
        _check_names(study, file)
        return study
    if data:
        raise click.UsageError(
            "--data goes with a spec, and --target with a data file. Give one or the other."
        )
    name = click.format_filename(file.name)[:200]
    spec = json.dumps({"datasets": [{"id": name, "target": target}]}).encode()
    remedy = "--target COLUMN names the column of classes."
    if is_json:
        remedy += " It makes a .json file data; a spec names its target inside."
    return Study(spec, {name: file}, options, {"/target": remedy})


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
