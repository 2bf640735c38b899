"""A separate test file gives what the same rows give when a column marks them in one file."""

import numpy as np
import pandas as pd
import pytest

from tests.oracle.comparison import run_and_compare
from tests.oracle.tables import mixed

MODELS = ["naive_bayes", {"kind": "knn", "tune": {"n_neighbors": [1, 5]}}]


@pytest.fixture(scope="module")
def frames():
    frame = mixed(130).assign(rooms=np.resize(["01", "2", "3+"], 130), site=np.arange(130) // 5)
    # Only the training file shows that `rooms` is a category, and only the test file has gaps in `noise`.
    frame.loc[90:, "rooms"] = np.resize(["01", "2"], 40)
    frame.loc[[95, 96], "noise"] = np.nan
    frame.loc[100, "colour"] = "mauve"
    return frame[:90], frame[90:].reset_index(drop=True)


def spec_of(client, train, test, labels=None, **dataset):
    test_file = {"id": client.upload(test)["id"], "labels": labels or {}}
    return {"datasets": [{"id": client.upload(train)["id"], "test": test_file, **dataset}], "models": MODELS}


def test_columns_match_by_name_and_take_the_training_files_types(api, frames):
    train, test = frames
    together = pd.concat([train.assign(part="train"), test.assign(part="test")], ignore_index=True)
    split = {"kind": "predefined", "name": "test_set", "column": "part", "test": ["test"]}
    expected = run_and_compare(
        api, together, {"positive_label": "bee"}, splits=[split], models=MODELS
    ).numbers()
    shuffled = test.iloc[:, ::-1].assign(target=test["target"].str.upper(), extra=1.5)
    experiment = api.run(spec_of(api, train, shuffled, {"ANT": "ant", "BEE": "bee"}, positive_label="bee"))
    served = experiment.numbers()
    assert served["predictions"] == [row | {"row": row["row"] - 90} for row in expected["predictions"]]
    assert all(served[name] == expected[name] for name in ("summary", "folds", "classes", "candidates"))
    assert api.run(experiment["spec"]).numbers() == served
    assert api.delete(f"/v1/datasets/{experiment['spec']['datasets'][0]['test']['id']}").status_code == 409


def test_other_splits_use_no_row_of_the_test_file(local, frames):
    spec = spec_of(local, *frames) | {"splits": ["kfold", "test_set"]}
    alone = local.run({"datasets": [spec["datasets"][0]["id"]], "models": MODELS})
    assert local.run(spec).table("predictions", split="kfold") == alone.table("predictions")


@pytest.mark.parametrize("seed", range(3))
def test_nothing_in_the_test_file_reaches_a_fit_a_choice_or_a_threshold(local, frames, seed):
    (train, test), random = frames, np.random.default_rng(seed)
    other = test.assign(target=random.permutation(test["target"]))
    other.loc[5:, ["size", "weight", "flag"]] = random.normal(300, 900, (35, 3))
    other.loc[5:, "colour"] = "Amber"
    models = [it | {"threshold": "tune"} for it in ({"kind": "svm"}, MODELS[1])]
    before, after = (
        local.run(spec_of(local, train, it, costs={"ant": {"bee": 3}}) | {"models": models}).numbers()
        for it in (test, other)
    )
    assert before["candidates"] == after["candidates"]
    assert [(it["params"], it["train"]) for it in before["folds"]] == [
        (it["params"], it["train"]) for it in after["folds"]
    ]
    witnessed = [[row["predicted"] for row in it["predictions"] if row["row"] < 5] for it in (before, after)]
    assert witnessed[0] == witnessed[1]
    assert before["summary"] != after["summary"]


def test_ids_segments_and_an_external_model_may_stand_in_the_test_file_alone(local, frames):
    train, test = frames
    test = test.assign(
        live=test["target"].where(test.index % 4 > 0, "ant"),
        case=[f"c{it}" for it in test.index],
        half=test.index // 20,
    )
    spec = spec_of(local, train, test, id_column="case", segments=["half"], group="site")
    experiment = local.run(spec | {"models": [{"kind": "external", "prediction_column": "live"}]})
    rows = experiment.table("predictions", model="external")
    assert [(row["id"], row["predicted"]) for row in rows] == list(
        zip(test["case"], test["live"], strict=True)
    )
    right = (test["live"] == test["target"]).groupby(test["half"]).mean()
    assert [row["test"]["accuracy"] for row in experiment.table("segments", model="external")] == list(right)


def test_rows_that_stand_in_both_files_are_found(local, frames):
    train, test = frames
    experiment = local.run(
        spec_of(local, train, pd.concat([test, train[:10]])) | {"splits": ["kfold", "test_set"]}
    )
    [finding] = [it for it in experiment.table("findings") if it["code"] == "duplicate_rows"]
    assert (finding["split"], finding["evidence"]["rows"], finding["evidence"]["of"]) == ("test_set", 10, 50)


@pytest.mark.parametrize(
    ("change", "more", "pointer", "words"),
    [
        (
            lambda it: it.rename(columns={"weight": "Weight (kg)"}),
            {},
            "/datasets/0/test/id",
            'no column "weight"',
        ),
        (lambda it: it.drop(columns="target"), {}, "/datasets/0/test/id", 'no column "target"'),
        (lambda it: it.assign(weight="heavy"), {}, "/datasets/0/test/id", '"heavy"'),
        (
            lambda it: it.assign(target=it["target"] + "s"),
            {},
            "/datasets/0/test/labels",
            '{"ants": "ant", "bees": "bee"}',
        ),
        (lambda it: it.assign(site=3), {"group": "site"}, "/splits/0", "both sides"),
    ],
)
def test_a_test_file_that_does_not_match_is_refused_by_name(local, frames, change, more, pointer, words):
    train, test = frames
    assert words in local.refusal(spec_of(local, train, change(test), **more))[pointer]


def test_a_test_file_and_its_split_need_each_other(local, frames):
    assert "test_set" in local.refusal(spec_of(local, *frames) | {"splits": ["kfold"]})["/datasets/0/test"]
    assert "`test` file" in local.refusal({"datasets": ["iris"], "splits": ["test_set"]})["/splits/0"]


def test_adult_is_tested_on_its_own_test_file(local, data):
    train, test = (local.upload(data / name)["id"] for name in ("adult.data", "adult.test"))
    dataset = {"id": train, "target": "column_15", "test": test}
    spec = {"datasets": [dataset], "models": ["gradient_boosting"], "train_scores": False}
    assert '"labels": {"<=50K.": "<=50K", ">50K.": ">50K"}' in local.refusal(spec)["/datasets/0/test/labels"]
    dataset["test"] = {"id": test, "labels": {"<=50K.": "<=50K", ">50K.": ">50K"}}
    [fold] = local.run(spec).table("folds", model="gradient_boosting")
    assert (fold["n_train"], fold["n_test"]) == (32_561, 16_281)
    assert fold["test"]["accuracy"] == pytest.approx(0.87, abs=0.005)


@pytest.mark.parametrize(
    ("classes", "mapping"),
    [(("no", "yes"), '{"0": "no", "1": "yes"}'), (("ant", "bee"), '{"0": "…", "1": "…"}')],
)
def test_a_mapping_of_classes_is_guessed_only_from_their_meaning(local, classes, mapping):
    training, test = (
        pd.DataFrame({"x": [0.5, 1.5] * 20, "target": list(labels) * 20}) for labels in (classes, (0, 1))
    )
    dataset = {"id": local.upload(training)["id"], "test": local.upload(test)["id"]}
    assert mapping in local.refusal({"datasets": [dataset]})["/datasets/0/test/labels"]
