"""What a reader needs to act on a report: the choices, the times, and pictures that say what they lack."""

import base64
import re
from collections import Counter
from statistics import median

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from sklearn.datasets import make_blobs

from foldwise.report.labels import split_at_breaks
from foldwise.report.numbers import duration
from foldwise.report.pictures.style import pick_colour
from tests.harness.reports import find_overlaps, open_figure, read_notes, rows_under, texts
from tests.oracle import tables


@pytest.fixture(scope="module")
def tuned(local):
    """Five tuned models, of which the last is by far the best."""
    weak = [
        {"kind": "decision_tree", "name": f"weak {number}", "tune": {"min_samples_leaf": [80 + number, 90]}}
        for number in range(4)
    ]
    winner = {"kind": "svm", "name": "winner", "tune": {"C": [0.3, 3]}, "threshold": "tune"}
    splits = [{"kind": "kfold", "folds": 3, "inner": {"kind": "kfold", "folds": 2}}]
    experiment = local.run(
        {
            "datasets": [local.upload(tables.mixed(rows=150))["id"]],
            "splits": splits,
            "models": [*weak, winner],
        }
    )
    assert experiment.summary()["winner"]["rank"] == 1
    return experiment


@pytest.mark.slow
def test_the_winners_tuning_picture_comes_first_and_a_dropped_one_is_named(tuned):
    page = tuned.report()
    words = [text for svg in re.findall('base64,(.*?)"', page) for text in texts(base64.b64decode(svg))]
    shown = re.findall('Tuning of "(.*?)"', " ".join(words))
    assert shown == ["winner", "weak 0", "weak 1", "weak 2"]
    assert "also has those of weak 3." in page


def test_chosen_parameters_and_thresholds_stand_in_a_table(tuned):
    chosen = [fold["params"] for fold in tuned.table("folds", model="winner")]
    ((commonest, times),) = Counter(params["C"] for params in chosen).most_common(1)
    thresholds = [params["threshold"] for params in chosen]
    assert rows_under(tuned.report(), "Chosen parameters")[0] == [
        "winner",
        f"C={commonest:g}",
        f"{times} of 3",
        f"{median(thresholds):.3g} ({min(thresholds):.3g} to {max(thresholds):.3g})",
    ]


def test_the_leaderboard_shows_the_times(tuned):
    times = {row[1]: row[-2:] for row in rows_under(tuned.report(), "Leaderboard")}
    assert times == {
        name: [duration(row["fit_seconds"]), duration(row["predict_seconds"])]
        for name, row in tuned.summary().items()
    }
    assert list(map(duration, (0.0004, 0.0126, 0.9996, 12.34, 600))) == [
        "< 1 ms",
        "13 ms",
        "1.0 s",
        "12.3 s",
        "10.0 min",
    ]


def test_a_picture_that_leaves_out_the_winner_says_why(tuned, local):
    with open_figure(tuned, "calibration") as figure:
        assert 'Left out, for lack of probabilities: "winner".' in read_notes(figure)
    frame = tables.mixed(rows=60).assign(old=lambda rows: rows["target"])
    dataset = {"id": local.upload(frame)["id"], "target": "target"}
    models = [{"kind": "external", "name": "old", "prediction_column": "old"}, "lda"]
    experiment = local.run(
        {"datasets": [dataset], "splits": ["holdout"], "models": models, "diagnostics": ["importance"]}
    )
    for kind, reason in (("roc", "for lack of scores"), ("importance", "as fitted outside Foldwise")):
        with open_figure(experiment, kind) as figure:
            assert f'Left out, {reason}: "old".' in read_notes(figure)


@pytest.fixture(scope="module")
def letters(local):
    """26 classes that crowd each other, and columns with long names."""
    x, y = make_blobs(390, 4, centers=26, cluster_std=2.5, random_state=0)
    frame = pd.DataFrame(x, columns=[f"question {at} = strongly agree, or agree somewhat" for at in range(4)])
    dataset = local.upload(frame.assign(target=[chr(ord("A") + code) for code in y]))["id"]
    return local.run(
        {
            "datasets": [dataset],
            "splits": ["holdout"],
            "models": ["svm", "lda", "naive_bayes"],
            "metric": "balanced_accuracy",
            "diagnostics": ["importance", "decision_boundary"],
        }
    )


def test_each_tag_stands_alone_in_the_region_of_its_class(letters):
    with open_figure(letters, "decision_boundary") as figure:
        for axes in figure.axes:
            assert len(axes.texts) > 15
            assert find_overlaps(axes.texts) == []
            tints = axes.images[0].get_array()
            for tag in axes.texts:
                column, row = (np.array(tag.get_position()) * len(tints)).astype(int)
                assert to_hex(tints[row, column].data) == pick_colour(ord(tag.get_text()) - ord("A"))


def test_the_labels_of_importances_do_not_overlap(letters):
    with open_figure(letters, "importance") as figure:
        labels = [label for axes in figure.axes for label in (*axes.get_yticklabels(), axes.xaxis.label)]
        assert sum("question" in label.get_text() for label in labels) == 4
        assert find_overlaps(labels) == []


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(st.sampled_from("aaaaaaaaaaaaaaaab(< \n"), max_size=90))
def test_a_name_keeps_its_text_and_breaks_only_where_it_must(name):
    pieces = split_at_breaks(name)
    assert "".join(pieces) == name
    assert all(len(word) <= 21 for piece in pieces for word in piece.split())
    if "(" not in name and all(len(word) <= 20 for word in name.split()):
        assert len(pieces) == 1


def test_the_worst_errors_of_an_svm_are_no_near_misses(letters):
    errors = letters.table("predictions", model="svm", wrong=True)
    margins = [row["scores"][row["predicted"]] - row["scores"][row["actual"]] for row in errors]
    assert margins == sorted(margins, reverse=True)
    # Each point of the margin is a class that won more votes than the actual one.
    assert margins[0] > 2


def test_a_failure_names_a_class_by_its_label(local):
    frame = tables.mixed(rows=60, classes=4).dropna()[["size", "noise", "target"]]
    frame.loc[frame["target"] == "dog", "size"] = 1.0
    model = {"kind": "qda", "params": {"solver": "svd", "shrinkage": None}}
    experiment = local.run(
        {"datasets": [local.upload(frame)["id"]], "splits": ["holdout"], "models": [model, "lda"]}
    )
    assert 'of class "dog" is not full rank' in rows_under(experiment.report(), "Leaderboard")[-1][-1]
