"""Result tables as CSV and Parquet, read as their users read them."""

import csv
import io
import json
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from foldwise.results import flat
from foldwise.results.exports import make_batches, spool_to_disk, write_table
from foldwise.results.tables import TABLES
from tests.harness.client import wait_until

SPEC = {
    "datasets": ["iris", "wine", "breast_cancer"],
    "splits": ["holdout"],
    "require": [{"model": "svm", "min": 0.5}],
    "diagnostics": ["importance", "final_model"],
    "models": [
        {"kind": "svm", "tune": {"gamma": ["scale", 0.5]}},
        {"kind": "decision_tree", "sweep": {"max_features": [1, 1.0]}},
        {"kind": "tricks", "params": {"does": "fail"}},
    ],
}


@pytest.fixture(scope="module")
def experiment(api):
    return api.run(SPEC)


def flattened(item, prefix=""):
    """The rows of an item, by the documented rule, without their nulls."""
    rows = [{}]
    for key, value in item.items():
        is_opaque = key == "fix" or prefix.endswith(("params_", "evidence_"))
        if isinstance(value, dict) and not is_opaque:
            parts = flattened(value, f"{prefix}{key}_")
        elif isinstance(value, list) and value and isinstance(value[0], dict) and not is_opaque:
            parts = [row for member in value for row in flattened(member, f"{prefix}{key}_")]
        else:
            parts = [{} if value is None else {prefix + key: value}]
        rows = [row | part for row in rows for part in parts]
    return rows


def assert_same(exported, items):
    expected = [row for item in items for row in flattened(item)]
    assert len(exported) == len(expected)
    for got, wanted in zip(exported, expected, strict=True):
        got = {name: value for name, value in got.items() if value is not None}
        as_text = {
            name for name, it in wanted.items() if isinstance(got[name], str) and not isinstance(it, str)
        }
        assert got | {name: json.loads(got[name]) for name in as_text} == wanted


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_the_same_as_json_parquet_and_csv(embedded, experiment, name):
    url = f"{embedded.url}{experiment.url}/{name}"
    exact = pq.read_table(io.BytesIO(embedded.client.get(f"{url}.parquet").content))
    assert_same(exact.to_pylist(), experiment.table(name))
    frame = pd.read_parquet(f"{url}.parquet")
    texts = {it.name: "str" for it in exact.schema if it.type == "string"}
    of_csv = pd.read_csv(f"{url}.csv", dtype=texts)
    pd.testing.assert_frame_equal(of_csv.astype(frame.dtypes), frame, check_exact=True)


@pytest.mark.parametrize("wrong", [False, True])
def test_predictions_keep_their_ids_and_gaps(api, wrong):
    table = pd.DataFrame(
        {"who": [None, *"bcdefghijkl"], "rule": [*"aab"] * 4, "x": [0.5, 2] * 6, "y": [*"ab"] * 6}
    )
    dataset = {"id": api.upload(table)["id"], "id_column": "who"}
    models = ["naive_bayes", {"kind": "external", "prediction_column": "rule"}]
    experiment = api.run({"datasets": [dataset], "splits": ["leave_one_out"], "models": models})
    file = api.get(f"{experiment.url}/predictions.parquet", params={"wrong": wrong}).content
    assert_same(pq.read_table(io.BytesIO(file)).to_pylist(), experiment.table("predictions", wrong=wrong))


def test_values_of_mixed_types_stay_apart(embedded, experiment):
    folds = pd.read_parquet(f"{embedded.url}{experiment.url}/folds.parquet?dataset=iris")
    assert list(folds.params_max_features.dropna()) == ["1", "1.0"]
    assert folds.test_accuracy.dtype == float


def test_an_empty_table_keeps_its_columns(embedded, experiment):
    empty = pd.read_csv(f"{embedded.url}{experiment.url}/classes.csv?model=nobody")
    assert empty.empty
    assert list(empty)[:4] == ["dataset", "split", "model", "label"]


def test_a_large_table_comes_whole_and_keeps_arrow_out_of_the_api(stack):
    spec = {
        "datasets": ["digits"],
        "splits": [{"kind": "kfold", "folds": 2, "repeats": 10}],
        "models": ["dummy"],
    }
    url = stack.url + stack.client.run(spec).url
    predictions = pd.read_parquet(f"{url}/predictions.parquet")
    assert len(predictions) == 2 * 10 * 1797
    assert not predictions.duplicated(["model", "repeat", "row"]).any()
    assert "libarrow" not in Path(f"/proc/{stack.api.popen.pid}/maps").read_text()


@pytest.fixture(scope="module")
def long_download(api):
    """The URL of a file that takes long enough to write for a test to act meanwhile."""
    spec = {"datasets": ["digits"], "splits": [{"kind": "kfold", "folds": 2, "repeats": 150}]}
    experiment = api.run(spec | {"models": ["naive_bayes"], "metrics": [], "train_scores": False})
    yield f"{experiment.url}/predictions.csv"
    api.delete(experiment.url)


def test_a_large_table_streams_and_a_broken_one_cannot_pass_for_whole(embedded, api, long_download):
    with api.stream("GET", long_download) as response:
        pieces = response.iter_raw()
        assert next(pieces).startswith(b'"dataset","split","model"')
        assert response.headers["transfer-encoding"] == "chunked"
        (writer,) = [
            it
            for it in embedded.family()
            if holds(it, "predictions.csv") and it.pid != embedded.api.popen.pid
        ]
        writer.kill()
        with pytest.raises(httpx.RemoteProtocolError):
            list(pieces)
    assert api.plan({"datasets": ["iris"]})["fits"] == 60


def test_a_download_that_is_left_leaves_no_file_open(embedded, api, long_download):
    """The writer is paused while the client leaves, so that nothing is closed merely because all was written."""
    server = embedded.family()[0]
    with ExitStack() as cleanup, api.stream("GET", long_download) as response:
        pieces = response.iter_raw()
        next(pieces)
        (writer,) = [process for process in embedded.planners() if holds(process, "predictions.csv")]
        writer.suspend()
        cleanup.callback(writer.resume)
        file = cleanup.enter_context(holds(server, "predictions.csv").open("rb"))
        response.close()
        wait_until(lambda: not holds(server, "predictions.csv"), 20, "the API's closing of the file")
        writer.resume()
        wait_until(lambda: not any(holds(process, "predictions.csv") for process in embedded.family()))
        assert 0 < sum(1 for _ in file) < 2 * 150 * 1797, "the writer went on to the end"


def holds(process, name):
    """The path of the process's descriptor of that file, or None. Either may go away while we look."""
    with suppress(OSError):
        for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                if name in str(descriptor.readlink()):
                    return descriptor
    return None


def test_csv_guards_formulas_but_no_number(api):
    labels = ["=1+1", "-1", "+cmd|x", "@SUM(A1)", "-2.5e3", 'a,"b"\nc']
    dataset = api.upload(pd.DataFrame({"x": [0.5, 1.5, 2.5] * 20, "y": labels * 10}), name="=name")
    url = api.run({"datasets": [dataset["id"]], "splits": ["holdout"], "models": ["dummy"]}).url
    rows = list(csv.DictReader(io.StringIO(api.get(f"{url}/classes.csv").text)))
    assert {row["label"] for row in rows} == {"'=1+1", "-1", "'+cmd|x", "'@SUM(A1)", "-2.5e3", 'a,"b"\nc'}
    assert {row["dataset"] for row in rows} == {"'=name"}
    assert set(pd.read_parquet(io.BytesIO(api.get(f"{url}/classes.parquet").content)).label) == set(labels)


def test_an_export_says_whether_more_may_come(api, experiment):
    running = api.submit({"datasets": ["iris"], "models": [{"kind": "tricks", "params": {"sleep": 1}}]})
    during = api.get(f"{running.url}/folds.csv")
    api.delete(running.url)
    assert during.headers["foldwise-complete"] == "false"
    assert api.get(f"{experiment.url}/folds.csv").headers["foldwise-complete"] == "true"
    assert api.get(f"{running.url}/folds.csv").status_code == 404
    assert api.get(f"{experiment.url}/folds.csv?limit=5").status_code == 422


def test_a_dataset_downloads_as_it_was_read(embedded, api):
    dataset = api.upload("n;kind;day\n1,5;a;2024-01-31\n?;b;2024-02-01\n2;a;2024-02-02\n")
    url = f"{embedded.url}/v1/datasets/{dataset['id']}.parquet"
    frame = pd.read_parquet(url)
    assert (list(frame.n.fillna(0)), list(frame.kind), frame.day[0].day) == ([1.5, 0, 2], ["a", "b", "a"], 31)
    assert api.upload(api.get(url).content)["sha256"] == dataset["sha256"]
    assert api.get("/v1/datasets/nothing.parquet").status_code == 404


class Point(BaseModel):
    x: float | None


class Item(BaseModel):
    params: dict[str, object]
    points: list[Point]


VALUES = st.none() | st.booleans() | st.integers(-9, 9) | st.floats(-9, 9) | st.lists(st.integers(0, 9))
POINTS = st.lists(st.fixed_dictionaries({"x": st.floats(-9, 9)}), min_size=1, max_size=3)
ITEMS = st.fixed_dictionaries({"params": st.dictionaries(st.sampled_from("abc"), VALUES), "points": POINTS})


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(ITEMS, max_size=4))
def test_a_column_that_comes_late_or_changes_type_loses_nothing(tmp_path_factory, distinct):
    items = [item for item in distinct for _ in range(70)]
    file = tmp_path_factory.mktemp("export") / "table.parquet"
    shape = flat.build_shape(Item)
    write_table(spool_to_disk(make_batches(flat.unnest_rows(items, Item), shape)), shape, file)
    assert_same(pq.read_table(file).to_pylist(), items)
