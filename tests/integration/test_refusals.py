"""A bad spec gets a pointer, the value, the rule and the remedy, and leaves nothing behind."""

import numpy as np
import pandas as pd
import pytest

from tests.harness.defaults import name_defaults
from tests.oracle.tables import mixed

TUNED = [{"kind": "knn", "tune": {"n_neighbors": [1, 3]}}]


def model(kind, **fields):
    return {"models": [{"kind": kind, **fields}]}


def split(kind, **fields):
    return {"splits": [{"kind": kind, **fields}]}


def tune(kind, **grid):
    return model(kind, tune=grid)


# What is added to {"datasets": ["iris"]}, the pointer, and words of the message.
ON_IRIS = [
    ({"model": []}, "/model", 'Did you mean "models"?'),
    ({"target": "y"}, "/target", 'Put it inside an entry of "datasets"'),
    ({"folds": 5}, "/folds", 'Put it inside an entry of "splits"'),
    ({"tune": {}}, "/tune", 'Put it inside an entry of "models"'),
    ({"datasets": [{"id": "iris", "costs": {"miss": 5}}]}, "/datasets/0/costs/miss", '{"Yes": {"No": 5}}'),
    ({"require": [{"model": "svm", "min": 80}]}, "/require/0/min", "Write 80% as 0.8"),
    ({"scale": "none"}, "/scale", 'Put it inside "preprocess"'),
    ({"datasets": "iris"}, "/datasets", '"iris" is not allowed. It should be a list'),
    ({"datasets": []}, "/datasets", "cannot be empty"),
    ({"datasets": ["irs"]}, "/datasets/0/id", '"iris", "wine"'),
    ({"datasets": ["iris", "iris"]}, "/datasets/1/name", "its own `name`"),
    ({"baseline": "false"}, "/baseline", "true or false, without quotes"),
    ({"seed": -1}, "/seed", "-1 is not allowed"),
    ({"tags": {"a/b:c": "d"}}, "/tags/a~1b:c", "colon"),
    ({"metric": "auc"}, "/metric", 'Did you mean "roc_auc"?'),
    ({"metric": "f1"}, "/metric", "has 3. Use f1_macro"),
    ({"metrics": ["accuracy", "zzz"]}, "/metrics/1", '"brier"'),
    ({"preprocess": {"scale": "z"}}, "/preprocess/scale", '"minmax"'),
    ({"preprocess": {"pca": 5}}, "/preprocess/pca", "Use at most 4"),
    ({"preprocess": {"select": 2, "pca": 3}}, "/preprocess/pca", "Use at most 2"),
    ({"models": ["svn"]}, "/models/0/kind", 'Did you mean "svm"?'),
    ({"models": [{}]}, "/models/0/kind", '"dummy"'),
    ({"models": ["svm", "svm"]}, "/models/1/name", "taken by /models/0/name"),
    (model("svm", name="baseline"), "/models/0/name", "taken"),
    (model("knn", n_neighbors=3), "/models/0/n_neighbors", 'Put it inside "params"'),
    (model("knn", preprocess={"select": 5}), "/models/0/preprocess/select", "Use at most 4"),
    (model("knn", params={"n_neighbors": 0}), "/models/0/params/n_neighbors", "a whole number from 1"),
    (model("knn", params={"n_neighbors": [1, 3]}), "/models/0/params/n_neighbors", "move it to `tune`"),
    (model("knn", params={"n_neighbors": 136}), "/models/0/params/n_neighbors", "136, but the smallest"),
    (model("knn", sweep={"n_neighbors": [1, 136]}), "/models/0/sweep/n_neighbors", "Use at most 135"),
    (model("svm", params={"random_state": 1}), "/models/0/params/random_state", '"seed"'),
    (model("svm", params={"C": 1}, tune={"C": [2]}), "/models/0/tune/C", "set twice"),
    (model("svm", sweep={"C": [1, 1.0]}), "/models/0/sweep/C", "a value twice"),
    (model("svm", draws=2), "/models/0/draws", "no `tune`"),
    (model("decision_tree", params={"min_samples_split": 1}), "/models/0/params/min_samples_split", "from 2"),
    (model("logistic_regression", params={"l1_ratio": 0.5}), "/models/0/params/l1_ratio", '"saga"'),
    (model("logistic_regression", params={"solver": "liblinear"}), "/models/0/params/solver", "there are 3"),
    (model("multinomial_nb", preprocess={"scale": "standard"}), "/models/0/preprocess/scale", '"minmax"'),
    (tune("knn", n_neighbors=[120, 130]), "/models/0/tune/n_neighbors", "Use at most 108"),
    (tune("knn", n_neighbors=[1, 0]), "/models/0/tune/n_neighbors/1", "0 is not allowed"),
    (tune("knn", n_neighbors={"from": 0, "to": 3}), "/models/0/tune/n_neighbors", "holds 0"),
    (tune("knn", n_neighbors={"from": 1}), "/models/0/tune/n_neighbors/to", "required"),
    (tune("knn", n_neighbors={"from": 1, "to": 10**9}), "/models/0/tune", "the limit is 10,000"),
    (tune("knn", pca=[1]), "/models/0/tune/pca", 'Did you mean "preprocess.pca"?'),
    (tune("svm", C={"from": 0.001, "to": 0.1}), "/models/0/tune/C", "needs a `step` or a `count`"),
    (tune("svm", C=[1, 2]) | {"metric": "log_loss"}, "/models/0/tune", "no probabilities"),
    (split("kfold", folds=10**9), "/splits/0/folds", '"folds": 150}'),
    (split("holdout", test_size=1), "/splits/0/test_size", "3 to 147 rows"),
    (split("holdout", folds=3), "/splits/0/folds", '"test_size"'),
    (
        split("holdout", inner={"kind": "kfold", "folds": 120}) | {"models": TUNED},
        "/splits/0/inner/folds",
        "105}",
    ),
    (split("time_series", gap=40), "/splits/0/gap", "Use at most 24"),
    (split("time_series", folds=150), "/splits/0/folds", "at most 149"),
    (split("predefined", column="part"), "/splits/0/column", "not a column"),
    (split("predefined", column="target"), "/splits/0/column", "is the target"),
    ({"splits": ["kfold", "kfold"]}, "/splits/1/name", "its own `name`"),
]

# The dataset's fields, the rest of the spec, the pointer, and words of the message.
ON_AN_UPLOAD = [
    ({"target": None}, {}, "/datasets/0/target", 'could be classes: "species"'),
    ({"target": "Species"}, {}, "/datasets/0/target", 'Did you mean "species"?'),
    ({"target": "noise", "task": "classification"}, {}, "/datasets/0/target", "a measurement"),
    ({"target": "constant"}, {}, "/datasets/0/target", 'only the class "1"'),
    ({"target": "day"}, {}, "/datasets/0/target", "60 dates"),
    ({"features": ["size", "species"]}, {}, "/datasets/0/features/1", "is the target"),
    ({"features": ["size"], "exclude": ["size"]}, {}, "/datasets/0/features", "Name the columns"),
    ({"categorical": ["sise"]}, {}, "/datasets/0/categorical/0", 'Did you mean "size"?'),
    ({"labels": {"ants": "x"}}, {}, "/datasets/0/labels/ants", 'Did you mean "ant"?'),
    ({"labels": {"ant": "bee", "cat": "bee"}}, {}, "/datasets/0/labels", "Merge fewer"),
    ({"labels": {"ant": "a\0"}}, {}, "/datasets/0/labels/ant", "NUL"),
    ({"positive_label": "ant"}, {}, "/datasets/0/positive_label", "there are 3"),
    ({"sample": {"rows": 100}}, {}, "/datasets/0/sample/rows", "Use 3 to 57 rows"),
    ({"group": "visit"}, {}, "/datasets/0/group", '"before_last"'),
    ({"group": "species"}, {}, "/datasets/0/group", "is the target"),
    ({"group": "colour"}, {}, "/datasets/0/group", "is missing in"),
    ({"group": "site"}, {}, "/splits/0/folds", '"folds": 3}'),
    (
        {"group": "site"},
        {"splits": ["leave_one_out"], "models": TUNED},
        "/splits/0/inner/folds",
        '"folds": 2}',
    ),
    ({"group": "site"}, {"splits": ["time_series"]}, "/splits/0", "on both sides"),
    ({"group": "site"}, split("predefined", column="part"), "/splits/0", "on both sides"),
    ({"order_by": "part"}, {}, "/datasets/0/order_by", "numbers or dates"),
    ({"order_by": "size"}, {}, "/datasets/0/order_by", "is missing in"),
    ({}, split("predefined", column="part", test=["c"]), "/splits/0/test/0", 'Choose from "a", "b"'),
    ({}, split("predefined", column="part", test=["a", "b"]), "/splits/0/test", "not all"),
    (
        {"features": ["part"]},
        split("predefined", column="part"),
        "/datasets/0/features/0",
        "/splits/0/column",
    ),
]


@pytest.fixture(scope="module")
def upload(api):
    frame = mixed(60, classes=3).assign(
        site=np.arange(60) % 3,
        part=["a", "b"] * 30,
        day=pd.date_range("2020-01-01", periods=60),
        visit=[f"s{row // 6}_{row}" for row in range(60)],
        constant=1,
    )
    return api.upload(frame.drop(columns="target").assign(species=frame["target"]))["id"]


def assert_refused(api, spec, pointer, words):
    faults = api.refusal(spec)
    assert list(faults) == [pointer]
    assert words in faults[pointer]
    [error] = api.post("/v1/plans", json=name_defaults(spec)).json()["errors"]
    assert (error["pointer"], error["detail"]) == (pointer, faults[pointer])


@pytest.mark.parametrize(("fields", "pointer", "words"), ON_IRIS, ids=[case[1] for case in ON_IRIS])
def test_a_fault_in_a_spec_is_pointed_at_and_explained(api, fields, pointer, words):
    assert_refused(api, {"datasets": ["iris"]} | fields, pointer, words)


@pytest.mark.parametrize(
    ("roles", "fields", "pointer", "words"), ON_AN_UPLOAD, ids=[it[2] for it in ON_AN_UPLOAD]
)
def test_a_spec_that_does_not_suit_its_data_is_pointed_at_and_explained(
    api, upload, roles, fields, pointer, words
):
    assert_refused(api, {"datasets": [{"id": upload, "target": "species"} | roles]} | fields, pointer, words)


def test_one_refusal_lists_several_faults_and_stores_nothing(api):
    tags = {"refused": "yes"}
    misspelled = {
        "datasets": ["iris"],
        "tags": tags,
        "seeed": 1,
        "models": ["knn", "svn"],
        "splits": ["fold"],
    }
    assert api.refusal(misspelled).keys() == {"/seeed", "/models/1/kind", "/splits/0/kind"}
    unfit = {"datasets": ["wine", "irs"], "tags": tags, **model("svm", draws=2)}
    assert api.refusal(unfit).keys() == {"/datasets/1/id", "/models/0/draws"}
    assert api.all_items("/v1/experiments", tag="refused:yes") == []


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b'{"datasets": ["iris"],}',
        b'{"datasets": ["\xff"]}',
        b'{"datasets": ["\\ud800"]}',
        b'{"datasets": ["iris"], "fit_timeout_seconds": NaN}',
        b'{"datasets": ["iris"], "models": [{"kind": "svm", "params": {"C": 1e999}}]}',
        b'{"datasets": ["iris"], "seed": ' + b"9" * 400 + b"}",
        b"[" * 5000,
    ],
    ids=lambda body: repr(body[-20:]),
)
def test_a_body_that_is_no_spec_gets_a_problem_document(api, body):
    response = api.post("/v1/experiments", content=body)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert response.json()["errors"][0]["detail"]


@pytest.mark.parametrize(
    ("method", "url", "status"),
    [
        ("GET", "/v1/nothing", 404),
        ("PUT", "/v1/experiments", 405),
        ("GET", "/v1/experiments/unknown", 404),
        ("GET", "/v1/experiments/unknown/summary", 404),
        ("DELETE", "/v1/experiments/unknown", 404),
        ("GET", "/v1/experiments?limit=0", 422),
        ("GET", "/v1/experiments?limit=10001", 422),
        ("GET", "/v1/experiments?status=done", 422),
        ("GET", "/v1/experiments?tags=a:b", 422),
        ("GET", "/v1/experiments?cursor=x", 422),
    ],
)
def test_the_frameworks_own_errors_are_problem_documents(api, method, url, status):
    response = api.request(method, url)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
