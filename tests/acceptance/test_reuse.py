"""Asking for other metrics fits nothing that stored predictions can answer, and gives what a fresh run gives."""

import pytest

from foldwise.store import experiments
from tests.oracle.tables import mixed

MODELS = ["decision_tree", {"kind": "linear_svm", "threshold": 0.2}]
TUNED = [{"kind": "knn", "tune": {"n_neighbors": [1, 5]}}]


@pytest.fixture
def run(local, request):
    """Runs specs on a table of the test's own."""
    dataset = local.upload(mixed(60).assign(own=request.node.name))["id"]
    base = {"datasets": [dataset], "splits": [{"kind": "kfold", "folds": 3}], "models": MODELS, "reuse": True}
    return lambda **more: local.run(base | more)


def fit_seconds(experiment):
    return [row["fit_seconds"] for row in experiment.table("folds")]


@pytest.mark.parametrize(
    "design", [{}, {"train_scores": False}, {"splits": ["leave_one_out"]}], ids=["default", "lean", "pooled"]
)
def test_one_more_metric_refits_nothing(run, design):
    first = run(metrics=["accuracy"], **design)
    before = first.numbers()
    more = {"metrics": ["log_loss", "roc_auc"], "metric": "recall", **design}
    second = run(**more)
    assert all(row["reused"] for row in second.table("summary"))
    assert fit_seconds(second) == fit_seconds(first)
    assert second["progress"]["done"] == second["progress"]["total"]
    assert second.numbers() == run(**more, reuse=False).numbers()
    assert first.numbers() == before
    assert list(before["summary"][0]["test"]) == ["accuracy", "f1_macro"]


def test_a_search_is_reused_for_fewer_metrics_and_run_again_for_those_that_its_candidates_lack(run):
    first = run(models=TUNED, metrics=["accuracy", "brier"], baseline=False)
    for more, is_reused in (
        ({"metrics": ["brier"]}, True),
        ({"metrics": ["roc_auc"]}, False),
        ({"metrics": ["f1_macro"], "metric": "accuracy"}, False),
    ):
        spec = {"models": TUNED, "baseline": False, **more}
        experiment = run(**spec)
        assert (fit_seconds(experiment) == fit_seconds(first)) is is_reused
        assert experiment.numbers() == run(**spec, reuse=False).numbers()


def test_rescored_results_outlast_the_experiment_that_fitted_them(local, run):
    first = run(metrics=[], train_scores=False)
    second = run(metrics=["brier"], train_scores=False)
    numbers = second.numbers()
    with local.database.write() as connection:
        experiments.remove(connection, first["id"])
    assert second.numbers() == numbers
