"""Which work comes first, and which worker may take it."""

import random
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.metadata import version

import pytest

from foldwise.planning.plan import make_plan
from foldwise.settings import Limits
from foldwise.spec.experiment import Spec
from foldwise.store import experiments, leases, mismatches, scheduler, workers
from foldwise.store.sources import find_source
from foldwise.store.tiers import assign_tiers
from foldwise.store.work import Results
from foldwise.versions import current_versions, describe_mismatch, job_versions
from foldwise_worker.in_process import InProcess
from tests.harness.client import checked, wait_until
from tests.harness.processes import those_of
from tests.harness.stacks import Embedded

SMALL = {"datasets": ["iris"], "splits": ["kfold"], "models": ["knn"], "baseline": False, "reuse": False}


@pytest.fixture
def submit(database):
    """Submits a small experiment whose jobs also need the given versions."""
    planned = make_plan(Spec.model_validate(SMALL), partial(find_source, database), Limits())

    def submit(connection, **versions):
        cells = [replace(cell, versions=cell.versions | versions) for cell in planned.cells]
        return experiments.submit(connection, replace(planned, cells=cells))

    return submit


def test_a_short_run_keeps_its_models_together_and_a_long_one_puts_the_quick_ones_first():
    assert assign_tiers([0.1, 5, 0, 2]) == [1, 1, 0, 1]
    baseline, bayes, linear, forest, svm = assign_tiers([0, 1, 100, 3000, 4000])
    assert baseline < bayes < linear < forest == svm


def test_tiers_follow_the_estimates_and_delay_the_longest_fit_by_a_tenth_of_the_work_at_most():
    chance = random.Random(0)
    for _ in range(300):
        seconds = [chance.choice([0, 1, 10 ** chance.uniform(-3, 5)]) for _ in range(chance.randint(1, 30))]
        tiers = assign_tiers(seconds)
        in_order = [own for _, own in sorted(zip(tiers, seconds, strict=True))]
        assert in_order == sorted(seconds)
        before_last = sum(own for own, tier in zip(seconds, tiers, strict=True) if tier < max(tiers))
        assert before_last <= 0.1000001 * sum(seconds)


def test_quick_models_have_their_summaries_before_a_long_one_starts_even_if_they_are_tuned(tmp_path):
    long = {"kind": "random_forest", "params": {"n_estimators": 5000}}
    models = [long, "naive_bayes", {"kind": "knn", "tune": {"n_neighbors": [1, 3]}}]
    with closing(InProcess(tmp_path)) as foldwise:
        experiment = foldwise.submit(SMALL | {"models": models, "baseline": True})

        def list_statuses():
            return {row["model"]: row["status"] for row in foldwise.table(experiment, "summary")}

        # Three have summaries: the baseline, and the two quick models.
        while list(list_statuses().values()).count("succeeded") < 3:
            assert foldwise.run_next_unit()
            assert list_statuses()["random_forest"] == "queued"


def test_the_spare_process_serves_only_small_experiments_that_no_slot_can(database, submit):
    with database.write() as connection:
        claim_spare = partial(leases.claim, connection, "worker", 9, is_spare=True)
        workers.record_heartbeat(connection, "worker", 2)
        large = submit(connection)
        assert claim_spare() is None
        first, _ = (leases.claim(connection, "worker", pid) for pid in (1, 2))
        assert first.experiment_id == large and claim_spare() is None

        medium = submit(connection)
        unit = claim_spare().unit
        leases.hand_in(connection, unit, unit.start, 30, Results())
        small = submit(connection)
        assert scheduler.find_seconds_of_next_small(connection, "worker") == 0
        assert claim_spare().experiment_id == small
        lease = claim_spare()
        assert lease.experiment_id == medium
        leases.hand_in(connection, lease.unit, lease.unit.start, 31, Results())
        assert claim_spare() is None

        assert workers.wakeups_needed(connection) == 0
        leases.release(connection, "worker", 1)
        assert workers.wakeups_needed(connection) == 1


def test_only_what_a_job_names_is_compared():
    assert job_versions(["pytest", "not-installed"]) == current_versions() | {"pytest": version("pytest")}
    assert describe_mismatch(job_versions(["pytest"])) is describe_mismatch(job_versions()) is None
    assert describe_mismatch({"numpy": "1.0", "not-installed": "2.0"}) == (
        f"numpy {version('numpy')} instead of 1.0 and no not-installed 2.0"
    )


def test_a_worker_passes_over_what_needs_a_package_that_it_lacks_and_the_experiment_says_so(database, submit):
    with database.write() as connection:

        def explain(experiment):
            mismatches.explain_waits(connection)
            return experiments.get(connection, experiment).error

        workers.record_heartbeat(connection, "plain", 1)
        odd, cancelled = (submit(connection, **{"some-plugin": "1.0"}) for _ in range(2))
        usual = submit(connection)
        assert leases.claim(connection, "plain", 1).experiment_id == usual
        experiments.cancel(connection, usual)
        assert leases.claim(connection, "plain", 1) is None
        assert workers.wakeups_needed(connection) == 0
        assert "No worker can run it, so it waits. Worker plain has no some-plugin 1.0." in explain(odd)
        assert mismatches.find_differences(connection) == {"plain": "no some-plugin 1.0"}

        experiments.cancel(connection, cancelled)
        assert explain(cancelled) is None
        workers.record_heartbeat(connection, "new", 3)
        assert explain(odd) is None
        assert workers.wakeups_needed(connection) == 3


def sleeping(folds):
    models = [{"kind": "tricks", "params": {"does": "hold_interpreter", "sleep": 3600}}]
    return SMALL | {"splits": [{"kind": "kfold", "folds": folds}], "models": models, "baseline": True}


@pytest.mark.slow
def test_a_small_experiment_ends_while_every_process_and_the_spare_one_are_in_fits_of_an_hour(tmp_path):
    with Embedded(tmp_path, workers=1, tricks=True) as stack:

        def find_spares():
            return those_of(stack.family(), lambda process: "spare_process" in " ".join(process.cmdline()))

        def await_baseline(experiment):
            wait_until(lambda: experiment.summary()["baseline"]["status"] == "succeeded")

        calm = stack.client.run(SMALL).numbers()
        large = stack.client.submit(sleeping(5))
        await_baseline(large)
        fitters = wait_until(stack.stuck_fitters)
        assert not find_spares()
        assert stack.client.submit(SMALL).wait(seconds=60).numbers() == calm

        second = stack.client.submit(sleeping(4))
        await_baseline(second)
        wait_until(lambda: second.summary()["tricks"]["status"] == "running")
        assert stack.client.submit(SMALL).wait(seconds=60).numbers() == calm
        assert stack.fitters() == fitters and len(find_spares()) == 1
        assert stack.metrics()["foldwise_retries_total"] == 0
        assert "Traceback" not in stack.logs()


def test_a_worker_with_another_scikit_learn_takes_nothing_and_is_named(team, tmp_path):
    metadata = tmp_path / "site" / "scikit_learn-1.0.0.dist-info" / "METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Name: scikit-learn\nVersion: 1.0.0\n")
    difference = f"has scikit-learn 1.0.0 instead of {version('scikit-learn')}."
    good = [process for process in team.processes if process is not team.api]
    odd = team._start("odd", "worker", "--workers", 1, env=team.env | {"PYTHONPATH": str(tmp_path / "site")})
    try:
        (warning,) = wait_until(lambda: checked(team.client.get("/readyz")).get("warnings"), 120)
        assert warning.startswith("Worker ") and warning.endswith(difference)
        for _ in range(5):
            team.client.run(SMALL)

        for process in good:
            process.stop()
        assert (
            checked(team.client.get("/readyz"), 503)["detail"]
            == f"No worker has the API's versions. {warning}"
        )
        waiting = team.client.submit(SMALL)
        assert warning in wait_until(lambda: waiting.refresh()["error"])
        assert waiting["status"] == "queued"
    finally:
        odd.stop()
        team.processes.remove(odd)
        for process in good:
            if process.popen.poll() is not None:
                process.start()
        team.wait_ready()
    assert waiting.wait()["error"] is None
    wait_until(lambda: checked(team.client.get("/readyz")) == {"status": "ok", "workers": 2})
