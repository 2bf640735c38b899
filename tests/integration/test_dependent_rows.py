"""Foldwise tests its own split: related rows are kept apart by default, and reported otherwise."""

import html
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldwise.dependence import relations
from tests.harness.related_rows import days, independent_rows, noise, oversample, patients, shops, with_copies

CASES = Path(__file__).parents[1] / "cases"
CODES = ("dependent_rows", "possible_groups", "duplicate_rows", "synthetic_rows")
BY_PATIENT = {"column": "pid", "before_last": None}
BY_COPIES = {"column": None, "before_last": None, "copies": True}


@pytest.fixture
def spec_for(local):
    def make(table, splits=None, **dataset):
        datasets = [{"id": local.upload(table)["id"], "target": "y", **dataset}]
        return {"datasets": datasets, "splits": splits, "models": ["knn"], "metric": "balanced_accuracy"}

    return make


def related(findings):
    return [(each["code"], each["severity"], each["split"]) for each in findings if each["code"] in CODES]


def placing(plan, position=0):
    dataset = plan["spec"]["datasets"][position]
    return dataset["group"] or dataset["order_by"]


@pytest.mark.parametrize(
    ("table", "chosen"),
    [
        (CASES / "noise_repeated_units.csv", {"column": "plot_no", "before_last": None}),
        (CASES / "noise_in_time.csv", "day"),
        (with_copies(), BY_COPIES),
        (
            patients().assign(pid=[f"P{row // 3}-{row}" for row in range(240)]),
            {"column": "pid", "before_last": "-"},
        ),
    ],
    ids=["units", "time", "copies", "prefix"],
)
def test_related_noise_scores_near_chance_by_default_and_is_critical_when_shuffled(
    local, spec_for, table, chosen
):
    spec = spec_for(table) | {"models": [{"kind": "knn", "params": {"n_neighbors": 1}}]}
    default, shuffled = local.run(spec), local.run(spec | {"splits": ["kfold"]})
    again = local.run(default["spec"] | {"reuse": False})
    score, flattered, _ = (
        run.table("summary", model="knn")[0]["test"]["balanced_accuracy"]["value"]
        for run in (default, shuffled, again)
    )
    assert (placing(default), placing(shuffled)) == (chosen, None)
    assert score < 0.62 < 0.75 < flattered
    assert related(default.table("findings")) == [("dependent_rows", "info", None)]
    assert related(shuffled.table("findings")) == [("dependent_rows", "critical", "kfold")]
    assert (again["spec"], related(again.table("findings"))) == (default["spec"], [])
    assert again.table("predictions") == default.table("predictions")


def test_a_panel_of_noise_scores_near_chance_by_default_and_is_critical_when_shuffled(local, spec_for):
    spec = spec_for(shops(60, 200, window=10).drop(columns="shop"))
    spec["models"] = [{"kind": "knn", "params": {"n_neighbors": 1}}]
    default, shuffled = local.run(spec), local.run(spec | {"splits": ["holdout"]})
    score, flattered = (
        run.table("summary", model="knn")[0]["test"]["balanced_accuracy"]["value"]
        for run in (default, shuffled)
    )
    assert placing(default) == "day"
    assert score < 0.53 < 0.56 < flattered
    assert related(shuffled.table("findings")) == [("dependent_rows", "critical", "holdout")]


PANEL_LAYOUTS = {
    "by shop": lambda table: table,
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
    "with rows missing": lambda table: table.sample(frac=0.8, random_state=0).sort_index(),
    "by shop, unnamed": lambda table: table.drop(columns="shop"),
    "by day, unnamed": lambda table: table.sort_values("day", kind="stable").drop(columns="shop"),
}


@pytest.mark.parametrize("layout", PANEL_LAYOUTS)
def test_a_wide_panel_is_split_in_time(local, spec_for, layout):
    plan = local.plan(spec_for(PANEL_LAYOUTS[layout](shops())))
    assert (placing(plan), related(plan["findings"])) == ("day", [("dependent_rows", "info", None)])


def test_a_panel_of_few_dates_is_split_in_time(local, spec_for):
    experiment = local.run(spec_for(shops(300, 8, window=4)))
    assert (placing(experiment), experiment["status"]) == ("day", "succeeded")


def test_dates_of_few_values_do_not_crowd_out_the_order(local, spec_for):
    table, months = days(), pd.date_range("2019-01-01", periods=12, freq="MS")
    for number in range(5):
        table.insert(0, f"month{number}", np.random.default_rng(number).choice(months, len(table)))
    assert placing(local.plan(spec_for(table))) == "day"


@pytest.mark.parametrize(("count", "dates"), [(5, 8), (300, 8), (40, 30), (20, 400)])
def test_a_panel_of_independent_rows_is_left_alone(local, spec_for, count, dates):
    table = shops(count, dates, window=1)
    plan = local.plan(spec_for(table.assign(y=table.x0 + table.day.rank(pct=True) > 0.5)))
    assert (placing(plan), related(plan["findings"])) == (None, [])


def test_the_finding_gives_both_figures_and_the_group_is_no_feature(local, spec_for):
    plan = local.plan(spec_for(patients()))
    [finding] = [each for each in plan["findings"] if each["code"] == "dependent_rows"]
    skill, apart = finding["evidence"]["skill"], finding["evidence"]["skill_apart"]
    assert skill > 0.9 > 0.3 > apart
    assert f"{skill:.2f} with such rows and {apart:z.2f} without" in finding["message"]
    assert plan["spec"]["datasets"][0]["features"] == [f"x{place}" for place in range(6)]


@pytest.mark.parametrize("splits", [None, ["kfold", "holdout"]])
def test_an_experiment_measures_its_rows_once(local, spec_for, monkeypatch, splits):
    calls = []
    monkeypatch.setattr(relations, "_find_dependences", lambda rows: calls.append(rows) or [])
    local.run(spec_for(noise(), splits))
    assert len(calls) == 1


def test_an_analysis_that_did_not_measure_is_not_reused_by_one_that_must(local, spec_for):
    spec = spec_for(oversample(noise(share=0.1))) | {"reuse": True}
    default = local.run(spec)
    for run in (default, local.run(default["spec"]), local.run(spec)):
        assert related(run.table("findings")) == [("synthetic_rows", "critical", None)]


def test_only_splits_that_part_related_rows_are_flagged(local, spec_for):
    table = patients().assign(half=lambda rows: rows.pid % 2, visit=np.arange(240) % 3)
    splits = [
        {"kind": "predefined", "name": "by patient", "column": "half"},
        {"kind": "predefined", "name": "by visit", "column": "visit"},
        "time_series",
        "leave_one_out",
    ]
    assert related(local.plan(spec_for(table, splits))["findings"]) == [
        ("dependent_rows", "critical", "by visit"),
        ("dependent_rows", "critical", "leave_one_out"),
    ]


@pytest.mark.parametrize("folds", [5, 50])
def test_the_files_order_is_enough_if_it_is_that_of_the_date(local, spec_for, folds):
    splits = [{"kind": "time_series", "folds": folds}]
    assert related(local.plan(spec_for(days(), splits))["findings"]) == []
    mixed = local.plan(spec_for(days().sample(frac=1, random_state=0), splits))
    assert related(mixed["findings"]) == [("dependent_rows", "critical", "time_series")]


def test_a_test_file_is_critical_only_if_it_shares_patients(local, spec_for):
    table = patients()
    for is_tested, expected in [
        (table.index % 3 == 0, [("dependent_rows", "critical", "test_set")]),
        (table.pid % 3 == 0, []),
    ]:
        spec = spec_for(table[~is_tested], test=local.upload(table[is_tested])["id"])
        for answer in (local.plan(spec)["findings"], local.run(spec).table("findings")):
            assert related(answer) == expected
            assert not any(each["fix"] for each in answer if each["code"] == "dependent_rows")


def test_a_choice_that_would_be_refused_is_not_made(local, spec_for):
    table = patients().astype({"pid": "Int64"})
    table.loc[0, "pid"] = None
    plan = local.plan(spec_for(table))
    [finding] = [each for each in plan["findings"] if each["code"] == "dependent_rows"]
    assert (placing(plan), finding["severity"], finding["fix"]) == (None, "critical", None)
    assert '"pid" is missing in 1 rows' in finding["message"]


def test_each_dataset_gets_its_own_choice(local, spec_for):
    tables = {"a": patients(), "b": days(), "c": noise(), "d": with_copies()}
    datasets = [spec_for(table, name=name)["datasets"][0] for name, table in tables.items()]
    plan = local.plan(spec_for(noise()) | {"datasets": datasets})
    assert [placing(plan, position) for position in range(4)] == [BY_PATIENT, None, None, BY_COPIES]
    assert [each["dataset"] for each in plan["findings"] if each["severity"] == "critical"] == ["b"]


def test_a_named_group_or_order_is_obeyed(local, spec_for):
    table = patients().assign(batch=np.arange(240) % 23, step=np.arange(240) % 7)
    grouped, ordered = (
        local.plan(spec_for(table, **named)) for named in ({"group": "batch"}, {"order_by": "step"})
    )
    assert (placing(grouped)["column"], placing(ordered)) == ("batch", "step")
    assert related(grouped["findings"]) == [("dependent_rows", "warning", "kfold")]
    assert related(ordered["findings"]) == []


def test_the_patient_is_chosen_and_not_the_country_that_holds_patients(local, spec_for):
    table = patients(120).assign(country=lambda rows: "c" + (rows.pid % 15).astype(str))
    plan = local.plan(spec_for(table))
    assert placing(plan) == BY_PATIENT
    assert related(plan["findings"]) == [("dependent_rows", "info", None)]


def test_the_patient_is_chosen_and_not_the_visit_within_it(local, spec_for):
    random, table = np.random.default_rng(1), patients().reset_index(names="visit")
    table = pd.concat([table.assign(x0=table.x0 + random.normal(0, 0.01, 240)) for _ in range(2)])
    plan = local.plan(spec_for(table, exclude=["visit"]))
    assert placing(plan) == BY_PATIENT
    assert related(plan["findings"]) == [("dependent_rows", "info", None)]


def test_a_real_predictor_is_no_group(local, spec_for):
    random, table = np.random.default_rng(0), noise(3000, columns=4)
    product = random.integers(20, size=3000)
    table = table.assign(
        y=table.x0 + 1.5 * random.normal(size=20)[product] + random.normal(size=3000) > 0,
        product=[f"p{code}" for code in product],
    )
    assert related(local.plan(spec_for(table))["findings"]) == []
    for name in ("price", "weight", "margin"):
        table[name] = random.normal(size=20).round(2)[product]
    plan = local.plan(spec_for(table))
    assert (placing(plan), related(plan["findings"])) == (None, [("dependent_rows", "warning", "kfold")])


@pytest.mark.parametrize("seed", range(25))
def test_independent_rows_are_left_alone(local, spec_for, seed):
    plan = local.plan(spec_for(independent_rows(seed, most_rows=2000)))
    assert placing(plan) is None
    assert "critical" not in [severity for _, severity, _ in related(plan["findings"])]


def rare(rows=600, columns=8):
    return noise(rows, share=0.1, columns=columns)


def scale(table, factor):
    return table.assign(**(factor * table.drop(columns="y")))


def round_down(table):
    return table.assign(**np.floor(table.drop(columns="y")))


def one_hot(table):
    return table.join(pd.get_dummies(np.arange(len(table)) % 4, prefix="kind", dtype=float))


@pytest.mark.parametrize(
    "table",
    [
        CASES / "noise_oversampled.csv",
        oversample(rare()).round(1),
        scale(oversample(rare()), 20).round(0),
        round_down(oversample(round_down(scale(rare(), 20)))),
        oversample(one_hot(rare())).round(2),
        oversample(rare(columns=3)).round(4),
        oversample(rare(12_000)).round(3),
    ],
    ids=["file", "rounded", "whole numbers", "rounded down", "one-hot", "three columns", "large"],
)
def test_interpolated_rows_are_critical(local, spec_for, table):
    [finding] = [each for each in local.plan(spec_for(table))["findings"] if each["severity"] == "critical"]
    assert (finding["code"], list(finding["evidence"]["classes"])) == ("synthetic_rows", ["yes"])


@pytest.mark.parametrize("rows", [2000, 40_000])
def test_a_smooth_series_is_not_synthetic(local, spec_for, rows):
    x = np.sin(np.arange(rows)[:, None] / [170, 230, 310, 470, 590])
    table = pd.DataFrame(x).add_prefix("x").assign(y=np.arange(rows) % 1000 < 80)
    assert related(local.plan(spec_for(table))["findings"]) == []


@pytest.mark.parametrize("splits", [["kfold"], [{"kind": "holdout", "repeats": 3}], ["leave_one_out"]])
def test_copies_stay_on_one_side(local, spec_for, splits):
    table = with_copies().reset_index(names="source").assign(x0=lambda rows: rows.x0.where(rows.x0 > -1))
    table = table.assign(source=table.source % 200, y=np.arange(300) % 2)
    experiment = local.run(spec_for(table, splits, group={"copies": True}, exclude=["source"]))
    tested = pd.DataFrame(experiment.table("predictions", model="knn"))
    for _, fold in tested.groupby(["repeat", "fold"]):
        assert not set(table.source[fold.row]) & set(table.source.drop(fold.row))
    assert "Rows with equal features were never on both sides of a fold." in experiment.report()


def test_the_methods_say_that_a_group_is_the_start_of_a_name(local, spec_for):
    table = with_copies().assign(name=[f"S{row // 10}_{row}" for row in range(300)])
    experiment = local.run(spec_for(table, ["kfold"], group={"column": "name", "before_last": "_"}))
    assert 'No group of "name", by its text before the last "_", was' in html.unescape(experiment.report())


@pytest.mark.parametrize(
    "group", [{}, {"copies": False}, {"column": "pid", "copies": True}, {"copies": True, "before_last": "_"}]
)
def test_a_group_is_a_column_or_copies(local, spec_for, group):
    assert "`column`" in local.refusal(spec_for(patients(), group=group))["/datasets/0/group"]


def test_a_split_that_parts_copies_names_a_row(local, spec_for):
    faults = local.refusal(spec_for(with_copies(), ["time_series"], group={"copies": True}))
    assert 'The group "copies of row ' in faults["/splits/0"]
