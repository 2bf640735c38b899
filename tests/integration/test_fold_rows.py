"""The route that gives the rows of each fold."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedShuffleSplit

from foldwise.api.routes import folds
from tests.harness.client import checked
from tests.oracle.tables import mixed

CASES = Path(__file__).parents[1] / "cases"
PLACE = ["dataset", "split", "repeat", "fold"]


def fetch(api, spec, **query):
    answer = api.post("/v1/plans/folds.parquet", json=spec, params=query)
    assert answer.status_code == 200, answer.text
    return pd.read_parquet(io.BytesIO(answer.content))


def test_both_formats_have_scikit_learns_rows_in_its_order(api):
    spec = {"datasets": ["iris"], "splits": [{"kind": "kfold", "folds": 3, "repeats": 2}, "holdout"]}
    table, (x, y) = fetch(api, spec), load_iris(return_X_y=True)
    splitters = {
        "kfold": (3, RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=42)),
        "holdout": (1, StratifiedShuffleSplit(1, test_size=0.3, random_state=42)),
    }
    assert list(table) == [*PLACE, "part", "row"]
    assert table.to_numpy().tolist() == [
        ["iris", split, *divmod(position, per_repeat), part, row]
        for split, (per_repeat, splitter) in splitters.items()
        for position, parts in enumerate(splitter.split(x, y))
        for part, rows in zip(("train", "test"), parts, strict=True)
        for row in rows
    ]
    text = api.post("/v1/plans/folds.csv", json=spec).text
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(text)), table)


@pytest.mark.parametrize("case", ["noise_repeated_units", "noise_in_time", "sample", "test_file"])
def test_they_are_the_folds_that_a_submission_gets(api, case):
    frame = mixed(80, classes=3, seed=1)
    frame.loc[::9, "target"] = None
    dataset = {"id": api.upload(CASES / f"{case}.csv" if "noise" in case else frame)["id"]}
    if case == "sample":
        dataset |= {"sample": {"rows": 50}, "labels": {frame["target"][1]: frame["target"].dropna().max()}}
    if case == "test_file":
        dataset["test"] = api.upload(frame[50:])["id"]
    spec = {"datasets": [dataset], "models": ["dummy"], "splits": None}
    table, experiment = fetch(api, spec, actual=True), api.run(spec)
    (resolved,) = experiment["spec"]["datasets"]
    assert bool(resolved["group"] or resolved["order_by"]) == ("noise" in case)
    columns = [*PLACE, "row", "actual"]
    assert table[table["part"] == "test"][columns].to_dict("records") == [
        {name: item[name] for name in columns} for item in experiment.table("predictions", model="dummy")
    ]
    trained = table[table["part"] == "train"].groupby(PLACE).size()
    assert list(trained) == [fold["n_train"] for fold in experiment.table("folds", model="dummy")]


def test_a_long_table_comes_whole_and_one_past_the_limit_is_refused(api):
    rows = int(folds._FEW_LINES**0.5) + 10
    spec = {"splits": ["leave_one_out"], "models": ["dummy"]}

    def upload(count):
        return api.upload(pd.DataFrame({"x": np.sin(np.arange(count)), "target": np.arange(count) % 2}))["id"]

    assert len(fetch(api, spec | {"datasets": [upload(rows)]})) == rows**2
    (fault,) = checked(api.post("/v1/plans/folds.csv", json=spec | {"datasets": [upload(10_002)]}), 422)[
        "errors"
    ]
    assert (fault["pointer"], "100,040,004 lines" in fault["detail"]) == ("/splits", True)


def test_a_bad_spec_is_refused_as_a_submission_is(api):
    spec = {"datasets": ["irs"]}
    assert (
        checked(api.post("/v1/plans/folds.csv", json=spec), 422)
        == api.post("/v1/experiments", json=spec).json()
    )
