"""Costs, thresholds, external models, segments and requirements, against plain scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics, model_selection
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from foldwise.results.tables import TABLES
from tests.harness.bare import ThisPython, scores_of_script
from tests.harness.examples import example
from tests.oracle.comparison import close

COSTS = {"bad": {"good": 5}}
FOLDS = {"kind": "kfold", "folds": 3, "inner": {"kind": "kfold", "folds": 3}}
FEATURES = ["x0", "x1", "x2", "x3"]


@pytest.fixture(scope="module")
def loans():
    """The positive label, "bad", is the rarer and sorts first."""
    x, y = make_classification(400, 4, n_redundant=0, weights=[0.25], flip_y=0.1, random_state=1)
    frame = pd.DataFrame(x.round(4), columns=FEATURES).assign(target=np.array(["bad", "good"])[y])
    random = np.random.default_rng(0)
    return frame.assign(
        loan=[f"L{number}" for number in range(400)],
        branch=np.arange(400) % 20,
        day=random.permutation(400) // 2,
        region=random.choice(["north", "south", None], 400),
        live_score=np.clip(0.6 - 0.3 * y + random.normal(0, 0.2, 400), 0, 1).round(2),
        live_label=lambda it: np.where(it["live_score"] >= 0.5, "bad", "good"),
    )


@pytest.fixture(scope="module")
def dataset(local, loans):
    return {"id": local.upload(loans)["id"], "features": FEATURES}


def cost_of(actual, predicted):
    return float(np.mean(np.where(actual == predicted, 0, np.where(actual == "bad", 5, 1))))


def logistic(C=1.0):
    return make_pipeline(StandardScaler(), LogisticRegression(C=C, max_iter=1000))


def kfold(folds):
    return model_selection.StratifiedKFold(folds, shuffle=True, random_state=42)


def labelled(scores, threshold):
    return np.where(scores >= threshold, "bad", "good")


def test_cost_ranks_and_tunes_with_lower_better_and_the_baseline_is_the_cheapest_constant(
    local, loans, dataset
):
    grid = [0.001, 0.02, 1.0]
    models = [{"kind": "logistic_regression", "tune": {"C": grid}}]
    experiment = local.run({"datasets": [dataset | {"costs": COSTS}], "splits": [FOLDS], "models": models})
    scorer = metrics.make_scorer(cost_of, greater_is_better=False)
    search = model_selection.GridSearchCV(
        logistic(), {"logisticregression__C": grid}, scoring=scorer, cv=kfold(3)
    )
    expected = model_selection.cross_val_score(
        search, loans[FEATURES], loans["target"], scoring=scorer, cv=kfold(3)
    )
    folds = experiment.table("folds", model="logistic_regression")
    assert experiment["spec"]["metric"] == "cost"
    assert [fold["test"]["cost"] for fold in folds] == close(list(-expected))
    assert {row["predicted"] for row in experiment.table("predictions", model="baseline")} == {"bad"}
    by_cost = sorted(experiment.table("summary"), key=lambda row: row["test"]["cost"]["value"])
    assert [row["rank"] for row in by_cost] == [1, 2]


def test_stratified_folds_that_all_agree_do_not_make_a_cost_certain(local, loans, dataset):
    experiment = local.run({"datasets": [dataset | {"costs": COSTS}], "models": ["lda"]})
    score, share = experiment.summary()["baseline"]["test"]["cost"], (loans["target"] == "good").mean()
    # Always answering "bad" costs 1 for each "good" row, so its cost is a share of 400 rows.
    margin = 1.96 * np.sqrt(share * (1 - share) / 400)
    assert score["low"] < share - margin < share + margin < score["high"]


@pytest.mark.parametrize("unit", [0.001, 1000])
def test_the_unit_of_costs_changes_no_winner_and_scales_the_interval(local, dataset, unit):
    def run(unit):
        costs = {"bad": {"good": 5 * unit}, "good": {"bad": unit}}
        models = [{"kind": "logistic_regression", "threshold": 0.2}]
        experiment = local.run(
            {"datasets": [dataset | {"costs": costs}], "splits": ["holdout"], "models": models}
        )
        score = experiment.summary()["logistic_regression"]["test"]["cost"]
        return experiment.table("comparisons")[0]["verdict"], [
            score[it] / unit for it in ("low", "value", "high")
        ]

    (verdict, score), (scaled_verdict, scaled_score) = run(1), run(unit)
    assert verdict == scaled_verdict != "equivalent"
    assert scaled_score == pytest.approx(score)


@pytest.mark.parametrize(("kind", "threshold"), [("logistic_regression", 0.2), ("svm", -0.6)])
def test_a_fixed_threshold_equals_fixed_threshold_classifier(local, loans, dataset, kind, threshold):
    models = [{"kind": kind, "threshold": threshold}]
    experiment = local.run({"datasets": [dataset], "splits": [FOLDS], "models": models, "engine": "stock"})
    learner = logistic() if kind != "svm" else make_pipeline(StandardScaler(), SVC())
    fixed = model_selection.FixedThresholdClassifier(learner, threshold=threshold, pos_label="bad")
    expected = model_selection.cross_val_predict(fixed, loans[FEATURES], loans["target"], cv=kfold(3))
    served = sorted(experiment.table("predictions", model=kind), key=lambda row: row["row"])
    assert [row["predicted"] for row in served] == list(expected)
    assert {fold["params"]["threshold"] for fold in experiment.table("folds", model=kind)} == {threshold}


def best_by_a_plain_loop(train, inner_folds, grid, loss):
    tried = []
    for C in grid:
        parts = []
        for fit, held_out in inner_folds:
            model = logistic(C).fit(train[FEATURES].iloc[fit], train["target"].iloc[fit])
            parts.append(
                (
                    train["target"].to_numpy()[held_out],
                    model.predict_proba(train[FEATURES].iloc[held_out])[:, 0],
                )
            )
        distinct = np.unique(np.concatenate([scores for _, scores in parts]))
        for threshold in (distinct[0], *(distinct[:-1] + distinct[1:]) / 2, 1.0):
            mean = np.mean([loss(actual, labelled(scores, threshold)) for actual, scores in parts])
            tried.append((round(mean, 12), C, threshold))
    return min(tried)


def f1_loss(actual, predicted):
    return (
        -2
        * ((actual == "bad") & (predicted == "bad")).sum()
        / ((actual == "bad").sum() + (predicted == "bad").sum())
    )


@pytest.mark.parametrize(
    ("design", "metric"), [("random", "cost"), ("random", "f1"), ("groups", "cost"), ("time", "cost")]
)
def test_a_tuned_threshold_equals_a_plain_loop_over_the_inner_folds(local, loans, dataset, design, metric):
    roles = {"random": {}, "groups": {"group": "branch"}, "time": {"order_by": "day"}}[design]
    in_time = {"kind": "time_series", "folds": 3}
    grid = [0.01, 1.0]
    experiment = local.run(
        {
            "datasets": [dataset | roles | {"costs": COSTS}],
            "splits": [in_time | {"inner": in_time} if design == "time" else FOLDS],
            "models": [
                {"kind": "logistic_regression", "name": "m", "threshold": "tune", "tune": {"C": grid}}
            ],
            "metric": metric,
        }
    )
    frame = loans.sort_values("day", kind="stable") if design == "time" else loans
    splitter = {
        "random": kfold(3),
        "groups": model_selection.StratifiedGroupKFold(3, shuffle=True, random_state=42),
        "time": model_selection.TimeSeriesSplit(3),
    }[design]

    def folds_of(part):
        folds = list(splitter.split(part, part["target"], part["branch"] if design == "groups" else None))
        days = part["day"].to_numpy()
        return [(fit[days[fit] < days[held].min()] if design == "time" else fit, held) for fit, held in folds]

    loss, sign = (cost_of, 1) if metric == "cost" else (f1_loss, -1)
    selected = [row for row in experiment.table("candidates") if row["selected"]]
    for fold, chosen, (train, test) in zip(
        experiment.table("folds", model="m"), selected, folds_of(frame), strict=True
    ):
        train, test = frame.iloc[train], frame.iloc[test]
        validation, C, threshold = best_by_a_plain_loop(train, folds_of(train), grid, loss)
        scores = logistic(C).fit(train[FEATURES], train["target"]).predict_proba(test[FEATURES])[:, 0]
        assert (fold["params"]["C"], fold["params"]["threshold"]) == close((C, threshold))
        assert sign * chosen["validation"][metric] == close(validation)
        assert sign * fold["test"][metric] == close(
            loss(test["target"].to_numpy(), labelled(scores, threshold))
        )


def test_a_tuned_threshold_costs_only_its_inner_fits(local, dataset):
    spec = {
        "datasets": [dataset],
        "splits": [FOLDS],
        "models": [{"kind": "lda", "threshold": "tune"}],
        "baseline": False,
    }
    assert local.plan(spec)["fits"] == local.run(spec)["progress"]["done"] == 3 * (3 + 1)


def test_an_external_model_is_scored_on_the_same_rows_and_is_no_feature(local, loans, dataset):
    models = [
        "lda",
        {"kind": "external", "name": "scores", "score_column": "live_score"},
        {"kind": "external", "name": "labels", "prediction_column": "live_label"},
    ]
    experiment = local.run({"datasets": [dataset["id"]], "splits": [FOLDS], "models": models})
    assert not {"live_score", "live_label"} & set(experiment["spec"]["datasets"][0]["features"])
    by_scores, by_labels = (experiment.table("folds", model=name) for name in ("scores", "labels"))
    for scored, told, (_, test) in zip(
        by_scores, by_labels, kfold(3).split(loans, loans["target"]), strict=True
    ):
        part = loans.iloc[test]
        bad = part["target"] == "bad"
        assert (
            scored["test"]["f1"]
            == told["test"]["f1"]
            == close(metrics.f1_score(bad, part["live_label"] == "bad"))
        )
        assert scored["test"]["roc_auc"] == close(metrics.roc_auc_score(bad, part["live_score"]))
        assert scored["test"]["brier"] == close(metrics.brier_score_loss(bad, part["live_score"]))
        assert told["test"]["roc_auc"] is None
        assert "labels only" in told["undefined"]["roc_auc"]
    [pair] = (row for row in experiment.table("comparisons", model="scores") if row["other"] == "labels")
    # They agree on every row, but the rows are too few to show that they are equivalent on others.
    assert (pair["difference"], pair["p_value"], pair["folds_won"], pair["verdict"]) == (0, 1, 0, "unclear")
    assert [it["model"] for it in experiment.table("findings") if it["code"] == "external_model"] == [
        "scores",
        "labels",
    ]
    assert local.run(experiment["spec"]).numbers() == experiment.numbers()


def test_gaps_and_unknown_labels_of_an_external_model_are_refused_by_row(local, loans):
    spoiled = loans.assign(
        live_score=loans["live_score"].mask(loans.index.isin([7, 300])), percent=loans["live_score"] * 100
    )
    spoiled.loc[12, "live_label"] = "unsure"
    columns = [
        {"score_column": "live_score"},
        {"prediction_column": "live_label"},
        {"score_column": "percent"},
    ]
    models = [{"kind": "external", "name": str(at), **it} for at, it in enumerate(columns)]
    faults = local.refusal({"datasets": [local.upload(spoiled)["id"]], "models": models})
    assert "row 7, 300" in faults["/models/0/score_column"]
    assert '"unsure"' in faults["/models/1/prediction_column"]
    assert "row 12" in faults["/models/1/prediction_column"]
    assert "Give a `threshold`" in faults["/models/2/threshold"]


@pytest.mark.parametrize(
    ("labels", "shift"), [({"1": "0", "2": "1"}, 0), ({"1": "0", "2": "1"}, -1), ({"1": "2", "2": "1"}, 0)]
)
def test_an_external_model_is_read_rightly_where_an_old_label_is_also_a_new_one(local, labels, shift):
    frame = pd.DataFrame({"x": range(40), "target": [1, 2] * 20})
    frame["live"] = frame["target"].where(frame.index >= 4, 3 - frame["target"]) + shift
    spec = {
        "datasets": [{"id": local.upload(frame)["id"], "labels": labels}],
        "splits": [{"kind": "kfold", "folds": 2}],
        "models": [{"kind": "external", "name": "live", "prediction_column": "live"}],
    }
    assert local.run(spec).summary()["live"]["test"]["accuracy"]["value"] == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("training", "test", "answers"),
    [([0, 1], [1, 2], [0, 1]), ([0, 1], [1, 2], [1, 2]), ([1, 2], [2, 1], [2, 1])],
)
def test_each_file_may_spell_an_external_models_answers_its_own_way(
    local, tmp_path, monkeypatch, capsys, training, test, answers
):
    frame = pd.DataFrame({"x": range(40), "target": training * 20, "live": training * 20})
    later = local.upload(frame.assign(x=frame["x"] + 100, target=test * 20, live=answers * 20))["id"]
    labels = {str(old): str(new) for old, new in zip(test, training, strict=True)}
    spec = {
        "datasets": [{"id": local.upload(frame)["id"], "test": {"id": later, "labels": labels}}],
        "splits": ["test_set", {"kind": "kfold", "folds": 2}],
        "models": [{"kind": "external", "name": "live", "prediction_column": "live"}],
    }
    experiment = local.run(spec)
    assert [row["test"]["accuracy"]["value"] for row in experiment.table("summary", model="live")] == [1, 1]
    printed, served = scores_of_script(experiment, ThisPython(tmp_path, monkeypatch, capsys))
    assert printed == served


@pytest.mark.parametrize("split", ["holdout", {"kind": "kfold", "folds": 3, "repeats": 2}])
def test_segments_score_each_value_and_stay_features(api, loans, dataset, split):
    dataset = dataset | {"id": api.upload(loans)["id"]}
    entry = {
        "id": dataset["id"],
        "segments": ["region"],
        "exclude": ["live_score", "live_label"],
        "costs": COSTS,
    }
    experiment = api.run({"datasets": [entry], "splits": [split], "models": ["lda"]})
    assert "region" in experiment["spec"]["datasets"][0]["features"]
    held_out = pd.DataFrame(experiment.table("predictions", model="lda"))
    held_out["region"] = loans["region"].fillna("").to_numpy()[held_out["row"]]
    served = experiment.table("segments", model="lda", limit=2)
    assert [row["value"] for row in served] == ["north", "south", None]
    for row in served:
        own = held_out[held_out["region"] == (row["value"] or "")]
        repeats = [(it["actual"], it["predicted"]) for _, it in own.groupby("repeat")]
        assert row["rows"] == own["row"].nunique()
        assert row["test"]["cost"] == close(np.mean([cost_of(*it) for it in repeats]))
        assert row["test"]["f1_macro"] == close(
            np.mean([metrics.f1_score(*it, average="macro") for it in repeats])
        )
        TABLES["segments"].item.model_validate(row)
    assert "weak_segment" not in {it["code"] for it in experiment.table("findings")}


@pytest.mark.parametrize("metric", ["f1_macro", "roc_auc"])
def test_a_segment_on_which_the_model_guesses_is_found(local, loans, metric):
    blind = loans["region"] == "south"
    noise = np.random.default_rng(3).normal(size=(400, 4)).round(3)
    frame = loans.assign(**{name: loans[name].mask(blind, noise[:, at]) for at, name in enumerate(FEATURES)})
    frame["branch"] //= 2
    entry = {"id": local.upload(frame)["id"], "features": FEATURES, "segments": ["region", "branch"]}
    experiment = local.run({"datasets": [entry], "models": ["lda"], "metric": metric})
    [finding] = [it for it in experiment.table("findings") if it["code"] == "weak_segment"]
    assert (finding["model"], [it["value"] for it in finding["evidence"]["segments"]]) == ("lda", ["south"])


def test_a_segment_that_is_dear_by_its_classes_alone_is_not_weak(local):
    random = np.random.default_rng(0)
    risky = np.arange(4000) % 2
    y = (random.random(4000) < np.where(risky, 0.6, 0.05)).astype(int)
    frame = pd.DataFrame({"x": y + random.normal(size=4000), "risky": risky, "y": y})
    entry = {
        "id": local.upload(frame)["id"],
        "features": ["x"],
        "segments": ["risky"],
        "costs": {"1": {"0": 5}},
    }
    experiment = local.run({"datasets": [entry], "models": ["lda"]})
    safe, dear = (it["test"]["cost"] for it in experiment.table("segments", model="lda"))
    assert dear > 3 * safe
    assert "weak_segment" not in {it["code"] for it in experiment.table("findings")}


@pytest.mark.parametrize("split", ["holdout", "kfold", "leave_one_out"])
def test_requirements_hold_scores_and_ends_of_intervals(local, split):
    require = [
        {"model": "lda", "min": 0.9},
        {"model": "lda", "metric": "mcc", "on": "low", "min": 0.999},
        {"model": "lda", "metric": "log_loss", "on": "high", "max": 2},
    ]
    spec = {"datasets": ["iris"], "splits": [split], "models": ["lda"], "require": require}
    experiment = local.run(spec)
    scores, rows = experiment.summary()["lda"]["test"], experiment.table("requirements")
    assert [row["observed"] for row in rows] == [
        scores["f1_macro"]["value"],
        scores["mcc"]["low"],
        scores["log_loss"]["high"],
    ]
    assert [TABLES["requirements"].item.model_validate(row).passed for row in rows] == [True, False, True]
    assert experiment["passed"] is False
    assert experiment["conclusion"].endswith('A requirement on "lda" is not met.')
    met = spec | {"require": require[::2], "reuse": True}
    # The second takes its whole analysis from the first.
    assert [(it["passed"], len(it.table("requirements"))) for it in (local.run(met), local.run(met))] == [
        (True, 2)
    ] * 2
    assert local.run(spec | {"require": [], "reuse": True})["passed"] is None


@pytest.mark.parametrize(
    ("model", "metric"),
    [({"kind": "tricks", "params": {"does": "fail"}}, "accuracy"), ({"kind": "svm"}, "brier")],
)
def test_a_failed_model_or_a_null_score_does_not_pass(api, model, metric):
    require = [{"model": "m", "metric": metric, "max": 1}]
    experiment = api.run({"datasets": ["iris"], "models": ["lda", model | {"name": "m"}], "require": require})
    [row] = experiment.table("requirements")
    assert (experiment["passed"], row["passed"], row["observed"]) == (False, False, None)
    assert row["reason"]


def test_errors_are_listed_most_confident_first_with_their_ids(api, loans, dataset):
    served_dataset = dataset | {"id": api.upload(loans)["id"], "id_column": "loan"}
    experiment = api.run({"datasets": [served_dataset], "models": ["lda"]})
    errors = [
        row for row in experiment.table("predictions", model="lda") if row["actual"] != row["predicted"]
    ]
    served = experiment.table("predictions", model="lda", wrong="true", limit=7)
    assert served == sorted(errors, key=lambda row: -row["scores"][row["predicted"]])
    assert [row["id"] for row in served] == [f"L{row['row']}" for row in served] != []
    assert (
        len(api.get(f"{experiment.url}/predictions.csv?wrong=true&model=lda").text.splitlines())
        == len(errors) + 1
    )


@pytest.mark.parametrize(
    ("spec", "pointer", "words"),
    [
        ({"metric": "cost"}, "/metric", "needs `costs`"),
        (
            {"datasets": [{"id": "breast_cancer", "costs": {"malignent": {"benign": 5}}}]},
            "/datasets/0/costs/malignent",
            '"malignant"?',
        ),
        (
            {"datasets": [{"id": "iris", "costs": {"setosa": {"virginica": -1}}}]},
            "/datasets/0/costs/setosa/virginica",
            "equal to 0",
        ),
        (
            {"datasets": ["iris"], "models": [{"kind": "lda", "threshold": 0.3}]},
            "/models/0/threshold",
            "two classes",
        ),
        ({"models": [{"kind": "lda", "threshold": 30}]}, "/models/0/threshold", "0 to 1"),
        (
            {"models": [{"kind": "lda", "threshold": "tune"}], "metric": "roc_auc"},
            "/models/0/threshold",
            "No threshold changes",
        ),
        ({"models": ["external"]}, "/models/0", "score_column"),
        (
            {"models": [{"kind": "external", "prediction_column": "target"}]},
            "/models/0/prediction_column",
            "is the target",
        ),
        (
            {"datasets": [{"id": "breast_cancer", "segments": ["mean area"]}]},
            "/datasets/0/segments/0",
            "limit",
        ),
        ({"require": [{"model": "svn", "min": 0.5}]}, "/require/0/model", '"svm"?'),
        (
            {"require": [{"model": "svm", "metric": "mcc", "min": 0.5}], "metrics": ["f1"]},
            "/require/0/metric",
            "not among",
        ),
        ({"require": [{"model": "svm"}]}, "/require/0", "`min` or a `max`"),
    ],
)
def test_what_cannot_work_is_refused_with_its_remedy(local, spec, pointer, words):
    assert words in local.refusal({"datasets": ["breast_cancer"], **spec})[pointer]


def test_a_tuned_threshold_cuts_the_cost_of_churn(local, data):
    spec = example("churn")
    spec["datasets"][0]["id"] = local.upload(data / "Telco-Customer-Churn.csv", "churn")["id"]
    experiment = local.run(spec)
    costs = {name: row["test"]["cost"]["value"] for name, row in experiment.summary().items()}
    assert costs["as it is"] == pytest.approx(0.68, abs=0.01)
    assert costs["tuned threshold"] < 0.45
    assert (
        f'"tuned threshold" has the lowest cost, {costs["tuned threshold"]:.3f} a row'
        in experiment["conclusion"]
    )
    assert (
        f'better than the runner-up, "as it is" at {costs["as it is"]:.3f} a row' in experiment["conclusion"]
    )
    assert experiment["passed"]
