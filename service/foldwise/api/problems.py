"""Every error is a problem document (RFC 9457), the framework's own too."""

import errno
import logging
import re
from collections.abc import Mapping, Sequence
from http import HTTPMethod, HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from foldwise.api.answers import Json
from foldwise.refusal import Fault, Refusal, quote, suggest
from foldwise.spec.faults import describe
from foldwise.store.database import UNAVAILABLE, DiskFull

MEDIA_TYPE = "application/problem+json"
_MOST_FAULTS = 100
_MOST_ROUTES = 30
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}

_log = logging.getLogger(__name__)


class ProblemError(BaseModel):
    pointer: str = Field(
        description="A JSON pointer into the spec; for a parameter, /query/NAME or /header/NAME.",
        examples=["/models/1/params/n_neighbors"],
    )
    detail: str = Field(examples=["0 is not allowed. It should be a whole number from 1."])
    suggestion: Any = Field(
        default=None, description="If present, a value for `pointer` that would probably mend it."
    )


class Problem(BaseModel):
    type: str = Field(examples=["about:blank"])
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str
    errors: list[ProblemError] = Field(default=[], description="Each fault of a 422.")


def problem(
    status: int, detail: str, faults: Sequence[Fault] = (), headers: Mapping[str, str] | None = None
) -> Response:
    body: dict[str, Any] = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    body["detail"] = detail.encode(errors="replace").decode()
    if status == HTTPStatus.UNPROCESSABLE_ENTITY:
        body["errors"] = [
            {name: value for name, value in vars(fault).items() if value is not None}
            for fault in faults[:_MOST_FAULTS] or [Fault("", body["detail"])]
        ]
    return Json(body, status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI responses of a route that can answer with these error statuses."""
    schema = {"$ref": "#/components/schemas/Problem"}
    return {
        status: {"description": HTTPStatus(status).phrase, "content": {MEDIA_TYPE: {"schema": schema}}}
        for status in statuses
    }


def install(app: FastAPI) -> None:
    app.exception_handler(Refusal)(_on_refusal)
    app.exception_handler(HTTPException)(_on_http_error)
    app.exception_handler(RequestValidationError)(_on_bad_parameters)
    app.exception_handler(ClientDisconnect)(_on_disconnect)
    for error in (*UNAVAILABLE, OSError):
        app.exception_handler(error)(_on_outage)


def answer_refusal(refusal: Refusal) -> Response:
    return problem(refusal.status, refusal.detail, refusal.faults, _HEADERS.get(refusal.status))


def answer_outage(error: Exception) -> Response:
    _log.warning("Unavailable: %s", str(error) or "the database does not answer")
    return answer_refusal(Refusal(_explain_outage(error), 503))


def _explain_outage(error: Exception) -> str:
    if isinstance(error, DiskFull) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full, or too full for this request. Delete experiments or datasets, or free space on it."
    if not isinstance(error, OSError) or isinstance(error, TimeoutError):
        return "The database is down, busy or full. Try again shortly; /readyz says more."
    if error.errno in (errno.EMFILE, errno.ENFILE):
        return "The service has too many open files and connections. Try again shortly, or raise its `ulimit -n`."
    if error.errno in (errno.ENOMEM, errno.EAGAIN):
        return "The machine is out of memory or processes. Try again shortly."
    return "The disk cannot be written. Try again shortly; /readyz says more."


def answer_failure() -> Response:
    return problem(500, "Foldwise failed on this request. Its log has the cause, under this X-Request-ID.")


async def _on_refusal(_request: Request, refusal: Refusal) -> Response:
    return answer_refusal(refusal)


async def _on_http_error(request: Request, error: HTTPException) -> Response:
    if error.status_code == HTTPStatus.NOT_FOUND:
        return problem(404, f"There is nothing at {quote(request.scope['path'])}. {_nearest_route(request)}")
    if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
        allowed = ", ".join(_find_methods(request))
        return problem(
            405, f"{request.method} is not allowed here. Use {allowed}.", headers={"Allow": allowed}
        )
    return problem(error.status_code, error.detail, headers=error.headers)


def _find_methods(request: Request) -> list[str]:
    """The methods of all routes at the request's path. The framework names only those of the first."""
    asked = {"type": "http", "path": request.scope["path"]}
    return [
        method
        for method in HTTPMethod
        if any(route.matches(asked | {"method": method})[0] is Match.FULL for route in request.app.routes)
    ]


def _nearest_route(request: Request) -> str:
    start, _, last = request.scope["path"].rstrip("/").rpartition("/")
    template = re.sub(r"^(/v1/\w+)/[^/]+", r"\1/{id}", start)
    routes = (path.rpartition("/") for path in dict.fromkeys(request.app.state.paths))
    names = [
        name
        for parent, _, name in routes
        if parent == template and not re.search(r"\{|\.(csv|parquet)", name)
    ]
    if "confusion" in last and "classes" in names:
        return 'The table "classes" holds the confusion matrix.'
    if last == "leaderboard" and "summary" in names:
        return (
            'The table "summary" holds the leaderboard, and "leaderboard.md" and "leaderboard.tex" print it.'
        )
    return suggest(last, names, most=_MOST_ROUTES) if last and names else "/docs lists the routes."


async def _on_bad_parameters(request: Request, invalid: RequestValidationError) -> Response:
    faults = []
    for error in invalid.errors():
        place, name = (*error["loc"], "")[:2]
        if error["type"] == "extra_forbidden":
            detail = f"{quote(name)} is not a parameter here. {suggest(name, _query_names(request))}"
        else:
            detail = f"{name}: {describe(error)}"
        faults.append(Fault(f"/{place}/{name}", detail))
    return await _on_refusal(request, Refusal.of(faults))


def _query_names(request: Request) -> list[str]:
    """The route's query parameters. Routes take their query as one model, which lets them refuse unknown names."""
    models = (parameter.field_info.annotation for parameter in request.scope["route"].dependant.query_params)
    return [name for model in models for name in model.model_fields]


async def _on_disconnect(_request: Request, _error: ClientDisconnect) -> Response:
    return problem(400, "The connection closed before the request was served.")


async def _on_outage(_request: Request, error: Exception) -> Response:
    return answer_outage(error)


def add_to_openapi(openapi: dict[str, Any]) -> None:
    """Add the schema of a problem by hand, since FastAPI can attach a model only to application/json."""
    schema = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
    openapi["components"]["schemas"] |= {**schema.pop("$defs"), "Problem": schema}
