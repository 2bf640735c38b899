"""`foldwise run`, as a person or a CI job calls it."""

import json
import re
import signal
import subprocess
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest

from foldwise_worker.engine.kernels.loading import load_kernels
from tests.harness.client import checked, wait_until
from tests.harness.processes import free_port, kill_all, still_running
from tests.harness.stacks import FOLDWISE, environment

TABLE = "x,kind\n" + "".join(f"{row % 7}.5,{'ab'[row % 7 > 2]}\n" for row in range(60))
QUICK = {"datasets": ["iris"], "splits": ["holdout"], "models": ["naive_bayes"]}


@pytest.fixture
def table(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)
    return tmp_path / "table.csv"


@pytest.fixture
def saved(tmp_path):
    def save(spec):
        (tmp_path / "spec.json").write_text(spec if isinstance(spec, str) else json.dumps(spec))
        return tmp_path / "spec.json"

    return save


@pytest.fixture
def run(embedded):
    return lambda *arguments: embedded.command("run", *arguments, "--url", embedded.url)


def start(*arguments, **variables):
    command = [FOLDWISE, "run", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell that runs the tests in the background has them ignore Ctrl-C.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(command, env=environment() | variables, text=True, preexec_fn=heeding, **pipes)


@pytest.mark.slow
def test_with_no_url_it_runs_a_service_of_its_own_and_leaves_nothing(table, tmp_path):
    # An installation's first run would also say that it compiles.
    load_kernels()
    (temporary := tmp_path / "temporary").mkdir()
    deployment = {"FOLDWISE_DATABASE_URL": f"postgresql:///deployment?host={temporary}"}
    with start(table, "--target", "kind", TMPDIR=str(temporary), **deployment) as command:
        assert command.stderr.readline().startswith("Experiment ")
        family = psutil.Process(command.pid).children(recursive=True)
        output, errors = command.communicate()
    assert (command.returncode, errors) == (0, "")
    title, header, best, *_ = output.splitlines()
    assert (title, header.split()[:3]) == ("table.csv, kfold", ["rank", "model", "f1_macro"])
    assert best.split()[:3] == ["1", "decision_tree", "1.0000"]
    assert "duplicate_rows" in output
    assert family and not still_running(family)
    assert [it.name for it in temporary.iterdir() if it.suffix != ".lock"] == []


def test_json_is_all_that_goes_to_standard_output(api, run, saved, table):
    spec = QUICK | {"datasets": [{"id": "mine", "target": "kind"}, "iris"]}
    done = run(saved(spec), "--data", f"mine={table}", "--json")
    printed = json.loads(done.stdout)
    url = printed["experiment"]["links"]["self"]
    assert done.returncode == 0
    assert printed == {
        "experiment": checked(api.get(url)),
        "summary": api.all_items(f"{url}/summary"),
        "findings": api.all_items(f"{url}/findings"),
    }
    assert done.stderr.endswith(f"{url}\n")
    assert {row["dataset"] for row in printed["summary"]} == {"mine", "iris"}


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        (QUICK | {"models": ["svn"], "seed": -1}, ['/models/0/kind: "svn" is not a known kind', "\n/seed: "]),
        ('{"datasets": ["iris"],}', ["is not JSON", "line 1"]),
        ([{"x": 1}], ["give --target"]),
        ({"datasets": ["mine.csv"]}, ['no dataset with the id "mine.csv"', "--data ID=FILE"]),
        (QUICK | {"models": [{"kind": "tricks", "params": {"does": "fail"}}]}, ["status is failed"]),
    ],
)
def test_a_refusal_or_failure_is_a_few_plain_lines(run, saved, spec, said):
    done = run(saved(spec))
    assert done.returncode == 1
    assert all(words in done.stderr for words in said), done.stderr
    assert len(done.stderr.splitlines()) <= 2


def test_a_requirement_that_is_not_met_is_status_3_and_the_report_is_still_saved(run, saved, tmp_path):
    lines = [{"model": "naive_bayes", "min": 0.5}, {"model": "naive_bayes", "on": "low", "min": 0.99}]
    done = run(saved(QUICK | {"require": lines}), "--report", tmp_path / "report.html")
    assert done.returncode == 3
    met, not_met = done.stdout.partition("Requirements\n")[2].replace("\n  ", " ").splitlines()
    assert met.startswith("- met: naive_bayes on iris, holdout: f1_macro (value) is 0.")
    assert not_met.startswith("- NOT MET") and not_met.endswith("must be at least 0.99.")
    assert "naive_bayes" in (tmp_path / "report.html").read_text()


def test_a_metric_that_was_chosen_for_a_rare_class_is_shown_and_explained(run, saved, table, tmp_path):
    table.write_text("x,target\n" + "".join(f"{row}.5,{'yes' if row < 10 else 'no'}\n" for row in range(100)))
    done = run(
        saved(QUICK | {"datasets": ["mine"]}), "--data", f"mine={table}", "--report", tmp_path / "report.html"
    )
    assert done.stdout.splitlines()[1].split() == [
        "rank",
        "model",
        "average_precision",
        "95%",
        "interval",
        "roc_auc",
    ]
    for text in (done.stdout, (tmp_path / "report.html").read_text()):
        assert "average_precision measures how well" in text


def test_a_weighted_regression_shows_its_error_in_the_targets_units_beside_r2(run, table):
    table.write_text(
        "x,w,price\n" + "".join(f"{row}.5,{row % 2 + 1},{row % 4 * 10_000}\n" for row in range(12))
    )
    done = run(table, "--target", "price", "--task", "regression", "--weight", "w")
    assert done.returncode == 0, done.stderr
    _, header, best, *_ = done.stdout.splitlines()
    assert header.split() == ["rank", "model", "rmse", "95%", "interval", "r2"]
    assert re.fullmatch(r"\d+,\d{3}\.\d", best.split()[2])
    assert "weight" in done.stdout


def test_a_slip_in_the_command_is_named_before_anything_runs(run, saved, table):
    slips = {
        'Did you mean "iris"?': ["--data", f"irs={table}"],
        "NAME=FILE": ["--data", table],
        "does not exist": ["--report", table.with_name("nowhere") / "report.html"],
        "would overwrite": ["--data", f"iris={table}", "--report", table],
        "--read goes with a file": ["--read", "sheet=2"],
        "--weight goes with a data file": ["--weight", "w"],
    }
    for words, options in slips.items():
        done = run(saved(QUICK), *options)
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_file_in_doubt_is_settled_by_an_option_and_its_notes_are_shown(run, saved, table):
    table.write_text("".join(f"0{row % 9 + 1}/02/2024,{row % 7}.5,{'ab'[row % 2]}\n" for row in range(30)))
    spec = saved(QUICK | {"datasets": [{"id": "mine", "target": "column_3"}]})
    refused = run(spec, "--data", f"mine={table}")
    assert refused.returncode == 1
    assert all(it in refused.stderr for it in (str(table), "day_first=true", "--read OPTION=VALUE"))
    done = run(spec, "--data", f"mine={table}", "--read", "day_first=true")
    assert done.returncode == 0
    assert f"{table}: Found no header" in done.stderr


def test_labels_in_mixed_case_give_the_clean_leaderboard_unless_read_as_written(run, saved):
    spec, cases = saved(QUICK | {"datasets": ["mine"]}), Path(__file__).parents[1] / "cases"

    def scores(name, *options):
        done = run(spec, "--data", f"mine={cases / name}", *options)
        assert done.returncode == 0, done.stderr
        return [line.split()[:3] for line in done.stdout.splitlines()[2:4]]

    assert scores("clinic_mixed_case.csv") == scores("clinic.csv")
    assert scores("clinic_mixed_case.csv", "--read", "as_written=true") != scores("clinic.csv")


def test_a_table_may_come_through_a_pipe_and_a_missing_target_names_the_option(embedded):
    command = [FOLDWISE, "run", "/dev/stdin", "--url", f"{embedded.url}/v1/"]
    done = subprocess.run(command, input=TABLE, env=embedded.env, capture_output=True, text=True)
    assert done.returncode == 1
    assert 'These could be classes: "kind"' in done.stderr and "--target COLUMN" in done.stderr


class AnotherSite(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"<h1>Welcome</h1>")


def test_a_wrong_url_says_what_to_do(embedded, saved):
    with HTTPServer(("127.0.0.1", 0), AnotherSite) as site:
        threading.Thread(target=site.handle_request, daemon=True).start()
        remedies = {
            f"http://127.0.0.1:{site.server_port}": "not as Foldwise does",
            f"http://127.0.0.1:{free_port()}": "leave out --url",
            f"{embedded.url}/docs": "the address of the service itself",
            embedded.url.removeprefix("http://"): "start with http://",
        }
        for url, remedy in remedies.items():
            assert remedy in embedded.command("run", saved(QUICK), "--url", url).stderr


def test_findings_name_their_split_gravest_first_and_a_requirement_says_why_it_has_no_value(run, saved):
    spec = {
        "datasets": ["iris"],
        "splits": ["holdout", {"kind": "holdout", "name": "again", "seed": 1}],
        "models": ["dummy"],
        "require": [{"model": "broken", "min": 0.5}],
    }
    spec["models"].append({"kind": "tricks", "name": "broken", "params": {"does": "fail"}})
    printed = run(saved(spec)).stdout.replace("\n  ", " ")
    findings = printed.partition("Findings\n")[2].splitlines()
    assert [it.partition(":")[0] for it in findings[:2]] == [
        f"- critical (no_better_than_baseline) on {split}" for split in ("holdout", "again")
    ]
    assert "has no value, and must be at least 0.5. The model" in printed


def test_a_name_cannot_command_the_terminal(run, saved):
    done = run(saved(QUICK | {"models": [{"kind": "lda", "name": "a\x1b]0;b\x07"}]}))
    assert r"a\x1b]0;b\x07" in done.stdout
    assert "\x1b" not in done.stdout


def test_ctrl_c_cancels(embedded, saved):
    slow = {
        "datasets": ["iris"],
        "splits": ["kfold"],
        "models": [{"kind": "tricks", "params": {"sleep": 1.5}}],
    }
    with start(saved(slow), "--url", embedded.url) as command:
        url = f"/v1/experiments/{command.stderr.readline().split()[1]}"
        wait_until(lambda: checked(embedded.client.get(url))["status"] == "running")
        command.send_signal(signal.SIGINT)
        assert command.wait() == 130
    assert checked(embedded.client.get(url))["status"] == "cancelled"


@pytest.mark.slow
def test_ctrl_c_while_its_own_service_starts_is_quiet_and_leaves_no_process(table):
    with start(table, "--target", "kind") as command:
        wait_until(psutil.Process(command.pid).children)
        family = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(signal.SIGINT)
        errors = command.communicate()[1]
    assert (command.returncode, "Traceback" in errors) == (130, False), errors
    assert not still_running(family)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the workers are not forked.")
def test_its_own_service_loads_scikit_learn_once(saved):
    with start(saved(QUICK), PYTHONPROFILEIMPORTTIME="1") as command:
        errors = command.communicate()[1]
    imported = [line.rpartition("|")[2].strip() for line in errors.splitlines()]
    assert (command.returncode, imported.count("sklearn.base")) == (0, 1)


@pytest.mark.slow
def test_its_own_service_outlasts_fits_that_crash_or_time_out(saved):
    tricks = {"crashes": {"does": "crash"}, "hangs": {"sleep": 600}}
    models = [{"kind": "tricks", "name": name, "params": params} for name, params in tricks.items()]
    spec = saved(QUICK | {"models": [*models, "naive_bayes"], "fit_timeout_seconds": 3})
    with start(spec, "--json", **environment(tricks=True)) as command:
        printed = json.loads(command.communicate()[0])
    errors = {row["model"]: row["error"] for row in printed["summary"]}
    assert "died 3 times" in errors["crashes"]
    assert "timed out" in errors["hangs"]
    assert errors["naive_bayes"] is None


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_command_during_a_fit_leaves_no_process_or_file(saved, tmp_path, stop):
    (temporary := tmp_path / "temporary").mkdir()
    spec = saved(QUICK | {"models": [{"kind": "tricks", "params": {"sleep": 600}}]})
    variables = environment(tricks=True, log_level="info") | {"TMPDIR": str(temporary)}
    with start(spec, **variables) as command:
        assert any("The experiment has started." in line for line in command.stderr)
        family = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(stop)
        assert "Traceback" not in command.communicate()[1]
    wait_until(lambda: not still_running(family))
    assert [file.name for file in temporary.iterdir() if file.suffix != ".lock"] == []


@pytest.mark.slow
def test_the_first_run_says_that_it_compiles(saved, tmp_path):
    with start(saved(QUICK), NUMBA_CACHE_DIR=str(tmp_path / "empty")) as command:
        has_said_so = any("Compiling the learners" in line for line in command.stderr)
        command.send_signal(signal.SIGINT)
        command.communicate()
    assert has_said_so


@pytest.mark.slow
def test_the_death_of_its_own_service_is_named(table, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    with start(table, "--target", "kind", TMPDIR=str(temporary)) as command:
        wait_until(psutil.Process(command.pid).children)
        kill_all(psutil.Process(command.pid).children())
        errors = command.communicate()[1]
    assert (command.returncode, "own service died" in errors, "Traceback" in errors) == (1, True, False), (
        errors
    )
    assert list(temporary.iterdir()) == []


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", FOLDWISE, "run", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pydantic", "httpx", "sqlalchemy"}


@pytest.mark.slow
def test_save_keeps_everything_runs_again_and_overwrites_nothing(api, run, saved, table, tmp_path):
    spec = saved(QUICK | {"datasets": [{"id": "own", "target": "kind"}], "diagnostics": ["final_model"]})
    arguments = (spec, "--data", f"own={table}", "--save", folder := tmp_path / "results")
    done = run(*arguments)
    assert done.returncode == 0, done.stderr
    dataset = json.loads((folder / "experiment.json").read_text())["spec"]["datasets"][0]["id"]
    names = {it.name for it in folder.iterdir()}
    assert {
        "summary.csv",
        "predictions.csv",
        "report.html",
        "naive_bayes.skops",
        f"{dataset}.parquet",
    } <= names
    assert {"leaderboard.md", "leaderboard.tex", "plots"} <= names and "candidates.csv" not in names
    script = [sys.executable, "reproduce.py", f"{dataset}.parquet"]
    printed = subprocess.run(script, cwd=folder, capture_output=True, text=True, check=True).stdout
    assert printed.split("\n")[0].split()[-1] in done.stdout
    # Its tables stand in for the uploads, as on a service that never had them.
    for made in api.all_items("/v1/experiments", dataset=dataset):
        api.delete(made["links"]["self"]).raise_for_status()
    api.delete(f"/v1/datasets/{dataset}").raise_for_status()
    assert run(folder / "experiment.json").stdout == done.stdout
    table.write_text(TABLE + "0.5,a\n" * 40)
    renewed = json.loads(run(folder / "experiment.json", "--data", f"own={table}", "--json").stdout)
    assert api.all_items(renewed["experiment"]["links"]["folds"])[0]["n_test"] == 30
    again = run(*arguments)
    assert (again.returncode, "has files in it" in again.stderr) == (2, True)


def test_saved_predictions_are_not_scored_beside_new_data(run, saved, table):
    spec = {
        "datasets": [{"id": "a1", "name": "own"}],
        "models": [{"kind": "predictions", "name": "mine", "id": "b2"}],
    }
    done = run(saved({"spec": spec}), "--data", f"own={table}")
    assert done.returncode != 0 and '"mine" was fitted outside Foldwise' in done.stderr
