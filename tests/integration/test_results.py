"""Experiments and their tables: shapes, paging, filters and reuse, on both stacks."""

import json
import uuid

import pytest

from foldwise.api import answers
from foldwise.planning.result import Plan
from foldwise.results.tables import TABLES
from tests.harness.client import checked, wait_until
from tests.oracle.tables import mixed

QUICK = {"datasets": ["iris"], "splits": ["holdout"], "models": ["lda"]}
CELL_TABLES = ("summary", "folds", "predictions", "classes", "candidates")


@pytest.fixture(scope="module")
def grid(stack):
    frame = mixed(24).assign(n=range(100, 124), serial=range(24), copy=range(24))
    frame.loc[0, "target"] = "cat"
    dataset = {"id": stack.client.upload(frame)["id"], "name": "mine & ü", "id_column": "n"}
    splits = [{"kind": "holdout", "repeats": 2}, {"kind": "kfold", "folds": 2, "inner": "holdout"}]
    models = [{"kind": "knn", "tune": {"n_neighbors": [1, 3, 99]}}, {"kind": "svm", "sweep": {"C": [1, 2]}}]
    few_irises = {"id": "iris", "sample": {"rows": 21}}
    return stack.client.run({"datasets": [dataset, few_irises], "splits": splits, "models": models})


def assert_fits(model, answer):
    """Exactly: no field is missing, of another type, or left out of the model."""
    parsed = model.model_validate_json(json.dumps(answer), strict=True, extra="forbid")
    assert parsed.model_dump(mode="json", exclude_unset=True) == answer


def test_every_answer_fits_the_model_that_openapi_shows(grid):
    api = grid.client
    assert_fits(answers.Experiment, grid.state)
    assert_fits(answers.Page[answers.Experiment], checked(api.get("/v1/experiments?limit=1")))
    assert_fits(answers.Page[answers.Dataset], checked(api.get("/v1/datasets?limit=5")))
    assert_fits(Plan, api.plan(grid["spec"]))
    for name, table in TABLES.items():
        assert_fits(answers.Page[table.item], checked(api.get(grid["links"][name])))


@pytest.mark.parametrize("name", TABLES)
def test_small_pages_add_up_to_the_whole_table(grid, name):
    whole = grid.table(name)
    assert whole or name not in (*CELL_TABLES, "findings")
    for limit in (7, 12) if len(whole) > 60 else (1, 5):
        assert grid.table(name, limit=limit) == whole
    last = checked(grid.client.get(f"{grid.url}/{name}", params={"limit": max(1, len(whole))}))
    assert (last["next"], last["complete"]) == (None, True)


@pytest.mark.parametrize("name", CELL_TABLES)
def test_filters_keep_just_their_rows_across_pages(grid, name):
    whole = grid.table(name)
    for filters in ({"dataset": "mine & ü", "model": "knn"}, {"split": "kfold"}, {"model": "svm(C=1)"}):
        assert grid.table(name, limit=9, **filters) == [
            row for row in whole if filters.items() <= row.items()
        ]
    assert grid.table(name, model="unknown") == []


def test_predictions_carry_their_id_and_their_position_in_the_file(grid):
    assert all(row["id"] == str(100 + row["row"]) for row in grid.table("predictions", dataset="mine & ü"))
    assert "id" not in grid.table("predictions", dataset="iris")[0]


def test_a_large_fold_pages_without_gap_or_repeat(api):
    dataset = api.upload(mixed(24_000)[["noise", "target"]])["id"]
    split = {"kind": "holdout", "test_size": 21_000}
    experiment = api.run({"datasets": [dataset], "splits": [split], "models": ["lda"], "baseline": False})
    rows = [row["row"] for row in experiment.table("predictions", limit=3333)]
    assert len(rows) == len(set(rows)) == 21_000


def test_ranks_follow_the_metric_and_equal_scores_share_one(api):
    models = ["lda", {"kind": "lda", "name": "twin"}, {"kind": "decision_tree", "params": {"max_depth": 1}}]
    summary = api.run(QUICK | {"models": models}).summary()
    assert [row["rank"] for row in summary.values()] == [1, 1, 3, 4]


def test_results_can_be_read_while_the_run_goes_on(api):
    slow = {"kind": "tricks", "params": {"sleep": 0.4}}
    experiment = api.submit(
        {"datasets": ["iris"], "splits": [{"kind": "kfold", "folds": 100}], "models": [slow]}
    )
    try:
        wait_until(lambda: len(experiment.table("folds", model="tricks")) >= 2)
        page = checked(api.get(f"{experiment.url}/folds?limit=1"))
        row = experiment.summary()["tricks"]
        assert (page["complete"], row["status"], row["test"]) == (False, "running", None)
        assert 0 < experiment.refresh()["progress"]["done"] < experiment["progress"]["total"] == 200
    finally:
        checked(api.post(f"{experiment.url}/cancel"))
    assert not checked(api.get(page["next"]))["complete"]
    assert checked(api.get(f"{experiment.url}/folds?limit=1"))["complete"]


def test_the_list_is_newest_first_and_filters_by_status_dataset_and_tag(stack):
    api, own = stack.client, uuid.uuid4().hex
    failing = {"models": [{"kind": "tricks", "params": {"does": "fail"}}]}
    first = api.run(QUICK | {"tags": {"own": own, "url": "a:b"}, "name": "first"})
    second = api.run(QUICK | {"tags": {"own": own}, "datasets": [{"id": "wine", "name": "red"}]})
    third = api.run(QUICK | failing | {"tags": {"own": own}}, status="failed")

    def found(*tags, **filters):
        listed = api.all_items("/v1/experiments", limit=1, tag=[f"own:{own}", *tags], **filters)
        return [experiment["id"] for experiment in listed]

    assert found() == [third["id"], second["id"], first["id"]]
    assert found("url:a:b") == [first["id"]]
    assert found(status="failed") == [third["id"]]
    assert found(dataset="wine") == found(dataset="red") == [second["id"]]
    assert api.delete(second.url).status_code == 204
    assert found() == [third["id"], first["id"]]
    assert api.get(f"{second.url}/summary").status_code == 404


def test_reused_results_are_the_same_and_outlive_the_experiment_that_made_them(stack):
    api = stack.client
    dataset = api.upload(mixed(seed=101))["id"]
    spec = QUICK | {"datasets": [dataset], "reuse": True}
    first = api.run(spec)
    numbers = first.numbers()
    again, wider = api.run(spec), api.run(spec | {"models": ["knn", {"kind": "lda", "name": "renamed"}]})
    assert [row["reused"] for row in wider.table("summary")] == [False, True, True]
    assert not any(row["reused"] for row in api.run(spec | {"reuse": False}).table("summary"))
    assert api.delete(first.url).status_code == 204
    assert again.numbers() == numbers
    assert again["progress"] == {"done": 2, "total": 2}
    assert api.delete(f"/v1/datasets/{dataset}").status_code == 409


def test_nothing_is_reused_once_anything_that_it_depends_on_changes(api):
    dataset = {"id": api.upload(mixed(seed=102).assign(site=list(range(9)) * 10))["id"]}
    tuned = {"kind": "knn", "tune": {"n_neighbors": [1, 5]}}
    spec = QUICK | {"datasets": [dataset], "models": [tuned], "baseline": False, "reuse": True}
    roles = [{"exclude": ["size"]}, {"categorical": ["site"]}, {"missing": "drop_rows"}, {"group": "site"}]
    roles += [{"positive_label": label} for label in ("ant", "bee")]
    roles += [{"labels": {"ant": "emmet"}}, {"sample": {"rows": 60}}, {"id_column": "site"}]
    changes = [{"datasets": [dataset | role]} for role in roles]
    changes += [{"seed": 1}, {"metric": "mcc"}, {"train_scores": False}]
    changes += [{"preprocess": {"impute": "mean"}}, {"splits": [{"kind": "holdout", "inner": "holdout"}]}]
    changes += [{"models": [tuned | change]} for change in ({"draws": 1}, {"params": {"p": 1}})]
    assert [change for change in changes if api.run(spec | change).summary()["knn"]["reused"]] == []
    assert api.run(spec).summary()["knn"]["reused"]
