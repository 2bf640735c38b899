"""Starts the service that `foldwise run` uses without --url. `cli/own_server.py` is its process."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from foldwise.cli.settings import load_settings
from foldwise.cli.workers import single_thread_environment
from foldwise.loading import loading
from foldwise.scratch import scratch_folder

_SERVER_URLS = ("FOLDWISE_DATABASE_URL", "FOLDWISE_BROKER_URL")


@contextmanager
def own_service() -> Iterator[str]:
    """Start a service in a temporary folder, and give its URL. Requests wait there until it has loaded."""
    for name in [name for name in os.environ if name.upper() in _SERVER_URLS]:
        del os.environ[name]
    os.environ.setdefault("FOLDWISE_LOG_LEVEL", "error")
    with scratch_folder() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        # Without it, each small answer waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "foldwise.cli.own_server", str(folder), str(listener.fileno())],
            env=single_thread_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            pass_fds=[listener.fileno()],
            # Ctrl-C is for the command alone.
            start_new_session=True,
        )
        assert server.stdin
        try:
            # If the server dies, requests must fail, and not wait at our copy of its socket.
            listener.close()
            # The server is loading scikit-learn meanwhile, on another core.
            with loading():
                from foldwise.cli.schema import prepare_database

                prepare_database(load_settings(folder))
            with suppress(BrokenPipeError):
                server.stdin.write(b"\n")
            yield url
        finally:
            server.stdin.close()
            if status := server.wait():
                raise click.ClickException(
                    f"The command's own service died with status {status}. It may have run out of memory."
                )
