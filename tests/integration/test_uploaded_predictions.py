"""The kind `predictions`: a model that was fitted elsewhere, on the same folds."""

import pandas as pd
import pytest

from tests.harness.bare import BarePython
from tests.oracle.tables import mixed, priced

FOLDS = [{"kind": "kfold", "folds": 3, "repeats": 2}]
PLACE = ["repeat", "fold", "row"]


def as_table(experiment, model):
    """A model's served predictions, as the table that a user would upload."""
    rows = experiment.table("predictions", model=model)
    table = pd.DataFrame(rows)[["dataset", "split", *PLACE, "predicted"]]
    return table.join(pd.DataFrame([row["scores"] for row in rows]).add_prefix("score_"))


def with_table(local, spec, table, **fields):
    upload = local.upload(table.sample(frac=1, random_state=0).to_parquet())
    mine = {"kind": "predictions", "name": "mine", "id": upload["id"], **fields}
    return spec | {"models": [*spec["models"], mine]}


@pytest.fixture(scope="module")
def spec(local):
    return {"datasets": [local.upload(mixed())["id"]], "splits": FOLDS, "models": ["logistic_regression"]}


@pytest.fixture(scope="module")
def table(local, spec):
    return as_table(local.run(spec), "logistic_regression").drop(columns=["dataset", "split"])


@pytest.mark.parametrize(
    ("frame", "task", "kind"),
    [
        (mixed(), "classification", "logistic_regression"),
        (mixed(classes=3), "classification", "svm"),
        (priced(), "regression", "ridge"),
    ],
    ids=["probabilities", "decisions", "numbers"],
)
def test_a_copy_of_a_models_predictions_gets_its_scores_and_intervals(local, frame, task, kind):
    dataset = {"id": local.upload(frame)["id"], "task": task}
    spec = {"datasets": [dataset], "splits": [*FOLDS, "holdout"], "models": [kind]}
    experiment = local.run(with_table(local, spec, as_table(local.run(spec), kind)))
    for split in ("kfold", "holdout"):
        summary = experiment.summary(split=split)
        assert summary["mine"]["test"] == summary[kind]["test"]
        assert summary["mine"]["train"] is None
        verdicts = {
            row["model"]: row["verdict"]
            for row in experiment.table("comparisons", split=split)
            if row["other"] == "baseline"
        }
        assert verdicts["mine"] == verdicts[kind]


def test_one_column_of_scores_is_enough_for_two_classes_and_takes_a_threshold(local, spec, table):
    moved = spec | {"models": [{"kind": "logistic_regression", "threshold": 0.3}]}
    summary = local.run(with_table(local, moved, table.drop(columns="score_ant"), threshold=0.3)).summary()
    for metric in ("f1", "log_loss", "roc_auc"):
        assert summary["mine"]["test"][metric]["value"] == pytest.approx(
            summary["logistic_regression"]["test"][metric]["value"]
        )


def test_probabilities_of_many_classes_may_be_rounded_to_two_decimals(local):
    spec = {
        "datasets": ["digits"],
        "splits": ["holdout"],
        "models": [{"kind": "logistic_regression", "params": {"C": 0.005}}],
    }
    rounded = as_table(local.run(spec), "logistic_regression").round(2)
    assert (rounded.filter(like="score_").sum(axis=1) - 1).abs().max() > 0.025
    summary = local.run(with_table(local, spec, rounded)).summary()
    mine, exact = (summary[name]["test"]["brier"]["value"] for name in ("mine", "logistic_regression"))
    assert mine == pytest.approx(exact, abs=1e-3)


def test_labels_alone_leave_the_metrics_of_scores_null(local, spec, table):
    test = local.run(with_table(local, spec, table[[*PLACE, "predicted"]])).summary()["mine"]["test"]
    assert test["accuracy"]["value"] > 0.5
    assert (test["roc_auc"]["value"], test["roc_auc"]["reason"]) == (None, "The model gives labels only.")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda table: table.iloc[1:], "It lacks 1 line (repeat 0, fold 0, row {row})."),
        (
            lambda table: pd.concat([table, table.iloc[:1]]),
            "It repeats 1 line (repeat 0, fold 0, row {row}).",
        ),
        (
            lambda table: table.assign(fold=table["fold"] + 1),
            "No fold holds out 180 lines (first repeat 0, fold 1,",
        ),
        (lambda table: table.drop(columns="fold"), 'no column "fold"'),
        (lambda table: table.assign(row=table["row"] + 0.5), '"row" is no whole number'),
        (lambda table: table.assign(predicted="wasp"), 'is none of the classes "ant", "bee"'),
        (lambda table: table.rename(columns={"score_ant": "score_0"}), '"score_0" names no class'),
        (
            lambda table: table.assign(score_ant=table["score_ant"].shift()),
            '"score_ant" holds no number in 1 of',
        ),
        (
            lambda table: table.rename(columns=lambda name: name.replace("score_", "Score ")),
            'Name it "score_ant"',
        ),
        (lambda table: table.assign(split="holdout"), 'No line of the table has the split "kfold"'),
    ],
)
def test_a_table_that_does_not_answer_for_the_folds_is_refused(local, spec, table, spoil, words):
    faults = local.refusal(with_table(local, spec, spoil(table)))
    assert words.format(row=table["row"][0]) in faults["/models/1/id"]


def test_a_table_for_other_folds_is_refused(local, spec, table):
    assert "does not cover" in local.refusal(with_table(local, spec | {"seed": 1}, table))["/models/1/id"]
    two_splits = spec | {"splits": [*FOLDS, "holdout"]}
    assert "no column split" in local.refusal(with_table(local, two_splits, table))["/models/1/id"]


def test_a_model_that_could_not_be_fitted_fails_alone(local, spec):
    broken = {"kind": "predictions", "name": "mine", "error": "ValueError: no"}
    summary = local.run(spec | {"models": [*spec["models"], broken]}).summary()
    assert (summary["mine"]["status"], summary["mine"]["error"]) == ("failed", "ValueError: no")
    assert summary["logistic_regression"]["status"] == "succeeded"


def test_the_script_says_that_it_cannot_refit_it(local, spec, table, tmp_path):
    experiment = local.run(with_table(local, spec, table))
    (tmp_path / "reproduce.py").write_text(experiment.script())
    (tmp_path / "data.parquet").write_bytes(local.parquet(spec["datasets"][0]))
    lines = BarePython(tmp_path, "scikit-learn", "pyarrow").run("reproduce.py", "data.parquet").splitlines()
    assert len(lines) == 3 and "mine\tcannot be refitted: it was fitted outside Foldwise" in lines[1]


def test_its_table_cannot_be_deleted_while_an_experiment_uses_it(api):
    spec = {"datasets": ["iris"], "splits": ["holdout"], "models": ["lda"]}
    spec = with_table(api, spec, as_table(api.run(spec), "lda"))
    experiment = api.run(spec)
    assert "mine" in experiment.report()
    assert api.delete(f"/v1/datasets/{spec['models'][1]['id']}").status_code == 409
