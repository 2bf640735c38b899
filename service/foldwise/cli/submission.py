"""What `foldwise run` was given: a spec or a saved experiment with the files that it names, or one data file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import click

from foldwise.refusal import quote, suggest
from foldwise_client.saving import list_tables

# A saved table has been read once, and is to stay as it is.
_AS_SAVED = {"as_written": "true", "keep_empty_rows": "true"}
_ADVICE_ON_IDS = {"/id": "To use a file, add --data ID=FILE. An earlier upload needs --url of its service."}


class File(NamedTuple):
    path: Path
    read_options: Mapping[str, str]


@dataclass(frozen=True)
class Submission:
    spec: bytes
    files: Mapping[str, File]  # By the ids that stand for them in the spec.
    advice: Mapping[str, str]  # By the end of a fault's pointer: its remedy in the command's own terms.

    def spec_with(self, uploads: Mapping[str, str]) -> bytes:
        """The spec, with each file's name replaced by the id of its upload."""
        if not uploads:
            return self.spec
        spec = json.loads(self.spec)
        for entry in list_tables(spec):
            entry["id"] = uploads.get(entry["id"], entry["id"])
        return json.dumps(spec).encode()

    def advice_on(self, pointers: Sequence[str]) -> list[str]:
        return [
            line for end, line in self.advice.items() if any(pointer.endswith(end) for pointer in pointers)
        ]


def read_submission(
    file: Path, fields: Mapping[str, str], data: Mapping[str, Path], options: Mapping[str, str]
) -> Submission:
    """`fields` are those of the dataset that the command's options set, such as its target."""
    is_json = file.suffix.lower() == ".json"
    if is_json and "target" not in fields:
        if fields:
            raise click.UsageError(
                f"--{min(fields)} goes with a data file. A spec names it inside each dataset."
            )
        if options and not data:
            raise click.UsageError("--read goes with a file to upload. Give --data, or a data file.")
        return _read_spec(file, {name: File(path, options) for name, path in data.items()})
    if data:
        raise click.UsageError(
            "--data goes with a spec, and --target with a data file. Give one or the other."
        )
    name = click.format_filename(file.name)[:200]
    advice = {
        "/target": "--target COLUMN names the column to predict, and --task says what it holds.",
        "/task": "--task is classification or regression.",
        "/weight": "--weight COLUMN names the column of row weights.",
    }
    if is_json:
        advice["/target"] += " --target makes a .json file data; a spec names its target inside."
    return Submission(
        json.dumps({"datasets": [{"id": name, **fields}]}).encode(), {name: File(file, options)}, advice
    )


def _read_spec(file: Path, given: Mapping[str, File]) -> Submission:
    text = file.read_bytes()
    try:
        spec = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise click.ClickException(f"{file} is not JSON: {error}. If it is data, give --target.") from None
    if not isinstance(spec, dict):
        raise click.ClickException(
            f"{file} is not a spec, which is a JSON object. If it is data, give --target."
        )
    saved: dict[str, File] = {}
    if "datasets" not in spec and isinstance(spec.get("spec"), dict):
        spec = spec["spec"]
        saved = _find_saved_tables(spec, file.parent, given)
        text = json.dumps(spec).encode()
    named = [entry["id"] for entry in list_tables(spec)]
    for name in given:
        if name not in named:
            raise click.UsageError(f"No dataset of {file} has the id {quote(name)}. {suggest(name, named)}")
    return Submission(text, {**saved, **given}, _ADVICE_ON_IDS)


def _find_saved_tables(spec: dict[str, Any], folder: Path, given: Mapping[str, File]) -> dict[str, File]:
    """The files that --save left beside an experiment. A table whose name --data gives takes that name as its id."""
    beside = {path.stem: path for path in folder.glob("*.parquet")}
    tables = list_tables(spec)
    for table in tables:
        if isinstance(table.get("name"), str) and table["name"] in given:
            table["id"] = table["name"]
    stale = [table for table in tables if table.get("kind") == "predictions" and table["id"] not in given]
    if stale and any(table["id"] in given for table in tables if "kind" not in table):
        raise click.UsageError(
            f"{quote(stale[0].get('name'))} was fitted outside Foldwise, and its saved predictions are of the old "
            "data. Give new ones with --data MODEL=FILE, or evaluate it again from Python."
        )
    return {table["id"]: File(beside[table["id"]], _AS_SAVED) for table in tables if table["id"] in beside}
