"""Uploads through HTTP."""

import gzip
import io
import pickle
import socket

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import func, select

from foldwise.settings import Settings
from foldwise.store.database import Database
from foldwise.store.tables import chunks
from tests.harness.client import checked, wait_until
from tests.harness.stacks import Embedded

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "income": RNG.integers(1_000, 90_000, 60) + 0.25,
        "children": RNG.choice([0, 1, 2, np.nan], 60),
        "city": RNG.choice(["Köln", "São Paulo", "Málaga"], 60),
        "label": RNG.choice(["stay", "leave"], 60),
    }
)
CSV = FRAME.to_csv(index=False).encode()
SPEC = {"splits": [{"kind": "kfold", "folds": 3}], "models": ["logistic_regression", "decision_tree"]}


def as_workbook(frame):
    saved = io.BytesIO()
    frame.to_excel(saved, index=False, startrow=2, startcol=1)
    return saved.getvalue()


def scores_of(api, dataset):
    experiment = api.run({"datasets": [{"id": dataset["id"], "name": "d", "target": "label"}], **SPEC})
    return experiment.numbers()


def problem(response, status):
    assert response.headers["content-type"] == "application/problem+json"
    return checked(response, status)["detail"]


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n").encode("cp1252"),
        gzip.compress(("Customers\n\n" + FRAME.to_csv(index=False, sep="\t")).encode("utf-16")),
        as_workbook(FRAME),
        FRAME.to_parquet(),
        FRAME.to_json(orient="records", lines=True),
        FRAME.set_axis(RNG.permutation(1000)[:60]).to_csv(),
    ],
    ids=["German Excel", "packed UTF-16 under a title", "xlsx", "Parquet", "JSON Lines", "pandas index"],
)
def test_the_way_of_saving_changes_no_score(api, content):
    assert scores_of(api, api.upload(content)) == scores_of(api, api.upload(CSV))


def test_a_form_and_a_raw_body_give_the_same_table(stack):
    api = stack.client
    from_form = checked(api.post("/v1/datasets", files={"file": ("C:\\data\\churn.csv", CSV)}), 201)
    from_body = api.upload(CSV, name="raw")

    assert (from_form["name"], from_body["name"]) == ("churn.csv", "raw")
    assert from_form["sha256"] == from_body["sha256"]
    assert checked(api.get(f"/v1/datasets/{from_form['id']}")) == from_form


def test_rows_come_back_as_they_were_read(api):
    dataset = api.upload("id;seen;size\n9007199254740993;31.01.2024 10:30;1,5\n2;;\n")

    assert api.all_items(f"/v1/datasets/{dataset['id']}/rows", limit=1) == [
        {"id": 9007199254740993, "seen": "2024-01-31T10:30:00", "size": 1.5},
        {"id": 2, "seen": None, "size": None},
    ]


def test_an_ambiguous_file_names_the_option_that_settles_it(api):
    content = "size;label\n1,234;a\n2,500;b\n"

    assert "decimal=," in problem(api.post("/v1/datasets", content=content), 422)
    assert api.upload(content, decimal=",")["columns"][0]["max"] == 2.5


@pytest.mark.parametrize(
    "option", ["delimiter=ab", "decimal=x", "encoding=rot13", "skip_rows=-1", "delimeter=,"]
)
def test_a_wrong_option_is_refused(api, option):
    response = api.post(f"/v1/datasets?{option}", content=CSV)

    assert problem(response, 422)
    assert option.partition("=")[0] in response.text


def test_a_misspelled_column_is_refused_with_the_nearest(api):
    faults = api.refusal({"datasets": [{"id": api.upload(CSV)["id"], "target": "lable"}]})
    assert 'Did you mean "label"' in faults["/datasets/0/target"]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A service with low limits, and a temporary folder that nothing else uses."""
    folder = tmp_path_factory.mktemp("small")
    (folder / "tmp").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(folder / "tmp"))
        stack = Embedded(folder, workers=1, max_upload_bytes=50_000, max_rows=100, max_columns=10)
    with stack:
        yield stack


def scratch_folders(stack):
    return list((stack.folder / "tmp").glob("foldwise-*/upload"))


def stored_files(stack):
    database = Database(Settings(data_dir=stack.folder / "data", database_url=None))
    with database.read() as connection:
        return connection.scalar(select(func.count()).select_from(chunks))


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        (CSV * 100, 413, "50,000 bytes"),
        (gzip.compress(CSV * 100), 413, "50,000 bytes"),
        (b"a,b\n" + b"1,2\n" * 101, 422, "100 rows"),
        (b"1," * 10 + b"1\n", 422, "10 columns"),
        (CSV[:-12], 422, "Line 61"),
        (gzip.compress(CSV)[:-30], 422, "cut off"),
        (pickle.dumps(FRAME), 415, "pickle"),
        (b"", 422, "empty"),
    ],
    ids=["large", "large unpacked", "long", "wide", "cut off", "cut-off gzip", "pickle", "empty"],
)
def test_a_refused_upload_leaves_nothing_behind(small, content, status, words):
    before = small.client.all_items("/v1/datasets"), stored_files(small)

    assert words in problem(small.client.post("/v1/datasets", content=content), status)
    assert (small.client.all_items("/v1/datasets"), stored_files(small)) == before
    assert scratch_folders(small) == []


def test_an_abandoned_upload_leaves_nothing_behind(small):
    before = small.client.all_items("/v1/datasets")
    with socket.create_connection(("127.0.0.1", small.port)) as connection:
        connection.sendall(
            b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000\r\n\r\n" + CSV
        )
        wait_until(lambda: scratch_folders(small), what="receiving")

    wait_until(lambda: not scratch_folders(small), what="cleaning up")
    assert small.client.all_items("/v1/datasets") == before
    assert "Traceback" not in small.logs()


def test_one_table_is_stored_once_until_its_last_dataset_is_deleted(small):
    api, before = small.client, stored_files(small)
    first, second = api.upload(CSV), api.upload(FRAME.to_parquet())
    assert stored_files(small) == before + 1

    api.delete(f"/v1/datasets/{first['id']}")
    assert len(api.all_items(f"/v1/datasets/{second['id']}/rows")) == len(FRAME)

    api.delete(f"/v1/datasets/{second['id']}")
    assert stored_files(small) == before


def test_a_page_of_rows_is_the_same_wherever_it_lies_in_the_stored_file(api):
    total = 200_700
    dataset = api.upload("n,y\n" + "".join(f"{row},a\n" for row in range(total)))["id"]
    for start, limit in (
        (0, 3),
        (499, 2),
        (99_998, 5),
        (100_000, 1),
        (199_000, 1_200),
        (200_690, 50),
        (total, 5),
    ):
        page = api.get(f"/v1/datasets/{dataset}/rows", params={"cursor": start, "limit": limit}).json()
        assert [row["n"] for row in page["items"]] == list(range(start, min(start + limit, total)))
