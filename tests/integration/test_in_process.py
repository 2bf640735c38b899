"""An experiment that runs inside one process gives what the service gives."""

import json
import subprocess
import sys
from contextlib import closing

import pytest
from sklearn.ensemble import AdaBoostClassifier
from threadpoolctl import threadpool_info, threadpool_limits

from foldwise.refusal import Refusal
from foldwise.results.tables import TABLES
from foldwise_worker.in_process import InProcess
from foldwise_worker.runtime import units
from tests.oracle.tables import mixed

SMALL = {"datasets": ["iris"], "splits": ["holdout"], "models": ["naive_bayes"]}
# Ids, addresses and times differ between any two runs.
VARYING = {
    "id",
    "url",
    "svg",
    "png",
    "links",
    "created_at",
    "started_at",
    "finished_at",
    "fit_seconds",
    "predict_seconds",
}


def comparable(item):
    return {key: value for key, value in item.items() if key not in VARYING}


def test_every_table_and_the_script_are_those_of_the_service(api, local):
    frame = mixed(90, classes=2, seed=1).assign(site=[*"abc"] * 30)
    served, own = (client.upload(frame) for client in (api, local))
    assert comparable(own) == comparable(served)
    assert local.rows(own["id"]) == api.rows(served["id"])

    def spec(dataset):
        return {
            "datasets": [{"id": dataset["id"], "target": "target", "segments": ["site"]}, "wine", "iris"],
            "splits": [{"kind": "kfold", "folds": 3, "inner": "holdout"}],
            "models": [{"kind": "knn", "tune": {"n_neighbors": [1, 5]}}, "logistic_regression"],
            "require": [{"model": "knn", "min": 0.5}],
            "diagnostics": ["importance", "final_model", "learning_curve"],
        }

    def with_served_id(value):
        return json.loads(json.dumps(value).replace(own["id"], served["id"]))

    assert with_served_id(local.plan(spec(own))) == api.plan(spec(served))
    expected, experiment = api.run(spec(served)), local.run(spec(own))
    assert comparable(with_served_id(experiment.state)) == comparable(expected.state)
    for name in TABLES:
        items = list(map(comparable, with_served_id(experiment.table(name))))
        assert items == list(map(comparable, expected.table(name))), name
        assert items or name in ("boundaries", "projections"), name
    assert with_served_id(experiment.script()).replace(experiment["id"], expected["id"]) == expected.script()


def test_a_bad_spec_is_refused_as_the_service_refuses_it(api, local):
    spec = {"datasets": ["irs"], "models": [{"kind": "knn", "params": {"n_neighbors": 0}}]}
    assert local.refusal(spec) == api.refusal(spec) != {}


def test_a_wrong_table_option_or_size_is_refused(tmp_path):
    file = tmp_path / "table.csv"
    file.write_text("x,y\n1,a\n2,b\n")
    with closing(InProcess(tmp_path / "data", max_upload_bytes=5)) as foldwise:
        with pytest.raises(Refusal, match='Did you mean "header"'):
            foldwise.upload(file, headr=True)
        with pytest.raises(Refusal, match="12 bytes, and max_upload_bytes is 5"):
            foldwise.upload(file)
        with pytest.raises(Refusal, match='Did you mean "summary"'):
            foldwise.table("any", "sumary")


def test_steps_run_on_one_thread_and_the_callers_threads_come_back(local, monkeypatch):
    def count_threads():
        return {pool["num_threads"] for pool in threadpool_info()}

    def counting_step(*args):
        seen.update(count_threads())
        return run_step(*args)

    seen, run_step = set(), units.run_step
    monkeypatch.setattr(units, "run_step", counting_step)
    with threadpool_limits(2):
        local.run(SMALL)
        assert (seen, count_threads()) == ({1}, {2})


def test_an_interrupted_run_is_cancelled_and_can_be_resumed(local, monkeypatch):
    def interrupt(workspace, lease, *_):
        interrupted.append(lease.experiment_id)
        raise KeyboardInterrupt

    foldwise, interrupted = local.foldwise, []
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(units, "run_step", interrupt)
        local.run(SMALL)
    [experiment_id] = interrupted
    assert foldwise.experiment(experiment_id)["status"] == "cancelled"
    foldwise.resume(experiment_id)
    calm = local.run(SMALL)
    assert foldwise.table(experiment_id, "predictions") == calm.table("predictions") != []


def test_a_plain_script_gets_its_report_with_no_server_or_broker_loaded(tmp_path):
    script = f"""
import pathlib, sys
from foldwise_worker.in_process import InProcess
foldwise = InProcess(pathlib.Path("new", "data"))
experiment = foldwise.run({SMALL})
assert "naive_bayes" in foldwise.report(experiment["id"])
print(experiment["status"], *sys.modules.keys() & {{"celery", "kombu", "fastapi", "starlette", "uvicorn"}})
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("succeeded\n", "")


def test_with_reuse_off_a_process_fits_again_what_it_has_just_fitted(local, monkeypatch):
    fits, fit = [], AdaBoostClassifier.fit
    monkeypatch.setattr(AdaBoostClassifier, "fit", lambda *args: fits.append(1) or fit(*args))
    for _ in range(2):
        local.run(SMALL | {"models": ["adaboost"], "reuse": False})
    assert len(fits) == 2
