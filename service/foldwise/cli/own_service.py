"""The service that `foldwise run` starts for itself. It ends, and removes its data, when its input closes.

So it never outlives the command, even if that is killed.
"""

import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from foldwise.loading import loading
from foldwise.scratch import scratch_folder

_SERVER_URLS = ("FOLDWISE_DATABASE_URL", "FOLDWISE_BROKER_URL")


@contextmanager
def own_service() -> Iterator[str]:
    """Start a service in a temporary folder, and give its URL."""
    inherited = {name: value for name, value in os.environ.items() if name.upper() not in _SERVER_URLS}
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env={"FOLDWISE_LOG_LEVEL": "error"} | inherited,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        # Ctrl-C is for the command alone.
        start_new_session=True,
    ) as service:
        assert service.stdin
        assert service.stdout
        try:
            url = next(filter(None, (re.search(r"http://[\d.:]+", line) for line in service.stdout)), None)
            if url is None:
                raise click.ClickException("The service did not start.")
            yield url[0]
        finally:
            # After Ctrl-C, Popen itself would not wait.
            service.stdin.close()
            service.wait()


def _stop_when_input_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    # Nobody reads any more, and a service that is still starting has yet to print its address.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    # Imported before the signal can come: a library that is loading may garble or swallow its exception.
    with loading():
        from foldwise.cli.serve import serve_everything
        from foldwise.cli.settings import load_settings

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with scratch_folder() as folder:
        threading.Thread(target=_stop_when_input_closes, daemon=True).start()
        try:
            serve_everything(load_settings(folder), "127.0.0.1", port=0, workers=None)
        except click.ClickException as error:
            error.show()
