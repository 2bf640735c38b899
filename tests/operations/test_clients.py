"""Clients that stall, that leave, or that send little and ask for much."""

import resource
import socket
from contextlib import contextmanager, suppress
from http.client import HTTPResponse
from pathlib import Path

import pytest

from tests.harness.client import Client, checked, wait_until
from tests.harness.dense_files import as_parquet, pack, repeat_text
from tests.harness.processes import still_running
from tests.harness.stacks import Embedded

pytestmark = pytest.mark.slow

UPLOAD = b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n%b\r\n"
FORM = b"Content-Type: multipart/form-data; boundary=x\r\n"
IRIS = {"datasets": ["iris"], "splits": ["holdout"], "models": ["lda"]}


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="module")
def strict(tmp_path_factory, scratch):
    """A service that soon drops a stalled client, and has a temporary folder of its own."""
    settings = {"client_timeout_seconds": 1, "api_idle_seconds": 3600}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(scratch))
        stack = Embedded(tmp_path_factory.mktemp("strict"), workers=1, tricks=True, **settings)
    with stack:
        yield stack


@pytest.fixture
def find_folders(strict, scratch):
    """Gives the scratch folders that are new since the test began. The worker keeps one of its own."""
    before = set(scratch.glob("foldwise-*"))
    return lambda: sorted(set(scratch.glob("foldwise-*")) - before)


@contextmanager
def sending(stack, content):
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
        connection.settimeout(60)
        connection.connect(("127.0.0.1", stack.port))
        connection.sendall(content)
        yield connection


def read_answer(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read().decode()


def is_held(stack, connection):
    held = stack.family()[0].net_connections()
    return any(found.raddr == connection.getsockname() for found in held)


@pytest.mark.parametrize("header", [b"", FORM])
def test_a_stalled_upload_is_answered_and_leaves_no_folder(strict, find_folders, header):
    with sending(strict, UPLOAD % (1_000, header) + b"--x\r\n") as connection:
        status, body = read_answer(connection)

        assert (status, "client_timeout_seconds" in body, connection.recv(1)) == (408, True, b"")
    assert find_folders() == []


@pytest.mark.parametrize("start", [b"", b"GET /healthz HTTP/1.1\r\nHo"])
def test_a_connection_that_sends_no_whole_request_is_closed(strict, start):
    with sending(strict, start) as connection, suppress(ConnectionResetError):
        assert connection.recv(1) == b""


def test_a_client_that_does_not_read_is_dropped_and_a_page_of_long_rows_is_short(strict):
    dataset = strict.client.upload(as_parquet(repeat_text(10**5, 200)))["id"]
    url = f"/v1/datasets/{dataset}/rows"

    with sending(strict, f"GET {url} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        wait_until(lambda: not is_held(strict, connection), 30)
    assert len(checked(strict.client.get(url))["items"]) == 84
    assert [row["y"] for row in strict.client.all_items(url)] == [0, 1] * 100


def test_a_client_that_waits_for_its_answer_is_kept(strict):
    experiment = strict.client.submit(IRIS | {"models": [{"kind": "tricks", "params": {"sleep": 3}}]})

    answer = strict.client.get(experiment.url, headers=[("Prefer", "respond-async"), ("Prefer", "wait=50")])

    assert checked(answer)["status"] == "succeeded"


def test_packed_uploads_leave_a_process_for_plans_and_end_when_their_clients_leave(
    strict, scratch, find_folders
):
    content = pack("@attribute a numeric\n@data\n", 1, "\n", 120_000_000)
    request, api = UPLOAD % (len(content), b"") + content, strict.client

    def find_large():
        return [file for file in scratch.glob("*/unpacked-0") if file.stat().st_size > 2**24]

    with sending(strict, request), sending(strict, request):
        (unpacked,) = wait_until(find_large, 60)
        (reader,) = wait_until(lambda: find_readers(strict, unpacked), 60)
        # Frozen, it could end only by being killed.
        reader.suspend()
        assert api.plan(IRIS) and api.upload(pack("x,y\n", 1, "1,2\n", 9))["rows"] == 9
        assert find_large() == [unpacked]
    wait_until(lambda: not still_running([reader]) and not find_folders(), 60)
    assert api.plan(IRIS) and "Traceback" not in strict.logs()


def find_readers(stack, file):
    return [
        process for process in stack.planners() if str(file) in [held.path for held in process.open_files()]
    ]


def test_a_small_file_of_a_large_table_is_read(strict):
    assert strict.client.upload(pack("x,y\n", 1, "1,2\n", 1_100_000))["rows"] == 1_100_000


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
@pytest.mark.parametrize("spare", [0, 1])
def test_a_lack_of_file_descriptors_is_named_and_leaves_no_folder(strict, find_folders, spare):
    api = strict.family()[0]
    usual = api.rlimit(resource.RLIMIT_NOFILE)
    with Client(strict.url) as client:
        client.upload("x,y\n1,2\n3,4\n")
        used = {int(path.name) for path in Path(f"/proc/{api.pid}/fd").iterdir()}
        api.rlimit(resource.RLIMIT_NOFILE, (sorted(set(range(len(used) + 2)) - used)[spare], usual[1]))
        try:
            answer = client.post("/v1/datasets", content="x,y\n1,2\n3,4\n")
        finally:
            api.rlimit(resource.RLIMIT_NOFILE, usual)

    assert "too many open files" in checked(answer, 503)["detail"]
    assert find_folders() == []
