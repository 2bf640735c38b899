"""reproduce.py prints the served scores, with neither Foldwise nor pandas installed."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.tasks import Classification, Regression
from foldwise.reproduce.plain.scoring import one_against_rest, probability_loss
from foldwise.spec.splits import RULES
from tests.harness.bare import BarePython, scores_of_script
from tests.harness.examples import example

FEW_FOLDS = {"kind": "kfold", "folds": 3}
TUNED_KNN = {"kind": "knn", "tune": {"n_neighbors": [1, 4, 9]}}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return BarePython(tmp_path_factory.mktemp("bare"), "scikit-learn", "pyarrow")


@pytest.fixture
def check(local, python):
    def run(spec):
        printed, served = scores_of_script(local.run({"reuse": True} | spec | {"diagnostics": []}), python)
        assert printed == served
        return printed

    return run


def customers(rows=150, seed=0):
    """With gaps, ties, a 0/1 column between numbers, and two other systems' answers."""
    random = np.random.default_rng(seed)
    age, plan = random.integers(20, 30, rows), random.choice(["a", "None", "b", ""], rows)
    risk = (age - 25) / 3 + (plan == "a") + random.normal(size=rows)
    return pd.DataFrame(
        {
            "visit": [f"P{row % 15}_{row}" for row in range(rows)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 50, rows), "D"),
            "age": age,
            "flag": random.integers(0, 2, rows),
            "bill": np.where(random.random(rows) < 0.1, np.nan, random.integers(1, 5, rows) / 10),
            "plan": plan,
            "zone": random.choice([2, 10, 11], rows),
            "old": (1 / (1 + np.exp(-risk + random.normal(size=rows)))).round(2),
            "rule": np.where(age > 26, "leaves", "stays"),
            "y": np.where(risk > 0.8, "leaves", "stays"),
        }
    )


@pytest.fixture(scope="module")
def dataset(local):
    return {"id": local.upload(customers())["id"], "categorical": ["zone"], "exclude": ["old", "rule"]}


@pytest.mark.slow
def test_the_example_of_splits(splits_example, python):
    printed, served = scores_of_script(splits_example, python)
    assert printed == served
    assert len(printed) == 18


@pytest.mark.slow
def test_the_example_of_covertype_on_fewer_rows(local, check, data):
    """`python -m benchmarks exports` runs it whole."""
    spec = example("covertype")
    spec["datasets"][0] |= {
        "id": local.upload(data / "covertype.csv.gz")["id"],
        "sample": {"rows": 1000, "seed": 42},
    }
    check(spec)


@pytest.mark.slow
def test_the_example_of_k(check):
    check(example("choose_k"))


def test_copies_as_groups(check, dataset):
    """Of few features, with gaps, so that many rows are equal. The sample shuffles them."""
    grouped = dataset | {
        "group": {"copies": True},
        "features": ["age", "bill", "plan"],
        "sample": {"rows": 120},
    }
    check(
        {"datasets": [grouped], "splits": ["holdout", FEW_FOLDS], "models": [TUNED_KNN], "metric": "log_loss"}
    )


def test_groups_and_every_kind_of_split(check, dataset):
    splits = [{"kind": "holdout", "repeats": 2}, FEW_FOLDS | {"repeats": 2}, "leave_one_out"]
    grouped = dataset | {"group": {"column": "visit", "before_last": "_"}}
    check({"datasets": [grouped], "splits": splits, "models": ["knn"], "metric": "roc_auc"})
    others = [
        {"kind": "time_series", "folds": 2, "gap": 3, "inner": {"kind": "time_series", "folds": 2}},
        {"kind": "predefined", "column": "zone", "inner": "holdout"},
        {"kind": "predefined", "name": "marked", "column": "zone", "test": [10], "inner": FEW_FOLDS},
    ]
    in_time = dataset | {"order_by": "day", "missing": "drop_rows", "sample": {"rows": 80}}
    check({"datasets": [in_time], "splits": others, "models": [TUNED_KNN], "metric": "log_loss"})
    assert {"holdout", "kfold", "leave_one_out", "time_series", "predefined", "test_set", "auto"} == set(
        RULES
    )


def test_tied_neighbours_come_out_the_same(check, dataset):
    """They feel the last bit of a scaled column, and so the layout of the matrix."""
    datasets = [
        dataset | {"name": str(it), "features": it, "categorical": []}
        for it in (["age", "zone"], ["age", "flag", "bill", "zone"])
    ]
    check(
        {
            "datasets": datasets,
            "models": [{"kind": "knn", "sweep": {"n_neighbors": [1, 3]}}],
            "baseline": False,
        }
    )


def test_costs_thresholds_and_external_models(check, dataset):
    models = [
        {"kind": "logistic_regression", "threshold": "tune", "tune": {"C": [0.01, 1]}},
        {"kind": "linear_svm", "threshold": -0.3},
        {
            "kind": "naive_bayes",
            "tune": {"preprocess.scale": ["none", "standard"], "preprocess.pca": [2, None]},
        },
        {"kind": "knn", "tune": {"n_neighbors": [3, 5, 7, 500]}, "draws": 3, "preprocess": {"select": 3}},
        {"kind": "external", "name": "scores", "score_column": "old", "threshold": "tune"},
        {"kind": "external", "name": "labels", "prediction_column": "rule"},
    ]
    priced = dataset | {"costs": {"leaves": {"stays": 5}}, "exclude": []}
    check({"datasets": [priced], "splits": [FEW_FOLDS | {"inner": FEW_FOLDS}], "models": models})


def test_a_test_file_with_its_own_order_types_and_spellings(local, check):
    train, test = customers(), customers(60, seed=1)
    train["zone"] = train["zone"].map({2: "02", 10: "10", 11: "11+"})
    test = test[test["zone"] != 11].assign(y=lambda it: it["y"] + ".").iloc[:, ::-1]
    file = {"id": local.upload(test)["id"], "labels": {"leaves.": "leaves", "stays.": "stays"}}
    dataset = {"id": local.upload(train.drop(columns="old"))["id"], "test": file, "sample": {"rows": 100}}
    check({"datasets": [dataset], "splits": ["test_set", FEW_FOLDS], "models": ["knn", "decision_tree"]})
    check({"datasets": [dataset], "models": [TUNED_KNN, {"kind": "external", "score_column": "old"}]})


@pytest.mark.parametrize("metric", ["log_loss", "f1_macro"])
def test_empty_columns_null_scores_and_a_null_in_a_grid(local, check, metric):
    upload = local.upload(customers(40).assign(once=[2.5] + [None] * 39))["id"]
    datasets = [{"id": upload, "name": it[-1], "features": it} for it in (["once"], ["once", "flag", "plan"])]
    splits = [
        FEW_FOLDS | {"inner": "holdout"},
        {"kind": "holdout", "test_size": 1, "stratify": False, "inner": "holdout"},
    ]
    models = ["linear_svm", {"kind": "naive_bayes", "tune": {"var_smoothing": [None, 1000]}}]
    printed = check({"datasets": datasets, "splits": splits, "models": models, "metric": metric})
    assert any(line.endswith("undefined") for line in printed)


def test_trees_keep_their_probabilities_when_a_training_part_lacks_a_class(local, check):
    table = customers(60)[["age", "bill", "y"]]
    table.loc[0, "y"] = "alone"
    models = [{"kind": kind, "params": {"max_depth": 2}} for kind in ("decision_tree", "extra_trees")]
    models[1]["params"]["n_estimators"] = 3
    check(
        {"datasets": [local.upload(table)["id"]], "splits": [FEW_FOLDS], "models": models, "metric": "brier"}
    )


def test_text_stays_text_and_a_failed_model_stops_no_other(local, check, python):
    text = "\"\"\"'''\\\nopen('ran', 'w') # {id} 名"
    table = pd.DataFrame({text: np.arange(40) % 7 / 2, "y": [text, "b", "c"] * 13 + ["alone"]})
    failing = {"kind": "qda", "name": text, "params": {"solver": "svd", "shrinkage": None}}
    datasets = [{"id": local.upload(table, name=text)["id"], "labels": {"c": "b"}}, "iris"]
    printed = check({"name": text, "datasets": datasets, "splits": [FEW_FOLDS], "models": [failing, "lda"]})
    assert any(line.endswith("failed") for line in printed)
    assert not (python.folder / "ran").exists()


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", METRICS)
def test_a_metric_as_printed_is_the_metric(name, is_weighted):
    random = np.random.default_rng(0)
    actual, predicted, scores = *random.integers(0, 2, (2, 50)), random.dirichlet([1, 1], 50)
    task = Classification(classes=["a", "b"], positive=0, costs=[(0, 1, 5.0)])
    if METRICS[name].task == "regression":
        task, (actual, predicted) = Regression(), random.normal(size=(2, 50))
    weights = random.lognormal(size=50) if is_weighted else None
    data = SimpleNamespace(positive=0, costs=task.cost_matrix())
    names = {"np": np, "metrics": metrics, "one_against_rest": one_against_rest, "data": data}
    names |= {"probability_loss": probability_loss, "weights": weights}
    printed = eval(
        METRICS[name].in_sklearn, names | {"actual": actual, "predicted": predicted, "scores": scores}
    )
    assert printed == pytest.approx(
        task.scorer([name]).score(actual, predicted, scores, weights).values[name], abs=1e-12
    )
