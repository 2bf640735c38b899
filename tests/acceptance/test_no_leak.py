"""Nothing about a test part reaches what is fitted or chosen."""

import numpy as np
import pandas as pd
import pytest

from tests.oracle.tables import mixed

SPLIT = {"kind": "predefined", "column": "part", "test": ["test"], "inner": {"kind": "kfold", "folds": 2}}
MODELS = [
    {"kind": "knn", "tune": {"n_neighbors": [1, 5, 9], "preprocess.scale": ["standard", "minmax", "robust"]}},
    {"kind": "svm", "tune": {"C": [0.3, 30], "preprocess.select": [2, 5]}},
    {
        "kind": "logistic_regression",
        "tune": {"preprocess.pca": [1, 3], "preprocess.impute": ["mean", "median"]},
    },
    {"kind": "random_forest", "tune": {"n_estimators": [2, 4]}},
    "decision_tree",
    "naive_bayes",
    "multinomial_nb",
    "lda",
]
TRAINING_ROWS, WITNESSES = 60, 8


def with_other_test_rows(frame, random):
    """New labels, scales, gaps and categories in all test rows but a few, which witness the fitted steps."""
    changed = frame.copy()
    rows = changed.index[TRAINING_ROWS + WITNESSES :]
    for name in ("size", "weight", "noise"):
        changed.loc[rows, name] = np.where(
            random.random(len(rows)) < 0.3, np.nan, random.normal(500, 900, len(rows))
        )
    changed.loc[rows, "flag"] = 1
    changed.loc[rows, "colour"] = random.choice(["Amber", "mauve", "red"], len(rows))
    changed.loc[TRAINING_ROWS:, "target"] = random.permutation(frame["target"])[TRAINING_ROWS:]
    return changed


def fitted(numbers):
    return [(fold["params"], fold["train"]) for fold in numbers["folds"]]


def witnessed(numbers):
    unchanged = (row for row in numbers["predictions"] if row["row"] < TRAINING_ROWS + WITNESSES)
    return [list(row["scores"].values()) for row in unchanged]


@pytest.mark.parametrize("seed", range(4))
def test_changing_test_rows_changes_nothing_that_is_fitted_or_chosen(local, seed):
    frame = mixed(100, classes=2 + seed % 2, seed=seed)
    frame["part"] = np.where(frame.index < TRAINING_ROWS, "train", "test")
    seen = []
    for table in (frame, with_other_test_rows(frame, np.random.default_rng(seed))):
        # The default positive label is the rarer class of all rows, and so is part of the roles.
        dataset = {"id": local.upload(table)["id"], "positive_label": None if seed % 2 else "bee"}
        seen.append(local.run({"datasets": [dataset], "splits": [SPLIT], "models": MODELS}).numbers())
    before, after = seen
    assert before["candidates"] == after["candidates"]
    assert fitted(before) == fitted(after)
    assert len(witnessed(before)) == WITNESSES * (len(MODELS) + 1)
    np.testing.assert_allclose(witnessed(before), witnessed(after), rtol=0, atol=1e-12)
    assert before["summary"] != after["summary"]


def test_shuffled_labels_score_at_chance_however_hard_one_tunes(local):
    frame = mixed(600)
    frame["target"] = np.random.default_rng(0).permutation(frame["target"])
    models = [{"kind": "knn", "tune": {"n_neighbors": {"from": 1, "to": 8}}}, "decision_tree", "svm"]
    split = {"kind": "kfold", "folds": 3, "inner": "holdout"}
    summary = local.run(
        {"datasets": [local.upload(frame)["id"]], "splits": [split], "models": models}
    ).summary()
    assert summary["decision_tree"]["train"]["accuracy"]["value"] == 1
    # Three standard errors of 600 coin flips.
    assert all(abs(row["test"]["balanced_accuracy"]["value"] - 0.5) < 0.062 for row in summary.values())


def test_selecting_among_5000_noise_columns_scores_at_chance(local):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 5000)).round(2)).add_prefix("x")
    dataset = local.upload(noise.assign(target=["a", "b"] * 50))["id"]
    spec = {"datasets": [dataset], "preprocess": {"select": 20}, "models": ["logistic_regression"]}
    row = local.run(spec).summary()["logistic_regression"]
    assert row["train"]["accuracy"]["value"] > 0.9
    assert abs(row["test"]["accuracy"]["value"] - 0.5) < 0.15
