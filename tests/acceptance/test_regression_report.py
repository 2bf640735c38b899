"""The report and the pictures of a regression, and of weighted rows."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from foldwise.report.numbers import Digits
from foldwise.report.pictures.ticks import write_compactly
from tests.harness.reports import draw, find_overlaps, list_ticks, open_figure, read_notes, rows_under, texts
from tests.oracle import tables

KINDS = {
    *("leaderboard", "splits", "predicted_actual", "residuals", "validation", "features"),
    *("learning", "importance", "decision_boundary", "projection"),
}
THREE_FOLDS = [{"kind": "kfold", "folds": 3}]


def run(local, frame, models=("ridge",), splits=THREE_FOLDS, dataset=(), **fields):
    own = {"id": local.upload(frame)["id"], "target": "target", **dict(dataset)}
    return local.run({"datasets": [own], "splits": splits, "models": list(models), "metric": None, **fields})


def read_number(text):
    return float(text.replace("−", "-").replace(",", ""))


def held_out(experiment, model):
    return pd.DataFrame(experiment.table("predictions", model=model))


@pytest.fixture(scope="module", params=[1e-4, pytest.param(1e6, marks=pytest.mark.slow)])
def priced(local, request):
    """A target near 0.001, or near ten million, on two features."""
    frame = tables.priced(rows=90)[["size", "weight", "target"]]
    frame["target"] *= request.param
    models = ["ridge", "knn", {"kind": "decision_tree", "tune": {"max_depth": [1, 3]}}]
    diagnostics = ["importance", "learning_curve", "decision_boundary", "projection"]
    return run(local, frame, models, diagnostics=diagnostics)


def test_the_report_of_a_regression_gives_its_scores_and_largest_errors_in_its_units(priced):
    page, summary = priced.report(), priced.summary()
    assert "<h1>Regression models on data</h1>" in page
    assert not re.search("class(es)?\\b[^=]|stratified", page.split("<main>")[1].split("<pre>")[0])
    assert '"baseline" is always the training mean' in unescape(page)
    assert 'In "data", of 90 rows, 2 numeric features predict "target"' in unescape(page)
    ranked = rows_under(page, "Leaderboard")
    assert {row[1]: read_number(row[2]) for row in ranked} == pytest.approx(
        {name: row["test"]["rmse"]["value"] for name, row in summary.items()}, rel=6e-4
    )
    rows = held_out(priced, ranked[0][1]).assign(error=lambda rows: rows["actual"] - rows["predicted"])
    largest = rows.sort_values("error", key=abs, ascending=False)[["row", "actual", "predicted", "error"]][
        :10
    ]
    shown = [list(map(read_number, row)) for row in rows_under(page, "Worst errors")]
    assert np.array(shown) == pytest.approx(largest.to_numpy(), rel=1e-3)


def test_every_picture_of_a_regression_has_short_ticks_that_stand_apart(priced):
    assert {plot["kind"] for plot in priced.table("plots")} == KINDS
    for kind in KINDS:
        with open_figure(priced, kind) as figure:
            ticks = list_ticks(figure)
            assert find_overlaps(ticks) == [], kind
            numbers = [tick.get_text() for tick in ticks if re.fullmatch(r"[\d.,−e+]+[kM]?", tick.get_text())]
            assert numbers, kind
            assert all(len(number) <= 8 and "e" not in number for number in numbers), (kind, numbers)
            assert not any(axes.xaxis.get_offset_text().get_text() for axes in figure.axes), kind


def test_the_points_are_the_held_out_predictions(priced):
    best = min(priced.summary().values(), key=lambda row: row["rank"])["model"]
    with open_figure(priced, "predicted_actual") as figure:
        drawn = figure.axes[0].collections[0].get_offsets()
        assert drawn.tolist() == held_out(priced, best)[["actual", "predicted"]].to_numpy().tolist()
    rows = held_out(priced, "ridge")
    with open_figure(priced, "residuals") as figure:
        x, y = figure.axes[0].collections[0].get_offsets().T
        assert (x.tolist(), y.tolist()) == (list(rows["predicted"]), list(rows["actual"] - rows["predicted"]))


def test_a_surface_on_two_features_is_that_of_the_real_model(priced):
    words = texts(draw(priced, "decision_boundary"))
    last = priced.table("folds", model="ridge")[-1]["test"]["rmse"]
    assert read_number(words[words.index("ridge") + 1].removeprefix("rmse ")) == pytest.approx(last, rel=6e-4)


@pytest.mark.slow
def test_many_rows_are_all_counted_in_a_small_picture(local):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=20_000), "w": random.choice([1, 4.5], 20_000)})
    frame["target"] = frame["x"] + random.standard_t(2, 20_000)
    experiment = run(local, frame, dataset={"weight": "w"})
    for kind in ("predicted_actual", "residuals"):
        assert len(draw(experiment, kind)) < 150_000
        with open_figure(experiment, kind) as figure:
            assert figure.axes[0].collections[0].get_array().sum() == frame["w"].sum()


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["rmse", "r2", "mape"])
def test_a_report_holds_with_a_constant_a_perfect_and_a_wild_model(local, metric):
    frame = tables.priced(rows=24).assign(
        exact=lambda rows: rows["target"], wild=lambda rows: rows["noise"] * 1e20
    )
    outside = [{"kind": "external", "name": name, "prediction_column": name} for name in ("exact", "wild")]
    experiment = run(local, frame, ["dummy", *outside], ["leave_one_out"], metric=metric)
    page = experiment.report()
    assert "exact made no error" in page
    assert max(len(cell) for row in rows_under(page, "Leaderboard") for cell in row) < 30
    for model in ("dummy", "wild"):
        assert f"Residuals of {model}" in " ".join(texts(draw(experiment, "residuals", model=model)))
    with open_figure(experiment, "predicted_actual") as figure:
        assert "beyond an edge" in read_notes(figure)


@pytest.fixture(scope="module")
def weighted(local):
    """A classification, with its held-out predictions and their weights."""
    frame = tables.with_weights(tables.mixed(rows=120))
    experiment = run(
        local, frame, ["naive_bayes"], dataset={"weight": "w", "positive_label": "bee"}, metric="f1"
    )
    rows = held_out(experiment, "naive_bayes")
    return experiment, rows.assign(
        w=frame["w"][rows["row"]].to_numpy(), p=[own["bee"] for own in rows["scores"]]
    )


def test_curves_are_weighted(weighted):
    experiment, rows = weighted
    curves = {curve["kind"]: curve for curve in experiment.table("curves", model="naive_bayes")}
    points = {kind: pd.DataFrame(curve["points"]) for kind, curve in curves.items()}
    is_bee, weights = rows["actual"] == "bee", {"sample_weight": rows["w"]}
    roc = metrics.roc_curve(is_bee, rows["p"], drop_intermediate=False, **weights)[:2]
    assert pytest.approx(np.array(roc)) == points["roc"][["x", "y"]].to_numpy().T
    assert curves["precision_recall"]["area"] == pytest.approx(
        metrics.average_precision_score(is_bee, rows["p"], **weights)
    )
    assert curves["precision_recall"]["chance"] == pytest.approx(np.average(is_bee, weights=rows["w"]))
    some = points["threshold"][::20]
    assert list(some["y"]) == pytest.approx(
        [metrics.f1_score(is_bee, rows["p"] >= x, **weights) for x in some["x"]]
    )
    bins = rows.assign(is_bee=is_bee).groupby(np.ceil(rows["p"] * 10).clip(lower=1))
    shares = [np.average(own[["p", "is_bee"]].astype(float), axis=0, weights=own["w"]) for _, own in bins]
    assert points["calibration"][["x", "y"]].to_numpy() == pytest.approx(np.array(shares))


def test_the_confusion_matrix_is_weighted_and_the_methods_say_so(weighted):
    experiment, rows = weighted
    with open_figure(experiment, "confusion") as figure:
        cells = [read_number(text.get_text().split()[0]) for text in figure.axes[0].texts]
    expected = metrics.confusion_matrix(rows["actual"], rows["predicted"], sample_weight=rows["w"])
    assert cells == pytest.approx(expected.ravel(), abs=0.006)
    assert 'Rows were weighted by "w"' in unescape(experiment.report())


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.floats(1, 10), st.integers(-30, 30))
def test_a_number_of_any_size_is_short_and_keeps_four_digits(fraction, exponent):
    value = fraction * 10.0**exponent
    text = Digits.for_size(value).write(value)
    assert len(text) < 20
    assert read_number(text) == pytest.approx(value, rel=5.01e-4, abs=0)


def test_ticks_share_a_unit_and_their_decimals():
    assert write_compactly([0, 2.5e6, 5e6]) == ["0.0", "2.5M", "5.0M"]
    assert write_compactly([-5e3, 5e3, 15e3]) == ["−5k", "5k", "15k"]
    assert write_compactly([1990, 2000]) == ["1990", "2000"]
    assert write_compactly([0.0005, 0.001]) == ["0.0005", "0.0010"]
    assert write_compactly([1e-25, 2e-9]) == ["0", "2e−09"]
