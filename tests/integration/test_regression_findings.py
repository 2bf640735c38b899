"""The findings of a numeric target, and of weighted rows: each is raised where it should be, and only there."""

import jsonpatch
import numpy as np
import pandas as pd
import pytest

from foldwise.findings.wording import format_amount
from tests.harness.related_rows import days, independent_rows, patients

FIVE_FOLD = [{"kind": "kfold", "folds": 5}]


def table(rows=300, noise=1.0, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3))
    return pd.DataFrame(x).add_prefix("x").assign(y=10 + x.sum(axis=1) + noise * random.normal(size=rows))


def normal(data, seed=1):
    return np.random.default_rng(seed).normal(size=len(data))


def spec_of(client, data, dataset=None, **more):
    entry = {"id": client.upload(data)["id"], "target": "y", "task": "regression", **(dataset or {})}
    return {"datasets": [entry], "models": ["ridge"], "splits": FIVE_FOLD, "metric": "rmse", **more}


def only(code, findings):
    return [finding for finding in findings if finding["code"] == code]


@pytest.fixture
def planned(local):
    return lambda code, *args, **more: only(code, local.plan(spec_of(local, *args, **more))["findings"])


@pytest.fixture
def fitted(local):
    return lambda code, *args, **more: only(code, local.run(spec_of(local, *args, **more)).table("findings"))


@pytest.mark.parametrize("metric", ["rmse", "mae", "median_absolute_error", "mape", "r2"])
def test_a_sound_regression_raises_nothing(local, metric):
    data = table().assign(site=np.arange(300) % 3)
    spec = spec_of(local, data, {"segments": ["site"]}, metric=metric)
    assert local.run(spec).table("findings") == []


LEAKS = {
    "copy": lambda data: data.y,
    "rescaled": lambda data: 32 - data.y * 1.8,
    "noisy": lambda data: data.y + 0.05 * data.y.std() * normal(data),
    "monotone": lambda data: np.exp(data.y).round(),
    "rounded": lambda data: data.y.round(1),
    "some gaps": lambda data: data.y.where(np.arange(len(data)) % 50 > 0),
    "bands": lambda data: pd.qcut(data.y, 4, labels=["low", "fair", "high", "top"]).astype(str),
}


@pytest.mark.parametrize("leak", LEAKS.values(), ids=LEAKS)
@pytest.mark.parametrize("rows", [60, 4000])
def test_target_leak_names_the_column(planned, leak, rows):
    [found] = planned("target_leak", table(rows).assign(late=leak))
    assert (found["evidence"]["column"], found["severity"]) == ("late", "critical")


def test_target_leak_names_every_copy(planned):
    found = planned(
        "target_leak", table().assign(gross=LEAKS["rescaled"], logged=lambda data: np.log(data.y))
    )
    assert [each["evidence"]["column"] for each in found] == ["gross", "logged"]


@pytest.mark.parametrize("products", [30, 900])
def test_target_leak_finds_a_category_that_fixes_the_target(planned, products):
    data = table(4000)
    product = np.random.default_rng(2).integers(products, size=len(data))
    data = data.assign(product=np.char.add("p", product.astype(str)), y=data.y.to_numpy()[product])
    assert [each["evidence"]["column"] for each in planned("target_leak", data)] == ["product"]


def test_target_leak_finds_what_marks_the_few_claims(planned):
    data = table(4000).assign(y=lambda data: data.y * (np.arange(4000) % 100 == 0))
    assert planned("target_leak", data) == []
    assert len(planned("target_leak", data.assign(paid=0.8 * data.y))) == 1


def test_a_close_measurement_is_a_warning_and_a_good_predictor_nothing(planned):
    data = table(2000)
    [found] = planned("target_leak", data.assign(again=data.y + 0.13 * data.y.std() * normal(data)))
    assert found["severity"] == "warning"
    assert planned("target_leak", data.assign(area=data.y + 0.3 * data.y.std() * normal(data))) == []


def test_what_a_group_shares_is_no_leak(planned):
    data, unit = table(600), np.arange(600) // 20
    data = data.assign(unit=unit, height=normal(data)[unit], y=data.y.to_numpy()[unit])
    assert planned("target_leak", data, {"group": "unit"}) == []


def test_wide_noise_has_no_leak(planned):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(22, 600))).add_prefix("x")
    assert planned("target_leak", data.assign(y=normal(data))) == []


def units(spread):
    data = patients()
    return data.assign(y=normal(data)[data.pid] + spread * normal(data, 2))


def slow_series():
    data = days()
    return data.assign(
        y=pd.Series(np.random.default_rng(5).normal(size=629)).rolling(30).mean()[29:].to_numpy()
    )


def copies():
    data = table().assign(y=normal)
    return pd.concat([data, data[:150]], ignore_index=True)


@pytest.mark.parametrize(
    ("data", "chosen"),
    [(units(0), "pid"), (units(0.7), "pid"), (slow_series(), "day"), (copies(), "copies")],
    ids=["units", "noisy units", "time", "copies"],
)
def test_related_noise_is_not_flattered_by_default_and_is_critical_when_shuffled(local, data, chosen):
    models = [{"kind": "knn", "params": {"weights": "distance"}}]
    honest = local.run(spec_of(local, data, splits=None, models=models, metric="r2"))
    [found] = only("dependent_rows", honest.table("findings"))
    group = found["evidence"]["group"] or {}
    assert (found["evidence"]["order_by"] or group.get("column", *group)) == chosen
    shuffled = local.run(spec_of(local, data, models=models, metric="r2"))
    assert [each["severity"] for each in only("dependent_rows", shuffled.table("findings"))] == ["critical"]
    scores = [run.table("summary", model="knn")[0]["test"]["r2"]["value"] for run in (honest, shuffled)]
    assert scores[0] < 0 and scores[1] > 0.2


@pytest.mark.parametrize("seed", range(12))
def test_independent_rows_are_left_alone(local, seed):
    data = independent_rows(seed, most_rows=2000)
    plan = local.plan(spec_of(local, data.assign(y=data.y + normal(data)), splits=None))
    assert only("dependent_rows", plan["findings"]) + only("target_leak", plan["findings"]) == []


def test_bands_of_a_predictable_target_are_a_leak_and_no_group(local):
    data = table(1200).assign(y=lambda data: data.x0 + 0.01 * normal(data), x1=0.0, x2=0.0)
    data["band"] = "b" + pd.qcut(data.y, 10, labels=False).astype(str)
    findings = local.plan(spec_of(local, data, splits=None))["findings"]
    assert only("dependent_rows", findings) == []
    assert "band" in [each["evidence"]["column"] for each in only("target_leak", findings)]


def test_rows_with_other_fractions_of_a_target_are_no_duplicates(planned):
    data = table().assign(y=lambda data: data.y / 100)
    assert planned("duplicate_rows", pd.concat([data, data[:12].assign(y=data.y + 0.3)])) == []
    assert len(planned("duplicate_rows", pd.concat([data, data[:6]]))) == 1


def skewed():
    return table().assign(y=lambda data: np.exp(data.y / 2))


def test_the_fix_of_a_skewed_target_sets_the_transform_and_ends_the_finding(local):
    models = ["ridge", {"kind": "knn", "sweep": {"n_neighbors": [3, 5]}}, "dummy"]
    plan = local.plan(spec_of(local, skewed(), models=models))
    [found] = only("skewed_target", plan["findings"])
    fixed = local.plan(jsonpatch.apply_patch(plan["spec"], found["fix"]))
    assert [model["preprocess"]["target_transform"] for model in fixed["spec"]["models"][:2]] == [
        "log",
        "log",
    ]
    assert only("skewed_target", fixed["findings"]) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda y: y - y.min() - 1,
        lambda y: y + 1e6,
        lambda y: y.max() - y,
        lambda y: y * (y > y.quantile(0.7)),
        lambda y: np.log(y).where(y < y.max(), 1e5),
    ],
    ids=["negative", "far from 0", "to the left", "mostly 0", "one outlier"],
)
def test_no_logarithm_is_advised_where_it_cannot_help(planned, change):
    assert planned("skewed_target", skewed().assign(y=lambda data: change(data.y))) == []


def with_typos():
    data = table()
    data.loc[[17, 205], "y"] *= [10, 9]
    return data


def test_few_large_errors_names_the_rows(local, fitted):
    experiment = local.run(spec_of(local, with_typos()))
    [found] = only("few_large_errors", experiment.table("findings"))
    held = pd.DataFrame(experiment.table("predictions", model="ridge")).set_index("row")
    losses, rows = (held.actual - held.predicted) ** 2, found["evidence"]["rows"]
    assert set(rows) <= {17, 205} and f"row {losses.idxmax()} " in found["message"]
    assert found["evidence"]["share"] == pytest.approx(losses[rows].sum() / losses.sum())
    assert found["evidence"]["without"] == pytest.approx(losses.drop(rows).mean() ** 0.5)
    assert fitted("few_large_errors", with_typos(), metric="mae") == []


def test_one_wild_row_among_many_is_named_and_hides_no_clear_lead(local):
    random = np.random.default_rng(0)
    x = random.normal(size=1000)
    y = 2.6 * x + random.normal(size=1000)
    x[123] += 8.5
    spec = spec_of(local, pd.DataFrame({"x": x, "y": y}), models=["ridge", "linear_regression", "lasso"])
    experiment = local.run(spec)
    [found] = only("few_large_errors", experiment.table("findings"))
    assert found["evidence"]["rows"] == [123] and 0.2 < found["evidence"]["share"] < 0.4
    verdicts = [row["verdict"] for row in experiment.table("comparisons") if row["other"] == "baseline"]
    assert verdicts == ["better"] * 3


def test_rows_of_little_weight_make_no_large_errors(fitted):
    data = with_typos().assign(w=lambda data: np.where(data.y > 50, 1e-5, 1))
    assert fitted("few_large_errors", data, {"weight": "w"}) == []


def test_a_perfect_fit_raises_no_alarm_about_its_rounding(local):
    spec = spec_of(local, table(noise=0), models=["linear_regression"], splits=[*FIVE_FOLD, "holdout"])
    assert [finding["code"] for finding in local.run(spec).table("findings")] == ["perfect_fit"]


def with_sites(change):
    data = table(900).assign(site=np.array(["a", "b", "c"])[np.arange(900) % 3])
    return data.assign(y=data.y.where(data.site != "b", change(data)))


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
@pytest.mark.parametrize(
    ("change", "weak"),
    [
        (lambda data: data.y + 2 * normal(data), ["b"]),
        (lambda data: data.y + 3, ["b"]),
        (lambda data: data.y + 40 * (data.index == 1), []),
    ],
    ids=["noisy", "biased", "one outlier"],
)
def test_weak_segment_needs_more_than_one_outlier(fitted, change, weak, metric):
    found = fitted(
        "weak_segment", with_sites(change), {"segments": ["site"], "exclude": ["site"]}, metric=metric
    )
    assert [segment["value"] for each in found for segment in each["evidence"]["segments"]] == weak


def test_a_test_file_in_another_unit_is_found(local, planned):
    same, other = (local.upload(table(seed=1).assign(y=table(seed=1).y * unit)) for unit in (1, 1000))
    assert planned("test_file_differs", table(), {"test": {"id": same["id"]}}, splits=None) == []
    [found] = planned("test_file_differs", table(), {"test": {"id": other["id"]}}, splits=None)
    assert found["evidence"]["column"] == "y"


def troubled():
    """A skewed target with a leak left out, a noisy site, and a feature's outlier that breaks a linear model."""
    data = with_sites(lambda data: data.y + 2 * normal(data))[:450].assign(y=lambda data: np.exp(data.y / 3))
    data.loc[7, "x0"] = 60
    return data


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
def test_the_targets_unit_changes_no_finding(local, metric):
    def list_findings(unit):
        data = troubled().assign(y=lambda data: data.y * unit)
        spec = spec_of(
            local,
            data,
            {"segments": ["site"]},
            models=["ridge", {"kind": "knn", "params": {"weights": "distance"}}, "svm", "dummy"],
            splits=[{"kind": "kfold", "folds": 5, "repeats": 2}, {"kind": "holdout", "test_size": 0.1}],
            metric=metric,
        )
        findings = local.run(spec).table("findings")
        assert not any("0.000 " in each["message"] for each in findings if metric != "r2")
        return [[each[field] for field in ("code", "severity", "split", "model", "fix")] for each in findings]

    found = list_findings(1)
    wanted = {"skewed_target", "overfit", "no_better_than_baseline", "small_test_set", "weak_segment"}
    assert {each[0] for each in found} >= wanted | {"split_changes_winner"}
    assert list_findings(1000) == found == list_findings(0.001)


@pytest.mark.parametrize("unit", [1, 1e-3, 1e3])
def test_a_fold_collapses_for_one_model_and_not_for_all(fitted, unit):
    data, models = table(noise=0.5).assign(y=lambda data: data.y * unit), ["ridge", "gradient_boosting"]
    broken = data.assign(x0=data.x0.where(data.index != 7, 100))
    [found] = fitted("unstable_fold", broken, models=models)
    assert (found["model"], found["evidence"]["rivals"]) == ("ridge", ["baseline"])
    assert (
        fitted("unstable_fold", data.assign(y=data.y.where(data.index != 7, 60 * unit)), models=models) == []
    )


@pytest.mark.parametrize(
    ("amount", "text"),
    [
        (0, "0"),
        (0.00052314, "0.0005231"),
        (-54.714, "-54.71"),
        (9.9996, "10.00"),
        (28431.4, "28,431"),
        (3e-9, "3e-09"),
    ],
)
def test_an_amount_reads_well_in_any_unit(amount, text):
    assert format_amount(amount) == text


def test_uneven_weights_make_a_test_set_small(planned):
    [found] = planned(
        "small_test_set", table().assign(w=np.where(np.arange(300) < 10, 1e4, 1)), {"weight": "w"}
    )
    assert (found["evidence"]["rows"], found["evidence"]["effective_rows"]) == (300, 10)
    assert planned("small_test_set", table().assign(w=np.linspace(1, 3, 300)), {"weight": "w"}) == []


def test_a_default_model_that_takes_no_weights_says_so(planned):
    [found] = planned("slow_model", table().assign(w=np.linspace(1, 3, 300)), {"weight": "w"}, models=None)
    assert found["message"].startswith('The default model "knn" was left out, because it takes no weights.')


def test_class_imbalance_goes_by_weight(planned):
    data = table().assign(y=np.where(np.arange(300) < 30, "yes", "no"))
    classes, more = {"task": None, "weight": "w"}, {"models": ["logistic_regression"], "metric": "accuracy"}
    assert planned("class_imbalance", data.assign(w=np.where(data.y == "yes", 9, 1)), classes, **more) == []
    [found] = planned("class_imbalance", data.assign(w=np.where(data.y == "yes", 1, 2)), classes, **more)
    assert found["message"].startswith('"no" has 95% of the weight and "yes" only 5%')


@pytest.mark.parametrize(("is_weak", "heavy"), [(True, 2), (False, 300)])
def test_a_few_heavy_rows_make_no_weak_segment_of_classes(fitted, is_weak, heavy):
    data = table(900, noise=0.3).assign(site=np.arange(900) % 3)
    is_wrong = (data.site == 1) & (data.index < (450 if is_weak else 5))
    data = data.assign(y=np.where((data.y > 10) ^ is_wrong, "yes", "no"), w=np.where(is_wrong, heavy, 1))
    dataset = {"task": None, "weight": "w", "segments": ["site"], "exclude": ["site"]}
    found = fitted("weak_segment", data, dataset, models=["logistic_regression"], metric="accuracy")
    assert len(found) == is_weak


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("winequality-red.csv", "alcohol"),
        ("Telco-Customer-Churn.csv", "MonthlyCharges"),
        ("bank.csv", "balance"),
        ("credit-g.arff", "credit_amount"),
        ("shuttle.trn", "column_4"),
    ],
)
def test_ordinary_tables_raise_no_alarm(local, data, file, target):
    plan = local.plan(spec_of(local, data / file, {"target": target}, splits=None))
    assert [each["code"] for each in plan["findings"] if each["severity"] != "info"] == []
    assert (plan["spec"]["datasets"][0]["group"] or {}).get("column") is None


def test_a_ticket_fixes_its_fare(planned, data):
    [found] = planned("target_leak", data / "titanic.csv", {"target": "Fare"})
    assert found["evidence"]["column"] == "Ticket"


def test_subjects_that_are_numbered_site_by_site_are_still_a_group(local):
    data = units(0.3).assign(x0=lambda data: data.pid // 10, x1=lambda data: -(data.pid // 10))
    assert local.plan(spec_of(local, data, splits=None))["spec"]["datasets"][0]["group"]["column"] == "pid"


@pytest.mark.parametrize("gaps", [0.15, 0.6])
def test_a_leak_is_found_between_its_gaps_and_an_honest_column_is_not(planned, gaps):
    data = table(1000)
    is_filled = np.random.default_rng(2).random(1000) > gaps
    data = data.assign(tax=(0.02 * data.y).where(is_filled), guess=(data.y + normal(data)).where(is_filled))
    [found] = planned("target_leak", data)
    assert (found["evidence"]["column"], found["severity"]) == ("tax", "critical")


@pytest.mark.parametrize("otherwise", [None, "none"])
def test_a_column_that_says_whether_an_amount_is_zero_is_a_leak(planned, otherwise):
    data = table(1000)
    has_claim, kinds = data.y > 12, np.where(normal(data) > 0, "fire", "theft")
    data = data.assign(
        y=data.y.where(has_claim, 0), kind=np.where(has_claim, kinds, otherwise), risky=data.x0 > 1
    )
    [found] = planned("target_leak", data)
    assert (found["evidence"]["column"], found["severity"]) == ("kind", "critical")


def test_a_far_lower_error_is_not_critical_where_one_row_makes_the_baselines(fitted):
    data = table(noise=0.01)
    data.loc[0, ["x0", "y"]] += 300
    [found] = fitted("no_better_than_baseline", data, models=["linear_regression"])
    assert found["severity"] != "critical" and "likely real" in found["message"]


def test_a_table_of_counts_is_named_and_weighted_cases_are_not(local):
    random = np.random.default_rng(0)
    cases = pd.DataFrame(random.integers(3, size=(900, 3))).add_prefix("x")
    cases["y"] = np.where(cases.x0 + normal(cases) > 1, "yes", "no")
    counted = cases.groupby(list(cases)).size().rename("n").reset_index()
    for data, expected in ((counted, ["critical"]), (cases.assign(n=random.integers(1, 9, 900)), [])):
        dataset = {"id": local.upload(data)["id"], "target": "y", "weight": "n"}
        findings = local.plan({"datasets": [dataset], "models": ["logistic_regression"]})["findings"]
        assert [found["severity"] for found in only("counted_rows", findings)] == expected
