"""`foldwise_client`, against a real service."""

import json
import pickle
import signal
import subprocess
import sys
import threading
import tomllib
from contextlib import closing
from datetime import date
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pytest

from foldwise.results.tables import TABLES
from foldwise.spec.experiment import DatasetSpec, Spec
from foldwise_client import Client, Failed, NotFoldwise, Refused, Result, Unavailable, http
from foldwise_client.http import HttpService
from foldwise_client.leaderboards import format_number
from foldwise_client.specs import divide_fields
from tests.harness.client import checked, wait_until
from tests.harness.processes import free_port
from tests.harness.stacks import environment
from tests.oracle.tables import mixed

ROOT = Path(__file__).parents[2]
QUICK = {"models": ["naive_bayes"], "splits": ["holdout"]}


@pytest.fixture(scope="module")
def client(embedded):
    with closing(Client(embedded.url)) as client:
        yield client


def test_every_table_is_an_attribute_that_equals_its_parquet_file(client, embedded):
    result = client.evaluate(mixed(90, classes=2, seed=1), "target", name="mine", tags={"a": "b"}, **QUICK)
    assert (result.status, result.passed, result.experiment["name"]) == ("succeeded", None, "mine")
    assert '"naive_bayes"' in result.conclusion
    for name in TABLES:
        expected = pd.read_parquet(f"{embedded.url}/v1/experiments/{result.id}/{name}.parquet")
        pd.testing.assert_frame_equal(getattr(result, name), expected)
    assert set(result.table("predictions", model="baseline")["model"]) == {"baseline"}
    assert client.experiment(result.id).conclusion == result.conclusion


def test_each_keyword_goes_to_its_part_of_the_spec_even_if_misspelt():
    of_dataset = dict.fromkeys([*DatasetSpec.model_fields.keys() - {"id", "name"}, "grop"], "a")
    of_spec = dict.fromkeys([*Spec.model_fields.keys() - {"datasets"}, "metrc"], 2)
    assert divide_fields(of_dataset | of_spec) == (of_dataset, of_spec)
    with pytest.raises(TypeError, match="first argument"):
        divide_fields({"datasets": ["iris"]})


def test_the_client_has_the_version_of_the_service():
    client, service = (tomllib.loads((top / "pyproject.toml").read_text()) for top in (ROOT / "client", ROOT))
    assert client["project"]["version"] == service["project"]["version"]


def column_types(dataset):
    return {column["name"]: column["type"] for column in dataset["columns"]}


def test_the_types_of_a_pandas_frame_are_believed(client, api, caplog):
    numbers = np.arange(30)
    frame = pd.DataFrame(
        {
            "zip": [str(10_000 + 7 * number) for number in numbers],
            "day": ["01/02/2024", "02/03/2024"] * 15,
            "country": ["NA", "DE", None] * 10,
            "grade": pd.Categorical([10, 20, 30] * 10),
            "band": pd.cut(numbers, 3),
            "mixed": [1, "a", None] * 10,
            "flag": pd.array([True, False, None] * 10),
            "count": pd.array([1, None, 3] * 10, "Int64"),
            "sparse": pd.arrays.SparseArray([0.0, 0.0, 1.5] * 10),
            "month": pd.period_range("2020-01", periods=30, freq="M"),
            "seen": pd.date_range("2020-01-01", periods=30, tz="Europe/Oslo"),
            7: numbers.astype("float32") / 2,
        },
        index=pd.Index(numbers[::-1], name="index"),
    )
    dataset = client.upload(frame)
    assert column_types(dataset) == (
        dict.fromkeys(["zip", "day", "country", "grade", "band", "mixed", "flag"], "category")
        | dict.fromkeys(["count", "sparse", "7"], "number")
        | dict.fromkeys(["month", "seen"], "date")
    )
    assert [row["country"] for row in api.rows(dataset["id"])[:3]] == ["NA", "DE", None]
    assert '"zip" is text in the frame' in caplog.text
    with pytest.raises(ValueError, match="several columns named 'a'"):
        client.upload(pd.DataFrame([[1, 2]], columns=["a", "a "]))
    with pytest.raises(TypeError, match="The data is a ndarray"):
        client.evaluate(np.eye(3), "target")


def test_a_polars_frame_is_believed_too_and_gets_polars_frames(client):
    frame = pl.DataFrame(
        {
            "code": ["1", "2", "3"] * 20,
            "size": pl.Series(["s", "m"] * 30, dtype=pl.Enum(["s", "m"])),
            "day": [date(2020, 1, day % 28 + 1) for day in range(60)],
            "x": [float("nan"), *np.linspace(0, 1, 59)],
            "target": [False] * 30 + [True] * 30,
        }
    )
    kinds = ["category", "category", "date", "number", "category"]
    assert column_types(client.upload(frame)) == dict(zip(frame.columns, kinds, strict=True))
    result = client.evaluate(frame, **QUICK)
    assert result.summary["model"].to_list() == ["naive_bayes", "baseline"]
    assert all(isinstance(table, pl.DataFrame) for table in (result.summary, result.compare(result)))


def test_row_is_the_position_in_the_frame_although_some_rows_are_empty(client):
    frame = mixed(60, classes=3, seed=2).reindex([0, -1, -2, *range(1, 40), -3, *range(40, 60)])
    predictions = client.evaluate(frame, models=["naive_bayes"], splits=["kfold"]).predictions
    assert set(predictions["row"]) == set(range(63)) - {1, 2, 42}
    assert list(predictions["actual"]) == list(frame["target"].iloc[predictions["row"]])


def test_data_may_be_a_path_an_upload_an_id_or_a_list_of_them(client, tmp_path):
    frame = mixed(60, classes=2, seed=3)
    frame.to_csv(file := tmp_path / "table.csv", index=False, sep="|")
    uploaded = client.upload(frame, "uploaded")
    data = [file, uploaded, "iris", frame, {"id": frame, "name": "fewer", "sample": {"rows": np.int64(40)}}]
    result = client.evaluate(data, read={"delimiter": "|"}, **QUICK)
    assert list(result.summary["dataset"].unique()) == ["table.csv", "uploaded", "iris", "data_4", "fewer"]
    with pytest.raises(FileNotFoundError):
        client.evaluate(str(tmp_path / "other.csv"))


def test_a_refusal_has_its_pointers_and_a_failure_its_result(client):
    with pytest.raises(Refused) as raised:
        client.evaluate("iris", models=["svn"], seed=-1)
    for refused in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (refused.status, [fault.pointer for fault in refused.faults]) == (
            422,
            ["/models/0/kind", "/seed"],
        )
        assert str(refused).startswith('/models/0/kind: "svn" is not a known kind')
    with pytest.raises(Refused) as raised:
        client.experiment("no/such?one")
    assert raised.value.status == 404
    with pytest.raises(Failed, match="is failed") as raised:
        client.submit(
            {"datasets": ["iris"], **QUICK, "models": [{"kind": "tricks", "params": {"does": "fail"}}]}
        )
    assert raised.value.result.summary["status"][0] == "failed"


def test_a_spec_may_be_planned_or_submitted_without_waiting(client):
    spec = {"datasets": ["wine"], **QUICK, "reuse": False}
    assert client.plan(spec)["fits"] == 2
    assert client.submit(spec, wait=False).wait().summary["rank"].tolist() == [1, 2]


def test_a_notebook_shows_the_conclusion_and_leaderboard_and_names_stay_text(client):
    name = "<script>\x1b$"
    result = client.evaluate(
        "iris", models={name: "lda"}, splits=["holdout"], require=[{"model": name, "min": 1}]
    )
    html, text = result._repr_html_(), str(result)
    value = format_number(result.summary["test_f1_macro_value"][0])
    assert "<script>" not in html and "\x1b" not in text
    assert f"<td>1</td><td>&lt;script&gt;\\x1b$</td><td>{value}</td>" in html
    assert all(result.conclusion.split()[-1] in shown for shown in (html, text))
    assert ["1", "<script>\\x1b$", value] in [line.split()[:3] for line in text.splitlines()]
    assert result.passed is False and "NOT PASSED" in html and "must be at least 1." in html


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.97341, "0.9734"), (45123.456, "45,123.5"), (-0.00001234, "-1.23e-05"), (0, "0.0000")],
)
def test_a_score_of_any_size_keeps_its_digits(value, text):
    assert format_number(value) == text


def test_a_bar_shows_progress_only_where_it_is_wanted(client, capsys):
    slow = {"datasets": ["iris"], "splits": ["holdout"], "reuse": False}
    slow["models"] = [{"kind": "tricks", "params": {"sleep": 0.2}}]
    client.submit(slow)
    assert capsys.readouterr() == ("", "")
    client.submit(slow, progress=True)
    assert "/2 [" in capsys.readouterr().err


def test_the_reason_why_an_experiment_waits_is_said_once(caplog):
    waiting = {
        "id": "a",
        "status": "queued",
        "progress": {"done": 0, "total": 1},
        "error": "No worker can run it.",
    }
    answers = iter([waiting, waiting, waiting | {"status": "succeeded", "error": None}])
    service = httpx.MockTransport(lambda request: httpx.Response(200, json=next(answers)))
    Result(HttpService(httpx.Client(base_url="http://127.0.0.1", transport=service)), waiting).wait()
    assert caplog.messages == ["No worker can run it."]


class Outages(httpx.HTTPTransport):
    """Reaches the service, but loses the answer of each request once, and then gives a proxy's error once."""

    def __init__(self):
        super().__init__()
        self.calls = -1

    def handle_request(self, request):
        self.calls += 1
        if self.calls % 3 == 2:
            return httpx.Response(502, text="Bad Gateway")
        response = super().handle_request(request)
        if self.calls % 3 == 1:
            response.close()
            raise httpx.ReadError("The connection was reset.")
        return response


def test_every_request_outlasts_an_outage_and_one_experiment_is_made(client, api, embedded, monkeypatch):
    monkeypatch.setattr(http, "_RETRY_SECONDS", 0)
    with httpx.Client(base_url=embedded.url, transport=Outages()) as session:
        monkeypatch.setattr(client, "_service", HttpService(session))
        frame = mixed(60, classes=2, seed=4)
        result = client.evaluate(frame, test=frame, models=["lda"], tags={"outage": "yes"}, reuse=False)
        assert list(result.summary["status"]) == ["succeeded"] * 2
    assert [made["id"] for made in api.all_items("/v1/experiments", tag="outage:yes")] == [result.id]


def test_a_wrong_url_or_key_is_named_at_once():
    with pytest.raises(Unavailable, match="does not answer at"):
        Client(f"http://127.0.0.1:{free_port()}", outage_seconds=3600).experiment("any")
    with pytest.raises(ValueError, match="start with http://"):
        Client("127.0.0.1:8000")
    with pytest.raises(ValueError, match="key is malformed") as raised:
        Client("http://127.0.0.1:8000", "secret\nkey")
    assert "secret" not in str(raised.value)
    page = httpx.MockTransport(lambda request: httpx.Response(200, html="<h1>Welcome</h1>"))
    with pytest.raises(NotFoldwise):
        HttpService(httpx.Client(base_url="http://127.0.0.1", transport=page)).poll("any")


def test_ctrl_c_cancels(client, api):
    spec = {"datasets": ["iris"], "splits": ["kfold"], "tags": {"stopped": "by-client"}, "reuse": False}
    spec["models"] = [{"kind": "tricks", "params": {"sleep": 1.5}}]

    def list_running():
        return api.all_items("/v1/experiments", tag="stopped:by-client", status="running")

    def interrupt():
        running.extend(wait_until(list_running))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    running, before = [], signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        client.submit(spec)
    signal.signal(signal.SIGINT, before)
    assert checked(api.get(f"/v1/experiments/{running[0]['id']}"))["status"] == "cancelled"


WITHOUT_UNIX = """
import sys
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios", "tty", "pty"]))
"""


def run_without_unix(code, *arguments):
    command = [sys.executable, "-c", WITHOUT_UNIX + code, *map(str, arguments)]
    variables = environment() | {"PYTHONIOENCODING": "cp1252"}
    return subprocess.run(command, env=variables, capture_output=True, encoding="cp1252")


@pytest.mark.slow
def test_with_no_unix_modules_run_with_a_url_works_and_the_rest_names_wsl(embedded, tmp_path):
    spec = tmp_path / "spec.json"
    spec.write_text(json.dumps({"datasets": ["iris"], **QUICK, "models": [{"kind": "lda", "name": "線形"}]}))
    command = "from foldwise.cli.main import main; main()"
    done = run_without_unix(command, "run", spec, "--url", embedded.url)
    assert (done.returncode, r"\u7dda\u5f62" in done.stdout) == (0, True), done.stderr
    for arguments in (["run", spec], ["serve"], ["keys", "list"]):
        done = run_without_unix(command, *arguments)
        assert (done.returncode, "WSL" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert "inside WSL" in run_without_unix("import foldwise; foldwise.evaluate('iris')").stderr


def test_importing_the_packages_loads_nothing_heavy():
    code = "import sys, foldwise; print(*sys.modules); import foldwise_client; print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    service, client = (set(line.split()) for line in printed.splitlines())
    assert not service & {"httpx", "foldwise_client"}
    assert not client & {"numpy", "pyarrow", "pandas", "sklearn", "pydantic", "foldwise_worker"}
