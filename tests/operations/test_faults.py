"""Each scenario runs on both stacks at once, and leaves them whole for the next."""

import random
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from benchmarks.chaos import run_chaos
from foldwise.store.leases import MOST_CRASHES
from tests.harness import faults
from tests.harness.client import checked, wait_until
from tests.harness.processes import for_each, kill_all
from tests.harness.servers import missing_servers
from tests.harness.stacks import Embedded, Team

pytestmark = pytest.mark.slow

RUNNING = 'foldwise_open_units{state="running"}'
SMALL = {"datasets": ["iris"], "splits": ["holdout"], "models": ["naive_bayes"]}
OWN = {"tricks": True, "lease_seconds": 4}


def tricks(name="tricks", **params):
    return {"kind": "tricks", "name": name, "params": params}


def slow_spec(folds, sleep):
    return {
        "datasets": ["iris"],
        "splits": [{"kind": "kfold", "folds": folds}],
        "models": [tricks(sleep=sleep), "knn"],
    }


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    with ExitStack() as running:
        kinds = [Embedded] if missing_servers() else [Embedded, Team]
        started = {kind: running.push(kind(tmp_path_factory.mktemp("faults"), **OWN)) for kind in kinds}
        for stack in started.values():
            stack.wait_ready()
        yield started


@pytest.fixture
def own_team(stacks, team_servers):
    return stacks[Team]


def on_each_stack(scenario):
    def test(stacks):
        with ThreadPoolExecutor() as threads:
            list(threads.map(scenario, stacks.values()))

    return test


def seconds_until(condition):
    began = time.monotonic()
    wait_until(condition)
    return time.monotonic() - began


@on_each_stack
def test_a_small_experiment_passes_huge_ones_and_deleting_those_is_safe(stack):
    huge = [stack.client.submit(slow_spec(folds=50, sleep=0.6)) for _ in range(3)]
    wait_until(lambda: all(it.refresh()["status"] == "running" for it in huge))
    stack.client.run(SMALL)
    assert all(it.refresh()["progress"]["done"] < it["progress"]["total"] / 2 for it in huge)
    for experiment in huge:
        assert stack.client.delete(experiment.url).status_code == 204
    stack.client.run(SMALL)
    assert "Traceback" not in stack.logs()


@on_each_stack
def test_cancel_keeps_finished_folds_and_resume_fits_only_the_rest(stack):
    experiment = stack.client.submit(slow_spec(folds=30, sleep=0.2))
    wait_until(lambda: experiment.table("folds", model="tricks"))
    assert checked(stack.client.post(f"{experiment.url}/cancel"))["status"] == "cancelled"
    kept, fits = experiment.table("folds"), stack.metrics()["foldwise_fits_total"]
    assert 0 < len(kept) < 90

    checked(stack.client.post(f"{experiment.url}/resume"))
    folds = experiment.refresh().wait().table("folds")
    assert len(folds) == 90 and all(fold in folds for fold in kept)
    assert stack.metrics()["foldwise_fits_total"] - fits == 90 - len(kept)
    assert scores(experiment) == scores(stack.client.run(slow_spec(folds=30, sleep=0)))


def scores(experiment):
    return [(row["model"], row["test"]) for name in ("summary", "folds") for row in experiment.table(name)]


@on_each_stack
def test_cancel_frees_workers_inside_native_code_and_keeps_what_came_before(stack):
    quick = [{"kind": "naive_bayes", "name": f"quick{number}"} for number in range(6)]
    models = [
        quick[0],
        tricks("asleep", sleep=600),
        *quick[1:],
        tricks("stuck", does="hold_interpreter", sleep=600),
    ]
    experiment = stack.client.submit(SMALL | {"models": models})
    wait_until(lambda: len(stack.stuck_fitters()) == 2 and experiment.table("folds", model="quick0"))
    busy = set(stack.stuck_fitters())
    checked(stack.client.post(f"{experiment.url}/cancel"))
    assert seconds_until(lambda: not busy & set(stack.fitters())) < 15
    stack.client.run(SMALL)
    assert experiment.table("folds", model="quick0")


@on_each_stack
def test_a_fit_that_hangs_crashes_or_exhausts_memory_fails_its_model_alone(stack):
    bad = [
        tricks("stuck", does="hold_interpreter", sleep=600),
        tricks("crashes", does="crash"),
        tricks("greedy", does="exhaust_memory"),
    ]
    experiment = stack.client.run(SMALL | {"models": ["knn", *bad, "naive_bayes"], "fit_timeout_seconds": 2})
    errors = {
        name: row["error"] for name, row in experiment.summary().items() if row["status"] != "succeeded"
    }
    assert errors.keys() == {"stuck", "crashes", "greedy"}
    assert "fit_timeout_seconds is 2" in errors["stuck"]
    assert f"died {MOST_CRASHES} times" in errors["crashes"]
    assert "memory" in errors["greedy"].lower()
    assert stack.metrics()["foldwise_retries_total"] >= MOST_CRASHES - 1
    assert f"its model has failed. experiment={experiment['id']}" in stack.logs()
    assert "Traceback" not in stack.logs()


@on_each_stack
def test_processes_killed_while_idle_are_replaced(stack):
    stack.client.run(SMALL)
    wait_until(lambda: len(stack.fitters()) == 2 and stack.metrics()[RUNNING] == 0)
    killed = set(stack.fitters())
    workers = set(stack.workers())
    kill_all(killed)
    wait_until(lambda: len(set(stack.fitters()) - killed) == 2, what="the replacement of both processes")
    assert set(stack.workers()) == workers
    stack.client.submit(SMALL).wait(seconds=60)


@on_each_stack
def test_a_worker_killed_in_the_middle_of_a_run_changes_no_number(stack):
    experiment = stack.client.submit(slow_spec(folds=20, sleep=0.4))
    wait_until(lambda: experiment.table("folds") and stack.metrics()[RUNNING] == 2)
    faults.kill_a_worker(stack, random.Random(0))
    assert scores(experiment.wait(seconds=60)) == scores(stack.client.run(slow_spec(folds=20, sleep=0)))
    assert "gone silent" in stack.logs()


@on_each_stack
def test_every_kind_of_fault_changes_no_number(stack):
    outcome = run_chaos(stack, experiments=10, faults=len(faults.faults_of(stack)), seed=1, at_once=5)
    assert outcome.wrong == []
    assert outcome.longest_stall < 60
    stack.wait_ready()


def test_while_redis_is_down_submissions_wait_and_readyz_names_the_broker(own_team):
    stack = own_team
    wait_until(lambda: stack.metrics()[RUNNING] == 0)
    stack.redis.stop()
    experiment = stack.client.submit(SMALL, wait=1)
    assert experiment["status"] == "queued"
    assert checked(stack.client.get("/readyz"), 503)["detail"] == "The broker cannot be reached."
    assert stack.metrics()["foldwise_queue_depth"] == 1
    assert stack.metrics()["foldwise_queue_age_seconds"] >= 1
    stack.redis.start()
    experiment.wait(seconds=60)


def test_while_postgresql_is_down_the_api_answers_503_and_work_goes_on_after(own_team):
    stack = own_team
    experiment = stack.client.submit(slow_spec(folds=10, sleep=0.2))
    wait_until(lambda: stack.metrics()[RUNNING])
    stack.postgres.stop()
    for answer in (stack.client.get(experiment.url), stack.client.post("/v1/experiments", json=SMALL)):
        assert answer.status_code == 503 and answer.headers["retry-after"]
    assert checked(stack.client.get("/readyz"), 503)["detail"] == "The database cannot be reached."
    checked(stack.client.get("/healthz"))
    early = stack.processes[-1]
    early.kill()
    early.start()
    wait_until(lambda: "(trying again)" in early.log.read_text())
    stack.postgres.start()
    assert scores(experiment.wait(seconds=60)) == scores(stack.client.run(slow_spec(folds=10, sleep=0)))


def test_a_database_that_has_frozen_gets_503_too(own_team):
    servers = for_each(own_team.postgres.process.family(), psutil.Process.suspend)
    try:
        time.sleep(0.3)
        with ThreadPoolExecutor() as threads:
            answers = list(
                threads.map(lambda path: own_team.client.get(path, timeout=15), ["/v1/datasets", "/readyz"])
            )
    finally:
        for_each(servers, psutil.Process.resume)
    assert all("database" in checked(answer, 503)["detail"] for answer in answers)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
def test_while_no_file_can_grow_writes_get_503_reads_work_and_nothing_is_lost(stacks):
    stack = stacks[Embedded]
    stack.wait_ready()
    experiment = stack.client.submit(slow_spec(folds=10, sleep=0.6))
    wait_until(lambda: stack.metrics()[RUNNING])

    def limit_files(size):
        for_each(stack.family(), lambda it: it.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY)))

    limit_files(0)
    try:
        checked(stack.client.post("/v1/experiments", json=SMALL), 503)
        checked(stack.client.post("/v1/datasets", content="x,y\n1,a\n2,b\n"), 503)
        time.sleep(1)
        assert experiment.refresh()["status"] == "running"
    finally:
        limit_files(resource.RLIM_INFINITY)
    assert scores(experiment.wait(seconds=60)) == scores(stack.client.run(slow_spec(folds=10, sleep=0)))


def test_readyz_says_when_no_worker_runs(own_team):
    wait_until(lambda: len(own_team.fitters()) == 2)
    workers = [process for process in own_team.processes if process is not own_team.api]
    for process in workers:
        process.stop()
    try:
        assert [process.popen.returncode for process in workers] == [0, 0]
        wait_until(lambda: own_team.client.get("/readyz").json().get("detail") == "No worker is running.")
    finally:
        for process in workers:
            process.start()
        own_team.wait_ready()
