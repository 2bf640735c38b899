"""Inputs on which a plain reading gives a wrong answer, each with the right one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_files
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.acceptance.test_final_model import loaded
from tests.harness.bare import BarePython, scores_of_script
from tests.oracle.comparison import run_and_compare
from tests.oracle.tables import mixed

CASES = Path(__file__).parents[1] / "cases"
FEW_FOLDS = {"splits": [{"kind": "kfold", "folds": 3}]}


@pytest.fixture(scope="module")
def assert_script_agrees(tmp_path_factory):
    python = BarePython(tmp_path_factory.mktemp("bare"), "scikit-learn", "pyarrow")

    def check(experiment):
        printed, served = scores_of_script(experiment, python)
        assert printed == served

    return check


def found(findings, code):
    return [finding for finding in findings if finding["code"] == code]


def with_test_file(client, train, test, **more):
    dataset = {"id": client.upload(train)["id"], "test": client.upload(test)["id"], **more}
    return {"datasets": [dataset], "models": ["logistic_regression"]}


def test_a_feature_that_a_sparse_test_file_never_names_is_zero(local, assert_script_agrees):
    files = CASES / "sparse_train.svm", CASES / "sparse_test.svm"
    x, y, test_x, _ = load_svmlight_files(files)
    experiment = local.run(with_test_file(local, *files) | {"preprocess": {"scale": "none"}})
    expected = LogisticRegression(max_iter=1000).fit(x.toarray(), y).predict_proba(test_x.toarray())
    served = [
        list(row["scores"].values()) for row in experiment.table("predictions", model="logistic_regression")
    ]
    np.testing.assert_allclose(served, expected, atol=1e-9)
    assert_script_agrees(experiment)


def test_an_index_is_the_same_column_where_only_one_sparse_file_has_index_0(local):
    x = np.random.default_rng(0).normal(size=(160, 4)).round(3)
    x[100:, 0], y = 0, (x[:, 2] > 0).astype(int)
    lines = [
        " ".join([str(label), *(f"{index}:{value}" for index, value in enumerate(row) if value)]) + "\n"
        for label, row in zip(y, x, strict=True)
    ]
    experiment = local.run(with_test_file(local, "".join(lines[:100]), "".join(lines[100:])))
    expected = make_pipeline(StandardScaler(), LogisticRegression()).fit(x[:100], y[:100]).predict(x[100:])
    served = experiment.table("predictions", model="logistic_regression")
    assert [int(row["predicted"]) for row in served] == expected.tolist()


@pytest.fixture(scope="module")
def halves():
    frame = mixed(300)
    return frame[:200], frame[200:]


def test_a_test_file_in_another_letter_case_is_matched(local, halves, assert_script_agrees):
    train, test = halves
    shouting = test.assign(colour=" " + test["colour"].str.upper(), target=test["target"].str.title())
    experiment = local.run(with_test_file(local, train, shouting))
    assert experiment.numbers() == local.run(with_test_file(local, train, test)).numbers()
    [finding] = found(experiment.table("findings"), "test_file_differs")
    assert (finding["severity"], finding["evidence"]) == ("info", {"column": "colour", "kind": "letter_case"})
    assert_script_agrees(experiment)


@pytest.mark.parametrize(
    ("column", "change", "kind"),
    [
        ("colour", lambda cells: cells.replace("green", "grün"), "new_values"),
        ("weight", lambda cells: cells * 1000, "wider_range"),
        ("size", lambda cells: cells / 100, "narrower_range"),
        ("noise", lambda cells: cells.where(cells > 0), "missing"),
    ],
)
def test_a_test_file_with_other_values_raises_test_file_differs(local, halves, column, change, kind):
    train, test = halves
    spec = with_test_file(local, train, test.assign(**{column: change(test[column])}))
    [finding] = found(local.run(spec).table("findings"), "test_file_differs")
    assert (finding["severity"], finding["evidence"]["column"], finding["evidence"]["kind"]) == (
        "warning",
        column,
        kind,
    )
    assert found(local.plan(spec)["findings"], "test_file_differs") == [finding]


@pytest.mark.parametrize(
    ("trained", "tested"),
    [
        (["3 mm", "5 mm", "other"], ["3 mm", "5 mm"]),
        (["<1", *map(str, range(2, 16))], ["<1", "2", "3"]),
    ],
)
def test_a_column_that_is_corrected_in_only_one_file_is_refused_with_the_remedy(
    local, halves, trained, tested
):
    train, test = (
        halves[0].assign(gauge=np.resize(trained, 200)),
        halves[1].assign(gauge=np.resize(tested, 100)),
    )
    refusal = local.refusal(with_test_file(local, train, test))["/datasets/0/test/id"]
    assert f'"{tested[0]}"' in refusal
    assert "upload both with as_written=true" in refusal
    train_id, test_id = (local.upload(frame, as_written=True)["id"] for frame in (train, test))
    plan = local.plan({"datasets": [{"id": train_id, "test": test_id}], "models": ["lda"]})
    assert "gauge" in plan["spec"]["datasets"][0]["features"]


@pytest.mark.parametrize("seed", range(6))
def test_two_files_from_one_source_do_not_differ(local, seed):
    random, rows = np.random.default_rng(seed), [30, 100, 1000][seed % 3]
    frame = mixed(rows, seed=seed).assign(town=[f"t{town}" for town in random.zipf(1.5, rows)])
    cut = int(rows * [0.3, 0.9][seed % 2])
    assert (
        found(local.plan(with_test_file(local, frame[:cut], frame[cut:]))["findings"], "test_file_differs")
        == []
    )


def test_a_doubt_at_upload_reaches_the_experiments_that_use_the_column(local):
    frame = mixed(200).astype({"weight": object})
    frame.loc[::4, "weight"] = "not weighed"
    dataset = {"id": local.upload(frame.assign(colour="red"))["id"], "features": ["size", "weight"]}
    experiment = local.run({"datasets": [dataset], "models": ["lda"]} | FEW_FOLDS)
    [finding] = found(experiment.table("findings"), "suspect_column")
    assert (finding["severity"], finding["evidence"]["column"]) == ("warning", "weight")
    assert '"not weighed"' in finding["message"]
    for settled in ({"features": ["size"]}, {"missing_values": {"weight": ["not weighed"]}}):
        assert found(local.plan({"datasets": [dataset | settled]})["findings"], "suspect_column") == []


def test_missing_values_give_the_results_of_a_file_with_gaps(local, assert_script_agrees):
    clean = mixed(160)
    clean.loc[::3, "weight"] = clean.loc[[3, 130], "target"] = np.nan
    codes = {"size": 0, "flag": 9, "colour": "unknown", "weight": "not weighed", "target": "open"}
    coded = clean.astype(object).fillna(codes)
    more = {"splits": ["test_set", *FEW_FOLDS["splits"]], "diagnostics": ["final_model"]}
    missing_values = {name: [code] for name, code in codes.items()}
    settled = local.run(with_test_file(local, coded[:120], coded[120:], missing_values=missing_values) | more)
    expected = local.run(with_test_file(local, clean[:120], clean[120:]) | more)
    assert settled.numbers() == expected.numbers()
    assert local.run(settled["spec"]).numbers() == expected.numbers()
    assert_script_agrees(settled)
    model, plain = (loaded(local, experiment.table("models")[0]) for experiment in (settled, expected))
    for rows in (coded, clean):
        np.testing.assert_allclose(model.predict_proba(rows), plain.predict_proba(clean), atol=1e-12)


def test_a_gap_code_that_the_upload_corrected_is_a_gap_in_the_test_file_and_in_new_rows(local):
    clean = mixed(160)
    clean.loc[[*range(0, 120, 9), 130], "weight"] = np.nan
    coded, more = clean.fillna({"weight": -99}), {"diagnostics": ["final_model"]}
    corrected, expected = (
        local.run(with_test_file(local, frame[:120], frame[120:]) | more) for frame in (coded, clean)
    )
    assert corrected["spec"]["datasets"][0]["missing_values"] == {"weight": [-99]}
    assert [finding["severity"] for finding in found(corrected.table("findings"), "suspect_column")] == [
        "info"
    ]
    assert corrected.numbers() == expected.numbers()
    model, plain = (loaded(local, experiment.table("models")[0]) for experiment in (corrected, expected))
    np.testing.assert_allclose(model.predict_proba(coded), plain.predict_proba(clean), atol=1e-12)


def test_a_label_in_the_spelling_that_the_upload_corrected_is_refused_with_the_cause(local):
    frame = mixed().replace({"target": {"ant": "36 months", "bee": "60 months"}})
    dataset = {"id": local.upload(frame)["id"], "positive_label": "60 months"}
    assert "as_written=true" in local.refusal({"datasets": [dataset]})["/datasets/0/positive_label"]


def test_missing_values_do_not_make_a_feature_of_a_column_that_the_file_sets_aside(local):
    lines = [f"{row % 7},{row % 5},{'unknown' if row == 0 else row / 3},{row % 2}" for row in range(40)]
    upload = local.upload("\n".join(["C#dose,mC#bed,weight,cD#y", *lines]))
    dataset = {"id": upload["id"], "missing_values": {"bed": [0], "weight": ["unknown"]}}
    assert local.plan({"datasets": [dataset]})["spec"]["datasets"][0]["features"] == ["dose", "weight"]


def test_a_final_model_knows_a_missing_value_as_the_file_spells_it(local):
    clean = mixed(90)[["weight", "target"]].fillna(1.5)
    coded = clean.astype(str)
    clean.loc[:59, "weight"] = np.nan
    coded.loc[:59, "weight"] = np.resize(["not weighed", "-7.00"], 60)
    dataset = {"id": local.upload(coded)["id"], "missing_values": {"weight": ["not weighed", -7]}}
    spec = {"datasets": [dataset], "models": ["lda"], "diagnostics": ["final_model"]}
    model = loaded(local, local.run(spec | FEW_FOLDS).table("models")[0])
    np.testing.assert_allclose(model.predict_proba(coded), model.predict_proba(clean), atol=1e-12)


def test_missing_values_hold_for_a_feature_that_a_sparse_test_file_never_names(local, assert_script_agrees):
    files = CASES / "sparse_train.svm", CASES / "sparse_test.svm"
    x, y, test_x, _ = load_svmlight_files(files)
    x, test_x = x.toarray(), test_x.toarray()
    x[x[:, -1] == 0, -1] = test_x[:, -1] = np.nan
    spec = with_test_file(local, *files) | {
        "preprocess": {"scale": "none", "impute": "mean"},
        "metric": "log_loss",
    }
    last = [column["name"] for column in local.upload(files[0])["columns"] if column["name"] != "label"][-1]
    spec["datasets"][0]["missing_values"] = {last: [0]}
    experiment = local.run(spec)
    expected = (
        make_pipeline(SimpleImputer(), LogisticRegression(max_iter=1000)).fit(x, y).predict_proba(test_x)
    )
    served = [
        list(row["scores"].values()) for row in experiment.table("predictions", model="logistic_regression")
    ]
    np.testing.assert_allclose(served, expected, atol=1e-9)
    assert_script_agrees(experiment)


def test_a_test_file_may_spell_a_missing_value_in_another_letter_case(local, assert_script_agrees):
    clean = mixed(160)[["size", "colour", "target"]]
    clean.loc[::4, "colour"] = np.nan
    train, test = clean[:120].fillna({"colour": "unsaid"}), clean[120:].fillna({"colour": "Unsaid"})
    settled = local.run(with_test_file(local, train, test, missing_values={"colour": ["unsaid"]}))
    assert settled.numbers() == local.run(with_test_file(local, clean[:120], clean[120:])).numbers()
    assert_script_agrees(settled)


def test_a_score_column_may_be_empty_in_the_training_file(local, assert_script_agrees):
    frame = scored_in_time()[["live", "target"]]
    train, test = frame[:120].assign(live=np.nan), frame[120:]
    experiment = local.run(
        with_test_file(local, train, test) | {"models": [{"kind": "external", "score_column": "live"}]}
    )
    right = (test["live"] >= 0.5) == (test["target"] == "yes")
    assert experiment.summary()["external"]["test"]["accuracy"]["value"] == pytest.approx(right.mean())
    assert_script_agrees(experiment)


def test_missing_values_of_an_unknown_column_are_refused(local):
    spec = {"datasets": [{"id": "wine", "missing_values": {"alcohl": [0]}}]}
    assert 'Did you mean "alcohol"?' in local.refusal(spec)["/datasets/0/missing_values/alcohl"]


def test_an_unscaled_svm_on_a_column_of_timestamps_is_scikit_learns(local):
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 3))
    frame = pd.DataFrame(x.round(3)).add_prefix("x")
    frame = frame.assign(
        at=1_700_000_000 + random.normal(size=3000).round(3),
        target=x[:, 0] + random.normal(size=3000) * 0.7 > 0,
    )
    run_and_compare(
        local,
        frame.replace({"target": {True: "up", False: "down"}}),
        splits=[{"kind": "holdout"}],
        models=[{"kind": "svm", "params": {"gamma": 0.1}}],
        preprocess={"scale": "none"},
        train_scores=False,
        engine="fast",
    )


def test_a_critical_finding_fails_the_gate_unless_it_is_accepted(local):
    frame = mixed(200).assign(refund=lambda frame: frame["target"] == "bee")
    spec = {
        "datasets": [local.upload(frame)["id"]],
        "models": ["logistic_regression"],
        "reuse": True,
    } | FEW_FOLDS
    gated = spec | {"require": [{"model": "logistic_regression", "metric": "roc_auc", "min": 0.8}]}
    experiment = local.run(gated)
    assert [row["passed"] for row in experiment.table("requirements")] == [True]
    assert experiment["passed"] is False
    assert '`accept` lacks "target_leak"' in experiment["conclusion"]
    assert "<code>target_leak</code> stands" in experiment.report()
    assert local.run(gated | {"accept": ["overfit"]})["passed"] is False
    assert local.run(gated | {"accept": ["target_leak"]})["passed"] is True
    assert local.run(spec)["passed"] is None
    assert 'Did you mean "target_leak"?' in local.refusal(gated | {"accept": ["target_leek"]})["/accept/0"]


def scored_in_time(rows=240):
    random = np.random.default_rng(0)
    y = random.random(rows) < 0.4
    live, old = (
        np.clip(0.3 + 0.4 * y + random.normal(0, noise, rows), 0.01, 0.99).round(2) for noise in (0.2, 0.4)
    )
    return pd.DataFrame({"live": live, "old": old, "target": np.where(y, "yes", "no")})


def test_only_tested_rows_need_an_external_score_and_no_threshold_is_tuned_on_the_others(
    local, assert_script_agrees
):
    frame = scored_in_time()
    frame.loc[:59, "live"] = np.nan
    spec = {
        "datasets": [local.upload(frame)["id"]],
        "splits": [{"kind": "time_series", "folds": 3, "inner": {"kind": "time_series", "folds": 3}}],
        "models": [{"kind": "external", "score_column": "live", "threshold": "tune"}],
        "metric": "accuracy",
    }
    experiment = local.run(spec)
    first, second, _ = (row["params"]["threshold"] for row in experiment.table("folds", model="external"))
    # The first fold's past has no score. The second tunes on rows 60 to 119, in two parts of equal size.
    scores, is_yes = frame["live"][60:120], frame["target"][60:120] == "yes"
    assert first == 0.5
    assert ((scores >= second) == is_yes).sum() == max(((scores >= cut) == is_yes).sum() for cut in scores)
    assert_script_agrees(experiment)
    frame.loc[60, "live"] = np.nan
    faults = local.refusal(spec | {"datasets": [local.upload(frame)["id"]]})
    assert "in 1 of the rows (from 0: row 60)" in faults["/models/0/score_column"]


def test_a_target_and_two_score_columns_are_enough(local, assert_script_agrees):
    frame = scored_in_time()
    models = [{"kind": "external", "name": name, "score_column": name} for name in ("live", "old")]
    experiment = local.run({"datasets": [local.upload(frame)["id"]], "models": models})
    right = (frame["live"] >= 0.5) == (frame["target"] == "yes")
    assert experiment.summary()["live"]["test"]["accuracy"]["pooled"] == pytest.approx(right.mean())
    assert found(experiment.table("findings"), "duplicate_rows") == []
    assert local.run(experiment["spec"]).numbers() == experiment.numbers()
    assert "</html>" in experiment.report()
    assert_script_agrees(experiment)
    assert "/datasets/0/features" in local.refusal(experiment["spec"] | {"models": [*models, "lda"]})


def test_no_training_row_shares_its_time_with_the_test_part(local, assert_script_agrees):
    frame = mixed(120).assign(
        month=np.random.default_rng(0).permutation(np.repeat(range(4), [45, 25, 25, 25]))
    )
    split = {"kind": "time_series", "folds": 3}
    experiment = run_and_compare(local, frame, {"order_by": "month"}, splits=[split], models=["knn"])
    # The test parts start at rows 30, 60 and 90 in time. The first has no earlier month, and is left out.
    assert [row["n_train"] for row in experiment.table("folds", model="knn")] == [45, 70]
    assert_script_agrees(experiment)
    tuned = {"kind": "knn", "tune": {"n_neighbors": [1, 3]}}
    weekly = frame.assign(month=np.random.default_rng(0).integers(14, size=120))
    assert_script_agrees(
        run_and_compare(local, weekly, {"order_by": "month"}, splits=[split], models=[tuned])
    )
    at_once = {"id": local.upload(frame.assign(month=1))["id"], "order_by": "month"}
    assert "share one value" in local.refusal({"datasets": [at_once]})["/splits/0"]


def test_a_row_that_repeated_holdouts_test_again_counts_once(local):
    split = {"kind": "holdout", "repeats": 4}
    experiment = local.run(
        {"datasets": [local.upload(mixed(60))["id"]], "splits": [split], "models": ["lda"]}
    )
    [finding] = found(experiment.table("findings"), "small_test_set")
    assert finding["evidence"]["rows"] == len({row["row"] for row in experiment.table("predictions")}) < 50


def test_an_unscaled_svm_that_is_tuned_over_its_kernel_raises_unscaled_distances(local):
    model = {"kind": "svm", "tune": {"kernel": ["linear", "rbf"]}}
    plan = local.plan({"datasets": ["wine"], "models": [model], "preprocess": {"scale": "none"}})
    assert [finding["model"] for finding in found(plan["findings"], "unscaled_distances")] == ["svm"]
