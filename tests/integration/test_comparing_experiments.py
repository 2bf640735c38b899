"""GET /v1/comparisons, and `require` with `against`."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from foldwise.store import experiments
from tests.harness.client import checked
from tests.harness.defaults import name_defaults
from tests.harness.local import LocalExperiment

MODELS = ["lda", "naive_bayes"]
THREE_FOLDS = {"kind": "kfold", "folds": 3}
# Holm's adjustment depends on the other pairs, and the verdict on that.
OF_THE_PAIR = ("difference", "low", "high", "p_value", "p_equivalent", "folds_won", "corrected_t_p", "method")


def make_table(seed, rows=300):
    random = np.random.default_rng(seed)
    y = random.random(rows) < 0.4
    features = {"strong": 2 * y + random.normal(size=rows), "weak": 0.5 * y + random.normal(size=rows)}
    return pd.DataFrame(features | {"site": np.arange(rows) // 10, "y": np.where(y, "yes", "no")})


def make_spec(client, table, test=None, dataset=None, **fields):
    dataset = {
        "id": client.upload(table)["id"],
        "target": "y",
        "features": ["strong", "weak"],
        **(dataset or {}),
    }
    if test is not None:
        return {"datasets": [dataset | {"test": client.upload(test)["id"]}], "models": MODELS, **fields}
    return {"datasets": [dataset], "models": MODELS, "splits": [THREE_FOLDS], **fields}


def ask(api, experiment, other, /, **filters):
    ids = {"experiment": experiment["id"], "other_experiment": other["id"]}
    return api.get("/v1/comparisons", params=ids | filters)


def compare(api, experiment, other, /, **filters):
    return {
        (row["model"], row["other"]): row for row in checked(ask(api, experiment, other, **filters))["items"]
    }


def assert_same_pairs(found, experiment):
    within = experiment.table("comparisons")
    assert within
    for row in within:
        between = found[row["model"], row["other"]]
        assert list(between) == list(row)
        assert [between[name] for name in OF_THE_PAIR] == pytest.approx([row[name] for name in OF_THE_PAIR])


def against(earlier, **line):
    return [{"model": "lda", "against": {"experiment": earlier["id"]}, "on": "low", "min": -0.05, **line}]


@pytest.fixture(scope="module")
def first(api):
    return api.run(make_spec(api, make_table(0)))


def test_a_retrain_with_one_broken_column_is_worse_than_the_last_run_and_its_gate_exits_3(api, tmp_path):
    test, training = make_table(1, 600), make_table(2)
    last = api.run(make_spec(api, make_table(0, 200), test, {"name": "last month"}))
    sound = api.run(make_spec(api, training, test, require=against(last)))
    assert sound["passed"] is True
    assert compare(api, sound, last)["lda", "lda"]["verdict"] in ("unclear", "equivalent")

    broken = training.assign(strong=training["strong"].sample(frac=1, random_state=0).to_numpy())
    spec = make_spec(api, broken, test, require=against(last), accept=["no_better_than_baseline"])
    retrain = api.run(spec)
    pair, [gate] = compare(api, retrain, last)["lda", "lda"], retrain.table("requirements")
    assert (pair["verdict"], retrain["passed"], gate["passed"]) == ("worse", False, False)
    assert (gate["against"], gate["against_experiment"]) == ("lda", last["id"])
    assert gate["observed"] == pytest.approx(pair["low"])
    assert gate["reason"].startswith("The model is worse")
    values = [experiment.summary()["lda"]["test"]["f1_macro"]["value"] for experiment in (retrain, last)]
    assert pair["difference"] == pytest.approx(values[0] - values[1])

    pd.Series(spec).to_json(tmp_path / "spec.json")
    command = [sys.executable, "-m", "foldwise", "run", tmp_path / "spec.json", "--url", str(api.base_url)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 3, done.stdout + done.stderr


def test_the_pairs_are_those_that_one_experiment_gives_and_pages_and_filters_change_no_number(api, first):
    found = compare(api, first, first)
    assert len(found) == 9
    assert_same_pairs(found, first)
    assert (found["lda", "lda"]["difference"], found["lda", "lda"]["p_value"]) == (0, 1)
    ids = {"experiment": first["id"], "other_experiment": first["id"]}
    assert api.all_items("/v1/comparisons", limit=4, **ids) == list(found.values())
    assert compare(api, first, first, model="lda", other="baseline") == {
        ("lda", "baseline"): found["lda", "baseline"]
    }
    assert 'Did you mean "lda"?' in checked(ask(api, first, first, other="ldaa"), 422)["detail"]


@pytest.mark.parametrize("metric", ["recall", "average_precision"])
def test_the_other_is_scored_as_the_first_asks_whatever_its_metrics_positive_label_and_class_order(
    api, metric
):
    table = make_table(0)
    # As numbers 2 comes before 10, and as text after it.
    numbers = table.assign(y=np.where(table["y"] == "yes", 10, 2))
    own = api.run(make_spec(api, numbers, dataset={"positive_label": 10}, metric=metric))
    text = {"labels": {"yes": "10", "no": "2"}, "positive_label": "2"}
    other = api.run(make_spec(api, table, dataset=text, metrics=[], train_scores=False))
    assert [row["label"] for row in own.table("classes", model="lda")] == ["2", "10"]
    assert [row["label"] for row in other.table("classes", model="lda")] == ["10", "2"]
    assert_same_pairs(compare(api, own, other), own)


def test_rows_count_as_grouped_if_either_experiment_groups_them(api):
    training, test = make_table(0), make_table(1).assign(site=lambda rows: rows["site"] + 100)
    training["region"], test["region"] = training["site"] // 2, test["site"] // 2
    plain, by_site, by_region = (
        api.run(make_spec(api, training, test, {"group": group})) for group in (None, "site", "region")
    )
    assert by_site.table("comparisons")[0]["method"] == "paired_group_jackknife"
    assert_same_pairs(compare(api, plain, by_site), by_site)
    assert_same_pairs(compare(api, by_site, plain), by_site)
    assert_same_pairs(compare(api, by_site, by_region), by_region)


def test_each_dataset_and_split_finds_its_counterpart_by_its_rows(api, first):
    spec = make_spec(api, make_table(0), dataset={"name": "renamed"}, splits=["holdout", THREE_FOLDS])
    several = api.run(spec | {"datasets": ["iris", *spec["datasets"]]})
    assert_same_pairs(compare(api, first, several), first)
    assert '"iris" under "holdout" cannot be compared' in checked(ask(api, several, first), 409)["detail"]
    assert_same_pairs(compare(api, several, first, dataset="renamed", split="kfold"), first)
    ids = {"experiment": several["id"], "other_experiment": several["id"]}
    whole = api.all_items("/v1/comparisons", **ids)
    assert len(whole) == 4 * 9
    assert api.all_items("/v1/comparisons", limit=15, **ids) == whole


def test_an_experiment_that_is_missing_or_unfinished_is_refused(api, first):
    assert "no experiment" in checked(ask(api, first, {"id": "nothing"}), 404)["detail"]
    failing = {"kind": "tricks", "params": {"does": "fail"}}
    failed = api.run({"datasets": ["iris"], "models": [failing], "baseline": False}, "failed")
    assert 'the status "failed"' in checked(ask(api, first, failed), 409)["detail"]


def test_the_route_loads_neither_scikit_learn_nor_arrow_into_the_api():
    code = "import sys, foldwise.api.app; sys.exit(bool({'sklearn', 'pyarrow', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.fixture(scope="module")
def earlier(local):
    return local.run(make_spec(local, make_table(0), make_table(1)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda test: test[:-1], "different rows: 299 and 300, and only one holds out row 299"),
        (
            lambda test: test.assign(y=test["y"].mask(test.index == 7, "no").mask(test.index == 8, "yes")),
            "target of row",
        ),
        (lambda test: test[::-1], "target of row"),
    ],
)
def test_planning_refuses_an_earlier_experiment_with_another_test_file(local, earlier, change, cause):
    spec = make_spec(local, make_table(0), change(make_table(1)), require=against(earlier))
    assert cause in local.refusal(spec)["/require/0/against/experiment"]


def test_planning_refuses_other_folds_other_classes_and_an_ambiguous_counterpart(local):
    spec = make_spec(local, make_table(0))
    twice = local.run(spec | {"splits": [THREE_FOLDS | {"name": name} for name in "ab"]})
    gated, pointer = spec | {"require": against(twice)}, "/require/0/against/experiment"
    assert "another seed, order of the rows or `group`" in local.refusal(gated | {"seed": 1})[pointer]
    assert "as both" in local.refusal(gated)[pointer]
    assert local.run(gated | {"splits": [THREE_FOLDS | {"name": "b"}]})["passed"] is True
    assert "has the classes" in local.refusal(gated | {"datasets": ["iris"]})[pointer]


def test_planning_refuses_a_rival_that_is_not_there(local, earlier):
    spec = make_spec(local, make_table(0), make_table(1))
    queued = local.foldwise.submit(name_defaults(spec))
    refused = [
        ({"experiment": "nothing"}, "/against/experiment", "no experiment with the id"),
        ({"experiment": queued}, "/against/experiment", 'the status "queued"'),
        (
            {"experiment": earlier["id"], "model": "naive_base"},
            "/against/model",
            'Did you mean "naive_bayes"?',
        ),
        ("naive_base", "/against", 'Did you mean "naive_bayes"?'),
        ("lda", "/against", "never differs from itself"),
        ({}, "/against", "never differs from itself"),
    ]
    for rival, pointer, words in refused:
        assert (
            words
            in local.refusal(spec | {"require": against(earlier, against=rival)})[f"/require/0{pointer}"]
        )
    local.foldwise.cancel(queued)
    assert "from -1 to 1" in local.refusal(spec | {"require": against(earlier, min=-2)})["/require/0/min"]


def test_a_gate_fails_if_the_earlier_experiment_is_deleted_while_it_runs(local):
    spec = make_spec(local, make_table(0), make_table(1))
    doomed = local.run(spec)
    gated = local.foldwise.submit(name_defaults(spec | {"require": against(doomed)}))
    with local.database.write() as connection:
        experiments.remove(connection, doomed["id"])
    while local.foldwise.run_next_unit():
        pass
    experiment = LocalExperiment(local, local.foldwise.experiment(gated))
    [gate] = experiment.table("requirements")
    assert (experiment["status"], experiment["passed"], gate["observed"]) == ("succeeded", False, None)
    assert "was deleted" in gate["reason"]


@pytest.mark.parametrize("split", ["holdout", THREE_FOLDS | {"repeats": 2}, "time_series"])
def test_a_gate_within_an_experiment_bounds_the_numbers_of_the_comparison_on_any_metric(local, split):
    spec = make_spec(local, make_table(0), splits=[split])
    [pair] = local.run(spec | {"metric": "log_loss"}).table("comparisons", model="naive_bayes")
    line = {"model": "baseline", "against": "naive_bayes", "metric": "log_loss", "max": -pair["difference"]}
    gated = local.run(spec | {"require": [line | {"on": on} for on in ("value", "low", "high")]})
    rows = gated.table("requirements")
    assert [-row["observed"] for row in rows] == pytest.approx(
        [pair["difference"], pair["high"], pair["low"]]
    )
    assert [row["passed"] for row in rows] == [True, True, False]


@pytest.mark.parametrize(
    ("line", "field", "remedy"),
    [
        ({"metric": "log_loss", "on": "low", "min": -0.01}, "min", '"on": "high", "max": 0.01'),
        ({"metric": "log_loss", "on": "low", "min": 0}, "min", '"on": "high", "max": 0.'),
        ({"on": "high", "max": 0.01}, "max", '"on": "low", "min": -0.01'),
    ],
)
def test_planning_refuses_a_gate_that_a_far_worse_model_would_pass(local, line, field, remedy):
    spec = {
        "datasets": ["iris"],
        "models": MODELS,
        "require": [{"model": "lda", "against": "naive_bayes", **line}],
    }
    assert remedy in local.refusal(spec)[f"/require/0/{field}"]


def test_an_unchanged_model_passes_and_a_gate_says_when_only_its_interval_fails_it(local, earlier):
    require = [*against(earlier, min=-0.001), *against(earlier, min=-0.001, metric="roc_auc")]
    unchanged = local.run(make_spec(local, make_table(0), make_table(1), require=require))
    assert [(row["observed"], row["passed"]) for row in unchanged.table("requirements")] == [(0, True)] * 2
    require = [*against(earlier, min=-0.01, metric="accuracy"), *against(earlier, min=0.2)]
    near, far = local.run(make_spec(local, make_table(0)[:-60], make_table(1), require=require)).table(
        "requirements"
    )
    assert (near["passed"], far["passed"], far["reason"]) == (False, False, None)
    assert "would pass, but its interval is too wide" in near["reason"]


def test_a_gate_fails_if_its_rival_has_no_score(local):
    line = {"model": "lda", "against": "svm", "metric": "log_loss", "max": 5}
    experiment = local.run(make_spec(local, make_table(0), models=["lda", "svm"], require=[line]))
    [gate] = experiment.table("requirements")
    assert experiment["passed"] is False
    assert gate["reason"] == '"svm" has no score. The model gives decision values, not probabilities.'
