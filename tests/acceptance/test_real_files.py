"""Public files, byte for byte as published, upload with no option and can be evaluated."""

import os

import pandas as pd
import pytest

from tests.harness.defaults import BY_DEFAULT

FIRST, LAST, DECLARED = 0, -1, None
FILES = {
    "covertype.csv.gz": (581_012, 55, LAST),
    "iris.data": (150, 5, LAST),
    "adult.data": (32_561, 15, LAST),
    "adult.test": (16_281, 15, LAST),
    "german.data": (1_000, 21, LAST),
    "titanic.csv": (891, 12, "Survived"),
    "Telco-Customer-Churn.csv": (7_043, 21, LAST),
    "bank.csv": (4_521, 17, LAST),
    "winequality-red.csv": (1_599, 12, LAST),
    "winequality-white.csv": (4_898, 12, LAST),
    "parkinsons.data": (195, 24, "status"),
    "ecoli.data": (336, 9, LAST),
    "glass.data": (214, 11, LAST),
    "letter-recognition.data": (20_000, 17, FIRST),
    "spambase.data": (4_601, 58, LAST),
    "soybean-large.data": (307, 36, FIRST),
    "shuttle.trn": (43_500, 10, LAST),
    "colon.csv": (62, 2_001, LAST),
    "colon.mat": (62, 2_001, DECLARED),
    "heart_scale": (270, 14, DECLARED),
    "credit-g.arff": (1_000, 21, DECLARED),
    "labor.arff": (57, 17, DECLARED),
    "soybean.arff": (683, 36, DECLARED),
    "vowel.arff": (990, 14, DECLARED),
    "elecNormNew.arff": (45_312, 9, DECLARED),
    "leukemia.arff": (72, 7_130, DECLARED),
    "tr23.wc.arff": (204, 5_833, DECLARED),
    "Dry_Bean_Dataset.xlsx": (13_611, 17, LAST),
    "bankloan.xls": (700, 9, LAST),
    "watermelon3.0_gbk.csv": (17, 9, LAST),
    "watermelon3.0_gbk_with_id.csv": (17, 10, LAST),
    "watermelon3.0_utf8bom.csv": (17, 9, LAST),
}
IDENTIFIERS = {
    "titanic.csv": ["PassengerId", "Name"],
    "Telco-Customer-Churn.csv": ["customerID"],
    "parkinsons.data": ["name"],
    "ecoli.data": ["column_1"],
    "glass.data": ["column_1"],
    "watermelon3.0_gbk_with_id.csv": ["编号"],
}
QUICK_SPEC = {"splits": ["holdout"], "models": ["decision_tree", "naive_bayes"]}
# The default experiment of every file up to 15,000 rows takes minutes, so it runs only when asked for.
MOST_ROWS_FOR_DEFAULTS = 15_000 if os.environ.get("FOLDWISE_TEST_THOROUGH") else 20


@pytest.mark.parametrize("name", FILES)
@pytest.mark.slow
def test_a_real_file_has_its_shape_and_can_be_evaluated(local, data, name):
    rows, width, target = FILES[name]

    dataset = local.upload(data / name)

    columns = dataset["columns"]
    assert (dataset["rows"], len(columns)) == (rows, width)
    assert [column["name"] for column in columns if column["identifier"]] == IDENTIFIERS.get(name, [])
    assert not [column["name"] for column in columns if column["is_prose"]]
    assert not [note for column in columns for note in column["notes"] if note["is_doubt"]]
    named = {"target": columns[target]["name"] if isinstance(target, int) else target}
    spec = {"datasets": [{"id": dataset["id"], **({} if target is DECLARED else named)}]}
    summary = local.run(spec | (QUICK_SPEC if rows > MOST_ROWS_FOR_DEFAULTS else BY_DEFAULT)).summary()
    assert {row["status"] for row in summary.values()} == {"succeeded"}


def test_vowels_that_differ_in_case_stay_eleven_classes_in_arff_and_csv(local, data, tmp_path):
    rows = (data / "vowel.arff").read_text().partition("@data")[2]
    (tmp_path / "vowel.csv").write_text(rows.strip() + "\n")

    for file in data / "vowel.arff", tmp_path / "vowel.csv":
        assert local.upload(file)["columns"][-1]["distinct"] == 11


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("adult.test", {"header": None, "skiprows": 1, "skipinitialspace": True, "na_values": "?"}),
        ("Telco-Customer-Churn.csv", {"na_values": " "}),
        ("titanic.csv", {}),
        ("bank.csv", {"sep": ";"}),
        ("ecoli.data", {"header": None, "sep": r"\s+"}),
        ("colon.csv", {"header": None}),
        ("watermelon3.0_gbk.csv", {"encoding": "gbk"}),
    ],
)
def test_the_cells_are_those_that_pandas_reads_when_told_how(local, data, name, options):
    expected = pd.read_csv(data / name, **options)
    cells = expected.to_numpy(dtype=object, na_value=None)
    unpadded = [[cell.strip() if isinstance(cell, str) else cell for cell in row] for row in cells]

    rows = local.rows(local.upload(data / name)["id"])

    assert [list(row.values()) for row in rows] == unpadded


@pytest.mark.parametrize(
    ("name", "target", "group"),
    [
        ("parkinsons.data", "status", {"column": "name", "before_last": "_"}),
        ("vowel.arff", "class", {"column": "Speaker Number", "before_last": None}),
        ("winequality-red.csv", "quality", {"column": None, "before_last": None, "copies": True}),
        ("titanic.csv", "Survived", None),
        ("bank.csv", "y", None),
        ("spambase.data", "column_58", None),
    ],
)
def test_the_default_split_keeps_subjects_and_copies_together(local, data, name, target, group):
    plan = local.plan(
        {"datasets": [{"id": local.upload(data / name)["id"], "target": target}], "splits": None}
    )
    assert plan["spec"]["datasets"][0]["group"] == group
    assert "critical" not in [finding["severity"] for finding in plan["findings"]]


def test_vowels_own_split_keeps_its_speakers_apart_and_a_random_one_does_not(local, data):
    splits = [{"kind": "predefined", "column": "Train or Test", "test": ["Test"]}, "kfold"]
    plan = local.plan({"datasets": [local.upload(data / "vowel.arff")["id"]], "splits": splits})
    assert [finding["split"] for finding in plan["findings"] if finding["severity"] == "critical"] == [
        "kfold"
    ]


@pytest.mark.parametrize("repeats", [1, 3])
def test_lda_collapses_in_a_fold_of_ecoli(local, data, repeats):
    experiment = local.run(
        {
            "datasets": [{"id": local.upload(data / "ecoli.data")["id"], "target": "column_9"}],
            "splits": [{"kind": "kfold", "folds": 5, "repeats": repeats}],
            "models": ["lda", "logistic_regression", "knn", "naive_bayes", "decision_tree"],
        }
    )
    [finding] = [each for each in experiment.table("findings") if each["code"] == "unstable_fold"]
    evidence = finding["evidence"]
    worst = min(experiment.table("folds", model="lda"), key=lambda fold: fold["test"]["f1_macro"])
    assert (finding["model"], evidence["repeat"], evidence["fold"]) == ("lda", worst["repeat"], worst["fold"])
