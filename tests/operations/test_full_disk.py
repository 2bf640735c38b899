"""A data folder on a small file system of its own, which really runs out of room."""

import errno
import os
import shutil
import subprocess
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import func, select

from foldwise.store import deletion, tables
from foldwise.store.database import DiskFull
from foldwise.store.disk import RESERVE_BYTES
from foldwise_worker.in_process import InProcess
from tests.harness.client import checked, wait_until
from tests.harness.stacks import Embedded

MIB = 2**20
SMALL = {"datasets": ["iris"], "splits": ["holdout"], "models": ["naive_bayes"], "reuse": False}


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=96m,mode=700", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    """Take every free byte, as another program might."""
    with pytest.raises(OSError) as raised, (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(MIB))
    assert raised.value.errno == errno.ENOSPC


def free_bytes(disk):
    return shutil.disk_usage(disk).free


def noise(mebibytes, seed):
    """A Parquet file that no compression makes smaller."""
    numbers = np.random.default_rng(seed).random((mebibytes * MIB // 80, 10))
    return pd.DataFrame(numbers, columns=list("abcdefghij")).to_parquet()


def count(database, table):
    with database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_an_experiment_whose_delete_would_log_more_than_the_reserve_is_deleted_in_parts(disk):
    with closing(InProcess(disk)) as foldwise:
        database = foldwise.operations.database
        kept = foldwise.run(SMALL)
        before = {table: count(database, table) for table in (tables.cells, tables.folds, tables.predictions)}
        # It shares its baseline with the other.
        large = foldwise.run(SMALL | {"models": ["knn", "lda"], "reuse": True})
        with database.write() as connection:
            # Many small rows with the two models in turns, as leave-one-out would make them.
            own = connection.execute(select(tables.folds).order_by(tables.folds.c.cell.desc()).limit(2)).all()
            many = RESERVE_BYTES // 800
            small = [fold._asdict() | {"test": "x" * 1000, "train": None} for fold in own]
            more = [fold | {"position": position} for position in range(1, many) for fold in small]
            connection.execute(tables.folds.insert(), more)
            for fold in own:
                connection.execute(tables.cells.update().filter_by(number=fold.cell).values(folds=many))
        database.shrink()
        fill(disk)
        with pytest.raises(DiskFull):
            foldwise.submit(SMALL)
        with pytest.raises(DiskFull), database.write_to_free_space() as connection:
            connection.execute(tables.folds.delete().filter_by(cell=own[0].cell))

        deletion.delete_experiment(database, large["id"])
        assert free_bytes(disk) > 2 * RESERVE_BYTES
        assert {table: count(database, table) for table in before} == before
        assert foldwise.run(SMALL)["status"] == foldwise.experiment(kept["id"])["status"] == "succeeded"


def test_a_write_that_would_leave_no_room_to_empty_the_log_is_refused_and_takes_no_space(disk):
    with closing(InProcess(disk)) as foldwise:
        database, free = foldwise.operations.database, free_bytes(disk)
        with pytest.raises(DiskFull), database.write() as connection:
            chunk = {"sha256": "", "position": 0, "data": os.urandom(free * 2 // 3)}
            connection.execute(tables.chunks.insert(), chunk)
        assert free_bytes(disk) > free - RESERVE_BYTES - MIB
        assert foldwise.run(SMALL)["status"] == "succeeded"


@pytest.mark.slow
def test_a_full_disk_is_named_and_deletes_bring_the_service_back_even_after_a_restart(disk, tmp_path):
    with Embedded(tmp_path, workers=1, tricks=True, lease_seconds=4) as stack:
        client = stack.client
        first, second = (client.upload(noise(16, seed))["id"] for seed in range(2))
        rows = checked(client.get(f"/v1/datasets/{second}/rows"))["items"]
        finished = client.run(SMALL)
        running = client.submit(SMALL | {"models": [{"kind": "tricks", "params": {"sleep": 3}}]})
        assert "has room for only" in checked(client.get("/readyz"))["warnings"][0]

        fill(disk)
        assert "The disk of the data folder is full" in checked(client.get("/readyz"), 503)["detail"]
        checked(client.post("/v1/experiments", json=SMALL), 503)
        assert client.delete(finished.url).status_code == 204

        stack.serve.stop()
        fill(disk)
        stack.serve.start()
        wait_until(lambda: stack.serve.popen.poll() is not None or stack.logs().count("Foldwise is at") == 2)
        assert "is full" in checked(client.get("/readyz"), 503)["detail"]
        # The other one lies behind it in the file, and has to be moved.
        assert client.delete(f"/v1/datasets/{first}").status_code == 204
        assert free_bytes(disk) + (disk / "reserve").stat().st_size > RESERVE_BYTES + 14 * MIB

        stack.wait_ready()
        running.refresh().wait()
        client.run(SMALL)
        assert checked(client.get(f"/v1/datasets/{second}/rows"))["items"] == rows
        assert (disk / "reserve").stat().st_size == RESERVE_BYTES
        assert "Traceback" not in stack.logs()
