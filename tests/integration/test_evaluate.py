"""`foldwise.evaluate`: the client's call, with no service running."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from functools import partial

import pandas as pd
import psutil
import pytest
from filelock import FileLock

import foldwise
from foldwise_client import Client, Refused
from foldwise_worker.in_process import InProcess
from tests.harness.client import wait_until
from tests.harness.processes import still_running
from tests.harness.stacks import environment
from tests.oracle.tables import mixed

evaluate = partial(foldwise.evaluate, n_jobs=1)
QUICK = {"models": ["lda"], "splits": ["holdout"]}


def test_it_gives_what_the_client_gets_from_a_service(embedded):
    frame = mixed(90, classes=2, seed=5)
    arguments = {
        "models": {"mine": "lda", "near": {"kind": "knn"}},
        "splits": [{"kind": "kfold", "folds": 3}],
    }
    with closing(Client(embedded.url)) as client:
        own, served = evaluate(frame, **arguments), client.evaluate(frame, **arguments)
        assert own.experiment["links"].keys() == served.experiment["links"].keys() - {"self"}
        assert str(own) == str(served)
        for name in ("predictions", "comparisons", "findings"):
            pd.testing.assert_frame_equal(own.table(name), served.table(name))
        pd.testing.assert_frame_equal(
            own.compare(own, other="near"), client.compare(served.id, served, other="near")
        )
        for call in (evaluate, client.evaluate):
            with pytest.raises(Refused, match=r'^/datasets/0/target: "targt" is not a column'):
                call(frame, "targt")


def test_a_wrong_option_or_filter_is_refused(tmp_path):
    (file := tmp_path / "table.csv").write_text("x,y\n1,a\n2,b\n")
    with pytest.raises(Refused, match="skip_rows: "):
        evaluate(file, read={"skip_rows": -1})
    with pytest.raises(Refused, match='Did you mean "model"'):
        evaluate("iris", **QUICK).table("summary", modl="lda")


def test_runs_are_kept_in_a_data_folder_which_serves_one_user_at_a_time(tmp_path):
    first = evaluate("wine", data_dir=tmp_path / "runs", **QUICK)
    again = evaluate("wine", data_dir=str(tmp_path / "runs"), **QUICK)
    assert (list(first.summary["reused"]), list(again.summary["reused"])) == ([False] * 2, [True] * 2)
    assert list(again.compare(first.id, model="lda", other="lda")["difference"]) == [0]
    with (
        FileLock(tmp_path / "runs" / "serve.lock"),
        pytest.raises(Refused, match="choose another `data_dir`"),
    ):
        evaluate("wine", data_dir=tmp_path / "runs", **QUICK)


@pytest.mark.slow
def test_saving_names_each_model_safely_and_keeps_the_files_for_a_paper(tmp_path):
    names = ["../a b", "A/B", "nul", "…"]
    models = {name: {"kind": "knn", "params": {"n_neighbors": at + 1}} for at, name in enumerate(names)}
    result = evaluate("iris", models=models, splits=["holdout"], diagnostics=["final_model"])
    result.save(folder := tmp_path / "saved")
    assert {file.stem for file in tmp_path.rglob("*.skops")} == {"a_b", "A_B_2", "nul_2", "model"}
    assert {"leaderboard.md", "leaderboard.tex", "summary.csv", "reproduce.py", "iris.parquet"} <= {
        file.name for file in folder.iterdir()
    }
    assert [file.read_bytes()[:4] for file in (folder / "plots").iterdir()] == [b"%PDF"] * len(result.plots)
    assert any("-iris-" in file.name for file in (folder / "plots").iterdir())
    result.download("summary.csv", tmp_path / "any.name", model="nul")
    assert list(pd.read_csv(tmp_path / "any.name")["model"]) == ["nul"]
    with pytest.raises(FileExistsError):
        result.save(folder)


@contextmanager
def run_script(code, folder):
    """A script with no `__main__` guard, whose specs may name the learner `tricks`."""
    (folder / "script.py").write_text(f"import foldwise\nprint('started', flush=True)\n{code}")
    (folder / "temporary").mkdir()
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    variables = environment(tricks=True) | {"TMPDIR": str(folder / "temporary")}
    # A shell that runs the tests in the background has them ignore Ctrl-C.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [sys.executable, "script.py"], cwd=folder, env=variables, preexec_fn=heeding, **options
    ) as script:
        try:
            assert script.stdout.readline() == "started\n"
            yield script
        finally:
            script.kill()


def list_fitting(folder):
    """The ids of the processes that hold a unit of a slow fit."""
    query = "SELECT DISTINCT pid FROM units WHERE pid IS NOT NULL"
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{folder}/foldwise.db?mode=ro", uri=True)) as database,
    ):
        return {pid for (pid,) in database.execute(query)}
    return set()


SLOW = {"models": [{"kind": "tricks", "params": {"sleep": 600}}], "splits": ["kfold"], "baseline": False}


@pytest.mark.slow
def test_a_script_with_no_guard_gets_the_same_numbers_from_two_processes_and_leaves_nothing(tmp_path):
    arguments = {
        "models": ["lda", "random_forest"],
        "splits": [{"kind": "kfold", "repeats": 3}],
        "reuse": False,
    }
    code = f"""
result = foldwise.evaluate("wine", n_jobs=2, **{arguments})
print(result.conclusion, flush=True)
input()
"""
    with run_script(code, tmp_path) as script:
        conclusion = script.stdout.readline()
        family = psutil.Process(script.pid).children()
        assert script.communicate("\n") == ("", "")
    assert conclusion == evaluate("wine", **arguments).conclusion + "\n"
    assert len(family) == 1 and not still_running(family)
    assert [file.name for file in (tmp_path / "temporary").iterdir() if file.suffix != ".lock"] == []


@pytest.mark.slow
def test_results_outlast_a_forked_child_that_exits(tmp_path):
    code = """
import os, sys
result = foldwise.evaluate("iris", models=["lda"], splits=["holdout"], n_jobs=1)
if not os.fork():
    sys.exit()
os.wait()
print(len(result.table("folds")))
"""
    with run_script(code, tmp_path) as script:
        assert script.communicate()[0] == "2\n"


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_both_processes_fit_and_a_stop_ends_them_and_cancels_the_run(tmp_path, stop):
    with run_script(f"foldwise.evaluate('iris', data_dir='runs', n_jobs=2, **{SLOW})", tmp_path) as script:
        wait_until(lambda: len(list_fitting(tmp_path / "runs")) == 2, 120)
        family = psutil.Process(script.pid).children()
        script.send_signal(stop)
        script.communicate()
    wait_until(lambda: not still_running(family))
    with closing(InProcess(tmp_path / "runs")) as later:
        assert not later.run_next_unit()


@pytest.mark.slow
def test_the_work_of_an_extra_process_that_dies_is_done_again(tmp_path):
    slow = SLOW | {"models": [{"kind": "tricks", "params": {"sleep": 0.8}}]}
    code = f"print(foldwise.evaluate('iris', data_dir='runs', n_jobs=2, **{slow}).folds.shape[0])"
    with run_script(code, tmp_path) as script:
        (extra,) = wait_until(lambda: list_fitting(tmp_path / "runs") - {script.pid}, 120)
        (child,) = (child for child in psutil.Process(script.pid).children() if child.pid == extra)
        child.kill()
        assert script.communicate(timeout=120) == ("10\n", "")
