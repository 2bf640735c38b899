"""How the methods and the pictures state a search, a model's own columns and its preprocessing."""

from collections import defaultdict
from html import unescape
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest

from tests.harness.reports import draw, find_overlaps, list_ticks, open_figure, read_notes, rows_under, texts
from tests.oracle import tables

SPLITS = [{"kind": "kfold", "folds": 2, "inner": {"kind": "kfold", "folds": 3}}]


def run(local, models, frame=None, **fields):
    upload = local.upload(tables.mixed(rows=90) if frame is None else frame)["id"]
    return local.run(
        {"datasets": [{"id": upload, "target": "target"}], "splits": SPLITS, "models": models, **fields}
    )


def read_methods(experiment):
    return unescape(experiment.report().split("<h2>Methods")[1].split("<h3>")[0])


def test_halving_is_stated_and_what_it_always_dropped_is_hollow(local):
    tune = {"n_neighbors": [1, 2, 3, 5, 7, 9, 15, 21]}
    experiment = run(local, [{"kind": "knn", "tune": tune, "search": "halving"}])
    methods = read_methods(experiment)
    assert "tuned for f1_macro by halving over n_neighbors (1, 2, 3, 5, 7, 9, 15, 21)" in methods
    assert "the best third is kept" in methods
    finalists = {
        row["params"]["n_neighbors"] for row in experiment.table("candidates") if row["inner_folds"] == 3
    }
    with open_figure(experiment, "validation") as figure:
        (hollow,) = (line for line in figure.axes[0].lines if line.get_markerfacecolor() == "white")
        assert set(hollow.get_xdata()) == set(tune["n_neighbors"]) - finalists != set()
        assert "fewer inner folds" in read_notes(figure)


@pytest.mark.slow
def test_continuous_ranges_are_stated_as_written_and_each_draw_is_a_point(local):
    tune = {"C": {"from": 0.01, "to": 100, "log": True}, "preprocess.scale": ["standard", "robust"]}
    experiment = run(local, [{"kind": "svm", "tune": tune, "draws": 12}])
    page = unescape(experiment.report())
    assert (
        "over 12 random draws of C (log-uniform, 0.01 to 100) and preprocess.scale (standard, robust)" in page
    )
    assert "halving" not in page.split("<pre>")[0]
    assert "preprocess.scale=" in rows_under(page, "Chosen parameters")[0][1]
    scores = defaultdict(list)
    for row in experiment.table("candidates"):
        scores[row["params"]["C"]].append(row["validation"]["f1_macro"])
    with open_figure(experiment, "validation") as figure:
        of_c, of_scale = figure.axes
        assert (of_c.get_xscale(), of_scale.get_xlabel()) == ("log", "preprocess.scale")
        assert dict(of_c.lines[0].get_xydata()) == pytest.approx(
            {c: np.mean(own) for c, own in scores.items()}
        )
        assert find_overlaps(list_ticks(figure)) == []


@pytest.mark.slow
def test_a_models_own_columns_are_named_in_the_methods_and_on_its_boundary(local):
    models = [
        {"kind": "lda", "name": "two", "features": ["weight", "noise"]},
        {"kind": "lightgbm", "exclude": ["flag"]},
    ]
    experiment = run(local, models, diagnostics=["decision_boundary", "projection"])
    methods = read_methods(experiment)
    assert ', on "weight" and "noise" alone.' in methods
    assert ', without "flag".' in methods
    assert f"lightgbm {version('lightgbm')}" in methods
    assert {row["status"] for row in experiment.table("diagnostics")} == {"succeeded"}
    assert {"two", "weight", "noise", "lightgbm"} <= set(texts(draw(experiment, "decision_boundary")))


@pytest.mark.slow
def test_text_dates_resampling_and_calibration_are_stated_and_every_picture_is_drawn(local):
    frame = tables.mixed(rows=90)[["size", "colour", "target"]]
    frame["day"] = [f"2024-{1 + row % 12:02}-{1 + row % 28:02}" for row in range(90)]
    frame["remark"] = [
        f"the visitor number {row} saw one small {label} today" for row, label in enumerate(frame["target"])
    ]
    models = [
        {"kind": "svm", "calibrate": "sigmoid", "preprocess": {"dates": "parts", "resample": "smote"}},
        {"kind": "lightgbm", "threshold": "tune", "preprocess": {"resample": "under"}},
    ]
    dataset = {"id": local.upload(frame)["id"], "target": "target", "text": ["remark"]}
    dataset["features"] = ["size", "colour", "day", "remark"]
    experiment = run(
        local, models, datasets=[dataset], diagnostics=["decision_boundary", "projection", "importance"]
    )
    methods = read_methods(experiment)
    assert "1 numeric, 1 categorical, 1 date and 1 text features predict" in methods
    of_svm, of_lightgbm = methods.split("Preprocessing for ")[1:]
    assert all(words in of_svm for words in ("day of the week", "TF-IDF", "SMOTE"))
    assert "undersampling" in of_lightgbm
    assert "day of the week" not in of_lightgbm
    assert "sigmoid calibration" in methods.split('"lightgbm" is')[0]
    assert f"imbalanced-learn {version('imbalanced-learn')}" in methods
    assert {row["status"] for row in experiment.table("diagnostics")} == {"succeeded"}
    assert "svm" in texts(draw(experiment, "calibration"))
    assert "Dates and free text are left out." in " ".join(texts(draw(experiment, "features")))


@pytest.mark.slow
def test_a_projection_is_of_all_features_whatever_the_first_model_has(local):
    own, whole = (
        run(local, [model], diagnostics=["projection"], splits=["holdout"])
        for model in ({"kind": "lda", "features": ["size", "noise"]}, "lda")
    )
    titles = [
        [text for text in texts(draw(one, "projection")) if text.startswith("PCA")] for one in (own, whole)
    ]
    assert titles[0] == titles[1] != []


@pytest.mark.slow
def test_uploaded_predictions_get_the_pictures_of_any_model(local):
    frame = tables.mixed(rows=60)
    held_out = pd.DataFrame(run(local, ["lda"], frame).table("predictions", model="lda"))
    table = held_out[["repeat", "fold", "row", "predicted"]].join(
        pd.DataFrame(list(held_out["scores"])).add_prefix("score_")
    )
    mine = {"kind": "predictions", "name": "mine", "id": local.upload(table)["id"]}
    experiment = run(local, [mine, "naive_bayes"], frame, diagnostics=["importance"])
    assert '"mine" is fitted outside Foldwise' in read_methods(experiment)
    assert "mine" in texts(draw(experiment, "calibration"))
    assert 'Left out, as fitted outside Foldwise: "mine".' in " ".join(texts(draw(experiment, "importance")))
    (row,) = (row for row in rows_under(experiment.report(), "Leaderboard") if row[1] == "mine")
    assert row[-2:] == ["–", "–"]
