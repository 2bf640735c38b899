import numpy as np
import pytest
from scipy import special

from foldwise.catalog.metrics import METRICS
from foldwise.spec.comparisons import BETTER, EQUIVALENT, UNCLEAR, WORSE, Doubt
from foldwise.statistics import errors
from foldwise.statistics.comparisons import compare_pairs
from foldwise.statistics.design import Design
from foldwise.statistics.errors import estimate_error
from foldwise.statistics.evidence import HeldOutModel, gather
from foldwise.statistics.intervals import bound_scores
from foldwise.statistics.methods import describe_verdicts

TEN_FOLD = Design(10, 1 / 9)


def ends(evidence, metric, model=0, contenders=1):
    intervals = bound_scores(evidence, metric, contenders)
    return intervals.low[model], intervals.high[model]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_any_board_gets_intervals_and_verdicts_that_follow_from_their_numbers(bench_of, seed):
    random = np.random.default_rng(seed)
    rows, repeats = random.choice([4, 12, 60, 400]), random.choice([1, 3])
    bench = bench_of(
        random.choice(size := random.choice([2, 2, 5]), rows, p=random.dirichlet([2] * size)), seed
    )
    order = np.arange(rows)
    units = [{}, {"groups": order // 2}, {"times": order}][seed % 3]
    design = Design(repeats * random.choice([1, 2, rows]), 0.2, **units)
    models = [[bench.predict(signal) for _ in range(repeats)] for signal in (0, 1, 3, 50)]
    evidence = bench.gather([*models, [bench.record(0 * bench.y)] * repeats], design)
    for metric in bench.metrics:
        value, (least, most) = evidence.scores[metric].value, bench.scoring.span(metric)
        intervals, scored = bound_scores(evidence, metric), ~np.isnan(value)
        low, high = intervals.low, intervals.high
        assert (
            (least <= low) & (low <= value) & (value <= high) & (high <= most + 1e-12) & (low < high)
            == scored
        ).all(), metric
        pairs = compare_pairs(evidence, metric).columns
        assert len(pairs["model"]) == special.comb(scored.sum(), 2)
        assert pairs["p_better"] + pairs["p_equivalent"] + pairs["p_worse"] == pytest.approx(1)
        assert ((pairs["p_value"] < 0.05) == ((pairs["low"] > 0) | (pairs["high"] < 0))).all()
        wins = (pairs["p_adjusted"] < 0.05) & (pairs["doubt"] == Doubt.NONE)
        leads = METRICS[metric].sign * pairs["difference"] > 0
        assert ((pairs["verdict"] == BETTER) == (wins & leads)).all()
        assert ((pairs["verdict"] == WORSE) == (wins & ~leads)).all()
        assert ((pairs["verdict"] == EQUIVALENT) == (pairs["p_equivalent"] >= 0.95)).all()
        assert all(line.endswith(".") for line in describe_verdicts(bench.scoring, evidence.layout, metric))


def test_a_model_that_seldom_names_one_of_two_classes_gets_a_larger_factor(bench_of):
    bench = bench_of((np.arange(1000) % 4 == 0).astype(int))
    even, seldom = (
        bench.record(bench.y ^ wrong)
        for wrong in (np.arange(1000) % 7 == 0, bench.y * (np.arange(1000) > 200))
    )
    evidence = bench.gather([even, seldom], TEN_FOLD)
    factors = {
        metric: estimate_error(evidence, metric, paired=True)[0] ** 2 / evidence.differences[metric].squares
        for metric in ("accuracy", "f1_macro")
    }
    assert factors == pytest.approx({"accuracy": 1.85, "f1_macro": 4 * (1 - 51 / 250)}, rel=0.01)


def test_an_interval_depends_on_no_other_model_or_metric(bench_of):
    bench = bench_of(np.arange(200) % 2)
    for model in (bench.predict(0), bench.predict(1)):
        whole = bench.gather([bench.predict(2), model], TEN_FOLD)
        for metric in bench.metrics:
            assert ends(bench.gather([model], TEN_FOLD, [metric]), metric) == ends(whole, metric, 1)


def test_a_copy_of_a_model_gets_its_verdict(bench_of):
    bench = bench_of((np.arange(300) % 3 == 0).astype(int))
    model = bench.predict(1.5)
    evidence = bench.gather([model, model.copy(), bench.record(0 * bench.y)], TEN_FOLD)
    pairs = compare_pairs(evidence, "f1_macro").columns
    assert pairs["p_value"][0] == 1
    assert pairs["p_value"][1] == pytest.approx(pairs["p_value"][2])
    assert pairs["verdict"][1:].tolist() == [BETTER, BETTER]


def test_guessing_does_not_beat_the_baseline_but_the_baseline_can_beat_a_model(bench_of):
    bench = bench_of((np.arange(2000) % 10 == 0).astype(int))
    baseline = bench.record(0 * bench.y)
    guess = bench.record(bench.random.permutation(bench.y))
    pairs = compare_pairs(bench.gather([guess, baseline], TEN_FOLD), "accuracy").columns
    assert pairs["p_adjusted"] < 0.001
    assert (pairs["verdict"], pairs["doubt"]) == (UNCLEAR, Doubt.BOTH_GUESS)
    evidence = bench.gather([bench.predict(1), baseline], TEN_FOLD)
    verdicts = [
        compare_pairs(evidence, name).columns["verdict"][0] for name in ("accuracy", "precision", "mcc")
    ]
    assert verdicts == [WORSE, BETTER, BETTER]


def test_a_real_but_tiny_lead_is_equivalent_and_says_so(bench_of):
    bench = bench_of(np.arange(20_000) % 2)
    evidence = bench.gather(
        [bench.record(bench.y), bench.record(bench.y ^ (np.arange(20_000) < 60))], metrics=["accuracy"]
    )
    pairs = compare_pairs(evidence, "accuracy").columns
    assert pairs["p_adjusted"] < 0.001
    assert (pairs["verdict"], pairs["doubt"]) == (EQUIVALENT, Doubt.TOO_SMALL)


def test_three_rows_name_no_winner(bench_of):
    bench = bench_of(np.arange(100) % 2)
    evidence = bench.gather([bench.record(bench.y), bench.record(bench.y ^ (np.arange(100) < 3))])
    assert compare_pairs(evidence, "accuracy").columns["verdict"] == UNCLEAR


def test_precision_is_as_uncertain_as_its_flagged_rows_are_few(bench_of):
    bench = bench_of(np.arange(1000) % 2)
    evidence = bench.gather([bench.record(bench.y * (np.arange(1000) < rows)) for rows in (0, 6, 1000)])
    assert ends(evidence, "precision", 0)[1] > 0.7
    assert ends(evidence, "precision", 1)[0] < 0.6
    assert ends(evidence, "precision", 2)[0] > 0.98


def test_one_group_has_no_interval_and_no_test(bench_of):
    bench = bench_of(np.arange(50) % 2)
    evidence = bench.gather([bench.predict(0), bench.predict(3)], Design(1, 0.5, groups=0 * bench.y))
    assert np.isnan(ends(evidence, "accuracy")).all()
    pairs = compare_pairs(evidence, "accuracy").columns
    assert (pairs["verdict"], pairs["doubt"]) == (UNCLEAR, Doubt.UNTESTABLE)
    assert np.isnan([pairs[name] for name in ("low", "statistic", "p_adjusted", "p_equivalent")]).all()


def test_copies_of_rows_within_groups_add_no_certainty(bench_of):
    few = bench_of(np.arange(100) % 2)
    model, many = few.predict(1.5), bench_of(few.y.repeat(8))
    copied = many.gather(
        [many.record(model["scores"].repeat(8, axis=0))], Design(1, 0.5, groups=np.arange(800) // 8)
    )
    assert ends(copied, "accuracy") == pytest.approx(ends(few.gather([model]), "accuracy"), abs=0.003)
    assert bound_scores(copied, "accuracy").method == "group_jackknife"


def test_repeats_of_the_same_predictions_add_no_rows_and_repeats_of_other_rows_do(bench_of):
    bench = bench_of(np.arange(600) % 2)
    model = bench.predict(1.5)
    once = estimate_error(bench.gather([model]), "accuracy")[0] ** 2 / 1.2
    again = estimate_error(bench.gather([[model] * 5], Design(50, 1 / 9)), "accuracy")[0] ** 2
    thirds = estimate_error(bench.gather([np.split(model, 3)], Design(3, 1 / 2)), "accuracy")[0] ** 2
    assert (again / once, thirds / once) == pytest.approx((1.1, 1.6), rel=0.02)


def test_the_leader_loses_ground_only_to_models_that_it_does_not_beat(bench_of):
    bench = bench_of(np.arange(400) % 2)
    evidence = bench.gather([bench.predict(signal) for signal in (0.3, 2, 2, 2, 2)], TEN_FOLD)
    assert compare_pairs(evidence, "accuracy").count_contenders(1, baseline=4) == 3
    (low, high), (lower, same) = ends(evidence, "accuracy", 1), ends(evidence, "accuracy", 1, 3)
    assert lower < low and same == high
    (low, high), (same, higher) = ends(evidence, "log_loss", 1), ends(evidence, "log_loss", 1, 3)
    assert higher > high and same == low


def test_folds_are_won_in_the_direction_of_the_metric(bench_of):
    bench = bench_of(np.arange(40) % 2)
    models, by_fold = (
        [bench.predict(1), bench.predict(1)],
        np.array([[0.1, 0.1, 0.3, 0.9, np.nan], [0.2, 0.2, 0.1 + 0.2, 0.5, 1]]),
    )
    pairs = compare_pairs(bench.gather(models, Design(5, 1 / 4)), "log_loss", by_fold).columns
    assert pairs["folds_won"] == 2 and 0 < pairs["corrected_t_p"] < 1
    pooled = compare_pairs(bench.gather(models, Design(5, 1 / 4, pooled=True)), "accuracy", by_fold).columns
    assert pooled["folds_won"] == 1 and np.isnan(pooled["corrected_t_p"])
    assert np.isnan(compare_pairs(bench.gather(models), "accuracy", by_fold[:, :1]).columns["folds_won"])
    undefined = compare_pairs(
        bench.gather(models, Design(5, 1 / 4, pooled=True)), "roc_auc", by_fold * np.nan
    )
    assert np.isnan(undefined.columns["folds_won"])


def test_two_score_columns_in_time_order_are_told_apart(bench_of):
    random = np.random.default_rng(0)
    # The positive class drifts from 2% to 8% of the rows.
    bench = bench_of((random.random(20_000) < np.linspace(0.02, 0.08, 20_000)).astype(int))
    models = []
    for records in (bench.predict(0.93), bench.predict(0.68)):
        value = np.mean([bench.score(fold)["average_precision"] for fold in np.split(records, 5)])
        models.append(HeldOutModel({"average_precision": value}, [records].copy))
    evidence = gather(models, bench.scoring, Design(5, 1 / 3, times=np.arange(20_000)), ["average_precision"])
    assert evidence.scores["average_precision"].value == pytest.approx([0.252, 0.160], abs=0.015)
    comparisons = compare_pairs(evidence, "average_precision")
    assert (comparisons.method, comparisons.columns["verdict"]) == ("paired_block_jackknife", BETTER)


@pytest.mark.parametrize(
    ("design", "repeats", "scheme"),
    [
        (Design(1, 1), 1, "one_part"),
        (TEN_FOLD, 1, "one_pass"),
        (Design(3, 1), 3, "repeats"),
        (Design(60, 1 / 59), 1, "leave_one_out"),
    ],
)
def test_the_methods_paragraph_states_the_factors_in_use(bench_of, monkeypatch, design, repeats, scheme):
    bench = bench_of(np.arange(60) % 2)
    evidence = bench.gather([[bench.predict(1)] * repeats], design)
    before = ends(evidence, "roc_auc")
    monkeypatch.setitem(errors.FACTORS, scheme, (1.5432, 1.6543, 1.7654))
    text = " ".join(describe_verdicts(bench.scoring, evidence.layout, "roc_auc"))
    assert all(factor in text for factor in ("1.5432", "1.6543", "1.7654"))
    assert ends(evidence, "roc_auc") != before
