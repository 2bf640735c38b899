"""What the spare process runs. No message wakes it: it asks the database, for the few seconds that it lives."""

import contextlib
import time

from foldwise.logs import configure_logging
from foldwise.store import scheduler
from foldwise.store.database import UNAVAILABLE, Database
from foldwise_worker.runtime.app import make_runner, settings
from foldwise_worker.runtime.identity import Identity

_IDLE_SECONDS = 20
_POLL_SECONDS = 0.05


def main() -> None:
    configure_logging(settings)
    worker, database, runner = Identity.inherited(), Database(settings), make_runner(is_spare=True)
    last_busy = time.monotonic()
    while time.monotonic() - last_busy < _IDLE_SECONDS:
        worker.leave_if_orphaned()
        with database.read() as connection:
            is_needed = scheduler.find_seconds_of_next_small(connection, worker.name) is not None
        if is_needed:
            runner.drain()
            last_busy = time.monotonic()
        time.sleep(_POLL_SECONDS)


if __name__ == "__main__":
    # The worker starts another if one is still needed.
    with contextlib.suppress(KeyboardInterrupt, *UNAVAILABLE):
        main()
