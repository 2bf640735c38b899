"""Curves, importances and learning curves equal scikit-learn's, and a diagnostic never touches a score."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.inspection import permutation_importance
from sklearn.model_selection import FixedThresholdClassifier, StratifiedKFold, learning_curve

from foldwise_worker.diagnostics.subsets import for_training
from tests.harness.client import checked, wait_until
from tests.oracle import tables
from tests.oracle.pipeline import pipeline_of
from tests.oracle.problem import problem_of

THREE_FOLDS = [{"kind": "kfold", "folds": 3}]
ALL = ["importance", "learning_curve", "decision_boundary", "projection"]


def close(expected):
    return pytest.approx(expected, abs=1e-9)


def column(curve, name):
    return [point[name] for point in curve["points"]]


def folds_of(problem):
    return list(StratifiedKFold(3, shuffle=True, random_state=42).split(problem.x, problem.y))


def against_rest(experiment, curve):
    rows = experiment.table("predictions", model=curve["model"])
    label = curve["label"]
    return np.array([it["actual"] == label for it in rows]), np.array([it["scores"][label] for it in rows])


@pytest.mark.parametrize(("classes", "labels"), [(2, ["ant"]), (3, ["ant", "bee", "cat"])])
def test_curve_points_are_those_of_scikit_learn(local, classes, labels):
    dataset = {"id": local.upload(tables.mixed(classes=classes))["id"]}
    dataset |= {"positive_label": "ant"} if classes == 2 else {}
    spec = {"datasets": [dataset], "splits": THREE_FOLDS, "models": ["knn", "svm"], "baseline": False}
    experiment = local.run(spec)

    def each(kind, models=("knn", "svm")):
        curves = experiment.table("curves", kind=kind)
        assert [(it["model"], it["label"]) for it in curves] == [(a, b) for a in models for b in labels]
        return [(curve, *against_rest(experiment, curve)) for curve in curves]

    for curve, actual, scores in each("roc"):
        x, y, thresholds = metrics.roc_curve(actual, scores, drop_intermediate=False)
        assert (column(curve, "x"), column(curve, "y")) == (close(x), close(y))
        assert column(curve, "threshold") == [None, *thresholds[1:]]
        assert curve["area"] == close(metrics.roc_auc_score(actual, scores))
    for curve, actual, scores in each("precision_recall"):
        y, x, _ = metrics.precision_recall_curve(actual, scores)
        assert (column(curve, "x"), column(curve, "y")) == (close(x[::-1]), close(y[::-1]))
        assert curve["area"] == close(metrics.average_precision_score(actual, scores))
        assert curve["chance"] == close(actual.mean())
    for curve, actual, scores in each("calibration", ["knn"]):
        y, x = calibration_curve(actual, scores, n_bins=10)
        assert (column(curve, "x"), column(curve, "y")) == (close(x), close(y))
    for curve, actual, scores in each("threshold"):
        average, some = "macro" if classes == 2 else "binary", curve["points"][::9]
        expected = [metrics.f1_score(actual, scores >= it["x"], average=average) for it in some]
        assert [it["y"] for it in some] == close(expected)


def test_curves_come_whole_in_small_pages(api):
    experiment = api.run({"datasets": ["breast_cancer", "iris"], "models": ["knn", "logistic_regression"]})
    assert api.all_items(f"{experiment.url}/curves", limit=3) == experiment.table("curves") != []


def test_a_long_curve_keeps_exact_points_and_a_threshold_curve_follows_the_costs(local):
    dataset = {"id": local.upload(tables.mixed(rows=3000))["id"], "costs": {"ant": {"bee": 5}}}
    spec = {"datasets": [dataset | {"positive_label": "ant"}], "splits": THREE_FOLDS, "models": ["lda"]}
    experiment = local.run(spec)
    (roc,), (priced,) = (experiment.table("curves", model="lda", kind=it) for it in ("roc", "threshold"))
    actual, scores = against_rest(experiment, roc)
    x, y, _ = metrics.roc_curve(actual, scores, drop_intermediate=False)
    kept = list(zip(column(roc, "x"), column(roc, "y"), strict=True))
    assert 500 < len(kept) <= 1001
    assert set(kept) <= set(zip(x, y, strict=True))
    assert (kept[0], kept[-1]) == ((0, 0), (1, 1))
    costs = [(5 * (actual & (scores < it)) + (~actual & (scores >= it))).mean() for it in column(priced, "x")]
    assert column(priced, "y") == close(costs)
    assert priced["chance"] == close((~actual).mean())


@pytest.mark.parametrize(
    ("model", "metric", "scoring"),
    [
        ({"kind": "knn", "tune": {"n_neighbors": [1, 9, 21]}}, "f1_macro", "f1_macro"),
        ({"kind": "lda", "preprocess": {"select": 5, "pca": 3}}, "log_loss", "neg_log_loss"),
        ({"kind": "logistic_regression", "threshold": "tune"}, "accuracy", "accuracy"),
    ],
)
def test_importances_are_those_of_scikit_learn(local, model, metric, scoring):
    frame = tables.mixed()
    dataset = {"id": local.upload(frame)["id"], "positive_label": "bee"}
    spec = {"datasets": [dataset], "splits": THREE_FOLDS, "models": [model], "metric": metric}
    experiment = local.run(spec | {"diagnostics": ["importance"]})
    problem, losses = problem_of(frame, dataset), []
    fixed = {f"preprocess.{name}": value for name, value in model.get("preprocess", {}).items()}
    for (train, test), fold in zip(
        folds_of(problem), experiment.table("folds", model=model["kind"]), strict=True
    ):
        chosen = {name: fold["params"][name] for name in model.get("tune", {})}
        pipeline = pipeline_of(model["kind"], fixed | chosen, problem)
        if "threshold" in model:
            pipeline = FixedThresholdClassifier(pipeline, threshold=fold["params"]["threshold"])
        pipeline.fit(problem.x.iloc[train], problem.y[train])
        held_out = problem.x.iloc[test], problem.y[test]
        losses.append(
            permutation_importance(pipeline, *held_out, scoring=scoring, random_state=42).importances
        )
    ours = {row["feature"]: (row["mean"], row["std"]) for row in experiment.table("importances")}
    assert ours == {
        name: close((own.mean(), own.std()))
        for name, own in zip(problem.features, np.hstack(losses), strict=True)
    }
    assert max(ours.values())[0] > 0.01


def test_a_learning_curve_in_time_trains_on_the_latest_rows(local):
    frame = tables.mixed(rows=240).assign(day=np.random.default_rng(0).permutation(240) + 0.5)
    dataset = {"id": local.upload(frame)["id"], "order_by": "day"}
    split = {"kind": "holdout", "test_size": 40}
    spec = {"datasets": [dataset], "splits": [split], "models": ["logistic_regression"]}
    experiment = local.run(spec | {"diagnostics": ["learning_curve"]})
    test = [row["row"] for row in experiment.table("predictions", model="baseline")]
    latest_first = frame.drop(index=test).sort_values("day", ascending=False).index.to_numpy()
    problem = problem_of(frame, dataset)
    pipeline, cv = pipeline_of("logistic_regression", {}, problem), [(latest_first, test)]
    sizes, train, held_out = learning_curve(pipeline, problem.x, problem.y, cv=cv, scoring="f1_macro")
    (curve,) = experiment.table("curves", kind="learning")
    assert column(curve, "x") == list(sizes)
    assert (column(curve, "y"), column(curve, "train")) == (close(held_out[:, 0]), close(train[:, 0]))


def test_a_learning_curve_ends_at_the_score_and_skips_sizes_that_are_too_small(local):
    model = {"kind": "knn", "params": {"n_neighbors": 15}}
    spec = {"datasets": ["iris"], "splits": THREE_FOLDS, "models": [model], "diagnostics": ["learning_curve"]}
    experiment = local.run(spec)
    (curve,) = experiment.table("curves", kind="learning")
    first, *_, last = curve["points"]
    assert (first["x"], first["y"]) == (10, None)
    assert "n_neighbors" in first["reason"]
    assert last["y"] == close(experiment.summary()["knn"]["test"]["f1_macro"]["value"])


def test_a_learning_curve_skips_a_size_of_one_class_on_which_a_learner_stumbles(local):
    spec = {"datasets": [local.upload(tables.mixed(rows=20))["id"]], "splits": ["holdout"]}
    model = {"kind": "mlp", "params": {"max_iter": 5}}
    (curve,) = local.run(spec | {"models": [model], "diagnostics": ["learning_curve"]}).table(
        "curves", kind="learning"
    )
    assert [it["y"] is None for it in curve["points"]] == [True, False, False, False, False]


def test_with_a_rare_class_diagnostics_pool_their_folds_as_the_leaderboard_does(local):
    frame = tables.mixed(rows=60).assign(constant=1.5)
    frame.loc[:1, "target"] = "rare"
    spec = {"datasets": [local.upload(frame)["id"]], "splits": [{"kind": "kfold", "folds": 6, "repeats": 2}]}
    experiment = local.run(
        spec | {"models": ["logistic_regression"], "diagnostics": ["learning_curve", "importance"]}
    )
    score = experiment.summary()["logistic_regression"]["test"]["f1_macro"]
    assert score["mean"] - score["pooled"] > 0.1
    (curve,) = experiment.table("curves", kind="learning")
    assert curve["points"][-1]["y"] == close(score["pooled"])
    losses = {row["feature"]: row["mean"] for row in experiment.table("importances")}
    assert max(losses.values()) > 0.02
    assert losses.get("constant", 0) == 0


class Stub:
    def __init__(self, **fields):
        self.__dict__ = fields


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 40), st.booleans(), st.booleans())
def test_a_training_subset_keeps_groups_whole_and_grows_by_adding(seed, count, grouped, in_time):
    random = np.random.default_rng(seed)
    groups, train = random.integers(12, size=60), random.permutation(60)[:45]
    rows = Stub(strata=random.integers(3, size=60), time=random.permutation(60), groups=None)
    rows.groups = Stub(codes=groups) if grouped else None
    small, large = (for_training(rows, train, size, seed, in_time) for size in (count, count + 5))
    assert set(small) <= set(large) <= set(train)
    assert list(small) == [row for row in train if row in small]
    left_out = np.setdiff1d(train, small)
    if grouped:
        assert len(small) >= count
        assert not set(groups[small]) & set(groups[left_out])
    else:
        assert len(small) == count
        assert (
            rows.time[small].min() > rows.time[left_out].max()
            if in_time
            else len(set(rows.strata[small])) >= min(count, 3)
        )


def test_adding_diagnostics_reuses_the_scores_and_they_are_reused_in_turn(stack):
    api = stack.client
    tuned = {"kind": "knn", "tune": {"n_neighbors": [1, 5]}}
    dataset = api.upload(tables.mixed(rows=40, seed=91))["id"]
    spec = {"datasets": [dataset], "splits": ["leave_one_out"], "models": [tuned], "reuse": True}
    plain = api.run(spec)
    first = api.run(spec | {"diagnostics": ALL})
    assert all(row["reused"] for row in first.table("summary"))
    assert (first.numbers(), first["conclusion"]) == (plain.numbers(), plain["conclusion"])
    states = [(it["kind"], it["status"], it["reused"]) for it in first.table("diagnostics")]
    assert states == [(kind, "succeeded", False) for kind in ALL]
    assert first["progress"]["total"] == plain["progress"]["total"] + 5 + 25 + 1 + 1

    again, importances = api.run(spec | {"diagnostics": ALL}), first.table("importances")
    assert api.delete(first.url).status_code == 204
    assert all(it["reused"] for it in again.table("diagnostics"))
    assert again.table("importances") == importances != []
    by_accuracy = api.run(spec | {"models": ["lda"], "diagnostics": ALL, "metric": "accuracy"})
    assert [it["kind"] for it in by_accuracy.table("diagnostics") if it["reused"]] == ["projection"]


def test_a_diagnostic_that_fails_fails_neither_its_model_nor_another(api):
    dataset = {"id": "iris", "features": ["petal width (cm)"]}
    models = ["lda", {"kind": "tricks", "params": {"does": "fail"}}]
    spec = {"datasets": [dataset], "splits": ["holdout"], "models": models}
    experiment = api.run(spec | {"diagnostics": ["decision_boundary", "importance"]})
    assert experiment.summary()["lda"]["status"] == "succeeded"
    assert [(it["model"], it["error"] and it["error"][:16]) for it in experiment.table("diagnostics")] == [
        ("lda", "A plane needs tw"),
        ("tricks", "Its model failed"),
        ("lda", None),
        ("tricks", "Its model failed"),
    ]
    assert "A plane needs two columns" in api.get(f"{experiment.url}/report.html").text


def test_cancelling_a_diagnostic_keeps_the_conclusion_and_resuming_ends_it(api):
    slow = {"kind": "tricks", "params": {"sleep": 0.5}}
    spec = {"datasets": ["iris"], "splits": ["holdout"], "models": [slow], "diagnostics": ["learning_curve"]}
    experiment = api.submit(spec)
    wait_until(lambda: experiment.table("diagnostics")[0]["status"] == "running")
    checked(api.post(f"{experiment.url}/cancel"))
    assert experiment.refresh()["conclusion"]
    assert [it["status"] for it in experiment.table("diagnostics")] == ["cancelled"]
    assert "was cancelled" in api.get(f"{experiment.url}/report.html").text

    checked(api.post(f"{experiment.url}/resume"))
    assert len(experiment.refresh().wait().table("curves", kind="learning")) == 1
    page = api.get(f"{experiment.url}/report.html").text
    assert "was cancelled" not in page
    assert 'alt="learning' in page


def test_importance_on_too_many_columns_is_refused(local):
    dataset = local.upload(tables.tied(rows=30, columns=2001))["id"]
    faults = local.refusal({"datasets": [dataset], "diagnostics": ["projection", "importance"]})
    assert "2,001; the limit is 2,000" in faults["/diagnostics/1"]
