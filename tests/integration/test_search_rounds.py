"""A search of several rounds, each of which depends on the stored trials of the one before."""

import math
from collections import defaultdict
from contextlib import closing
from statistics import mean

import pytest

from foldwise_worker.in_process import InProcess
from foldwise_worker.runtime import units
from foldwise_worker.steps import search
from tests.harness.local import LocalClient, LocalExperiment

SMOOTHING = [30, 1e-9, 3, 0.5]
SPEC = {
    "datasets": ["wine"],
    "splits": [{"kind": "kfold", "folds": 2, "inner": {"kind": "kfold", "folds": 3}}],
    "models": [{"kind": "naive_bayes", "search": "halving", "tune": {"var_smoothing": SMOOTHING}}],
    "metric": "log_loss",
    "train_scores": False,
    "baseline": False,
    "reuse": False,
}


def loss(trial):
    return trial.scores["validation"][0]["log_loss"]


@pytest.fixture
def client(tmp_path):
    """A store of its own, since a test runs its units one by one."""
    with closing(InProcess(tmp_path)) as foldwise:
        yield LocalClient(foldwise)


@pytest.fixture
def tried(monkeypatch):
    """The inner fold, candidate and loss of each fit of a search, by outer fold."""

    def recording(workspace, cell, outer, request, on_new_fit):
        trial = try_request(workspace, cell, outer, request, on_new_fit)
        fits[outer.fold.fold].append((request.fold, *request.bundle, loss(trial)))
        return trial

    fits, try_request = defaultdict(list), search.try_request
    monkeypatch.setattr(search, "try_request", recording)
    return fits


def test_each_round_tries_the_better_half_of_the_one_before(client, tried):
    experiment = client.run(SPEC)
    assert client.plan(SPEC)["fits"] == 2 * (8 + 1)
    assert len(tried) == 2
    for outer, fits in tried.items():
        assert [fold for fold, _, _ in fits] == [0, 0, 0, 0, 1, 1, 2, 2]
        first, second, third = ({fit[1]: fit[2] for fit in fits if fit[0] == fold} for fold in range(3))
        assert set(second) == set(third) == set(sorted(first, key=first.get)[:2])
        means = [mean(fit[2] for fit in fits if fit[1] == candidate) for candidate in range(4)]
        rows = [row for row in experiment.table("candidates") if row["fold"] == outer]
        assert [row["validation"]["log_loss"] for row in rows] == pytest.approx(means)
        assert [row["selected"] for row in rows] == [
            candidate == min(third, key=means.__getitem__) for candidate in range(4)
        ]


@pytest.mark.parametrize("unit_seconds", [math.inf, -1], ids=["between_rounds", "within_rounds"])
def test_a_cancel_and_resume_after_every_unit_repeats_no_fit_and_changes_no_number(
    client, tried, monkeypatch, unit_seconds
):
    calm = client.run(SPEC).numbers()
    calm_fits = dict(tried)
    tried.clear()
    # With no time, a unit ends after its first step.
    monkeypatch.setattr(units, "UNIT_SECONDS", unit_seconds)
    foldwise, stops = client.foldwise, set()
    experiment_id = foldwise.submit(SPEC)
    done = 0
    while foldwise.run_next_unit():
        # A resume may queue units whose steps are all stored. Stopping after those would go on for ever.
        if (now_done := foldwise.experiment(experiment_id)["progress"]["done"]) > done:
            done = now_done
            foldwise.cancel(experiment_id)
            assert not foldwise.run_next_unit()
            stops.add(len(tried[0]))
            foldwise.resume(experiment_id)
            assert foldwise.experiment(experiment_id)["progress"] == {"done": done, "total": 18}

    assert stops - {0} == ({4, 6, 8} if unit_seconds > 0 else {1, 2, 3, 4, 5, 6, 7, 8})
    assert tried == calm_fits
    assert LocalExperiment(client, foldwise.experiment(experiment_id)).numbers() == calm
