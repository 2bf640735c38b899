"""Whatever a spec combines, it is refused with a pointer, or it runs as planned."""

import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

from tests.harness.client import Experiment, checked
from tests.oracle.tables import mixed

ROLES = [
    {"group": "site"},
    {"order_by": "day"},
    {"sample": {"rows": 12}},
    {"missing": "drop_rows"},
    {"labels": {"ant": "bee"}},
    {"features": ["colour"]},
    {"features": ["size", "day"]},
    {"categorical": ["day"]},
    {"id_column": "size"},
]
RULES = [
    {"kind": "auto"},
    {"kind": "holdout", "repeats": 2},
    {"kind": "holdout", "test_size": 0.9, "stratify": False},
    {"kind": "kfold", "folds": 3},
    {"kind": "leave_one_out"},
    {"kind": "time_series", "folds": 2, "gap": 1},
    {"kind": "predefined", "column": "site"},
    {"kind": "predefined", "column": "site", "test": [0, 1]},
]
MODELS = [
    {"kind": "knn", "params": {"n_neighbors": 7}},
    {"kind": "knn", "tune": {"n_neighbors": [9, 1]}},
    {"kind": "decision_tree", "tune": {"preprocess.pca": [6, 1]}},
    {"kind": "naive_bayes", "preprocess": {"select": 2, "pca": 2}},
    {"kind": "multinomial_nb", "sweep": {"alpha": [0.5, 1]}},
]


@pytest.mark.parametrize("seed", range(2))
def test_a_random_spec_is_refused_or_runs_every_model(api, seed):
    """These models can fit any rows, so a failure is something that planning should have known."""
    pick = random.Random(seed)
    frame = mixed(20, classes=3, seed=seed).assign(site=np.arange(20) // 4, day=np.arange(20) % 7)
    dataset, statuses = {"id": api.upload(frame)["id"]}, set()
    for _ in range(15):
        spec = {
            "datasets": [dataset | pick.choice(ROLES) | pick.choice(ROLES)],
            "splits": [pick.choice(RULES) | {"inner": pick.choice(RULES[1:])}],
            "models": [pick.choice(MODELS)],
            "metric": "accuracy",
        }
        response = api.post("/v1/experiments", json=spec, headers={"Prefer": "wait=60"})
        statuses.add(response.status_code)
        if response.status_code == 422:
            assert all(fault["pointer"] for fault in response.json()["errors"]), spec
        else:
            summary = Experiment(api, checked(response, 202)).table("summary")
            assert [row["error"] for row in summary if row["status"] != "succeeded"] == [], spec
    assert statuses == {202, 422}


@pytest.mark.parametrize("page", ["tuning", "splits"])
def test_the_specs_in_the_docs_are_accepted(api, page):
    text = (Path(__file__).parents[2] / "docs/guides" / f"{page}.md").read_text()
    specs = [json.loads(block) for block in re.findall(r"```json\n(.*?)```", text, re.DOTALL)]
    assert specs and all(api.plan(spec)["fits"] for spec in specs)
