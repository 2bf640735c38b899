"""No Docker engine is needed: Compose reads the file, and its commands then run on this machine."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.harness.client import checked
from tests.harness.servers import postgres_programs
from tests.harness.stacks import FOLDWISE, Stack, environment

ROOT = Path(__file__).parents[2]
PASSWORD = "made-up-for-this-test"


@pytest.fixture(scope="module")
def read_file():
    for compose in (["docker", "compose"], ["docker-compose"]):
        if (
            shutil.which(compose[0])
            and not subprocess.run([*compose, "version"], capture_output=True).returncode
        ):
            break
    else:
        pytest.skip("Docker Compose is not installed")

    def read(password):
        command = [*compose, "--env-file", os.devnull, "config", "--format", "json"]
        variables = environment() | {"POSTGRES_PASSWORD": password}
        return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)

    return read


@pytest.fixture(scope="module")
def services(read_file):
    done = read_file(PASSWORD)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_there_is_no_default_password(read_file):
    done = read_file("")
    assert done.returncode != 0
    assert "put a password in .env" in done.stderr


def test_only_the_api_is_published_and_only_on_loopback(services):
    published = {
        name: [port["host_ip"] for port in it["ports"]] for name, it in services.items() if "ports" in it
    }
    assert published == {"api": ["127.0.0.1"]}


def test_one_image_runs_every_part_without_root_or_a_shared_disk(services):
    assert len({services[name]["image"] for name in ("migrate", "api", "worker")}) == 1
    assert [name for name, it in services.items() if "volumes" in it] == ["postgres"]
    assert "\nUSER foldwise\n" in (ROOT / "Dockerfile").read_text().rpartition("FROM ")[2]


def test_the_workers_know_how_many_share_the_memory(services):
    worker = services["worker"]
    assert int(worker["environment"]["FOLDWISE_WORKERS_PER_MACHINE"]) == worker["deploy"]["replicas"] > 1


def test_no_log_grows_for_ever(services):
    assert {it["logging"]["driver"] for it in services.values()} == {"local"}


class Composed(Stack):
    """Only the addresses differ from the file's."""

    def __init__(self, folder, services, servers):
        super().__init__(folder)
        self._services = services
        servers.postgres.new_database("foldwise")
        self._addresses = {
            "postgres:5432": f"127.0.0.1:{servers.postgres.port}",
            "redis:6379/0": f"127.0.0.1:{servers.redis.port}/1",
        }
        self._ports = {"5432": servers.postgres.port, "6379": servers.redis.port, "8000": self.port}
        self._addresses["127.0.0.1:8000"] = f"127.0.0.1:{self.port}"
        # A proxy that refuses every connection, since it never listens.
        self._proxy = socket.socket()
        self._proxy.bind(("127.0.0.1", 0))
        self.env = self._environment("api")

    def _local(self, word):
        for inside, here in self._addresses.items():
            word = word.replace(inside, here)
        return str(self._ports.get(word, word))

    def _environment(self, name):
        own = {key: self._local(value) for key, value in self._services[name].get("environment", {}).items()}
        path = os.pathsep.join([str(FOLDWISE.parent), str(postgres_programs()), os.environ["PATH"]])
        proxy = f"http://127.0.0.1:{self._proxy.getsockname()[1]}"
        return environment() | own | {"PATH": path, "http_proxy": proxy, "no_proxy": "", "NO_PROXY": ""}

    def start(self, name):
        program, *arguments = map(self._local, self._services[name]["command"])
        assert program == "foldwise"
        return self._start(name, *arguments, env=self._environment(name))

    def finish(self, name):
        process = self.start(name)
        self.processes.remove(process)
        return process.popen.wait(60), process.log.read_text()

    def is_healthy(self, name):
        form, *command = map(self._local, self._services[name]["healthcheck"]["test"])
        assert form == "CMD"
        return subprocess.run(command, env=self._environment(name), capture_output=True).returncode == 0


def test_the_first_start_works_with_the_files_own_commands(services, team, tmp_path):
    stack = Composed(tmp_path, services, team)
    assert stack.is_healthy("postgres") and stack.is_healthy("redis")
    assert not stack.is_healthy("api")
    assert stack.finish("migrate") == (0, "")
    status, output = stack.finish("api")
    assert status == 1 and "foldwise keys create" in output

    key = stack.command("keys", "create", "admin").stdout.strip()
    for name in ["api", *["worker"] * services["worker"]["deploy"]["replicas"]]:
        stack.start(name)
    with stack:
        assert stack.is_healthy("api")
        checked(stack.client.get("/v1/experiments"), 401)
        stack.client.headers["Authorization"] = f"Bearer {key}"
        spec = {"datasets": ["iris"]}
        assert stack.client.run(spec).numbers() == team.client.run(spec).numbers()
        assert stack.command("keys", "revoke", "admin").returncode == 0
        checked(stack.client.get("/v1/experiments"), 401)
    assert PASSWORD not in stack.logs() and key not in stack.logs()
