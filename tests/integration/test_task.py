"""Which task a target gets, and what is refused in each."""

import jsonpatch
import numpy as np
import pandas as pd
import pytest

from tests.harness.defaults import BY_DEFAULT
from tests.oracle.tables import mixed, priced, with_weights

ROWS = 800
REGRESSORS = ["ridge", "decision_tree", "knn", "svm", "random_forest", "gradient_boosting"]
# A target's values, its task, and whether the choice is open enough for a finding.
TARGETS = {
    "prices": (lambda random: random.lognormal(5, 0.5, ROWS).round() * 100, "regression", False),
    "fractions": (lambda random: random.normal(size=ROWS).round(1), "regression", False),
    "ages": (lambda random: random.integers(18, 80, ROWS), "regression", True),
    "counts": (lambda random: random.negative_binomial(2, 0.25, ROWS), "regression", True),
    "rings": (lambda random: 1 + random.binomial(200, 0.06, ROWS), "regression", True),
    "claims": (
        lambda random: random.lognormal(5, 1, ROWS).round(2) * (np.arange(ROWS) < 18),
        "regression",
        False,
    ),
    "quality": (lambda random: 3 + random.binomial(5, 0.5, ROWS), "classification", True),
    "stars": (lambda random: random.integers(2, 11, ROWS) / 2, "classification", True),
    "letters": (lambda random: random.integers(1, 27, ROWS), "classification", True),
    "ragged": (lambda random: random.choice(30, ROWS, p=random.dirichlet([3] * 30)), "classification", True),
    "three": (lambda random: random.integers(3, size=ROWS), "classification", False),
    "words": (lambda random: random.choice(list("abcdefg"), ROWS), "classification", False),
}


def upload(local, target):
    frame = pd.DataFrame({"x": np.random.default_rng(1).normal(size=len(target)).round(3), "y": target})
    return {"id": local.upload(frame)["id"]}


def plan(local, *datasets, **spec):
    return local.plan(BY_DEFAULT | {"datasets": list(datasets)} | spec)


def refusal(local, *datasets, **spec):
    return local.refusal(BY_DEFAULT | {"datasets": list(datasets)} | spec)


def task_findings(planned):
    return [finding for finding in planned["findings"] if finding["code"] == "task_assumed"]


@pytest.fixture(scope="module")
def tables(local):
    return {name: upload(local, make(np.random.default_rng(0))) for name, (make, _, _) in TARGETS.items()}


@pytest.mark.parametrize("name", TARGETS)
def test_the_task_comes_from_the_target(local, tables, name):
    planned = plan(local, tables[name])
    assert (planned["spec"]["datasets"][0]["task"], bool(task_findings(planned))) == TARGETS[name][1:]


@pytest.mark.parametrize(
    ("file", "target", "task"),
    [
        ("winequality-red.csv", "quality", "classification"),
        ("winequality-red.csv", "alcohol", "regression"),
        ("titanic.csv", "Age", "regression"),
        ("bank.csv", "age", "regression"),
        ("bank.csv", "campaign", "regression"),
        ("Telco-Customer-Churn.csv", "tenure", "regression"),
    ],
)
def test_the_task_of_a_real_target(local, data, file, target, task):
    dataset = {"id": local.upload(data / file)["id"], "target": target}
    assert plan(local, dataset, splits=["holdout"])["spec"]["datasets"][0]["task"] == task


def test_a_regression_has_its_own_defaults_and_its_resolved_spec_stays_as_it_is(local, tables):
    spec = plan(local, tables["prices"])["spec"]
    assert [model["kind"] for model in spec["models"]] == REGRESSORS
    assert (spec["metric"], spec["splits"][0]["stratify"]) == ("rmse", False)
    assert spec["metrics"] == ["rmse", "mae", "median_absolute_error", "mape", "r2"]
    assert local.plan(spec)["spec"] == spec


@pytest.mark.parametrize(("name", "other"), [("quality", "regression"), ("ages", "classification")])
@pytest.mark.parametrize(
    "written", [{}, {"models": [{"kind": "svm", "params": {"C": 3}}], "splits": ["holdout"]}]
)
def test_the_fix_gives_the_spec_that_names_the_other_task(local, tables, name, other, written):
    planned = plan(local, tables[name], **written)
    [finding] = task_findings(planned)
    fixed = local.plan(BY_DEFAULT | jsonpatch.apply_patch(planned["spec"], finding["fix"]))
    assert fixed["spec"] == plan(local, tables[name] | {"task": other}, **written)["spec"]
    assert not task_findings(fixed)


@pytest.mark.parametrize(
    ("dataset", "spec", "pointer"),
    [
        ({}, {"metric": "accuracy"}, "/metric"),
        ({}, {"metrics": ["mcc"]}, "/metrics/0"),
        ({}, {"models": ["naive_bayes"]}, "/models/0/kind"),
        (
            {},
            {"models": [{"kind": "svm", "params": {"class_weight": "balanced"}}]},
            "/models/0/params/class_weight",
        ),
        (
            {},
            {"models": [{"kind": "decision_tree", "tune": {"criterion": ["gini"]}}]},
            "/models/0/tune/criterion",
        ),
        ({"labels": {"18": 19}}, {}, "/datasets/0/labels"),
        ({"costs": {"18": {"19": 2}}}, {}, "/datasets/0/costs"),
    ],
)
def test_what_only_classification_has_keeps_it_and_is_refused_in_a_regression(
    local, tables, dataset, spec, pointer
):
    planned = plan(local, tables["ages"] | dataset, **spec)
    assert planned["spec"]["datasets"][0]["task"] == "classification"
    assert pointer in task_findings(planned)[0]["message"]
    faults = refusal(local, tables["ages"] | dataset | {"task": "regression"}, **spec)
    assert list(faults) == [pointer] and "for predicting classes" in faults[pointer]


@pytest.mark.parametrize(
    "spec", [{"metric": "mae"}, {"models": ["lasso"]}, {"preprocess": {"target_transform": "log"}}]
)
def test_what_only_regression_has_makes_one_unless_the_target_is_text(local, tables, spec):
    assert plan(local, tables["quality"], **spec)["spec"]["datasets"][0]["task"] == "regression"
    [fault] = refusal(local, tables["words"], **spec).values()
    assert "for predicting a number" in fault and "holds text" in fault


def test_a_threshold_on_a_measurement_is_refused_with_the_reason(local, tables):
    faults = refusal(local, tables["fractions"], models=[{"kind": "svm", "threshold": 0}])
    assert "values with fractions" in faults["/models/0/threshold"]


def test_an_experiment_has_one_task(local, tables):
    named = {name: dataset | {"name": name} for name, dataset in tables.items()}
    planned = plan(local, named["quality"], named["prices"])
    assert {dataset["task"] for dataset in planned["spec"]["datasets"]} == {"regression"}
    assert "one task" in refusal(local, named["words"], named["prices"])["/datasets/1/task"]


@pytest.mark.parametrize(
    ("target", "task", "words"),
    [
        ([f"note {row % 14}" for row in range(15)], None, "14 different texts in 15 rows"),
        (["low", "high"] * 10, "regression", 'holds "high", "low"'),
        ([7] * 20, "regression", "is 7 in every row"),
        ([*range(30), 1e200], "regression", "1e+200 in row 30"),
    ],
)
def test_a_target_that_cannot_be_predicted_is_refused(local, target, task, words):
    assert words in refusal(local, upload(local, target) | {"task": task})["/datasets/0/target"]


def test_the_logarithm_of_a_negative_target_is_refused(local, tables):
    faults = refusal(local, tables["fractions"], models=["ridge"], preprocess={"target_transform": "log"})
    assert "no negative target" in faults["/preprocess/target_transform"]


@pytest.mark.parametrize(
    ("rows", "value", "words"),
    [
        ([3, 8], -1, "negative in 2 of the rows (from 0: row 3, 8)"),
        ([5], np.nan, "missing in 1 of the rows (from 0: row 5)"),
        (slice(None), 0, "0 in all 90 rows"),
    ],
)
def test_bad_weights_are_refused_with_their_rows(local, rows, value, words):
    frame = with_weights(mixed())
    frame.loc[rows, "w"] = value
    assert words in refusal(local, {"id": local.upload(frame)["id"], "weight": "w"})["/datasets/0/weight"]


@pytest.mark.parametrize("table", [mixed, priced])
def test_a_model_that_takes_no_weights_is_refused_or_left_out(local, table):
    dataset = {"id": local.upload(with_weights(table()))["id"], "weight": "w"}
    assert "takes no weights" in refusal(local, dataset, models=["svm", "knn"])["/models/1/kind"]
    planned = plan(local, dataset)
    assert "knn" not in [model["kind"] for model in planned["spec"]["models"]]
    assert "w" not in planned["spec"]["datasets"][0]["features"]
    messages = " ".join(finding["message"] for finding in planned["findings"])
    assert "takes no weights" in messages and "their weight is 0" in messages
