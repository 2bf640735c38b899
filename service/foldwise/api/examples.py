"""Gives each answer in the OpenAPI document an example.

examples.json holds real answers, by their schema's name; `python -m tests.saved.remake` records them.
"""

from fnmatch import fnmatchcase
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
    413: "The body is past the limit of 4,194,304 bytes (max_spec_bytes). Send less.",
    503: "The database is down, busy or full. Try again shortly; /readyz says more.",
}
_NO_EXPERIMENT = 'There is no experiment with the id "5b1e0c77d2a94f30". GET /v1/experiments lists them.'
# These differ by route. The first pattern that matches "METHOD path" gives the example.
_DETAILS_BY_ROUTE = {
    404: {
        "* /v1/datasets/*": 'There is no dataset with the id "9f2c51d07a3be648". GET /v1/datasets lists them.',
        "GET */models/*": "The experiment has no final model 3. Its table `models` lists them.",
        "* /v1/experiments*": _NO_EXPERIMENT,
        "GET /v1/comparisons*": _NO_EXPERIMENT,
    },
    409: {
        "DELETE /v1/datasets/*": 'Experiments use this dataset, among them "5b1e0c77d2a94f30". Delete those first.',
        "POST /v1/experiments": 'The dataset "9f2c51d07a3be648" was deleted just now.',
        "GET /v1/comparisons*": "The two experiments do not have the same held-out rows, folds and targets.",
        "*": "The dataset was deleted just now.",
    },
    413: {
        "POST /v1/datasets": "The body is past the limit of 2,147,483,648 bytes (max_upload_bytes). Send less."
    },
}
_SPEC_FAULT = Fault("/models/0/kind", '"svn" is not a known kind. Did you mean "svm"?')
_UPLOAD_FAULT = Fault("", "The file has no rows of data.")


def add_to_openapi(openapi: dict[str, Any]) -> None:
    recorded = orjson.loads(files(__package__).joinpath("examples.json").read_bytes())
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            for status, answer in operation["responses"].items():
                for media_type, content in answer.get("content", {}).items():
                    if media_type == problems.MEDIA_TYPE:
                        content["example"] = _problem(int(status), f"{method.upper()} {path}", operation)
                    elif (name := schema_name(content)) in recorded:
                        content["example"] = recorded[name]


def schema_name(content: dict[str, Any]) -> str:
    return content.get("schema", {}).get("$ref", "").rpartition("/")[2]


def _problem(status: int, route: str, operation: dict[str, Any]) -> Any:
    if status == HTTPStatus.UNPROCESSABLE_ENTITY:
        fault = _choose_fault(operation)
        return orjson.loads(problems.problem(status, fault.detail, [fault]).body)
    own = (
        detail for pattern, detail in _DETAILS_BY_ROUTE.get(status, {}).items() if fnmatchcase(route, pattern)
    )
    detail = next(own, _DETAILS.get(status, f"{HTTPStatus(status).description}."))
    return orjson.loads(problems.problem(status, detail).body)


def _choose_fault(operation: dict[str, Any]) -> Fault:
    """Give a fault in what the route takes: a spec, a file, or only parameters."""
    if body := operation.get("requestBody"):
        return _SPEC_FAULT if "application/json" in body["content"] else _UPLOAD_FAULT
    return Fault("", "A parameter has a value that is not allowed.")
