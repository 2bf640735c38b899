"""A package that the operator installs adds a kind, and one that is missing or broken harms nothing else."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.datasets import load_diabetes
from sklearn.ensemble import BaggingRegressor
from sklearn.model_selection import KFold, cross_val_score

from tests.harness.client import checked
from tests.harness.stacks import Embedded, environment

pytestmark = pytest.mark.slow
FOLDS = [{"kind": "kfold", "folds": 3}]
RUN = """
import json, sys
from foldwise.refusal import Refusal
from foldwise_worker.in_process import InProcess
from pathlib import Path
foldwise = InProcess(Path(sys.argv[1]))
for spec in map(json.loads, sys.argv[2:]):
    try:
        state = foldwise.run(spec)
        print(json.dumps([state["status"], [row["reused"] for row in foldwise.table(state["id"], "summary")]]))
    except Refusal as refusal:
        print(json.dumps(refusal.faults[0].detail))
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder into which pip has installed the plug-in."""
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(Path(__file__).parents[1] / "plugin", folder / "source")
    install = [
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        folder / "site",
        source,
    ]
    subprocess.run([sys.executable, *install], check=True)
    return folder / "site"


def run_in_new_process(folder, kinds, prelude="", **variables):
    specs = (json.dumps({"datasets": ["iris"], "splits": FOLDS, "models": [kind]}) for kind in kinds)
    command = [sys.executable, "-c", prelude + RUN, folder, *specs]
    done = subprocess.run(command, env=environment() | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_service_runs_a_plugins_kind_and_reports_the_broken_ones(site, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site))
    with Embedded(tmp_path, workers=1) as stack:
        api = stack.client
        catalog = checked(api.get("/v1/catalog"))
        models = {model["kind"]: model for model in catalog["models"]}
        assert models["bagging"]["tasks"] == ["classification", "regression"]
        assert models["svm"]["estimator"] == "sklearn.svm.SVC"
        assert [broken["kind"] for broken in catalog["broken_plugins"]] == ["no_learner", "raises", "svm"]
        assert (
            "no licence file" in api.refusal({"datasets": ["iris"], "models": ["raises"]})["/models/0/kind"]
        )

        dataset, unscaled = {"id": "diabetes", "task": "regression"}, {"scale": "none"}
        experiment = api.run(
            {"datasets": [dataset], "splits": FOLDS, "models": ["bagging"], "preprocess": unscaled}
        )
        plain = cross_val_score(
            BaggingRegressor(n_estimators=3, random_state=42),
            *load_diabetes(return_X_y=True),
            cv=KFold(3, shuffle=True, random_state=42),
        )
        assert experiment.summary()["bagging"]["test"]["r2"]["value"] == pytest.approx(plain.mean(), abs=1e-9)
        assert experiment["versions"]["foldwise-test-plugin"] == "1.0"

        tuned = {"kind": "bagging", "tune": "auto"}
        experiment = api.run(
            {"datasets": ["iris"], "splits": FOLDS, "models": [tuned], "diagnostics": ["final_model"]}
        )
        assert len(experiment.table("models")) == 1
        assert "BaggingClassifier" in experiment.script() and "BaggingClassifier" in experiment.report()


def test_a_new_version_of_a_plugin_is_fitted_again(site, tmp_path):
    newer = shutil.copytree(site, tmp_path / "newer")
    [metadata] = newer.glob("*.dist-info/METADATA")
    metadata.write_text(metadata.read_text().replace("Version: 1.0", "Version: 1.1"))
    store = tmp_path / "store"
    store.mkdir()
    first, again = run_in_new_process(store, ["bagging", "bagging"], PYTHONPATH=str(site))
    [upgraded] = run_in_new_process(store, ["bagging"], PYTHONPATH=str(newer))
    assert [run[1] for run in (first, again, upgraded)] == [[False, False], [True, True], [False, True]]


def test_without_the_boosters_their_kinds_are_refused_and_the_rest_works(tmp_path):
    hidden = "import sys; sys.modules.update(lightgbm=None, xgboost=None)"
    *refusals, other = run_in_new_process(tmp_path, ["lightgbm", "xgboost", "lda"], hidden)
    assert all('pip install ".[boosters]"' in refusal for refusal in refusals)
    assert other[0] == "succeeded"
