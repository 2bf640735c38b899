"""Encodings, dates, text, resampling, class weights and calibration give what the libraries' own pipelines give."""

import pytest

from tests.oracle.comparison import run_and_compare
from tests.oracle.tables import with_weights
from tests.oracle.weekly import weekly

TABULAR = ["colour", "size", "flag", "weight", "shop"]
QUICK = {"splits": [{"kind": "kfold", "folds": 2}], "baseline": False, "metrics": []}
FEW_TREES = {"n_estimators": 5}
LIGHTGBM = {"kind": "lightgbm", "params": FEW_TREES | {"min_child_samples": 3}}
XGBOOST = {"kind": "xgboost", "params": FEW_TREES}
BOOSTING = {"kind": "gradient_boosting", "params": {"max_iter": 5, "min_samples_leaf": 3}}
NATIVE = {"encode": "native", "impute": "none"}
# The classes, the dataset's fields, and its split.
CASES = {
    "two classes": (2, {}, QUICK["splits"]),
    "groups": (3, {"group": "customer"}, QUICK["splits"]),
    "time and weights": (2, {"order_by": "day", "weight": "w"}, [{"kind": "time_series", "folds": 2}]),
    "time and groups": (2, {"order_by": "day", "group": "customer"}, ["holdout"]),
    "regression": (3, {"task": "regression", "weight": "w"}, QUICK["splits"]),
}
OF_CLASSES = [case for case in CASES if case != "regression"]


def model(kind, name, preprocess=None, **fields):
    return (
        ({"kind": kind} if isinstance(kind, str) else kind)
        | {"name": name, "preprocess": preprocess or {}}
        | fields
    )


def compare(local, case, models, features=TABULAR, rows=150, **spec):
    classes, fields, splits = CASES[case]
    frame = with_weights(weekly(rows, classes, is_numeric=case == "regression"))
    dataset = fields | {"features": features, "text": [name for name in features if name == "review"]}
    return run_and_compare(local, frame, dataset, **QUICK | {"splits": splits, "models": models} | spec)


def linear(case):
    return "ridge" if case == "regression" else "logistic_regression"


@pytest.mark.parametrize("case", CASES)
def test_target_and_ordinal_encoding(local, case):
    compare(
        local, case, [model(linear(case), encode, {"encode": encode}) for encode in ("target", "ordinal")]
    )


@pytest.mark.parametrize(
    "case", ["two classes", "regression", pytest.param("groups", marks=pytest.mark.slow)]
)
def test_gaps_and_categories_that_are_left_to_the_learner(local, case):
    tree = model("decision_tree", "tree", {"impute": "none"})
    compare(local, case, [LIGHTGBM, XGBOOST, model(BOOSTING, "boosting", NATIVE), tree])


@pytest.mark.parametrize("case", ["two classes", "regression"])
def test_dates(local, case):
    models = [model(linear(case), dates, {"dates": dates}) for dates in ("parts", "seconds")]
    compare(local, case, [*models, model(LIGHTGBM, "gaps", {"dates": "parts"})], ["size", "signed", "shop"])


@pytest.mark.parametrize("features", [["review"], ["size", "colour", "review"]])
@pytest.mark.parametrize("case", ["two classes", "regression"])
def test_text_sparse_and_reduced(local, case, features):
    selected = model(linear(case), "selected", {"select": 20})
    compare(local, case, [linear(case), "decision_tree", BOOSTING, selected], features, rows=260)


@pytest.mark.parametrize("case", ["groups", "time and weights"])
def test_random_resampling(local, case):
    over = model("logistic_regression", "over", {"resample": "over", "pca": 3})
    compare(local, case, [over, model("decision_tree", "under", {"resample": "under", "encode": "target"})])


@pytest.mark.parametrize("features", [TABULAR, ["size", "weight"], ["colour", "shop"]])
def test_smote(local, features):
    models = [model("logistic_regression", encode, {"encode": encode}) for encode in ("onehot", "ordinal")]
    if "size" in features:
        models += [
            model("knn", "target", {"encode": "target"}),
            model(LIGHTGBM, "native", {"impute": "mean", "scale": "none", "encode": "native"}),
        ]
    compare(local, "groups", models, features, preprocess={"resample": "smote"})


@pytest.mark.parametrize("case", ["groups", "time and weights"])
def test_class_weight_by_label(local, case):
    # Of three classes, LinearSVC's own class_weight weighs a row only where its class stands against the rest.
    kinds = ["logistic_regression", "svm", "decision_tree"] + ["linear_svm"] * (CASES[case][0] == 2)
    models = [{"kind": kind, "params": {}} for kind in kinds] + [BOOSTING, LIGHTGBM]
    models.append({"kind": "random_forest", "params": FEW_TREES})
    weighted = [each | {"params": each["params"] | {"class_weight": {"bee": 4}}} for each in models]
    compare(local, case, weighted, engine="stock" if case == "groups" else "fast")


@pytest.mark.parametrize(
    "case", [OF_CLASSES[1], *(pytest.param(OF_CLASSES[at], marks=pytest.mark.slow) for at in (0, 2, 3))]
)
def test_calibration(local, case):
    models = [
        model("linear_svm", "svm", {"encode": "target", "resample": "over"}, calibrate="sigmoid"),
        model("naive_bayes", "bayes", calibrate="isotonic"),
    ]
    compare(local, case, models, rows=240)


@pytest.mark.slow
def test_steps_are_tuned_like_any_setting(local):
    grid = {
        "preprocess.encode": ["onehot", "target"],
        "preprocess.resample": [None, "over"],
        "class_weight": [None, {"bee": 3}],
    }
    models = [
        {"kind": "logistic_regression", "tune": grid},
        XGBOOST | {"calibrate": "sigmoid", "tune": {"max_depth": [1, 3]}},
    ]
    compare(local, "groups", models, splits=[{"kind": "holdout", "inner": {"kind": "kfold", "folds": 2}}])


def test_calibration_fails_where_one_of_its_folds_has_all_rows_of_a_class(local):
    frame = weekly(200)[["size"]].assign(day=range(200), target="no")
    frame.loc[[*range(130, 140), *range(190, 200)], "target"] = "yes"
    frame["part"] = (frame["day"] >= 150).astype(int)
    spec = {
        "datasets": [{"id": local.upload(frame)["id"], "order_by": "day"}],
        "splits": [{"kind": "predefined", "column": "part", "test": [1]}],
        "models": [{"kind": "naive_bayes", "calibrate": "sigmoid"}, "lda"],
    }
    assert "all lie in one of its five folds" in local.run(spec).summary()["naive_bayes"]["error"]
