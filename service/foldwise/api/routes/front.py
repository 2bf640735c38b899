"""The pages for a browser: the front page, signing in, and the API docs. None fetches from another host."""

from typing import Annotated, Any
from urllib.parse import parse_qs

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

from foldwise.api.bodies import limited_stream
from foldwise.api.middleware.access import COOKIE, STATIC
from foldwise.api.services import AppServices, Services
from foldwise.report.templating import render
from foldwise.store import datasets, experiments, keys, sessions
from foldwise.store.status import ACTIVE

router = APIRouter(include_in_schema=False)

Before = Annotated[int | None, Query(ge=0, lt=2**63)]

_LISTED = 20
_MOST_FORM_BYTES = 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
    "style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
}


def install(app: FastAPI) -> None:
    app.include_router(router)
    app.mount(STATIC, StaticFiles(packages=[("foldwise.api", "static"), ("fastapi_offline", "static")]))


@router.get("/")
def front_page(request: Request, services: AppServices, before: Before = None) -> Response:
    if services.key_cache.requires_key and request.state.key is None:
        return _page("sign_in.html", problem=None)
    with services.database.read() as connection:
        uploads = [row for row in datasets.newest_first(connection, None, _LISTED) if not row.builtin]
        choices = [*uploads, *datasets.builtins(connection)]
        return _page("front.html", datasets=choices, **_listing(request, connection, before))


@router.get("/experiments.html")
def list_on_front_page(request: Request, services: AppServices, before: Before = None) -> Response:
    with services.database.read() as connection:
        return _page("experiments.html", **_listing(request, connection, before))


def _listing(request: Request, connection: Connection, before: int | None) -> dict[str, Any]:
    found, key = experiments.newest_first(connection, before, _LISTED + 1), request.state.key
    return {
        "experiments": found[:_LISTED],
        "older": len(found) > _LISTED,
        "names": experiments.dataset_names(connection, [experiment.number for experiment in found]),
        "active": ACTIVE,
        "key": key,
        "may_write": key is None or not key.read_only,
    }


@router.post("/sign-in")
async def sign_in(request: Request, services: AppServices) -> Response:
    body = b"".join([piece async for piece in limited_stream(request, _MOST_FORM_BYTES, "a sign-in form")])
    presented = parse_qs(body.decode(errors="replace")).get("key", [""])[0].strip()
    key = services.key_cache.in_force.get(keys.digest(presented))
    if key is None:
        return _page("sign_in.html", 401, problem="The key is unknown or was revoked.")
    token = await run_in_threadpool(_begin_session, services, key.sha256)
    # Behind a proxy that ends TLS, only the browser's Origin tells of it.
    is_secure = request.headers.get("origin", request.url.scheme).startswith("https")
    response, seconds = RedirectResponse("./", 303), int(sessions.LIFETIME.total_seconds())
    response.set_cookie(COOKIE, token, seconds, secure=is_secure, httponly=True, samesite="strict")
    return response


def _begin_session(services: Services, key_sha256: str) -> str:
    with services.database.write() as connection:
        return sessions.begin(connection, key_sha256)


@router.post("/sign-out")
def sign_out(request: Request, services: AppServices) -> Response:
    if request.state.key:
        with services.database.write() as connection:
            sessions.end(connection, request.cookies.get(COOKIE, ""))
    response = RedirectResponse("./", 303)
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")
    return response


@router.get("/docs")
async def api_docs() -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="Foldwise API",
        swagger_js_url=f".{STATIC}/swagger-ui-bundle.js",
        swagger_css_url=f".{STATIC}/swagger-ui.css",
        swagger_favicon_url="data:,",
        # Else its badge sends the address of the document to a public validator.
        swagger_ui_parameters={"validatorUrl": None},
    )


def _page(template: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(render(template, **values), status, _HEADERS)
