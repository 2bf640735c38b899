"""Whatever a spec combines, its script prints the served scores and its final model is the plain pipeline."""

import json
import os
import re
import warnings
from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import FixedThresholdClassifier
from threadpoolctl import threadpool_limits

from tests.acceptance.random_experiments import random_experiment
from tests.acceptance.test_final_model import loaded
from tests.harness.bare import ThisPython, scores_of_script
from tests.oracle.pipeline import pipeline_of
from tests.oracle.problem import problem_of

SEEDS = range(300 if os.environ.get("FOLDWISE_TEST_THOROUGH") else 4)


def plain_predictions(case, model, params):
    """Of the new rows, by a pipeline that shares no code with Foldwise."""
    dataset = case.spec["datasets"][0]
    frame = case.frame.astype({"target": str}) if "labels" in dataset else case.frame
    problem = problem_of(frame, dataset)
    # scikit-learn's scalers fail where the imputer has left them no column.
    empty = problem.x.select_dtypes("number").isna().all()
    problem = replace(problem, features=[it for it in problem.features if not empty.get(it)])
    fixed = {f"preprocess.{name}": value for name, value in model.get("preprocess", {}).items()}
    chosen = {name: params[name] for name in model.get("tune", {})}
    plain = pipeline_of(model["kind"], model["params"] | fixed | chosen, problem, case.spec["seed"])
    labels = np.array(problem.classes, dtype=int if frame["target"].dtype == int else object)
    # scikit-learn's forests cannot weight a class whose text looks like an integer.
    taught = np.arange(len(labels)) if model["kind"] in ("random_forest", "extra_trees") else labels
    if "threshold" in model:
        plain = FixedThresholdClassifier(
            plain, threshold=params["threshold"], pos_label=taught[problem.positive]
        )
    new = case.new[problem.features].astype(problem.x.dtypes)
    predicted = plain.fit(problem.x, taught[problem.y]).predict(new)
    return (predicted if taught is labels else labels[predicted]).tolist()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_experiment_is_reproduced(local, seed, tmp_path, monkeypatch, capsys):
    case = random_experiment(local, seed, ["final_model"])
    experiment = local.run(case.spec, status=None)
    models = {model["name"]: model for model in case.spec["models"]}
    # Each model that was fitted has a final model, or an error that the plain pipeline is shown to share.
    scored = {name for name, row in experiment.summary().items() if row["status"] == "succeeded"}
    errors = [item for item in experiment.table("diagnostics") if item["error"] and item["model"] in scored]
    accounted_for = sorted(item["model"] for item in (*experiment.table("models"), *errors))
    assert accounted_for == [
        name for name in models if name in scored and models[name]["kind"] not in ("external", "dummy")
    ]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        printed, served = scores_of_script(experiment, ThisPython(tmp_path, monkeypatch, capsys))
        assert printed == served, json.dumps(case.spec)
        for item in experiment.table("models"):
            model = models[item["model"]]
            expected = plain_predictions(case, model, item["params"])
            assert loaded(local, item).predict(case.new).tolist() == expected, model
        for item in errors:
            # All rows can hold a class of one row that no training part had.
            model = models[item["model"]]
            first = {name: values[0] for name, values in model.get("tune", {}).items()}
            with pytest.raises(ValueError, match=re.escape(item["error"].removeprefix("ValueError: "))):
                plain_predictions(case, model, first | {"threshold": 0.5})
