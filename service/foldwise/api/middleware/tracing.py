"""Gives each request an id, a line in the log and a place in the request times."""

import logging
import re
import secrets
import time
from urllib.parse import quote

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise import logs
from foldwise.api import departures, problems

_USABLE_ID = re.compile(r"[\w.:-]{1,100}", re.ASCII)
_EXPERIMENT_PATH = re.compile(r"/v1/experiments/([0-9a-f]{16})\b")
_PROBES = frozenset({"/healthz", "/readyz", "/metrics"})
_LONGEST_PATH = 200

_log = logging.getLogger("foldwise.api")


class Tracing:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status, request_id = time.perf_counter(), 0, _request_id(scope)
        about = _EXPERIMENT_PATH.match(scope["path"])
        logs.request_id.set(request_id)
        logs.experiment_id.set(about and about[1])
        departures.client_messages.set(receive)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception:
            # An answer that has begun can only be broken off.
            if status:
                raise
            _log.exception("The request failed.")
            await problems.answer_failure()(scope, receive, send_with_id)
        finally:
            _record(scope, status, time.perf_counter() - began)


def _request_id(scope: Scope) -> str:
    given = Headers(scope=scope).get("x-request-id", "")
    return given if _USABLE_ID.fullmatch(given) else secrets.token_hex(8)


def _record(scope: Scope, status: int, seconds: float) -> None:
    """Log and time a request. Its query and headers are left out, since they may hold a key."""
    path = scope["path"]
    level = logging.DEBUG if path in _PROBES else logging.INFO
    _log.log(
        level, "%s %s %s in %.0f ms", scope["method"], quote(path[:_LONGEST_PATH]), status, seconds * 1000
    )
    # By the route's name, so that made-up paths add no series.
    route = getattr(scope.get("route"), "name", "none")
    scope["app"].state.services.request_seconds.labels(route, status).observe(seconds)
