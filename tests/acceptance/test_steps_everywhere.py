"""Each step reaches the script, the final model, the diagnostics and the report."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.inspection import permutation_importance

from tests.acceptance.test_steps import BOOSTING, FEW_TREES, LIGHTGBM, NATIVE, XGBOOST, model
from tests.harness.bare import BarePython, scores_of_script
from tests.oracle.comparison import plain_conditions
from tests.oracle.pipeline import pipeline_of
from tests.oracle.problem import problem_of
from tests.oracle.tables import with_weights
from tests.oracle.weekly import weekly

FEATURES = ["colour", "size", "flag", "shop", "signed", "review"]
PARTS = {"dates": "parts"}
RARE = {"class_weight": {"bee": 3}}
CLASSIFIERS = [
    model("logistic_regression", "sparse", PARTS | {"encode": "target", "resample": "over"}, params=RARE),
    model("knn", "smote", {"resample": "smote"}, threshold=0.3),
    model("linear_svm", "calibrated", {"encode": "target"}, calibrate="sigmoid", threshold=0.4),
    model("random_forest", "forest", {"encode": "ordinal", "resample": "under"}, params=FEW_TREES | RARE),
    model(BOOSTING, "native", NATIVE | PARTS),
    model(LIGHTGBM, "lightgbm"),
    model(XGBOOST, "xgboost", calibrate="isotonic"),
]
REGRESSORS = [
    model("lasso", "sparse", PARTS | {"encode": "target"}),
    model(XGBOOST, "xgboost", {"target_transform": "log"}),
    model(LIGHTGBM, "lightgbm", exclude=["colour"]),
]
BY_TASK = pytest.mark.parametrize(
    ("task", "models"), [("classification", CLASSIFIERS), ("regression", REGRESSORS)]
)


def make_table(task, rows=150, seed=0):
    return with_weights(weekly(rows, seed=seed, is_numeric=task == "regression"))


def make_dataset(local, task, **fields):
    weight = "w" if task == "regression" else None
    return {
        "id": local.upload(make_table(task))["id"],
        "task": task,
        "features": FEATURES,
        "weight": weight,
    } | fields


def load_model(local, item):
    file = local.final_model(item)
    untrusted = skops.io.get_untrusted_types(data=file)
    assert {name.partition(".")[0] for name in untrusted} <= {
        "numpy",
        "sklearn",
        "lightgbm",
        "xgboost",
        "collections",
        "functools",
    }
    return skops.io.loads(file, trusted=untrusted)


@pytest.mark.slow
@BY_TASK
def test_the_script_prints_the_served_scores(local, tmp_path, task, models):
    python = BarePython(tmp_path, "imbalanced-learn", "pyarrow", "lightgbm", "xgboost-cpu")
    is_numeric = task == "regression"
    tuned = {
        "kind": "svm",
        "tune": {"C": [0.1, 1]} if is_numeric else {"class_weight": [{"ant": 1, "bee": 9}, None]},
    }
    inner = {"inner": {"kind": "kfold", "folds": 2}}
    in_time = [{"kind": "time_series", "folds": 2} | inner, {"kind": "holdout"} | inner]
    for fields, splits in (
        ({"group": "customer"}, in_time[1:]),
        ({"missing": "drop_rows", "group": {"copies": True}}, in_time),
    ):
        spec = {
            "datasets": [make_dataset(local, task, **fields)],
            "splits": splits,
            "models": [*models, tuned],
        }
        printed, served = scores_of_script(
            local.run(spec | {"metric": "rmse" if is_numeric else "roc_auc"}), python
        )
        assert printed == served


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@BY_TASK
def test_the_final_model_is_the_one_that_was_scored_on_a_test_file(local, task, models):
    features = [*FEATURES, "day"]

    def with_gaps(frame):
        return frame.assign(day=(frame["day"] % 4).replace(0, np.nan), w=frame["w"] + 1)

    test = with_gaps(make_table(task, 40, seed=1))
    test.loc[0, ["shop", "day"]] = "unseen", 99
    dataset = make_dataset(local, task, features=features, categorical=["day"], test=local.upload(test)["id"])
    dataset["id"] = local.upload(with_gaps(make_table(task)))["id"]
    experiment = local.run({"datasets": [dataset], "models": models, "diagnostics": ["final_model"]})
    items = experiment.table("models")
    assert len(items) == len(models), experiment.table("diagnostics")
    as_text = test.assign(signed=test["signed"].dt.strftime("%Y-%m-%d %H:%M:%S"))
    for item in items:
        final, scored = load_model(local, item), experiment.table("predictions", model=item["model"])
        for rows in (test, as_text):
            assert final.predict(rows).tolist() == pytest.approx(
                [row["predicted"] for row in scored], abs=1e-9
            ), item
        if task == "classification":
            scores = [list(row["scores"].values()) for row in scored]
            np.testing.assert_allclose(final.predict_proba(test), scores, atol=1e-9, err_msg=item["model"])


@pytest.mark.slow
@BY_TASK
@pytest.mark.parametrize("features", [FEATURES, ["size", "signed"]])
def test_every_diagnostic_and_the_report(local, task, models, features):
    diagnostics = ["importance", "learning_curve", "decision_boundary", "projection"]
    models = [{key: value for key, value in each.items() if key != "exclude"} for each in models]
    spec = {
        "datasets": [make_dataset(local, task, features=features)],
        "splits": ["holdout"],
        "models": models,
    }
    experiment = local.run(spec | {"diagnostics": diagnostics})
    assert [item for item in experiment.table("diagnostics") if item["status"] != "succeeded"] == []
    if "review" in features:
        report = experiment.report()
        words = ["TF-IDF", "TargetEncoder", "day of the week", "as categories"]
        words += ["SMOTE", "sigmoid calibration", "weighted by class"] * (task == "classification")
        assert [word for word in words if word not in report] == []


@pytest.mark.parametrize("settings", [{"preprocess.encode": "target"}, {"calibrate": "sigmoid"}])
def test_importance_shuffles_all_the_columns_of_a_date_or_a_text_together(local, settings):
    frame, dataset = make_table("classification"), {"features": FEATURES, "text": ["review"]}
    frame["part"] = np.where(frame.index < 100, "train", "test")
    preprocess = PARTS | {"encode": settings.get("preprocess.encode", "onehot")}
    spec = {
        "datasets": [dataset | {"id": local.upload(frame)["id"]}],
        "splits": [{"kind": "predefined", "column": "part", "test": ["test"]}],
        "models": [model("logistic_regression", "linear", preprocess, calibrate=settings.get("calibrate"))],
    }
    served = local.run(spec | {"metric": "log_loss", "diagnostics": ["importance"]}).table("importances")
    problem = problem_of(frame, dataset)
    with plain_conditions():
        plain = pipeline_of("logistic_regression", settings | {"preprocess.dates": "parts"}, problem)
        plain.fit(problem.x[:100], problem.y[:100])
        losses = permutation_importance(
            plain, problem.x[100:], problem.y[100:], scoring="neg_log_loss", random_state=42
        )
    expected = pd.Series(losses.importances_mean, problem.features).to_dict()
    assert {row["feature"]: row["mean"] for row in served} == pytest.approx(expected, abs=1e-9)
