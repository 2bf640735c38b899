"""Shows an error as a page, and not as JSON, to a person who opened its address in a browser."""

from http import HTTPStatus

import orjson
from fastapi import Request, Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.api import problems
from foldwise.api.pages import render_page, render_sign_in

# What browsers accept when they open an address. Some programs' libraries name text/html too, but not both.
_OF_BROWSERS = "text/html,application/xhtml+xml"


class ProblemPages:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not Headers(scope=scope).get("accept", "").startswith(_OF_BROWSERS):
            await self._app(scope, receive, send)
            return
        is_problem = False

        async def send_as_page(message: Message) -> None:
            nonlocal is_problem
            if message["type"] == "http.response.start":
                is_problem = Headers(raw=message["headers"]).get("content-type") == problems.MEDIA_TYPE
            if not is_problem:
                await send(message)
            elif message["type"] == "http.response.body":
                await _render(Request(scope), message["body"])(scope, receive, send)

        await self._app(scope, receive, send_as_page)


def _render(request: Request, body: bytes) -> Response:
    problem = orjson.loads(body)
    if problem["status"] == HTTPStatus.UNAUTHORIZED:
        return render_sign_in(request, problem["status"])
    return render_page(request, "problem.html", problem["status"], problem=problem)
