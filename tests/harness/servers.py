"""Redis and PostgreSQL of a test's own, so that it may restart and flush them."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from tests.harness.client import wait_until
from tests.harness.processes import Process, free_port


def postgres_programs():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


def missing_servers():
    programs = {"Redis": shutil.which("redis-server"), "PostgreSQL": postgres_programs()}
    return [name for name, found in programs.items() if not found]


class Redis:
    def __init__(self, folder, *options):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = ["redis-server", "--port", self.port, "--bind", "127.0.0.1", "--save", "", "--dir", folder]
        self.process = Process([*command, *options], folder / "redis.log")
        wait_until(self._answers, what="Redis")

    def _answers(self):
        try:
            return redis.Redis(port=self.port).ping()
        except redis.ConnectionError:
            return False

    def start(self):
        self.process.start()
        wait_until(self._answers, what="Redis")

    def flush(self):
        redis.Redis(port=self.port).flushall()

    def stop(self):
        self.process.kill()


class Postgres:
    def __init__(self, folder):
        self.port = free_port()
        # PostgreSQL will not run as root, and its user cannot enter root's temporary folders.
        user = "postgres" if os.geteuid() == 0 else None
        self._data = Path(tempfile.mkdtemp(prefix="foldwise-postgres-"))
        if user:
            shutil.chown(self._data, user)
        programs, options = postgres_programs(), {"user": user, "cwd": "/"}
        initdb = [
            programs / "initdb",
            "-D",
            self._data,
            "-U",
            "foldwise",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        command = [
            programs / "postgres",
            "-D",
            self._data,
            "-p",
            self.port,
            "-h",
            "127.0.0.1",
            "-k",
            self._data,
        ]
        self.process = Process(command, folder / "postgres.log", **options)
        wait_until(self._answers, what="PostgreSQL")

    def _url(self, name):
        return f"postgresql://foldwise@127.0.0.1:{self.port}/{name}"

    def _answers(self):
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self, name=None, options=""):
        name = name or f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self._url(name)

    def start(self):
        self.process.start()
        wait_until(self._answers, what="PostgreSQL")

    def stop(self):
        """Abruptly, so that the next start has to recover."""
        self.process.stop(signal.SIGQUIT)

    def remove(self):
        self.stop()
        shutil.rmtree(self._data)
