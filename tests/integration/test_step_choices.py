"""Which columns are text or dates by default, and which settings of steps are refused."""

from dataclasses import replace

import pytest

from foldwise.ingest.description import Description
from foldwise.planning.texts import choose_texts
from foldwise.spec.experiment import DatasetSpec
from foldwise.store import datasets
from foldwise.store.sources import open_source
from tests.oracle.tables import with_weights
from tests.oracle.weekly import weekly


@pytest.fixture(scope="module")
def upload(local):
    frame = with_weights(weekly(300)).assign(
        name=[f"Ann Lee{row}" for row in range(300)], review=lambda frame: frame["review"].fillna("Fine.")
    )
    return local.upload(frame.drop(columns="customer"))["id"]


def resolve(local, upload, spec=None, **fields):
    plan = local.plan({"datasets": [{"id": upload} | fields]} | (spec or {}))
    left_out = [
        finding["evidence"]["column"]
        for finding in plan["findings"]
        if finding["code"] == "identifier_column"
    ]
    return plan["spec"]["datasets"][0], left_out


def test_prose_is_a_feature_by_default_and_names_are_not(local, upload):
    dataset, left_out = resolve(local, upload)
    assert (dataset["text"], left_out) == (["review"], ["signed", "name"])
    assert resolve(local, upload, **dataset)[0] == dataset
    assert resolve(local, upload, text=["name"])[1] == ["signed", "review"]
    assert resolve(local, upload, text=[])[1] == ["signed", "review", "name"]
    for fields in ({"exclude": ["review"]}, {"features": ["size"]}, {"categorical": ["review"]}):
        assert resolve(local, upload, **fields)[0]["text"] == []


def test_prose_is_found_in_an_upload_whose_profile_does_not_record_it(local, upload):
    with local.database.read() as connection:
        source = open_source(local.database, datasets.get(connection, upload))
    old = source.description.model_dump(exclude={"columns": {"__all__": {"is_prose"}}})
    source = replace(source, description=Description.model_validate(old))
    assert choose_texts(DatasetSpec(id=upload, target="target"), source, "", {}) == ["review"]


def test_reviews_are_learnt_from_with_no_setting(local):
    dataset = local.upload(weekly(300)[["review", "target"]])["id"]
    spec = {"datasets": [dataset], "splits": ["holdout"], "models": ["logistic_regression", "naive_bayes"]}
    summary = local.run(spec | {"metric": "roc_auc", "baseline": False}).table("summary")
    assert min(row["test"]["roc_auc"]["value"] for row in summary) > 0.65


def test_parts_make_dates_features_unless_they_order_the_rows(local, upload):
    parts = {"preprocess": {"dates": "parts"}}
    assert "signed" in resolve(local, upload, parts)[0]["features"]
    dated = local.upload(weekly().dropna(subset="signed"))["id"]
    assert "signed" not in resolve(local, dated, parts, order_by="signed")[0]["features"]


@pytest.mark.parametrize(
    ("fields", "model", "pointer", "words"),
    [
        ({}, {"preprocess": {"encode": "native"}}, "preprocess/encode", "LogisticRegression has no way"),
        ({}, {"preprocess": {"impute": "none"}}, "preprocess/impute", "takes no gaps"),
        ({}, {"kind": "lightgbm", "params": {"subsample": 0.8}}, "params/subsample", "Set subsample_freq"),
        (
            {},
            {"kind": "lightgbm", "preprocess": {"pca": 2, "impute": "none", "encode": "onehot"}},
            "preprocess/impute",
            "pca takes no gaps",
        ),
        (
            {},
            {"kind": "xgboost", "preprocess": {"select": 2, "encode": "native"}},
            "preprocess/select",
            "for numbers",
        ),
        (
            {},
            {"kind": "lightgbm", "preprocess": {"resample": "smote", "impute": "none"}},
            "preprocess/impute",
            'those of "size"',
        ),
        ({"weight": "w"}, {"preprocess": {"resample": "smote"}}, "preprocess/resample", 'Use "over"'),
        (
            {},
            {"kind": "multinomial_nb", "preprocess": {"resample": "smote"}},
            "preprocess/resample",
            "negative",
        ),
        ({"text": []}, {"preprocess": {"encode": "ordinal", "pca": 9}}, "preprocess/pca", "at most 8"),
        ({}, {"params": {"class_weight": {"be": 2}}}, "params/class_weight", '"bee"'),
        ({}, {"tune": {"class_weight": [None, {"cow": 2}]}}, "tune/class_weight", '"cow" is not a value'),
        ({}, {"kind": "dummy", "calibrate": "sigmoid"}, "calibrate", "no scores"),
        (
            {"target": "weight", "task": "regression"},
            {"kind": "svm", "calibrate": "sigmoid"},
            "calibrate",
            "for predicting classes",
        ),
        (
            {"target": "weight", "task": "regression"},
            {"kind": "svm", "preprocess": {"resample": "over"}},
            "preprocess/resample",
            "for predicting classes",
        ),
        ({"text": ["size"]}, {}, "text/0", "holds numbers"),
        ({"text": ["target"]}, {}, "text/0", "is the target"),
        ({"text": ["reveiw"]}, {}, "text/0", '"review"'),
        ({"text": ["shop"], "categorical": ["shop"]}, {}, "text/0", "`categorical`"),
    ],
)
def test_what_cannot_work_is_refused_with_its_reason(local, upload, fields, model, pointer, words):
    spec = {"datasets": [{"id": upload} | fields], "models": [{"kind": "logistic_regression"} | model]}
    ((at, detail),) = local.refusal(spec).items()
    assert f"/{pointer}" in at
    assert words in detail


def test_xgboost_tells_a_zero_from_a_gap_beside_text(local):
    frame = weekly(300)[["review"]].assign(calls=[0.0, None, 0.0] * 100, target=["a", "b", "a"] * 100)
    models = [{"kind": "xgboost", "params": {"n_estimators": 3}, "preprocess": {"encode": "onehot"}}]
    spec = {"datasets": [local.upload(frame)["id"]], "splits": ["holdout"], "models": models}
    assert local.run(spec).summary()["xgboost"]["test"]["accuracy"]["value"] == 1
