"""Gives each answer in the OpenAPI document an example.

examples.json holds real answers, by their schema's name; `python -m tests.saved.remake` records them.
"""

from http import HTTPStatus
from importlib.resources import files
from typing import Any

import orjson

from foldwise.api import problems
from foldwise.refusal import Fault

_DETAILS = {
    400: "The connection closed before the whole body had come.",
    401: "The key is unknown or was revoked. `foldwise keys create NAME` makes another.",
    403: 'The key "dashboard" is read-only. Use one made without --read-only.',
    404: 'There is no dataset with the id "9f2c51d07a3be648". GET /v1/datasets lists them.',
    409: 'Experiments use this dataset, among them "5b1e0c77d2a94f30". Delete those first.',
    413: "The body is past the limit of 4,194,304 bytes (max_spec_bytes). Send less.",
    422: '"svn" is not a known kind. Did you mean "svm"?',
    503: "The database is down, busy or full. Try again shortly; /readyz says more.",
}


def add_to_openapi(openapi: dict[str, Any]) -> None:
    recorded = orjson.loads(files(__package__).joinpath("examples.json").read_bytes())
    operations = (operation for path in openapi["paths"].values() for operation in path.values())
    for status, answer in (entry for operation in operations for entry in operation["responses"].items()):
        for media_type, content in answer.get("content", {}).items():
            if media_type == problems.MEDIA_TYPE:
                content["example"] = _problem(int(status))
            elif (name := schema_name(content)) in recorded:
                content["example"] = recorded[name]


def schema_name(content: dict[str, Any]) -> str:
    return content.get("schema", {}).get("$ref", "").rpartition("/")[2]


def _problem(status: int) -> Any:
    detail = _DETAILS.get(status, f"{HTTPStatus(status).description}.")
    return orjson.loads(problems.problem(status, detail, [Fault("/models/0/kind", detail)]).body)
