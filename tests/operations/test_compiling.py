"""The kernels are compiled once for an installation, wherever it can keep them, and their fits can be stopped."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import foldwise_worker
from tests.harness.client import checked, wait_until
from tests.harness.processes import still_running
from tests.harness.stacks import Embedded

LOAD = [sys.executable, "-m", "foldwise_worker.engine.kernels.loading"]
NOTICE = "Compiling the learners"
COMPILED_MODELS = ["decision_tree", "random_forest", "gradient_boosting", "svm"]


@pytest.fixture
def read_only_install(tmp_path, monkeypatch):
    """A copy of the worker that is found first. A file stands where each cache would go, which stops root too."""
    copy = tmp_path / "site" / "foldwise_worker"
    shutil.copytree(Path(foldwise_worker.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for package in copy.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in {"XDG_CACHE_HOME", "NUMBA_CACHE_DIR"} & os.environ.keys():
        monkeypatch.delenv(name)


def load():
    return subprocess.run(LOAD, capture_output=True, text=True, check=True).stderr


@pytest.mark.slow
@pytest.mark.usefixtures("read_only_install")
def test_a_first_start_compiles_once_into_the_users_cache_and_outside_any_fit(tmp_path):
    with Embedded(tmp_path, workers=2) as stack:
        # Compiling takes longer than this limit.
        spec = {"datasets": ["iris"], "models": COMPILED_MODELS, "fit_timeout_seconds": 3}
        assert {row["status"] for row in stack.client.run(spec).table("summary")} == {"succeeded"}
        assert stack.logs().count(NOTICE) == 1
    assert any((tmp_path / "home").rglob("*.nbc"))
    assert load() == ""


@pytest.mark.slow
@pytest.mark.usefixtures("read_only_install")
def test_without_a_writable_folder_it_compiles_and_names_the_remedy(tmp_path):
    (tmp_path / "home").touch()
    assert "Set NUMBA_CACHE_DIR" in load()


@pytest.mark.slow
def test_the_time_limit_and_cancel_stop_a_compiled_fit(tmp_path):
    endless = {"kind": "random_forest", "params": {"n_estimators": 100_000, "max_features": None}}
    spec = {"datasets": ["digits"], "splits": ["holdout"], "models": [endless, "decision_tree"]}
    with Embedded(tmp_path, workers=1) as stack:
        summary = stack.client.run(spec | {"fit_timeout_seconds": 2}).summary()
        assert "timed out" in summary["random_forest"]["error"]
        assert summary["decision_tree"]["status"] == "succeeded"

        # Alone, since a cancel that comes during a quick model rightly leaves the process alive.
        experiment = stack.client.submit(spec | {"models": [endless], "baseline": False})
        wait_until(lambda: experiment.refresh()["status"] == "running")
        (fitter,) = stack.fitters()
        before = fitter.cpu_times().user
        wait_until(lambda: fitter.cpu_times().user > before + 2, what="two seconds of fitting")
        checked(stack.client.post(f"{experiment.url}/cancel"))
        wait_until(lambda: not still_running([fitter]), what="the end of the fit's process")
        assert "Stopping a fit that is no longer wanted" in stack.logs()
