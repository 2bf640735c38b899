import json
import os
import pickle
import select
import socket

import pytest

from foldwise.queue.broker import WORK_TASK, make_celery
from tests.harness.client import checked, wait_until

SMALL = {"datasets": ["iris"], "splits": ["holdout"], "models": ["naive_bayes"]}
OPEN = ["/healthz", "/readyz", "/docs", "/openapi.json"]


@pytest.mark.parametrize(
    "host", ["example.com", "localhost.example.com", "127.0.0.1.example.com", "example.com@localhost"]
)
def test_before_any_key_a_foreign_host_is_refused(stack, host):
    for path in ("/v1/datasets", "/metrics", "/healthz"):
        assert (
            "foldwise keys create" in checked(stack.client.get(path, headers={"Host": host}), 403)["detail"]
        )


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000"])
def test_before_any_key_the_names_of_this_machine_are_served(api, host):
    checked(api.get("/v1/catalog", headers={"Host": host}))


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_before_any_key_a_page_of_another_site_cannot_write(stack, headers):
    form = {"Content-Type": "text/plain", **headers}
    checked(stack.client.post("/v1/experiments", content=json.dumps(SMALL), headers=form), 403)
    checked(stack.client.delete("/v1/experiments/0", headers=headers), 403)
    assert "access-control-allow-origin" not in stack.client.get("/v1/catalog", headers=headers).headers


def test_the_services_own_pages_can_write(embedded):
    own = {"Origin": embedded.url, "Sec-Fetch-Site": "same-origin"}
    checked(embedded.client.post("/v1/plans", json=SMALL, headers=own))


def test_no_path_or_url_in_a_spec_is_opened(api, tmp_path):
    # Whoever opened the pipe would hang, and whoever called the listener would show in its backlog.
    os.mkfifo(tmp_path / "data.csv")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/data.csv"
        for name in (url, str(tmp_path / "data.csv"), (tmp_path / "data.csv").as_uri()):
            assert "no dataset with the id" in api.refusal({"datasets": [name]})["/datasets/0/id"]
        assert select.select([listener], [], [], 0)[0] == []


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_pickle_on_the_queue_is_not_loaded(limited, tmp_path):
    pickle.loads(pickle.dumps(MakesFolder(tmp_path / "control")))
    assert (tmp_path / "control").exists()
    with make_celery(limited.settings()) as celery:
        celery.send_task(WORK_TASK, args=[MakesFolder(tmp_path / "loaded")], serializer="pickle")
    wait_until(lambda: "application/x-python-serialize" in limited.logs())
    limited.client.run(SMALL)
    assert not (tmp_path / "loaded").exists()


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def create_key(stack, *words):
    done = stack.command("keys", "create", *words)
    assert done.returncode == 0, done.stderr
    (key,) = done.stdout.splitlines()
    return key


def every_operation(client):
    for path, operations in checked(client.get("/openapi.json"))["paths"].items():
        yield from ((method.upper(), path) for method in operations if path not in OPEN)


def test_keys_close_every_route_for_good(limited):
    stack, client = limited, limited.client
    checked(client.get("/v1/datasets"))
    writer, reader = create_key(stack, "alice"), create_key(stack, "board", "--read-only")

    for method, path in [*every_operation(client), ("GET", "/nowhere"), ("GET", "/docs/../v1/datasets")]:
        for headers in ({}, bearer("fw_wrong"), {"Authorization": writer}):
            answer = client.request(method, path, headers=headers)
            assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer"), path
        assert (client.request(method, path, headers=bearer(reader)).status_code == 403) == (method != "GET")
    assert [client.get(path).status_code for path in OPEN] == [200] * 4
    checked(client.get("/v1/datasets", params={"key": writer}), 401)
    checked(client.get("/v1/datasets", headers=bearer(reader) | {"Host": "foldwise.example.com"}))
    checked(client.post("/v1/experiments", json=SMALL, headers=bearer(writer)), 202)

    assert "is in force" in stack.command("keys", "create", "alice").stderr
    assert stack.command("keys", "revoke", "alice").returncode == 0
    checked(client.get("/v1/datasets", headers=bearer(writer)), 401)
    listed = stack.command("keys", "list").stdout
    assert [line.split()[:2] for line in listed.splitlines()] == [
        ["alice", "revoked"],
        ["board", "read-only"],
    ]
    assert stack.command("keys", "revoke", "board").returncode == 0
    checked(client.get("/v1/datasets", headers=bearer(reader)), 401)
    checked(client.get("/v1/datasets"), 401)

    stored = b"".join(file.read_bytes() for file in stack.settings().data_dir.iterdir())
    for key in (writer, reader):
        assert key.encode() not in stored and key not in stack.logs() + listed
