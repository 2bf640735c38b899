"""Holds an experiment's tables against the oracle."""

import warnings
from contextlib import contextmanager

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from threadpoolctl import threadpool_limits

from tests.harness.defaults import FIVE_MODELS
from tests.oracle.experiment import mean_of, run
from tests.oracle.problem import problem_of
from tests.oracle.scores import OF_NUMBERS, metrics_for, pooled


def close(expected):
    return pytest.approx(expected, abs=1e-9)


@contextmanager
def plain_conditions():
    """One thread, as the promise says. scikit-learn warns of each edge that these tests seek out."""
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def run_and_compare(client, frame, dataset=None, **spec):
    """Uploads the frame unless `dataset` has an id, runs the spec, and checks every number in every table.

    Only the stock engine promises an SVM's exact numbers. The other models of such a spec run on both engines.
    """
    models = [_object(model) for model in spec.get("models", FIVE_MODELS)]
    if "engine" not in spec and any(model["kind"] == "svm" for model in models):
        if exact := [model for model in models if model["kind"] != "svm"]:
            run_and_compare(client, frame, dataset, **spec | {"models": exact})
        spec["engine"] = "stock"
    dataset = dataset or {}
    is_regression = dataset.get("task") == "regression"
    if is_regression:
        spec.setdefault("metric", "rmse")
    dataset_id = dataset.get("id") or client.upload(frame)["id"]
    experiment = client.run({"datasets": [dataset | {"id": dataset_id}], **spec})
    splits = [
        _object(split) for split in spec.get("splits", ["time_series" if "order_by" in dataset else "kfold"])
    ]
    rules = [*splits, *(split.get("inner", {}) for split in splits)]
    problem = problem_of(frame, dataset, [rule["column"] for rule in rules if "column" in rule])
    metrics = {
        spec.get("metric", "f1_macro"),
        *spec.get("metrics", OF_NUMBERS if is_regression else metrics_for(problem.positive)),
    }
    with plain_conditions():
        for split in splits:
            for name, model in _models(spec).items():
                cell = {"split": split.get("name", split["kind"]), "model": name}
                expected = run(problem, split, model, spec)
                _compare_predictions(experiment.table("predictions", **cell), expected, problem.classes)
                _compare_scores(experiment, cell, expected, metrics)
                _compare_classes(experiment.table("classes", **cell), expected, problem.classes)
                _compare_candidates(experiment.table("candidates", **cell), expected, metrics)
    return experiment


def _object(part):
    return {"kind": part} if isinstance(part, str) else part


def _models(spec):
    models = {}
    for model in map(_object, spec.get("models", FIVE_MODELS)):
        preprocess = spec.get("preprocess", {}) | model.get("preprocess", {})
        settings = model.get("params", {}) | {f"preprocess.{name}": it for name, it in preprocess.items()}
        settings |= {"calibrate": model["calibrate"]} if "calibrate" in model else {}
        models[model.get("name", model["kind"])] = model | {"settings": settings}
    if spec.get("baseline", True):
        is_absolute = spec.get("metric") in ("mae", "median_absolute_error", "mape")
        models["baseline"] = {
            "kind": "dummy",
            "settings": {"strategy": "median"} if is_absolute else {},
            "is_baseline": True,
        }
    return models


def _compare_predictions(rows, expected, classes):
    places = [
        (repeat, fold, row)
        for repeat, fits in enumerate(expected.repeats)
        for fold, fit in enumerate(fits)
        for row in fit.test_rows
    ]
    where = rows[0]["split"], rows[0]["model"]
    assert [(row["repeat"], row["fold"], row["row"]) for row in rows] == places, where
    answers = pooled([fit.test for fit in expected.fits])
    if not classes:
        assert [row["actual"] for row in rows] == answers.actual.tolist(), where
        assert [row["predicted"] for row in rows] == close(answers.predicted.tolist()), where
        return
    assert [row["actual"] for row in rows] == [classes[code] for code in answers.actual], where
    assert [row["predicted"] for row in rows] == [classes[code] for code in answers.predicted], where
    assert list(rows[0]["scores"]) == classes
    scores = [list(row["scores"].values()) for row in rows]
    np.testing.assert_allclose(scores, answers.scores, rtol=1e-9, atol=1e-9, err_msg=str(where))


def _compare_scores(experiment, cell, expected, metrics):
    folds, [summary] = experiment.table("folds", **cell), experiment.table("summary", **cell)
    for row, fit in zip(folds, expected.fits, strict=True):
        assert (row["n_train"], row["n_test"]) == (fit.n_train, len(fit.test_rows)), cell
        assert {name: row["params"][name] for name in fit.chosen} == fit.chosen, cell
        assert all(row["undefined"][name] for name, value in row["test"].items() if value is None)
    assert summary["test"].keys() == metrics
    assert (summary["train"] is None) == (expected.fits[0].train is None)
    for metric in metrics:
        by_fold = expected.by_fold(metric)
        assert [row["test"][metric] for row in folds] == close(by_fold), (cell, metric)
        defined = [value for value in by_fold if value is not None]
        figures = {"mean": mean_of(by_fold), "pooled": expected.pooled(metric), "n": len(defined)}
        figures["std"] = np.std(defined, ddof=1) if len(defined) > 1 else None
        figures |= {"basis": expected.basis, "value": figures[expected.basis]}
        if metric in OF_NUMBERS and figures["pooled"] is None:
            figures["value"] = None
        assert {name: summary["test"][metric][name] for name in figures} == close(figures), (cell, metric)
        assert figures["value"] is not None or summary["test"][metric]["reason"]
        if summary["train"]:
            by_fold = expected.by_fold(metric, "train")
            assert [row["train"][metric] for row in folds] == close(by_fold), (cell, metric)
            assert summary["train"][metric]["value"] == close(mean_of(by_fold)), (cell, metric)


def _compare_classes(rows, expected, classes):
    if not classes:
        assert rows == []
        return
    answers, codes = pooled([fit.test for fit in expected.fits]), list(range(len(classes)))
    confusion = confusion_matrix(answers.actual, answers.predicted, labels=codes).tolist()
    by_class = precision_recall_fscore_support(
        answers.actual, answers.predicted, labels=codes, sample_weight=answers.weights
    )[:3]
    assert [row["label"] for row in rows] == classes
    for row, counts, *figures in zip(rows, confusion, *by_class, strict=True):
        assert row["predicted_as"] == dict(zip(classes, counts, strict=True))
        if row["support"]:
            assert [row[name] for name in ("precision", "recall", "f1", "support")] == close(
                [*figures, sum(counts)]
            )
        else:
            assert row["recall"] is None and row["reason"]


def _compare_candidates(rows, expected, metrics):
    trials = [
        (params, trial, params is fit.chosen) for fit in expected.fits for params, trial in fit.candidates
    ]
    for row, (params, trial, is_chosen) in zip(rows, trials, strict=True):
        assert (row["params"], row["selected"], row["error"]) == (params, is_chosen, None)
        assert row["inner_folds"] == len(trial.fits)
        assert row["validation"] == close({metric: trial.value(metric) for metric in metrics}), row
        trained = trial.fits[0].train and {name: mean_of(trial.by_fold(name, "train")) for name in metrics}
        assert row["train"] == (trained and close(trained)), row
