"""The skops file predicts labels from raw columns, without Foldwise."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from foldwise.catalog.classifiers import CLASSIFIERS
from tests.acceptance.test_reproduce import customers
from tests.harness.bare import BarePython

FEATURES = ["age", "flag", "bill", "plan", "zone"]
FINAL = {"splits": ["holdout"], "diagnostics": ["final_model"]}
PREDICT = """
import json, sys, pandas, skops.io
model = skops.io.load("model.skops", trusted=skops.io.get_untrusted_types(file="model.skops"))
rows = pandas.read_csv("new.csv", keep_default_na=False, na_values=[""])
print(json.dumps([model.predict(rows).tolist(), model.predict_proba(rows).tolist()]))
"""


def as_read(frame):
    return frame.assign(plan=frame["plan"].replace("", np.nan))


def loaded(client, item):
    file = client.final_model(item)
    untrusted = skops.io.get_untrusted_types(data=file)
    assert {name.partition(".")[0] for name in untrusted} <= {"numpy", "sklearn"}
    return skops.io.loads(file, trusted=untrusted)


@pytest.fixture(scope="module")
def dataset(local):
    return {"id": local.upload(customers())["id"], "features": FEATURES, "categorical": ["zone"]}


def test_it_is_the_pipeline_tuned_and_fitted_on_all_rows(local, dataset, tmp_path):
    grid = [0.001, 0.3, 100.0]
    spec = FINAL | {"datasets": [dataset], "models": [{"kind": "logistic_regression", "tune": {"C": grid}}]}
    experiment = local.run(spec)
    (item,) = experiment.table("models")
    fits = local.plan(spec | {"diagnostics": []})["fits"] + 5 * len(grid) + 1
    assert (local.plan(spec)["fits"], experiment["progress"]) == (fits, {"done": fits, "total": fits})

    number = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encoder = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer(
        (number, ["age", "bill"]), ("passthrough", ["flag"]), (encoder, ["plan", "zone"]), sparse_threshold=0
    )
    plain = GridSearchCV(
        make_pipeline(columns, LogisticRegression(max_iter=1000)),
        {"logisticregression__C": grid},
        scoring="f1_macro",
        cv=StratifiedKFold(5, shuffle=True, random_state=42),
    ).fit(as_read(customers()), customers()["y"])
    assert (item["params"]["C"], item["rows"]) == (plain.best_params_["logisticregression__C"], 150)

    new = as_read(customers(40, seed=5))
    new.loc[0, ["plan", "zone"]] = "unseen", 99
    python = BarePython(tmp_path, "skops", "pandas")
    new[FEATURES[::-1]].to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "model.skops").write_bytes(local.final_model(item))
    predicted, probabilities = json.loads(python.run("-c", PREDICT))
    assert predicted == plain.predict(new).tolist()
    np.testing.assert_allclose(probabilities, plain.predict_proba(new), atol=1e-9)


def test_every_kind_gives_the_labels_of_its_test_on_a_test_file(local, dataset):
    """Under test_set, the final model is the one that was scored."""
    test = customers(60, seed=1)
    small = {"mlp": {"max_iter": 20}, "gradient_boosting": {"max_iter": 5}}
    small |= {kind: {"n_estimators": 5} for kind in ("random_forest", "extra_trees", "adaboost")}
    models = [{"kind": kind, "params": small.get(kind, {})} for kind in CLASSIFIERS if kind != "dummy"]
    models += [
        {"kind": "svm", "name": "cut", "threshold": "tune", "preprocess": {"select": 6, "pca": 3}},
        {"kind": "lda", "name": "fixed", "threshold": 0.2},
    ]
    tested = dataset | {"test": {"id": local.upload(test)["id"]}}
    experiment = local.run(FINAL | {"datasets": [tested], "splits": ["test_set"], "models": models})
    items = experiment.table("models")
    assert len(items) == len(models)
    for item in items:
        served = [row["predicted"] for row in experiment.table("predictions", model=item["model"])]
        assert loaded(local, item).predict(as_read(test)).tolist() == served, item["model"]


@pytest.mark.parametrize(
    ("labels", "predicted_as"),
    [(range(-2, 12), int), ([2.0, 10.0], int), ([0.5, 1.5], str), (["007", "7"], str), ([1e30, 2e30], str)],
)
def test_integer_labels_stay_integers_and_tie_as_when_they_were_scored(local, labels, predicted_as):
    random = np.random.default_rng(0)
    train, test = (
        pd.DataFrame({"x": random.normal(size=140), "y": np.resize(labels, 140)}) for _ in range(2)
    )
    dataset = {"id": local.upload(train)["id"], "test": {"id": local.upload(test)["id"]}}
    models = [{"kind": "knn", "params": {"n_neighbors": 2}}]
    models += [{"kind": "lda", "threshold": 0.49}] * (len(labels) == 2)
    experiment = local.run(FINAL | {"datasets": [dataset], "splits": ["test_set"], "models": models})
    items = experiment.table("models")
    assert len(items) == len(models)
    for item in items:
        served = [row["predicted"] for row in experiment.table("predictions", model=item["model"])]
        predicted = loaded(local, item).predict(test).tolist()
        assert list(map(str, predicted)) == served
        assert set(map(type, predicted)) == {predicted_as}


def test_classes_are_weighted_though_their_text_looks_like_integers(local):
    random = np.random.default_rng(0)
    train, test = (
        pd.DataFrame({"x": random.normal(size=60), "y": np.resize(["007", "7", "007"], 60)}) for _ in range(2)
    )
    dataset = {"id": local.upload(train)["id"], "test": {"id": local.upload(test)["id"]}}
    weighted = [kind for kind, learner in CLASSIFIERS.items() if "class_weight" in learner.params]
    models = [{"kind": kind, "params": {"class_weight": "balanced"}} for kind in weighted]
    by_tree = {"class_weight": "balanced_subsample", "min_samples_leaf": 3}
    models += [{"kind": "extra_trees", "name": "cut", "params": by_tree, "threshold": 0.45}]
    experiment = local.run(FINAL | {"datasets": [dataset], "splits": ["test_set"], "models": models})
    assert [it["error"] for it in experiment.table("diagnostics")] == [None] * len(models)
    for item in experiment.table("models"):
        served = [row["predicted"] for row in experiment.table("predictions", model=item["model"])]
        assert loaded(local, item).predict(test).tolist() == served, item["model"]


def test_new_rows_may_come_in_the_types_that_pandas_guesses(local):
    """Each row has a class of its own, which takes both columns to tell."""
    lines = [
        f"{member},{children},{member}-{children}-"
        for member in ("True", "False", "")
        for children in ("0", "3+", "")
    ]
    header = "member,children,y\n"
    spec = FINAL | {
        "datasets": [local.upload(header + "\n".join(lines * 4))["id"]],
        "models": ["decision_tree"],
    }
    model = loaded(local, local.run(spec).table("models")[0])
    for row in (pd.read_csv(io.StringIO(header + line)) for line in lines):
        assert model.predict(row).tolist() == row["y"].tolist()
    assert model.predict(pd.DataFrame({"member": [None], "children": [0]})).tolist() == ["-0-"]


def test_a_column_that_is_empty_in_all_used_rows_is_left_out(local):
    table = customers(40)[["age", "plan", "y"]].assign(once=[2.5] + [None] * 39)
    table.loc[0, "y"] = None
    dataset = {"id": local.upload(table)["id"], "features": ["once", "plan"]}
    (item,) = local.run(FINAL | {"datasets": [dataset], "models": ["lda"]}).table("models")
    assert loaded(local, item).feature_names_in_.tolist() == ["plan"]


def test_a_failed_model_has_no_file(api):
    experiment = api.run(
        FINAL | {"datasets": ["iris"], "models": [{"kind": "tricks", "params": {"does": "fail"}}, "lda"]}
    )
    assert [item["model"] for item in experiment.table("models")] == ["lda"]
    assert api.get(f"{experiment.url}/models/0.skops").status_code == 404


@pytest.mark.parametrize("kind", ["knn", "svm", "linear_svm"])
def test_a_categorical_of_integers_is_predicted_as_integers(local, kind):
    frame = pd.DataFrame({"x": np.arange(240) // 20, "target": np.arange(240) // 20}).astype("category")
    experiment = local.run(FINAL | {"datasets": [local.upload(frame.to_parquet())["id"]], "models": [kind]})
    predicted = loaded(local, experiment.table("models")[0]).predict(frame)
    assert predicted.dtype == np.int64
    assert (predicted == frame["target"]).all()


@pytest.mark.parametrize(
    ("learnt", "given"),
    [
        (["0", "1", "2"], [0.0, 1.0, 2.0, np.nan]),
        (["02139", "10001", "94110"], [2139, 10001, 94110, None]),
        (["north", "South", "west"], [" north", "south ", "WEST", " ?"]),
        (["Aa", "aa", "AA"], ["Aa ", "aa", "AA", ""]),
        (["01", "1", "café"], ["01", 1, "cafe\u0301", None]),
    ],
)
def test_a_category_is_known_as_pandas_reads_it_from_the_same_file(local, learnt, given):
    frame = pd.DataFrame({"kind": pd.Categorical([*learnt, None] * 15), "y": [0, 100, 200, 300] * 15})
    dataset = {"id": local.upload(frame.to_parquet())["id"], "target": "y", "task": "regression"}
    (item,) = local.run(FINAL | {"datasets": [dataset], "models": ["linear_regression"]}).table("models")
    predicted = loaded(local, item).predict(pd.DataFrame({"kind": given}))
    assert predicted == pytest.approx([0, 100, 200, 300], abs=1e-6)
