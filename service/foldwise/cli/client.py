"""The HTTP API as `foldwise run` calls it. Whatever goes wrong becomes a few plain lines."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click
import httpx

from foldwise.cli.results import printable

T = TypeVar("T")

_CONNECT_SECONDS = 10
_OUTAGE_SECONDS = 60
_CHUNK_BYTES = 2**20
_REMEDIES = {
    401: "\n`foldwise run` takes it from FOLDWISE_API_KEY.",
    404: "\n--url takes the address of the service itself, as `foldwise serve` prints it.",
}


class Unavailable(click.ClickException):
    """The service is down or busy, and a later try may work."""


class Refused(click.ClickException):
    """The service has read a file or a spec, and found faults in it."""

    def __init__(self, faults: list[dict[str, str]]) -> None:
        lines = (f"{fault['pointer']}: {fault['detail']}".removeprefix(": ") for fault in faults)
        super().__init__("\n".join(map(printable, lines)))
        self.pointers = [fault["pointer"] for fault in faults]


class Client:
    def __init__(self, url: str, key: str | None = None, use_proxies: bool = True) -> None:
        try:
            self._http = httpx.Client(
                base_url=url.rstrip("/").removesuffix("/v1"),
                headers={"Authorization": f"Bearer {key.strip()}"} if key else {},
                timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
                trust_env=use_proxies,
            )
        except (httpx.InvalidURL, UnicodeError):
            raise click.UsageError("--url or FOLDWISE_API_KEY is malformed.") from None

    def upload(self, file: Path, query: Mapping[str, str]) -> dict[str, Any]:
        with file.open("rb") as opened:
            # httpx would announce a pipe's size as 0.
            content = opened if file.is_file() else iter(partial(opened.read, _CHUNK_BYTES), b"")
            return self._send("POST", "/v1/datasets", content=content, params=query).json()

    def submit(self, spec: bytes, idempotency_key: str) -> dict[str, Any]:
        headers = {"Content-Type": "application/json", "Idempotency-Key": idempotency_key}
        return self._send("POST", "/v1/experiments", content=spec, headers=headers).json()

    def cancel(self, experiment_id: str) -> None:
        self._send("POST", f"/v1/experiments/{experiment_id}/cancel", timeout=_CONNECT_SECONDS)

    def poll(self, experiment_id: str) -> dict[str, Any]:
        return self._read(experiment_id, headers={"Prefer": "wait=1"}, timeout=_OUTAGE_SECONDS).json()

    def table(self, experiment_id: str, name: str) -> list[dict[str, Any]]:
        page = self._read(f"{experiment_id}/{name}").json()
        items = page["items"]
        while page["next"]:
            # Only the query: behind a proxy, `next` may name another scheme or host, and the key goes along.
            page = self._read(f"{experiment_id}/{name}", params=httpx.URL(page["next"]).params).json()
            items += page["items"]
        return items

    def has_rows(self, experiment_id: str, name: str) -> bool:
        return bool(self._read(f"{experiment_id}/{name}", params={"limit": 1}).json()["items"])

    def download(self, path: str, file: Path) -> None:
        """Save an answer in a file, which is opened only for a good answer and is never left half written."""

        def once() -> None:
            with self._stream("GET", path) as response, file.open("wb") as copy:
                try:
                    copy.writelines(response.iter_bytes())
                except BaseException:
                    if file.is_file():
                        file.unlink()
                    raise

        _retry_during_outage(once)

    def _read(self, path: str, **options: Any) -> httpx.Response:
        return _retry_during_outage(partial(self._send, "GET", f"/v1/experiments/{path}", **options))

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self._stream(method, path, **options) as response:
            response.read()
        return response

    @contextmanager
    def _stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if not (
                    response.is_success and (method == "GET" or _media_type(response) == "application/json")
                ):
                    response.read()
                    raise _make_error(response)
                yield response
        except httpx.LocalProtocolError:
            # Its message would quote the header.
            raise click.UsageError("FOLDWISE_API_KEY is malformed.") from None
        except httpx.TransportError as error:
            raise Unavailable(
                f"Foldwise does not answer at {self._http.base_url}: {error}\n"
                "Check that `foldwise serve` runs there, or leave out --url."
            ) from None


def _retry_during_outage(read: Callable[[], T]) -> T:
    """Repeat a read while the service is unavailable, since an experiment outlives a restart."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return read()
        except Unavailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)


def _media_type(response: httpx.Response) -> str:
    return response.headers.get("content-type", "").partition(";")[0]


def _make_error(response: httpx.Response) -> click.ClickException:
    error = Unavailable if response.status_code in (429, 502, 503, 504) else click.ClickException
    problem = response.json() if _media_type(response) == "application/problem+json" else {}
    if "errors" in problem:
        return Refused(problem["errors"])
    if "detail" not in problem:
        answer = f"{response.status_code} {printable(response.reason_phrase)}"
        return error(f"{response.url} answers {answer}, and not as Foldwise does. Check --url.")
    remedy = _REMEDIES.get(response.status_code, "") if response.request.method == "POST" else ""
    return error(printable(problem["detail"]) + remedy)
