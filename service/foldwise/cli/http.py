"""Runs the API under uvicorn."""

import contextlib
import errno
import ipaddress
import signal
import socket
from collections.abc import Callable, Iterator

import click
import uvicorn

from foldwise.api.app import create_app
from foldwise.api.connections import make_protocol
from foldwise.api.pool import Pool
from foldwise.cli.schema import has_keys
from foldwise.settings import Settings

_GRACE_SECONDS = 2
# Longer than clients and proxies keep an idle connection, or a request could go out on one that is being closed.
_KEEP_ALIVE_SECONDS = 75


def listen(settings: Settings, host: str, port: int) -> socket.socket:
    """Open the listening socket. This comes first, so that a busy port leaves nothing running."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        address = socket.getaddrinfo(host or "0.0.0.0", port, family)[0][4]
        if not ipaddress.ip_address(address[0]).is_loopback and not has_keys(settings):
            raise click.ClickException(
                f"Others could reach {address[0]}, and no key has been made. "
                "Run `foldwise keys create NAME` first, or leave out --host."
            )
        listener = socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise click.ClickException(
                f"Port {port} is in use. Stop what holds it, or choose another with --port."
            ) from None
        raise click.ClickException(f"Cannot listen on {host}, port {port}: {error.strerror}") from None
    # Accepted connections inherit it. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"


def serve_http(
    settings: Settings,
    listener: socket.socket,
    announce: Callable[[str], None] | None = None,
    make_pool: type[Pool] = Pool,
) -> None:
    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            click.echo(f"Foldwise is at {local_url(listener)} (API docs at /docs).")
            if announce:
                announce(local_url(listener))

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.services.waiters.release_all()
            await super().shutdown(sockets)

    app = create_app(settings, make_pool)
    config = uvicorn.Config(
        app,
        http=make_protocol(settings.client_timeout_seconds),
        ws="none",
        log_config=None,
        access_log=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    Server(config).run([listener])


@contextlib.contextmanager
def stopping_quietly() -> Iterator[None]:
    """Treat SIGTERM and Ctrl-C as a clean stop. uvicorn passes them on once it has shut down."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        yield
