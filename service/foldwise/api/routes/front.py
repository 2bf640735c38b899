"""The pages for a browser: the workbench, signing in, and the API docs. None fetches from another host."""

from typing import Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool

from foldwise.api.bodies import limited_stream
from foldwise.api.middleware.access import COOKIE, STATIC
from foldwise.api.pages import render_page, render_sign_in
from foldwise.api.services import AppServices, Services
from foldwise.store import keys, sessions

router = APIRouter(include_in_schema=False)

_MOST_FORM_BYTES = 4096


class _RevalidatedFiles(StaticFiles):
    """Files that a browser checks before each use, so that it never mixes the scripts of two versions."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


def install(app: FastAPI) -> None:
    app.include_router(router)
    app.mount(STATIC, _RevalidatedFiles(packages=[("foldwise.api", "static"), ("fastapi_offline", "static")]))


@router.get("/")
async def workbench(request: Request, services: AppServices) -> Response:
    """The frame of every screen. Its scripts read the query, and fill it from the public API."""
    if services.key_cache.requires_key and request.state.key is None:
        return render_sign_in(request, 200)
    return render_page(request, "workbench.html", key=request.state.key)


@router.get("/sign-in")
@router.get("/sign-out")
async def go_to_workbench() -> Response:
    return RedirectResponse("./", 303)


@router.post("/sign-in")
async def sign_in(request: Request, services: AppServices) -> Response:
    body = b"".join([piece async for piece in limited_stream(request, _MOST_FORM_BYTES, "a sign-in form")])
    form = dict(parse_qsl(body.decode(errors="replace")))
    address = form.get("address", "")
    key = services.key_cache.in_force.get(keys.digest(form.get("key", "").strip()))
    if key is None:
        problem = "The key is unknown or was revoked."
        return render_page(request, "sign_in.html", 401, address=address, problem=problem)
    token = await run_in_threadpool(_begin_session, services, key.sha256)
    # Behind a proxy that ends TLS, only the browser's Origin tells of it.
    is_secure = request.headers.get("origin", request.url.scheme).startswith("https")
    # After "./", no address can name another host.
    response, seconds = RedirectResponse(f"./{address}", 303), int(sessions.LIFETIME.total_seconds())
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
    # Back would otherwise show a report that the browser still holds.
    response.headers["Clear-Site-Data"] = '"cache"'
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
