"""The HTTP API. A request outlasts a short outage, and a problem document becomes an error."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from foldwise_client.errors import Fault, FoldwiseError, NotFoldwise, Refused, Unavailable
from foldwise_client.service import Json

T = TypeVar("T")

OUTAGE_SECONDS = 60
_CONNECT_SECONDS = 10
_POLL_SECONDS = 60
_RETRY_SECONDS = 1
_CHUNK_BYTES = 2**20
_BUSY = (429, 502, 503, 504)
_JSON = {"Content-Type": "application/json"}


def open_session(url: str, key: str | None = None, use_proxies: bool = True) -> httpx.Client:
    """Connections to the service at `url`, which send the key with each request."""
    key = (key or "").strip()
    # Checked here, since the error of a bad header would quote the key.
    if not (key.isascii() and key.isprintable()):
        raise ValueError("The key is malformed. Copy it as `foldwise keys create` printed it.")
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError("The URL should start with http:// or https://, as in http://127.0.0.1:8000.")
    try:
        return httpx.Client(
            base_url=url.rstrip("/").removesuffix("/v1"),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            trust_env=use_proxies,
        )
    except (httpx.InvalidURL, UnicodeError):
        raise ValueError("The URL is malformed. It should be like http://127.0.0.1:8000.") from None


class HttpService:
    """A `Service` behind a URL."""

    def __init__(self, session: httpx.Client, outage_seconds: float = OUTAGE_SECONDS) -> None:
        self._session = session
        self._outage_seconds = outage_seconds
        self._has_answered = False

    def upload(self, file: Path, options: Mapping[str, Any]) -> Json:
        def once() -> Json:
            with file.open("rb") as opened:
                # httpx would announce a pipe's size as 0.
                content = opened if file.is_file() else iter(partial(opened.read, _CHUNK_BYTES), b"")
                return self._ask_once("POST", "/v1/datasets", content=content, params=_to_query(options))

        # A pipe can be read only once.
        return self._outlast_outage(once) if file.is_file() else once()

    def plan(self, spec: bytes) -> Json:
        return self._ask("POST", "/v1/plans", content=spec, headers=_JSON)

    def save_folds(self, spec: bytes, file: Path) -> None:
        self._save(file, "POST", "/v1/plans/folds.parquet?actual=true", content=spec, headers=_JSON)

    def submit(self, spec: bytes, idempotency_key: str) -> Json:
        headers = {**_JSON, "Idempotency-Key": idempotency_key}
        return self._ask("POST", "/v1/experiments", content=spec, headers=headers)

    def poll(self, experiment_id: str, wait: int = 0) -> Json:
        headers = {"Prefer": f"wait={wait}"}
        return self._ask("GET", _locate(experiment_id), headers=headers, timeout=wait + _POLL_SECONDS)

    def cancel(self, experiment_id: str) -> None:
        self._ask_once("POST", f"{_locate(experiment_id)}/cancel", timeout=_CONNECT_SECONDS)

    def read_items(self, experiment_id: str, table: str, filters: Mapping[str, Any]) -> list[Json]:
        return self.read_pages(f"{_locate(experiment_id)}/{table}", filters)

    def compare(self, experiment_id: str, other_id: str, filters: Mapping[str, Any]) -> list[Json]:
        both = {"experiment": experiment_id, "other_experiment": other_id}
        return self.read_pages("/v1/comparisons", {**both, **filters})

    def read_pages(self, path: str, query: Mapping[str, Any]) -> list[Json]:
        """The items of all pages of a list."""
        page = self._ask("GET", path, params=_to_query(query) or None)
        items = page["items"]
        while page["next"]:
            # Only the query: behind a proxy, `next` may name another scheme or host, and the key goes along.
            page = self._ask("GET", path, params=httpx.URL(page["next"]).params)
            items += page["items"]
        return items

    def save_result(self, experiment_id: str, name: str, file: Path, filters: Mapping[str, Any]) -> None:
        self._save(file, "GET", f"{_locate(experiment_id)}/{name}", params=_to_query(filters))

    def save_dataset(self, dataset_id: str, file: Path) -> None:
        self._save(file, "GET", f"/v1/datasets/{quote(dataset_id, safe='')}.parquet")

    def _save(self, file: Path, method: str, path: str, **options: Any) -> None:
        """Save an answer in a file, which is opened only for a good answer and is never left half written."""

        def once() -> None:
            with self._stream(method, path, **options) as response, file.open("wb") as copy:
                try:
                    copy.writelines(response.iter_bytes())
                except BaseException:
                    if file.is_file():
                        # Windows deletes no open file.
                        copy.close()
                        file.unlink()
                    raise

        self._outlast_outage(once)

    def _ask(self, method: str, path: str, **options: Any) -> Json:
        return self._outlast_outage(partial(self._ask_once, method, path, **options))

    def _ask_once(self, method: str, path: str, **options: Any) -> Json:
        with self._stream(method, path, **options) as response:
            response.read()
        if _media_type(response) != "application/json":
            raise _make_error(response)
        self._has_answered = True
        return response.json()

    @contextmanager
    def _stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._session.stream(method, path, **options) as response:
                if not response.is_success:
                    response.read()
                    raise _make_error(response)
                yield response
        except httpx.TransportError as error:
            raise Unavailable(f"Foldwise does not answer at {self._session.base_url}: {error}") from None

    def _outlast_outage(self, request: Callable[[], T]) -> T:
        """Repeat a request while the service is unavailable, since an experiment outlives a restart."""
        deadline = None
        while True:
            try:
                return request()
            except Unavailable as error:
                deadline = deadline or time.monotonic() + self._outage_seconds
                # Where nothing has ever answered, the URL is more likely wrong than the service restarting.
                if time.monotonic() >= deadline or not (self._has_answered or error.status):
                    raise
            time.sleep(_RETRY_SECONDS)


def _locate(experiment_id: str) -> str:
    return f"/v1/experiments/{quote(experiment_id, safe='')}"


def _to_query(options: Mapping[str, Any]) -> Json:
    return {name: value for name, value in options.items() if value is not None}


def _media_type(response: httpx.Response) -> str:
    return response.headers.get("content-type", "").partition(";")[0]


def _make_error(response: httpx.Response) -> FoldwiseError:
    status = response.status_code
    problem = response.json() if _media_type(response) == "application/problem+json" else {}
    strange = f"{response.url} answers {status} {response.reason_phrase}, and not as Foldwise does."
    if status in _BUSY:
        return Unavailable(problem.get("detail", strange), status)
    if "detail" not in problem:
        return NotFoldwise(strange)
    faults = [Fault(fault["pointer"], fault["detail"]) for fault in problem.get("errors", [])]
    return Refused(problem["detail"], status, faults)
