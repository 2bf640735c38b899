"""The HTTP API as `foldwise run` calls it. Whatever goes wrong becomes a few plain lines."""

import time
from pathlib import Path
from typing import Any

import click
import httpx

from foldwise.cli.results import printable

_CONNECT_SECONDS = 10
_OUTAGE_SECONDS = 60


class Unavailable(click.ClickException):
    """It may pass."""


class Client:
    def __init__(self, url: str, key: str | None = None, use_proxies: bool = True) -> None:
        try:
            self._http = httpx.Client(
                base_url=url,
                headers={"Authorization": f"Bearer {key.strip()}"} if key else {},
                timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
                trust_env=use_proxies,
            )
        except (httpx.InvalidURL, UnicodeError):
            raise click.UsageError("--url or FOLDWISE_API_KEY is malformed.") from None

    def upload(self, file: Path, name: str) -> str:
        with file.open("rb") as content:
            return self._send("POST", "/v1/datasets", content=content, params={"name": name}).json()["id"]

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

    def report(self, experiment_id: str) -> bytes:
        return self._read(f"{experiment_id}/report.html").content

    def _read(self, path: str, **options: Any) -> httpx.Response:
        """An experiment outlives a restart of the service, so its client does too."""
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while True:
            try:
                return self._send("GET", f"/v1/experiments/{path}", **options)
            except Unavailable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **options)
        except httpx.LocalProtocolError:
            # Its message would quote the header.
            raise click.UsageError("FOLDWISE_API_KEY is malformed.") from None
        except httpx.TransportError as error:
            raise Unavailable(f"Foldwise does not answer at {self._http.base_url}: {error}") from None
        if response.is_success:
            return response
        passes = response.status_code in (429, 502, 503, 504)
        raise (Unavailable if passes else click.ClickException)("\n".join(map(printable, _faults(response))))


def _faults(response: httpx.Response) -> list[str]:
    if response.headers.get("content-type") != "application/problem+json":
        return [f"{response.url} answers {response.status_code} {response.reason_phrase}. Check --url."]
    problem = response.json()
    if response.status_code == 401:
        return [problem["detail"], "`foldwise run` takes it from FOLDWISE_API_KEY."]
    faults = problem.get("errors", [{"pointer": "", "detail": problem["detail"]}])
    return [f"{it['pointer']}: {it['detail']}".removeprefix(": ") for it in faults]
