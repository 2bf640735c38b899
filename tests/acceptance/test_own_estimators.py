"""A user's scikit-learn estimator as a model, and this run against the last."""

import json
import os
import shutil
import subprocess
import sys
import venv
from contextlib import closing
from functools import partial
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from nbclient import NotebookClient
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingRegressor, StackingRegressor, VotingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import f1_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import foldwise
from foldwise_client import Client, Refused
from tests.harness.stacks import environment
from tests.oracle.tables import tied, with_weights

ROOT = Path(__file__).parents[2]
THREE_FOLDS = [{"kind": "kfold", "folds": 3}]
evaluate = partial(foldwise.evaluate, n_jobs=1, splits=THREE_FOLDS)


def scaled(learner):
    return make_pipeline(StandardScaler(), learner)


def scores(result, model):
    """Each test score of a model with its interval, by column."""
    row = result.summary.set_index("model").loc[model]
    return row.filter(regex="^test_.*_(value|low|high)$").astype(float).to_dict()


def fold_scores(result, metric, model="mine"):
    return list(result.table("folds", model=model)[f"test_{metric}"])


@pytest.mark.parametrize(
    ("load", "kind", "learner", "fields"),
    [
        (load_breast_cancer, "logistic_regression", LogisticRegression(max_iter=1000), {}),
        (load_breast_cancer, "svm", SVC(), {}),
        (load_wine, "svm", SVC(), {}),
        (load_wine, "naive_bayes", GaussianNB(), {"weight": "w"}),
        (load_diabetes, "ridge", Ridge(), {"weight": "w"}),
    ],
)
def test_a_pipeline_that_equals_a_kind_gets_its_scores_and_intervals(load, kind, learner, fields):
    frame = load(as_frame=True).frame
    frame = with_weights(frame) if fields else frame
    models = {"mine": scaled(learner), "theirs": {"kind": kind, "preprocess": {"scale": "standard"}}}
    result = evaluate(frame, models=models, **fields)
    own, expected = scores(result, "mine"), scores(result, "theirs")
    assert own == pytest.approx(expected, rel=1e-7, nan_ok=True)
    assert own[f"test_{result.spec['metric']}_low"] < own[f"test_{result.spec['metric']}_high"]


@pytest.mark.parametrize("case", ["noise_repeated_units", "noise_in_time"])
def test_it_is_fitted_on_the_folds_that_keep_related_rows_apart(case):
    frame = pd.read_csv(ROOT / "tests" / "cases" / f"{case}.csv")
    neighbour = KNeighborsClassifier(1)
    result = evaluate(ROOT / "tests" / "cases" / f"{case}.csv", models={"mine": neighbour}, splits=None)
    (dataset,) = result.spec["datasets"]
    assert dataset["group"] or dataset["order_by"]
    assert "dependent_rows" in set(result.findings["code"])
    x, y = frame[dataset["features"]], frame[dataset["target"]]
    expected = cross_validate(neighbour, x, y, cv=result.cv(), scoring="accuracy")["test_score"]
    assert fold_scores(result, "accuracy") == pytest.approx(expected)
    assert expected.mean() < 0.7


class Witness(ClassifierMixin, BaseEstimator):
    """Keeps what it was given, and always answers the first class."""

    seen = []  # noqa: RUF012

    def fit(self, x, y):
        self.seen.append((x, y))
        self.classes_ = np.unique(y)
        return self

    def predict(self, x):
        return np.repeat(self.classes_[:1], len(x))


def test_it_gets_the_raw_features_and_the_frames_own_classes():
    frame = pd.DataFrame(
        {
            "customer_id": range(40),
            " age ": [np.nan, *np.linspace(20, 60, 39)],
            3: pd.Categorical(["a", "b", "c", "d"] * 10),
            "target": pd.array([True, False, False, None] * 10),
        },
        index=range(140, 100, -1),
    ).reindex([0, *range(140, 100, -1)])
    Witness.seen.clear()
    result = evaluate(frame, models=[Witness()])
    for (x, y), (train, _) in zip(Witness.seen, result.cv(), strict=True):
        pd.testing.assert_frame_equal(x, frame.iloc[train][[" age ", 3]])
        assert (y.dtype, list(y)) == (bool, list(frame["target"].iloc[train]))
    assert set(result.table("predictions", model="Witness")["predicted"]) == {"false"}
    assert np.isnan(scores(result, "Witness")["test_roc_auc_value"])


@pytest.mark.parametrize("seed", range(6))
def test_scores_equal_cross_validates_however_the_classes_are_spelled(seed):
    spellings = [[2, 10, -1], [0.0, 1.0, 2.0], ["NA", " b", "1"], ["01", "1", "=x"], ["é", "True", "A"]]
    frame = tied(60, classes=3, seed=seed)
    frame["target"] = frame["target"].map(dict(enumerate(spellings[seed % len(spellings)])))
    learner = [GaussianNB(), RidgeClassifier()][seed % 2]
    result = evaluate(
        pl.from_pandas(frame) if seed > 3 else frame, models={"mine": learner}, task="classification"
    )
    x, y = frame.drop(columns="target"), frame["target"]
    expected = cross_validate(learner, x, y, cv=result.cv(), scoring="accuracy")["test_score"]
    assert fold_scores(result, "accuracy") == pytest.approx(expected)


@pytest.mark.parametrize("learner", [GaussianNB(), RidgeClassifier()])
def test_a_class_that_a_training_part_lacks_is_never_predicted(learner):
    frame = tied(60, classes=2).assign(part=[0, 1] * 30)
    frame.loc[[0, 2], "target"] = -1
    result = evaluate(frame, models={"mine": learner}, splits=[{"kind": "predefined", "column": "part"}])
    tested = result.table("predictions", model="mine").query("fold == 0")
    assert (tested["scores_-1"] <= tested[["scores_0", "scores_1"]].min(axis=1)).all()
    assert set(tested["predicted"]) == {"0", "1"}


def test_a_test_file_and_merged_labels_reach_the_estimator():
    frame = load_wine(as_frame=True).frame.sample(frac=1, random_state=0)
    train, test = frame[:120], frame[120:][frame.columns[::-1]]
    result = evaluate(
        train, models={"mine": GaussianNB()}, test=test, labels={2: 1}, splits=["test_set", "holdout"]
    )
    features = list(frame.columns[:-1])
    expected = GaussianNB().fit(train[features], train["target"].clip(upper=1)).predict_proba(test[features])
    predictions = result.table("predictions", model="mine", split="test_set")
    assert list(predictions["row"]) == list(range(len(test)))
    assert predictions[["scores_0", "scores_1"]].to_numpy() == pytest.approx(expected)
    with pytest.raises(ValueError, match="one `split` of"):
        result.cv()


@pytest.mark.parametrize("labels", [{0: 1, 1: 0}, {0: -1, 1: 0}])
def test_predictions_are_not_renamed_a_second_time(labels):
    models = {"mine": GaussianNB(), "theirs": {"kind": "naive_bayes", "preprocess": {"scale": "none"}}}
    result = evaluate(tied(60, classes=2), models=models, labels=labels, splits=["kfold"])
    mine, theirs = (list(result.table("predictions", model=name)["predicted"]) for name in models)
    assert mine == theirs
    assert len(set(mine)) == 2


def test_several_datasets_with_different_classes_share_one_estimator():
    models = {"mine": GaussianNB(), "theirs": {"kind": "naive_bayes", "preprocess": {"scale": "none"}}}
    summary = evaluate(["iris", "breast_cancer"], models=models).summary.set_index(["model", "dataset"])
    columns = ["test_f1_macro_value", "test_log_loss_value"]
    pd.testing.assert_frame_equal(summary.loc["mine", columns], summary.loc["theirs", columns])


def test_weights_reach_the_learner_inside_a_search_or_by_routing_and_else_are_refused():
    frame = with_weights(load_diabetes(as_frame=True).frame[:100])
    x, y, w = frame.drop(columns=["target", "w"]), frame["target"], frame["w"]
    nested = GridSearchCV(TransformedTargetRegressor(scaled(Ridge())), {"regressor__ridge__alpha": [1]}, cv=2)
    results = [evaluate(frame, models={"mine": nested}, weight="w")]
    with sklearn.config_context(enable_metadata_routing=True):
        steps = (
            StandardScaler().set_fit_request(sample_weight=False),
            Ridge().set_fit_request(sample_weight=True),
        )
        results.append(evaluate(frame, models={"mine": make_pipeline(*steps)}, weight="w"))
    expected = []
    for train, test in results[0].cv():
        model = scaled(Ridge()).fit(x.iloc[train], y[train], ridge__sample_weight=w[train])
        expected.append(root_mean_squared_error(y[test], model.predict(x.iloc[test]), sample_weight=w[test]))
    assert [fold_scores(result, "rmse") for result in results] == [pytest.approx(expected)] * 2
    with pytest.raises(Refused, match=r'^/models/0: The `fit` of "mine" takes no sample_weight'):
        evaluate(with_weights(tied()), models={"mine": scaled(KNeighborsClassifier())}, weight="w")


def test_a_fault_of_the_call_is_named_before_anything_is_fitted():
    Witness.seen.clear()
    with pytest.raises(Refused, match=r'^/models/1: "Ridge" is a regressor.*task="regression"'):
        evaluate(tied(), models=[Witness(), Ridge()])
    with pytest.raises(Refused, match=r'^/require/0/model: .*Did you mean "mine"'):
        evaluate(tied(), models={"mine": Witness()}, require=[{"model": "mien", "min": 0.5}])
    with pytest.raises(TypeError, match=r"Give an instance: Ridge\(\)"):
        evaluate(tied(), models=[Witness(), Ridge])
    assert Witness.seen == []


class Unsure(DummyClassifier):
    def predict_proba(self, x):
        return super().predict_proba(x) * np.nan


class Wordy(DummyClassifier):
    def fit(self, x, y):
        raise RuntimeError("No\0 " * 1000)


def test_an_estimator_that_fails_stops_no_other_and_fails_its_gate():
    frame = tied().assign(day=pd.date_range("2024-01-01", periods=120))
    needs_day = make_pipeline(make_column_transformer((OneHotEncoder(), ["day"])), GaussianNB())
    models = {"needs_day": needs_day, "unsure": Unsure(), "wordy": Wordy(), "fine": GaussianNB()}
    result = evaluate(frame, models=models, require=[{"model": "unsure", "min": 0}])
    summary = result.summary.set_index("model")
    assert list(summary["status"]) == ["failed"] * 3 + ["succeeded"] * 2
    assert 'It was not given "day"' in summary["error"]["needs_day"]
    assert summary["error"]["unsure"] == "ValueError: `predict_proba` gave NaN or infinity."
    assert (list(result.errors), result.passed) == (["needs_day", "unsure", "wordy"], False)


def test_default_models_and_the_metric_are_those_of_the_spec_without_the_estimator(local):
    frame = tied(60).assign(target=[1] * 9 + [0] * 51)
    result = evaluate(frame, models={"svm": GaussianNB()}, default_models=True, splits=["holdout"])
    default = local.foldwise.plan({"datasets": [local.upload(frame)["id"]], "splits": ["holdout"]})["spec"]
    assert result.spec["metric"] == default["metric"] == "average_precision"
    assert result.spec["models"][0]["kind"] == "predictions"
    assert result.spec["models"][1:] == [model for model in default["models"] if model["kind"] != "svm"]


def test_a_retrain_with_one_broken_column_is_worse_and_its_gate_exits_3(embedded, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1200, 3)), columns=["tenure", "charge", "calls"])
    frame["target"] = (frame @ [1.5, 1, 1] + random.normal(size=1200) > 0).astype(int)
    train, test = frame[:600], frame[600:]
    broken = train.assign(tenure=random.permutation(train["tenure"]))
    with closing(Client(embedded.url)) as client:
        retrain = partial(client.evaluate, models={"mine": scaled(LogisticRegression())}, test=test, n_jobs=1)
        last, new = retrain(train), retrain(broken)
        (comparison,) = client.compare(new, last, model="mine", other="mine").to_dict("records")
        tested = (
            result.table("predictions", model="mine")["predicted"].astype(int) for result in (new, last)
        )
        f1_new, f1_last = (f1_score(test["target"], predicted, average="macro") for predicted in tested)
    assert (comparison["verdict"], comparison["difference"]) == ("worse", pytest.approx(f1_new - f1_last))
    gate = {"model": "mine", "against": {"experiment": last.id, "model": "mine"}, "on": "low", "min": -0.01}
    for result, status in ((last, 0), (new, 3)):
        (tmp_path / "spec.json").write_text(json.dumps(result.spec | {"require": [gate]}))
        done = embedded.command("run", tmp_path / "spec.json", "--url", embedded.url)
        assert done.returncode == status, done.stdout + done.stderr
    assert f"f1_macro minus that of mine in experiment {last.id} (low) is -0." in " ".join(
        done.stdout.split()
    )


FIVE_LINES = """
import pandas as pd
from foldwise_client import Client
df = pd.read_csv("wine.csv")
result = Client(URL).evaluate(df, target="target", models={"mine": pipeline}, default_models=True)
print(result)
"""
BEFORE = """
import os, sys
# As on Windows.
sys.modules.update(dict.fromkeys(["fcntl", "grp", "resource", "termios", "tty", "pty"]))
import sklearn
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

class Dies(ExtraTreesClassifier):
    def fit(self, x, y):
        os._exit(1)

URL = sys.argv[1]
pipeline = make_pipeline(FunctionTransformer(lambda x: x ** 0.5), ExtraTreesClassifier(3, random_state=0))
"""
AFTER = """
import json
x, y = df.drop(columns="target"), df["target"]
expected = cross_validate(pipeline, x, y, cv=result.cv(), scoring="f1_macro")["test_score"]
crashed = Client(URL).evaluate(df, models=[Dies(), pipeline], splits=["kfold"], n_jobs=2)
print(json.dumps({
    "version": sklearn.__version__,
    "models": list(result.summary["model"]),
    "scores": list(result.table("folds", model="mine")["test_f1_macro"]),
    "expected": list(expected),
    "after_a_crash": list(crashed.summary["status"]),
}))
"""


@pytest.mark.slow
def test_five_lines_work_with_only_the_client_pandas_and_an_older_scikit_learn(embedded, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv" / "bin" / "python"
    source = shutil.copytree(
        ROOT / "client", tmp_path / "client", ignore=shutil.ignore_patterns("__pycache__")
    )
    pip = [sys.executable, "-m", "pip", "--python", python, "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--no-compile", source, "pandas<3", "scikit-learn==1.6.*"], check=True)
    load_wine(as_frame=True).frame.to_csv(tmp_path / "wine.csv", index=False)
    (tmp_path / "script.py").write_text(BEFORE + FIVE_LINES + AFTER)
    done = subprocess.run([python, "script.py", embedded.url], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout.splitlines()[-1])
    assert printed["version"].startswith("1.6.")
    assert {"mine", "random_forest", "logistic_regression", "baseline"} < set(printed["models"])
    assert printed["scores"] == pytest.approx(printed["expected"], abs=1e-12)
    assert printed["after_a_crash"] == ["failed", "succeeded", "succeeded"]
    assert (
        subprocess.run([python, "-c", "import foldwise"], cwd=tmp_path, capture_output=True).returncode == 1
    )


@pytest.mark.slow
def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "own_pipeline.ipynb", as_version=4)
    variables = environment() | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    variables |= {"IPYTHONDIR": str(tmp_path), "JUPYTER_RUNTIME_DIR": str(tmp_path)}
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": str(tmp_path)}}).execute(
        env=variables
    )
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    first, *_, passed, comparison = (output["data"] for output in outputs if "data" in output)
    assert all(
        words in first["text/html"] for words in ("<td>mine</td>", "<td>random_forest</td>", "baseline")
    )
    assert (passed["text/plain"], "worse" in comparison["text/plain"]) == ("False", True)
    said = "".join(output.get("text", "") for output in outputs)
    assert "/10 [" in said and "Warning" not in said
    assert "mine" in (tmp_path / "leaderboard.tex").read_text()


def sums(rows=90):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"row{row}" for row in range(rows)],
            "a": random.normal(size=rows),
            "b": random.normal(size=rows),
        }
    )
    return frame.assign(y=3 * frame["a"] + frame["b"] + random.normal(size=rows))


def test_positions_that_a_left_out_column_has_shifted_are_refused():
    by_position = make_pipeline(make_column_transformer(("passthrough", [1])), Ridge())
    with pytest.raises(Refused, match="picks columns by position"):
        evaluate(sums(), target="y", models=[by_position])
    result = evaluate(sums()[["y", "b", "a", "id"]], target="y", models=[by_position])
    assert scores(result, "Ridge")["test_r2_value"] > 0.6


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas], ids=["pandas", "polars"])
def test_an_estimator_sees_the_gaps_that_the_other_models_see(convert):
    frame = sums()
    frame.loc[::9, "a"] = -999
    models = {
        "mine": make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), Ridge()),
        "ridge": "ridge",
    }
    result = evaluate(convert(frame), target="y", models=models, missing_values={"a": [-999]})
    mine, built_in, _ = (row["test"]["rmse"]["value"] for row in result.items("summary"))
    assert mine == pytest.approx(built_in) and frame["a"][0] == -999


def test_a_vote_takes_weights_and_columns_may_be_named_by_numbers():
    frame = with_weights(sums().drop(columns="id")).set_axis(range(4), axis=1)
    vote = VotingRegressor([("ridge", Ridge())])
    result = evaluate(frame, target=2, weight=3, features=[0, 1], models=[vote, Ridge()])
    assert scores(result, "VotingRegressor") == pytest.approx(scores(result, "Ridge"))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: make_pipeline(SimpleImputer(), model),
        lambda model: VotingRegressor([("plain", Ridge()), ("own", model)]),
        lambda model: StackingRegressor([("own", model)]),
        lambda model: GridSearchCV(BaggingRegressor(model), {"n_estimators": [2]}),
    ],
)
def test_shifted_positions_are_refused_inside_any_wrapper(wrap):
    by_position = make_pipeline(make_column_transformer(("passthrough", [1])), Ridge())
    with pytest.raises(Refused, match="picks columns by position"):
        evaluate(sums(), target="y", models=[wrap(by_position)])


def test_positions_among_columns_that_were_picked_by_name_are_allowed():
    steps = (make_column_transformer(("passthrough", columns)) for columns in (["b", "a"], [1]))
    result = evaluate(sums(), target="y", models=[make_pipeline(*steps, Ridge())])
    assert scores(result, "Ridge")["test_r2_value"] > 0.6


def test_weights_that_would_reach_only_the_calibration_are_refused():
    frame = with_weights(tied())
    with pytest.raises(Refused, match="takes no sample_weight for its learner"):
        evaluate(frame, models=[CalibratedClassifierCV(scaled(GaussianNB()))], weight="w")
    assert not evaluate(frame, models=[scaled(CalibratedClassifierCV(GaussianNB(), cv=2))], weight="w").errors


@pytest.mark.parametrize("wrap", [lambda search: search, scaled], ids=["alone", "last step"])
def test_a_search_by_groups_gets_them(wrap):
    frame = sums().drop(columns="id").assign(site=lambda frame: frame.index % 12)
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 3, 10]}, cv=GroupKFold(3))
    result = evaluate(frame, target="y", group="site", models={"mine": wrap(search)})
    x, expected = frame[["a", "b"]], []
    for train, test in result.cv():
        keyword = "gridsearchcv__groups" if wrap is scaled else "groups"
        model = wrap(search).fit(x.iloc[train], frame["y"][train], **{keyword: frame["site"][train]})
        expected.append(root_mean_squared_error(frame["y"][test], model.predict(x.iloc[test])))
    assert fold_scores(result, "rmse") == pytest.approx(expected)


@pytest.mark.parametrize("form", ["pandas", "categorical", "polars", "file"])
@pytest.mark.parametrize(
    ("known", "given"), [(["north", "south", "west"], ["North", " south"]), (["1", "2", "X"], [1, 2])]
)
def test_a_test_table_is_spelled_for_an_estimator_as_for_the_other_models(tmp_path, form, known, given):
    def make(name, kinds, rows):
        kinds = np.resize(np.array(kinds, dtype=object), rows).tolist()
        frame = pd.DataFrame({"kind": kinds, "a": sums()["a"][:rows]})
        frame["y"] = 10 * pd.factorize(frame["kind"])[0] + frame["a"] + sums()["b"][:rows]
        frame.to_csv(tmp_path / name, index=False)
        forms = {
            "pandas": frame,
            "categorical": frame.astype({"kind": "category"}),
            "polars": pl.from_pandas(frame),
        }
        return forms.get(form, tmp_path / name)

    columns = make_column_transformer((OneHotEncoder(), ["kind"]), (StandardScaler(), ["a"]))
    models = {"mine": make_pipeline(columns, Ridge()), "theirs": "ridge"}
    result = evaluate(
        make("train.csv", known, 60), test=make("test.csv", given, 30), target="y", models=models, splits=None
    )
    rmse = {row["model"]: row["test"]["rmse"]["value"] for row in result.items("summary")}
    assert rmse["mine"] == pytest.approx(rmse["theirs"]) and rmse["mine"] < 2


def test_intervals_as_classes_and_tuples_as_names_will_do():
    frame = sums().drop(columns="id").assign(y=lambda frame: pd.qcut(frame["y"], 2))
    frame.columns = pd.MultiIndex.from_tuples([("x", "a"), ("x", "b"), ("y", "")])
    result = evaluate([{"id": frame, "target": ("y", "")}], models={"mine": GaussianNB()})
    assert scores(result, "mine")["test_accuracy_value"] > 0.8
