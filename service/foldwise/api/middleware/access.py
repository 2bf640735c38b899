"""Who may ask what. Until a key has been made, programs on this machine may; from then on, keys decide."""

import asyncio
import re
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.api import problems
from foldwise.refusal import Refusal, quote
from foldwise.store import keys, sessions
from foldwise.store.database import UNAVAILABLE, AnyRow, Database

COOKIE = "foldwise_session"
STATIC = "/static"

# These answer without a key too, but only with the form for signing in.
_SIGN_IN_PATHS = frozenset({"/", "/sign-in", "/sign-out"})
_OPEN_PATHS = frozenset({"/healthz", "/readyz", "/docs", "/openapi.json"})
_READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_TIMEOUT_SECONDS = 5


class KeyCache:
    """The keys as they were a moment ago, so that most requests cost no query."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._read_at = float("-inf")
        self._reading: asyncio.Future[None] | None = None
        self.requires_key = False
        self.in_force: Mapping[str, AnyRow] = {}

    async def refresh(self) -> None:
        """Read the keys again if they are stale.

        It times out on a database that does not answer, so that the request gets a 503 before it takes a thread.
        """
        oldest = time.monotonic() - keys.CACHE_SECONDS
        while self._read_at < oldest:
            if self._reading is None or self._reading.done():
                self._reading = asyncio.ensure_future(asyncio.to_thread(self._read))
            await asyncio.wait_for(asyncio.shield(self._reading), _TIMEOUT_SECONDS)

    async def find_by_session(self, token: str) -> AnyRow | None:
        sha256 = await asyncio.wait_for(asyncio.to_thread(self._read_session, token), _TIMEOUT_SECONDS)
        return self.in_force.get(sha256 or "")

    def _read_session(self, token: str) -> str | None:
        with self._database.read() as connection:
            return sessions.find_key(connection, token)

    def _read(self) -> None:
        began = time.monotonic()
        with self._database.read() as connection:
            made = keys.list_all(connection)
        self.in_force = {key.sha256: key for key in made if key.revoked_at is None}
        self.requires_key |= bool(made)
        self._read_at = began


class AccessControl:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http":
            try:
                await _check(Request(scope), scope["app"].state.services.key_cache)
            except Refusal as refusal:
                answer = problems.answer_refusal(refusal)
            except (*UNAVAILABLE, TimeoutError) as error:
                answer = problems.answer_outage(error)
            if COOKIE in Request(scope).cookies and not scope["path"].startswith(f"{STATIC}/"):
                send = partial(_send_unstored, send)
        await answer(scope, receive, send)


async def _send_unstored(send: Send, message: Message) -> None:
    """Keep an answer out of the browser's cache, from which Back would show it after signing out."""
    if message["type"] == "http.response.start":
        MutableHeaders(scope=message)["Cache-Control"] = "no-store"
    await send(message)


async def _check(request: Request, key_cache: KeyCache) -> None:
    path, request.state.key = request.scope["path"], None
    is_open = path in _OPEN_PATHS or (path.startswith(f"{STATIC}/") and path.count("/") == 2)
    # Health checks must not wait for the database.
    if is_open and (key_cache.requires_key or _is_to_loopback(request)):
        return
    await key_cache.refresh()
    if not key_cache.requires_key:
        _check_local(request)
    elif path in _SIGN_IN_PATHS:
        _check_own_site(request)
        request.state.key = await _session_key(request, key_cache)
    elif not is_open:
        request.state.key = await _authenticate(request, key_cache)
        _check_rights(request, request.state.key)


def _check_local(request: Request) -> None:
    """Refuse other hosts and sites: any web page can make the user's browser send requests to localhost."""
    if not _is_to_loopback(request):
        raise Refusal(
            f"The Host {quote(request.headers.get('host', ''))} is refused: until a key has been made, Foldwise "
            "answers only as localhost. Use that name, or run `foldwise keys create NAME`.",
            403,
        )
    _check_own_site(request)


def _check_own_site(request: Request) -> None:
    if request.method not in _READ_METHODS and _is_cross_site(request):
        raise Refusal(
            "A page of another site cannot write here. Send the request from a program, or from /docs.", 403
        )


def _is_to_loopback(request: Request) -> bool:
    return bool(_LOOPBACK_HOST.fullmatch(request.headers.get("host", "")))


def _is_cross_site(request: Request) -> bool:
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    is_own_origin = origin is None or origin.partition("://")[2] == request.headers.get("host")
    return not is_own_origin or site not in (None, "same-origin", "none")


async def _session_key(request: Request, key_cache: KeyCache) -> AnyRow | None:
    token = request.cookies.get(COOKIE)
    return await key_cache.find_by_session(token) if token else None


async def _authenticate(request: Request, key_cache: KeyCache) -> AnyRow:
    presented = _presented_key(request)
    if not presented and (key := await _session_key(request, key_cache)):
        # SameSite lets the cookie go with requests from other ports and subdomains.
        _check_own_site(request)
        return key
    if not presented:
        raise Refusal(
            "A key is needed. Send it as `Authorization: Bearer KEY`, or in a browser sign in at /. "
            "`foldwise keys create NAME` makes one.",
            401,
        )
    key = key_cache.in_force.get(keys.digest(presented))
    if key is None:
        raise Refusal("The key is unknown or was revoked. `foldwise keys create NAME` makes another.", 401)
    return key


def _check_rights(request: Request, key: AnyRow) -> None:
    if key.read_only and request.method not in _READ_METHODS:
        raise Refusal(f"The key {quote(key.name)} is read-only. Use one made without --read-only.", 403)


def _presented_key(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


def add_to_openapi(openapi: dict[str, Any]) -> None:
    openapi["components"]["securitySchemes"] = {
        "key": {"type": "http", "scheme": "bearer", "description": "Needed once a key has been made."}
    }
    refusals = {str(status): answer for status, answer in problems.documented(401, 403).items()}
    for path in openapi["paths"].keys() - _OPEN_PATHS:
        for operation in openapi["paths"][path].values():
            operation["security"] = [{"key": []}, {}]
            operation["responses"] |= refusals
