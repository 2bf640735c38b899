"""Pictures and the report, as they are served."""

import base64
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.image import imread
from sqlalchemy import func, select

from foldwise.report.labels import fold_names, shorten, shorten_distinctly, text_width
from foldwise.report.pictures.style import MODEL_COLOURS
from foldwise.store import tables as schema
from foldwise.store.database import Database
from tests.harness.client import checked, wait_until
from tests.harness.examples import example
from tests.harness.processes import having_loaded
from tests.harness.reports import rows_under, texts
from tests.oracle import tables

AWKWARD = ["$a^b$ <i>&", "_好瓜\x01"]
KINDS = {
    *("leaderboard", "splits", "confusion", "roc", "precision_recall", "calibration", "threshold"),
    *("validation", "learning", "importance", "decision_boundary", "projection", "features"),
    "critical_difference",
}


def fetch(api, url):
    answer = api.get(url)
    assert answer.status_code == 200, answer.text
    return answer.content


def picture(experiment, kind, **filters):
    return fetch(experiment.client, experiment.table("plots", kind=kind, **filters)[0]["url"])


def report(experiment):
    return fetch(experiment.client, experiment["links"]["report.html"]).decode()


def test_the_example_of_k_shows_three_boundaries_side_by_side_and_the_curve_over_k(api):
    experiment = api.run(example("choose_k"))
    boundaries = texts(picture(experiment, "decision_boundary", model="knn"))
    assert [it for it in boundaries if it.startswith("knn(")] == [f"knn(n_neighbors={k})" for k in (1, 5, 31)]
    assert any(it.startswith("Only a guide") for it in boundaries)

    drawn = {
        (point["x"], *curve["params"].values()): (point["y"], point["train"], point["selected"])
        for curve in experiment.table("curves", kind="validation", model="tuned")
        for point in curve["points"]
    }
    assert drawn == {
        tuple(it["params"][name] for name in ("n_neighbors", "weights", "p")): (
            it["validation"]["f1"],
            it["train"]["f1"],
            it["selected"],
        )
        for it in experiment.table("candidates")
    }
    words = set(texts(picture(experiment, "validation", model="tuned")))
    assert {"n_neighbors", "weights=uniform", "weights=distance", "p=1", "p=2", "chosen"} <= words
    (swept,) = experiment.table("curves", kind="validation", model="knn")
    scores = [experiment.summary()[f"knn(n_neighbors={k})"]["test"]["f1"]["value"] for k in (1, 5, 31)]
    assert [it["y"] for it in swept["points"]] == scores


@pytest.fixture(scope="module")
def awkward(api):
    """Users' text in every place, on a dataset of two features."""
    frame = tables.mixed(rows=50)[["size", "weight", "colour", "target"]]
    frame = frame.replace({"ant": AWKWARD[0], "bee": AWKWARD[1]}).rename(columns={"size": "$x$ <b>"})
    upload = api.upload(frame)["id"]
    flat = {"id": upload, "name": "<script>", "exclude": ["colour"], "positive_label": AWKWARD[0]}
    return api.run(
        {
            "name": "</title><script>alert(1)</script>",
            "datasets": [flat, {"id": upload, "name": "whole"}],
            "splits": [{"kind": "kfold", "folds": 3, "name": "$\\frac$"}],
            "models": [{"kind": "decision_tree", "name": "_<u>$t$", "tune": {"max_depth": [1, None]}}, "lda"],
            "diagnostics": ["importance", "learning_curve", "decision_boundary", "projection"],
        }
    )


def test_every_kind_is_drawn_and_users_text_stays_text(awkward):
    assert {it["kind"] for it in awkward.table("plots")} == KINDS
    words = {kind: texts(picture(awkward, kind)) for kind in KINDS}
    for kind in ("confusion", "features", "projection", "decision_boundary"):
        assert {"$a^b$ <i>&", "_好瓜 "} <= set(words[kind]), kind
    for kind in KINDS - {"features"}:
        assert any("_<u>$t$" in it or "lda" in it for it in words[kind]), kind
    assert "$x$ <b>" in words["decision_boundary"]
    assert not any("guide" in it for it in words["decision_boundary"])
    assert any(it.endswith("_<u>$t$") for it in words["roc"])


def test_users_text_stays_text_in_the_report(awkward):
    page = report(awkward)
    assert not re.search("<(script|u|i)>", page)
    assert '<td class="name">_&lt;u&gt;$t$' in page


def test_a_boundary_on_two_features_is_that_of_the_real_model(awkward):
    where = {"dataset": "<script>", "model": "lda"}
    last = [it for it in awkward.table("predictions", **where) if it["fold"] == 2]
    words = texts(picture(awkward, "decision_boundary"))
    wrong = sum(it["actual"] != it["predicted"] for it in last)
    assert words[words.index("lda") + 1] == f"{wrong} of {len(last)} wrong"


def test_a_model_keeps_its_colour(awkward):
    for kind in ("leaderboard", "splits", "roc", "learning", "importance", "critical_difference"):
        svg = picture(awkward, kind).decode()
        assert {colour for colour in MODEL_COLOURS if colour in svg} == set(MODEL_COLOURS[:2]), kind
    assert MODEL_COLOURS[0] in picture(awkward, "validation").decode()


def test_chinese_labels_in_a_png_are_characters_and_not_boxes(api):
    def drawn(label):
        frame = pd.DataFrame({"x": np.arange(20) % 2 + 0.5, "target": ["a", label] * 10})
        spec = {"datasets": [api.upload(frame)["id"]], "splits": ["holdout"], "models": ["naive_bayes"]}
        url = api.run(spec).table("plots", kind="confusion")[0]["url"]
        return imread(io.BytesIO(fetch(api, url.replace(".svg", ".png"))))

    # A missing glyph would be the same box for both.
    assert not np.array_equal(drawn("坏"), drawn("好"))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(), st.integers(8, 40))
def test_any_label_becomes_one_short_line_that_xml_can_hold(label, width):
    line = shorten(label, width)
    assert text_width(line) <= width
    element = ElementTree.Element("text")
    element.text = line
    assert (ElementTree.fromstring(ElementTree.tostring(element)).text or "") == line


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(st.sampled_from(["the same long words ", "a", "好", "\n", " "]), max_size=6).map("".join),
        unique=True,
    )
)
def test_labels_that_differ_still_differ_when_they_are_cut(labels):
    lines = shorten_distinctly(labels, 18)
    assert len(set(lines.values())) == len(labels)
    assert all(text_width(line) <= 18 for line in lines.values())


def test_cut_labels_show_the_words_in_which_they_differ():
    labels = [f"Customers who left {it} the first ninety days" for it in ("within", "after")]
    assert list(shorten_distinctly(labels, 18).values()) == ["…within the first…", "…after the first …"]


def test_a_long_swept_name_loses_no_value():
    (name,) = fold_names(["decision_tree(max_depth=12, min_samples_leaf=5)"], 26).values()
    assert name.split("\n") == ["decision_tree(", "max_depth=12,", "min_samples_leaf=5)"]


def test_the_report_tells_the_stored_results_in_order(api):
    frame = tables.mixed(rows=120).assign(old=lambda it: np.where(it["weight"] > 60, "bee", "ant"))
    frame["who"] = [f"<c{row}>" for row in range(120)]
    dataset = {"id": api.upload(frame)["id"], "costs": {"bee": {"ant": 5}}, "segments": ["colour"]}
    old = {"kind": "external", "name": "old", "prediction_column": "old"}
    models = [old, {"kind": "lda", "threshold": "tune"}, {"kind": "tricks", "params": {"does": "fail"}}]
    spec = {"name": "<script>", "datasets": [dataset | {"id_column": "who"}], "models": models}
    spec |= {"splits": [{"kind": "kfold", "folds": 3}], "require": [{"model": "lda", "max": 0.01}]}
    experiment = api.run(spec)
    page, summary = report(experiment), experiment.summary()

    assert re.findall("<h2>(.*?)</h2>", page) == [
        *("Conclusion", "Requirements: not met", "Before you trust the scores", "Leaderboard", "Comparisons"),
        *("Chosen parameters", "Pictures", "By class", "By segment", "Costs", "Worst errors", "Methods"),
    ]
    assert not re.search('<script|<link rel="?style|(src|href)="(?!data:)', page)
    assert experiment["conclusion"] in unescape(page)
    *ranked, failed = rows_under(page, "Leaderboard")
    cost = {name: row["test"]["cost"]["value"] for name, row in summary.items() if row["test"]}
    assert [row[1:3] for row in ranked] == [
        [name, f"{cost[name]:.3f}"] for name in sorted(cost, key=cost.get)
    ]
    assert "asked to fail" in failed[-1]
    against = {row[0]: float(row[2].replace("−", "-")) for row in rows_under(page, "Comparisons")}
    assert against == pytest.approx({it: cost["lda"] - cost[it] for it in ("old", "baseline")}, abs=6e-4)
    worst = experiment.table("predictions", model="lda", wrong=True)[:10]
    assert [row[:2] for row in rows_under(page, "Worst errors")] == [
        [str(it["row"]), it["id"]] for it in worst
    ]
    missed = experiment.table("classes", model="lda")[1]["predicted_as"]["ant"]
    assert rows_under(page, "Costs")[0][:4] == ["bee", "ant", "5", str(missed)]
    assert "LinearDiscriminantAnalysis(), with a tuned threshold" in page
    assert checked(api.get(f"/v1/datasets/{dataset['id']}"))["sha256"] in page
    assert (
        json.loads(unescape(re.sub("<.*?>", "", re.search("<pre>(.*)</pre>", page, re.S)[1])))
        == experiment["spec"]
    )
    embedded = [base64.b64decode(it) for it in re.findall('base64,(.*?)"', page)]
    assert picture(experiment, "roc") in embedded


def test_the_methods_say_what_was_done_to_each_dataset(api):
    mixed = {"id": api.upload(tables.mixed(rows=12))["id"], "name": "few"}
    spec = {"datasets": ["iris", mixed], "models": ["naive_bayes"]}
    methods = unescape(report(api.run(spec)).split("<h2>Methods")[1])
    assert 'On "iris", the split "kfold" is stratified 10-fold' in methods
    assert 'On "few", the split "kfold" is 10-fold' in methods
    assert 'On "few", "naive_bayes" is GaussianNB(var_smoothing=0.1).' in methods
    assert ' "baseline" is always the commonest class.' in methods and ', "baseline" is' not in methods


def test_the_dot_on_a_threshold_curve_is_the_served_score(api):
    """Two neighbours often tie at 0.5, which the learner gives to the first class and a threshold would not."""
    dataset = {"id": api.upload(tables.mixed())["id"], "positive_label": "bee"}
    model = {"kind": "knn", "params": {"n_neighbors": 2}}
    experiment = api.run(
        {"datasets": [dataset], "splits": ["holdout"], "models": [model], "metric": "recall"}
    )
    (curve,) = experiment.table("curves", kind="threshold", model="knn")
    assert [it["x"] for it in curve["points"]] == [0, 0.5, 1]
    assert (
        curve["points"][1]["y"]
        > curve["points"][2]["y"]
        == experiment.summary()["knn"]["test"]["recall"]["value"]
    )
    svg = picture(experiment, "threshold").decode()
    line_ends_at = re.search(rf'(\S+) \s*" clip-path[^>]*stroke: {MODEL_COLOURS[0]}', svg)[1]
    dot_is_at = re.search(rf'<use [^>]* y="(\S+)" style="fill: {MODEL_COLOURS[0]}', svg)[1]
    assert dot_is_at == line_ends_at


def test_a_name_that_reads_as_one_of_a_sweep_is_refused(api):
    models = [{"kind": "knn", "sweep": {"n_neighbors": [1, 5]}}, {"kind": "lda", "name": "knn(mine)"}]
    assert 'the sweep "knn"' in api.refusal({"datasets": ["iris"], "models": models})["/models/1/name"]


def test_a_report_of_nothing_but_failures_says_why(api):
    spec = {"datasets": ["iris"], "models": [{"kind": "tricks", "params": {"does": "fail"}}]}
    assert "Every model failed" in report(api.run(spec | {"baseline": False}, "failed"))


def test_drawings_are_made_on_request_kept_and_deleted_with_their_experiment(stack):
    api, database = stack.client, Database(stack.settings())

    def kept():
        with database.read() as connection:
            return connection.scalar(select(func.count()).select_from(schema.renderings))

    before = kept()
    experiment = api.run({"datasets": ["wine"], "splits": ["holdout"], "models": ["lda"]})
    url = experiment.table("plots")[0]["url"]
    assert kept() == before
    with ThreadPoolExecutor() as threads:
        assert len(set(threads.map(fetch, [api] * 3, [url] * 3))) == 1
    assert kept() == before + 1
    (drawer,) = having_loaded(stack.family(), "matplotlib")
    assert drawer.ppid() in {it.pid for it in stack.api.family()}
    drawer.kill()
    wait_until(lambda: api.get(url.replace(".svg", ".png")).status_code == 200)
    assert "plots" in checked(api.get(f"{experiment.url}/plots/roc-99.svg"), 404)["detail"]
    api.delete(experiment.url)
    assert kept() == before
    checked(api.get(url), 404)
    database.engine.dispose()
