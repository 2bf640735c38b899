"""Verdicts, rankings, segments, requirements and the conclusion, for regression and for weighted rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error

from foldwise.findings.wording import format_amount

MODELS = ["linear_regression", {"kind": "decision_tree", "params": {"max_depth": 1}}]
SPEC = {"models": MODELS, "splits": [{"kind": "kfold", "folds": 3}], "metric": "rmse", "train_scores": False}


def make_table(seed=0, rows=240):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    price = 20 + 3 * x + random.normal(size=rows)
    return pd.DataFrame(
        {"x": x, "town": np.where(x > 0, "a", "b"), "w": random.uniform(1, 5, rows), "price": price}
    )


def upload(local, table, name="data", unit=1, weight_unit=1, **fields):
    scaled = table.assign(price=table["price"] * unit, w=table["w"] * weight_unit)
    dataset = {"id": local.upload(scaled)["id"], "name": name, "target": "price", "features": ["x"]}
    return dataset | {"task": "regression", **fields}


def read(experiment, table, field):
    return [row[field] for row in experiment.table(table)]


@pytest.mark.parametrize("metric", ["rmse", "median_absolute_error", "r2"])
def test_the_units_of_the_target_and_the_weights_change_no_verdict_or_requirement(local, metric):
    def run(unit):
        dataset = upload(local, make_table(), unit=unit, weight_unit=1 / unit**0.5, weight="w")
        require = [{"model": "linear_regression", "metric": "mae", "max": most * unit} for most in (0.5, 1.5)]
        return local.run(SPEC | {"datasets": [dataset], "metric": metric, "require": require})

    plain = run(1)
    assert read(plain, "comparisons", "verdict")[:2] == ["better", "better"]
    for unit in (1e-3, 1e3):
        scaled = run(unit)
        assert read(scaled, "comparisons", "verdict") == read(plain, "comparisons", "verdict")
        assert read(scaled, "comparisons", "p_adjusted") == pytest.approx(
            read(plain, "comparisons", "p_adjusted")
        )
        assert read(scaled, "requirements", "passed") == [False, True]


def test_a_tiny_target_keeps_its_ranks_and_misses_a_bound_that_it_exceeds(local):
    dataset = upload(local, make_table(), unit=1e-14)
    require = [{"model": "linear_regression", "max": 0.5e-14}]
    experiment = local.run(
        SPEC | {"datasets": [dataset], "models": ["linear_regression", "knn"], "require": require}
    )
    assert (read(experiment, "summary", "rank"), experiment["passed"]) == ([1, 2, 3], False)


def test_one_dataset_in_large_units_does_not_outweigh_the_others_in_the_rankings(local):
    # The tree wins narrowly on the first, and loses by far on the eight others.
    step = make_table(9, 60).assign(price=lambda rows: rows["w"] + 3 * (rows["x"] > 0))
    others = [upload(local, make_table(seed, 60), str(seed)) for seed in range(8)]
    experiment = local.run(SPEC | {"datasets": [upload(local, step, unit=1e6), *others]})
    winners = [row["model"] for row in experiment.table("summary") if row["rank"] == 1]
    assert winners == ["decision_tree", *["linear_regression"] * 8]
    assert read(experiment, "rankings", "tied_with") == [[], []]
    assert "% of the baseline's. Its nearest rival" in experiment["conclusion"]


@pytest.mark.parametrize("fields", [{"metric": "r2"}, {"metric": "r2", "metrics": []}])
def test_the_conclusion_gives_the_error_in_the_units_of_the_target_beside_the_baselines(local, fields):
    experiment = local.run(SPEC | fields | {"datasets": [upload(local, make_table(), unit=1e-5)]})
    own, usual = (
        format_amount(mean_absolute_error(rows["actual"], rows["predicted"]))
        for model in ("linear_regression", "baseline")
        for rows in [pd.DataFrame(experiment.table("predictions", model=model))]
    )
    assert (
        f'It misses "price" by {own} on average, where the baseline (always the training mean) misses it by {usual}.'
    ) in experiment["conclusion"]


def test_the_conclusion_says_why_mape_is_undefined_and_what_to_use(local):
    table = make_table().assign(price=lambda rows: rows["price"].mask(rows.index == 5, 0))
    conclusion = local.run(SPEC | {"datasets": [upload(local, table)], "metric": "mape"})["conclusion"]
    assert (
        'The target is 0 in some row, and an error is no share of 0. Choose another, such as "metric": "rmse".'
        in conclusion
    )
    assert "No finding raises an alarm" not in conclusion


def test_segments_of_a_regression_are_weighted(local):
    table = make_table()
    experiment = local.run(SPEC | {"datasets": [upload(local, table, weight="w", segments=["town"])]})
    rows = pd.DataFrame(experiment.table("predictions", model="linear_regression")).join(table, on="row")
    expected = [
        mean_absolute_error(own["actual"], own["predicted"], sample_weight=own["w"])
        for _, own in rows.groupby("town")
    ]
    assert [
        row["test"]["mae"] for row in experiment.table("segments", model="linear_regression")
    ] == pytest.approx(expected)


def test_a_gate_against_an_earlier_regression_needs_its_targets_and_its_weights_in_any_unit(local):
    table = make_table()
    earlier = local.run(SPEC | {"datasets": [upload(local, table, weight="w")]})
    rival = {"experiment": earlier["id"], "model": "decision_tree"}
    spec = SPEC | {"require": [{"model": "linear_regression", "against": rival, "on": "high", "max": 0}]}
    gated = local.run(spec | {"datasets": [upload(local, table, weight_unit=1000, weight="w")]})
    assert gated["passed"] is True
    assert read(gated, "requirements", "observed") == pytest.approx(read(earlier, "comparisons", "high")[:1])
    causes = {
        "only one has a `weight`": upload(local, table),
        "different weights": upload(local, table.assign(w=table["w"] + 1), weight="w"),
        "the target of row 0": upload(local, table, unit=1000, weight="w"),
        "one is a classification": upload(local, table, target="town", task="classification", weight="w"),
    }
    spec["require"][0]["min"] = -1
    for cause, dataset in causes.items():
        other = {"models": [{"kind": "dummy", "name": "linear_regression"}], "metric": None}
        assert cause in local.refusal(spec | other | {"datasets": [dataset]})["/require/0/against/experiment"]
