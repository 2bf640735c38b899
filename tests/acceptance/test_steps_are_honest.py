"""No step that learns from the target finds skill in noise, or learns from a test row."""

import numpy as np
import pandas as pd
import pytest

from tests.acceptance.test_no_leak import SPLIT
from tests.acceptance.test_steps import BOOSTING, LIGHTGBM, NATIVE, XGBOOST, model
from tests.oracle.weekly import weekly

GROUPED = {"group": "unit"}


def noise(is_grouped, seed):
    """A rare class that nothing predicts. In groups, a unit has one class and one code, and similar numbers."""
    random = np.random.default_rng(seed)
    units = 600 if is_grouped else 2400
    unit = np.arange(2400) % units
    numbers = random.normal(size=(units, 3))[unit] + random.normal(0, 0.05, (len(unit), 3))
    return pd.DataFrame(numbers, columns=[*"abc"]).assign(
        code=[f"k{code}" for code in random.integers(500, size=units)[unit]],
        unit=[f"u{number}" for number in unit],
        target=(random.random(units) < 0.2)[unit],
    )


@pytest.mark.parametrize("is_tuned", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("is_grouped", [False, True])
def test_smote_and_target_encoding_score_at_chance_on_noise(local, is_grouped, is_tuned):
    tune = {"n_neighbors": [1, 5, 25]} if is_tuned else {}
    models = [
        model("knn", "smote", {"resample": "smote"}, exclude=["code"], tune=tune),
        model("knn", "target", {"encode": "target"}, features=["code"], tune=tune),
        model("knn", "both", {"encode": "target", "resample": "smote"}, tune=tune),
    ]
    dataset = {"id": local.upload(noise(is_grouped, seed=0))["id"], "features": [*"abc", "code"]} | (
        GROUPED if is_grouped else {}
    )
    split = {"kind": "kfold", "folds": 4, "inner": {"kind": "kfold", "folds": 3}}
    spec = {"datasets": [dataset], "splits": [split], "models": models, "metric": "roc_auc", "metrics": []}
    experiment = local.run(spec | {"train_scores": False})
    # Three standard errors of ROC AUC, for 600 or 2,400 independent units.
    chance = pytest.approx(0.5, abs=0.09 if is_grouped else 0.045)
    assert [row["test"]["roc_auc"]["value"] for row in experiment.table("summary")] == [chance] * 4
    for each in models * is_tuned:
        inner = [row["validation"]["roc_auc"] for row in experiment.table("candidates", model=each["name"])]
        assert np.mean(inner) == chance


def test_a_learner_gains_nothing_from_the_encoded_targets_of_a_rows_own_group(local):
    """Were groups split inside, the encoding would give the class away in training, and get a large weight."""
    dataset = {"id": local.upload(noise(is_grouped=True, seed=1))["id"], "features": ["code"]}
    spec = {"splits": ["holdout"], "models": [model("logistic_regression", "target", {"encode": "target"})]}
    experiment = local.run(spec | {"datasets": [dataset | GROUPED], "metric": "log_loss"})
    losses = {row["model"]: row["test"]["log_loss"]["value"] for row in experiment.table("summary")}
    assert losses["target"] == pytest.approx(losses["baseline"], abs=0.02)


def test_other_test_rows_change_no_prediction(local):
    """New categories shift the codes of the whole table, and new words would shift a vocabulary."""
    frame = weekly().assign(part=["train"] * 100 + ["test"] * 50)
    changed, rows = frame.copy(), frame.index[110:]
    changed.loc[rows, "shop"] = [f"s{row % 20}a" for row in rows]
    changed.loc[rows, ["colour", "review", "size"]] = (
        "Amber",
        "It was abysmal, awful and awful again.",
        np.nan,
    )
    changed.loc[rows, "signed"] = pd.Timestamp("2050-01-01")
    changed.loc[100:, "target"] = frame["target"][:99:-1].to_numpy()
    models = [
        model("logistic_regression", "ordinal", {"encode": "ordinal", "dates": "parts", "resample": "smote"}),
        model("linear_svm", "target", {"encode": "target", "resample": "under"}, calibrate="sigmoid"),
        model("naive_bayes", "reduced"),
        model(BOOSTING, "native", NATIVE),
        LIGHTGBM,
        XGBOOST,
    ]
    seen = []
    for table in (frame, changed):
        dataset = {
            "id": local.upload(table)["id"],
            "features": ["colour", "size", "shop", "signed", "review"],
        }
        spec = {"datasets": [dataset | {"text": ["review"]}], "splits": [SPLIT], "models": models}
        seen.append(local.run(spec).table("predictions"))
    before, after = (
        np.array([list(row["scores"].values()) for row in rows if row["row"] < 110]) for rows in seen
    )
    np.testing.assert_allclose(before, after, rtol=0, atol=1e-12)
    assert [row["scores"] for row in seen[0]] != [row["scores"] for row in seen[1]]
