"""What a release stored opens whole after migrating, in SQLite and in PostgreSQL.

0.1.0-unfinished.zip was saved while a worker held a unit. Beside the answers of that moment, it has the reports
of its finished experiments, and the predictions that the release made for the others when it went on.
"""

import hashlib
import html
import io
import re
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from tests.harness.bare import BarePython, scores_of_script
from tests.harness.client import Experiment, checked
from tests.harness.stacks import Embedded
from tests.saved.opening import open_saved, read_saved
from tests.saved.remake import FOLDER, stored_answer

UNFINISHED = "0.1.0-unfinished"
RELEASED = {
    "migrations/versions/0001_first_schema.py": "fec294e894832521",
    "tests/saved/0.1.0.zip": "e473677a46ecca48",
    "tests/saved/0.1.0-unfinished.zip": "d074c54397d726d5",
}


def kept_of(now, then):
    """A later release may add fields."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: kept_of(now[key], then[key]) for key in now.keys() & then.keys()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(kept_of, now, then))
    return now


def released_answer(client, path):
    """The answer without the built-in dataset that came after the release."""
    answer = stored_answer(client, path)
    return (
        [dataset for dataset in answer if dataset["id"] != "diabetes"] if path == "/v1/datasets" else answer
    )


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def kind(request):
    if request.param == "postgresql":
        request.getfixturevalue("team_servers")
    return request.param


@pytest.mark.parametrize("file", RELEASED)
def test_what_was_released_never_changes(file):
    content = (Path(__file__).parents[2] / file).read_bytes()
    assert hashlib.sha256(content).hexdigest()[:16] == RELEASED[file]


@pytest.mark.parametrize("saved", sorted({file.stem for file in FOLDER.glob("*.zip")} - {UNFINISHED}))
def test_a_saved_database_answers_as_it_did_and_takes_new_work(saved, kind, tmp_path):
    answers = read_saved(saved, "answers")
    (experiment,) = answers["/v1/experiments"]
    links, upload = experiment["links"], experiment["spec"]["datasets"][0]["id"]
    with open_saved(saved, kind, tmp_path) as stack:
        client = stack.client
        for path, then in answers.items():
            assert kept_of(released_answer(client, path), then) == then, path
        assert {finding["fix"] for finding in stored_answer(client, links["findings"])} == {None}
        pairs = stored_answer(client, links["comparisons"])
        assert {(pair["folds_won"], pair["corrected_t_p"]) for pair in pairs} == {(None, None)}
        table = pd.read_parquet(io.BytesIO(client.get(f"/v1/datasets/{upload}.parquet").content))
        assert len(table) == len(answers[f"/v1/datasets/{upload}/rows"])
        for url in (
            f"{links['self']}/reproduce.py",
            answers[links["models"]][0]["url"],
            answers[links["plots"]][0]["url"],
        ):
            assert client.get(url).status_code == 200, url

        again = client.run(experiment["spec"] | {"reuse": True, "diagnostics": []})
        assert not any(row["reused"] for row in again.table("summary"))
        assert [row["predicted"] for row in again.table("predictions")] == [
            row["predicted"] for row in answers[links["predictions"]]
        ]


@pytest.fixture(scope="module")
def upgraded(kind, tmp_path_factory):
    with open_saved(UNFINISHED, kind, tmp_path_factory.mktemp(kind)) as stack:
        yield stack.client


def experiment_at(client, experiment_id):
    return Experiment(client, {"id": experiment_id}).refresh()


def test_ended_experiments_answer_as_they_did_and_unfinished_ones_go_on_to_their_end(upgraded):
    for path, then in read_saved(UNFINISHED, "answers").items():
        assert kept_of(released_answer(upgraded, path), then) == then, path
    for experiment_id, predictions in read_saved(UNFINISHED, "predictions_at_the_end").items():
        experiment = experiment_at(upgraded, experiment_id)
        if experiment["name"] == "cancelled":
            checked(upgraded.post(f"{experiment.url}/resume"))
        experiment.refresh().wait()
        assert experiment["progress"]["done"] == experiment["progress"]["total"]
        assert experiment["conclusion"]
        assert not experiment["versions"]["foldwise"].startswith("0.1.")
        assert not any(row["reused"] for row in experiment.table("summary"))
        assert all(row["status"] == "succeeded" for row in experiment.table("diagnostics"))
        assert experiment.table("predictions") == [
            row | {"scores": pytest.approx(row["scores"], abs=1e-9)} for row in predictions
        ]


def figures_and_verdicts(report):
    text = html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", report))
    return set(re.findall(r"\d\.\d{3}\b|\b(?:better|worse|equivalent|unclear)\b|all met|not met", text))


def described_methods(report):
    return re.findall(r"(?:Intervals are|Pairs were|Over the datasets they)[^.]*\.", html.unescape(report))


@pytest.mark.slow
def test_reports_and_scripts_keep_their_numbers_and_verdicts(upgraded, tmp_path):
    python = BarePython(tmp_path, "scikit-learn", "pyarrow")
    for experiment_id, then in read_saved(UNFINISHED, "reports").items():
        experiment = experiment_at(upgraded, experiment_id)
        now = upgraded.get(f"{experiment.url}/report.html").raise_for_status().text
        # The release showed these only in pictures.
        without_choices = re.sub(r"(?s)<h2>Chosen parameters</h2>.*?(?=<h2>)", "", now)
        assert figures_and_verdicts(without_choices) == figures_and_verdicts(then)
        assert described_methods(now) == described_methods(then)
        assert "jackknife" not in now
        printed, served = scores_of_script(experiment, python)
        assert printed == served


@pytest.mark.slow
def test_a_retry_with_a_key_from_before_the_upgrade_gets_its_experiment(tmp_path):
    with zipfile.ZipFile(FOLDER / "0.1.0.zip") as archive:
        file = archive.extract("foldwise.db", tmp_path / "data")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(
            "UPDATE experiments SET idempotency_key = 'once', request_sha256 = 'of the old form'"
        )
    (experiment,) = read_saved("0.1.0", "answers")["/v1/experiments"]
    with Embedded(tmp_path, workers=1) as stack:
        answer = stack.client.post(
            "/v1/experiments", json=experiment["spec"], headers={"Idempotency-Key": "once"}
        )
        assert answer.json()["id"] == experiment["id"]
