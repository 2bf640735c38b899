"""One data folder through its life: started, stopped, copied, started again."""

import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.harness.client import Client, Experiment, checked, wait_until
from tests.harness.processes import free_port, still_running
from tests.harness.stacks import Embedded

STUCK = {"kind": "tricks", "params": {"does": "hold_interpreter", "sleep": 600}}


def one_line(done):
    assert done.returncode == 1
    (line,) = (done.stdout + done.stderr).splitlines()
    return line


def test_a_busy_port_gets_one_line(embedded, tmp_path):
    done = embedded.command("serve", "--port", embedded.port, "--data-dir", tmp_path)
    assert f"Port {embedded.port} is in use" in one_line(done)


def test_a_held_data_folder_gets_one_line(embedded):
    assert "Another `foldwise serve` holds" in one_line(embedded.command("serve", "--port", free_port()))


def test_no_other_address_is_served_before_a_key_is_made(embedded, tmp_path):
    done = embedded.command("serve", "--host", "0.0.0.0", "--port", free_port(), "--data-dir", tmp_path)
    assert "Run `foldwise keys create NAME` first" in one_line(done)


@pytest.mark.parametrize(
    "url", ["postgresql://me:hidden/word@127.0.0.1/db", "postgresql://me:hidden@127.0.0.1:{}/db"]
)
def test_a_database_url_that_does_not_work_gets_one_line_without_its_password(embedded, url):
    line = one_line(embedded.command("migrate", database_url=url.format(free_port())))
    assert "database" in line.lower() and "hidden" not in line


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_printed_request_works_as_pasted(embedded):
    (line,) = (line for line in embedded.logs().splitlines() if line.startswith("curl "))
    answer = subprocess.run(
        shlex.split(line), capture_output=True, text=True, env=os.environ | {"no_proxy": "*"}
    )
    assert '"status":"succeeded"' in answer.stdout


def test_a_running_stack_is_alive_and_ready(stack):
    assert checked(stack.client.get("/healthz")) == {"status": "ok"}
    wait_until(lambda: checked(stack.client.get("/readyz")) == {"status": "ok", "workers": 2})


def stop_in_the_middle_of_a_fit(stack, send):
    experiment = stack.client.submit({"datasets": ["iris"], "models": [STUCK], "baseline": False})
    wait_until(stack.stuck_fitters)
    with ThreadPoolExecutor() as threads, Client(stack.url) as other:
        waiting = threads.submit(other.get, experiment.url, headers={"Prefer": "wait=60"})
        wait_until(lambda: stack.metrics()["foldwise_waiting_requests"])
        family = stack.family()
        send(stack.serve.popen.pid)
        assert stack.serve.popen.wait(15) == 0
        assert still_running(family) == []
        assert checked(waiting.result())["status"] == "running"
    with closing(sqlite3.connect(stack.settings().data_dir / "foldwise.db")) as database:
        assert database.execute("SELECT count(worker), max(crashes) FROM units").fetchone() == (0, 0)


@pytest.mark.slow
def test_ctrl_c_and_sigterm_hand_work_back_and_leave_nothing_and_a_backup_restores(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    with Embedded(tmp_path, workers=1, tricks=True) as stack:
        finished = stack.client.run({"datasets": ["iris"], "splits": ["holdout"]})
        numbers = finished.numbers()
        data = stack.settings().data_dir
        with (
            closing(sqlite3.connect(data / "foldwise.db")) as live,
            closing(sqlite3.connect(tmp_path / "backup.db")) as copy,
        ):
            live.backup(copy)
            # As in a copy that was made by VACUUM INTO or from a dump.
            copy.execute("PRAGMA journal_mode = DELETE")
        stop_in_the_middle_of_a_fit(stack, lambda pid: os.killpg(pid, signal.SIGINT))
        assert list(temporary.iterdir()) == []

        # What a killed service leaves, the next removes.
        stack.serve.start()
        wait_until(lambda: list(temporary.glob("*.scratch/*")))
        stack.serve.kill()

        shutil.rmtree(data)
        data.mkdir()
        shutil.copy(tmp_path / "backup.db", data / "foldwise.db")
        stack.serve.start()
        stack.wait_ready()
        assert Experiment(stack.client, finished.state).numbers() == numbers
        with closing(sqlite3.connect(data / "foldwise.db")) as restored:
            assert restored.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        stop_in_the_middle_of_a_fit(stack, lambda pid: os.kill(pid, signal.SIGTERM))
    assert list(temporary.iterdir()) == []
    assert "Traceback" not in stack.logs() and "Warning" not in stack.logs()
