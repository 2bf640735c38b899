"""A whole Foldwise, started with its own commands."""

import os
import subprocess
import sys
from pathlib import Path

from foldwise.settings import Settings
from tests.harness.client import Client, wait_until
from tests.harness.processes import Process, free_port, pools_of, those_of
from tests.harness.servers import Postgres, Redis

FOLDWISE = Path(sys.executable).with_name("foldwise")
_SITE = Path(__file__).with_name("site")


def environment(tricks=False, **settings):
    """With `tricks`, specs may name the learner of that name, which fails, sleeps or crashes on request."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("FOLDWISE_")}
    own = {f"FOLDWISE_{name.upper()}": str(value) for name, value in settings.items()}
    return inherited | own | ({"PYTHONPATH": str(_SITE)} if tricks else {})


class Stack:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = Client(self.url)
        self.processes = []

    def _start(self, log, *arguments, env=None):
        process = Process(
            [FOLDWISE, *arguments], self.folder / f"{log}.log", env=env or self.env, cwd=self.folder
        )
        self.processes.append(process)
        return process

    def wait_ready(self):
        def ready():
            assert all(process.popen.poll() is None for process in self.processes), self.logs()
            return self.client.is_ready()

        wait_until(ready, 120, "/readyz")

    def logs(self):
        return "".join(process.log.read_text() for process in self.processes)

    def family(self):
        return [member for process in self.processes for member in process.family()]

    def workers(self):
        """The workers' main processes."""
        return those_of(self.family(), lambda it: "foldwise_worker" in it.cmdline())

    def fitters(self):
        """The workers' pool processes."""
        return pools_of(self.workers())

    def stuck_fitters(self):
        """Those inside a fit of the learner `tricks` that sleeps for a minute or more."""
        logs = self.logs()
        return [process for process in self.fitters() if f"Process {process.pid} is stuck." in logs]

    def planners(self):
        """The API's pool processes."""
        return pools_of(self.api.family()[:1])

    def command(self, *arguments, **settings):
        """Runs `foldwise` to its end, beside the service."""
        own = {f"FOLDWISE_{name.upper()}": str(value) for name, value in settings.items()}
        words = [FOLDWISE, *map(str, arguments)]
        return subprocess.run(words, env=self.env | own, capture_output=True, text=True, timeout=60)

    def settings(self):
        own = (name for name in self.env if name.startswith("FOLDWISE_"))
        return Settings(**{name.removeprefix("FOLDWISE_").lower(): self.env[name] for name in own})

    def metrics(self):
        text = self.client.get("/metrics").raise_for_status().text
        lines = (line for line in text.splitlines() if not line.startswith("#"))
        return {name: float(value) for name, _, value in (line.rpartition(" ") for line in lines)}

    def __enter__(self):
        try:
            self.wait_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        for process in self.processes:
            process.stop()


class Embedded(Stack):
    """`foldwise serve`."""

    def __init__(self, folder, workers=2, **settings):
        super().__init__(folder)
        self.env = environment(data_dir=folder / "data", **settings)
        self.serve = self.api = self._start("serve", "serve", "--port", self.port, "--workers", workers)


class Team(Stack):
    """`foldwise migrate`, `api` and `worker` on Redis and PostgreSQL. No two share a folder."""

    def __init__(self, folder, workers=2, fill=lambda url: None, **settings):
        """`fill` is given the new database before it is migrated."""
        super().__init__(folder)
        self.redis, self.postgres = Redis(folder), Postgres(folder)
        settings |= {"database_url": self.postgres.new_database(), "broker_url": self.redis.url}
        fill(settings["database_url"])
        self.env = environment(data_dir=folder / "api", **settings)
        migration = self._start("migrate", "migrate")
        assert migration.popen.wait() == 0, self.logs()
        self.processes.remove(migration)
        self.api = self._start("api", "api", "--port", self.port)
        for number in range(workers):
            own = environment(data_dir=folder / f"worker{number}", **settings)
            self._start(f"worker{number}", "worker", "--workers", 1, env=own)

    def __exit__(self, *_):
        super().__exit__()
        self.redis.stop()
        self.postgres.remove()
