import numpy as np
import pytest

from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.tasks import Regression
from foldwise.spec.comparisons import BETTER, EQUIVALENT, UNCLEAR, Doubt
from foldwise.statistics.comparisons import compare_pairs
from foldwise.statistics.design import Design
from foldwise.statistics.errors import beats_chance, estimate_error
from foldwise.statistics.evidence import HeldOutModel, find_influences, gather
from foldwise.statistics.influence import Scoring
from foldwise.statistics.intervals import bound_scores
from foldwise.statistics.methods import describe_verdicts

NAMES, MEDIAN = Regression.metric_names, "median_absolute_error"
SCORER = Regression().scorer(NAMES)


def record(actual, predicted, weights=None):
    records = np.zeros(len(actual), Regression(is_weighted=weights is not None).record_type)
    records["row"], records["actual"], records["predicted"] = np.arange(len(actual)), actual, predicted
    if weights is not None:
        records["weight"] = weights
    return records


def gather_folds(models, folds=1, **units):
    """Each model is its records, which are dealt to the folds in turn."""
    made = []
    for records in models:
        scores = [SCORER.score_records(records[fold::folds]).values for fold in range(folds)]
        values = {
            name: np.mean([own[name] for own in scores]) if all(name in own for own in scores) else None
            for name in NAMES
        }
        made.append(HeldOutModel(values, [records].copy))
    return gather(made, Scoring(0), Design(folds, 0.25, **units), NAMES)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_influences_equal_a_brute_force_jackknife(is_weighted):
    random = np.random.default_rng(0)
    actual = random.lognormal(size=30)
    records = record(
        actual, actual + random.normal(size=30), random.lognormal(size=30) if is_weighted else None
    )
    whole = SCORER.score_records(records).values
    without = [SCORER.score_records(np.delete(records, row)).values for row in range(30)]
    for found in find_influences([records], NAMES, Scoring(0)):
        assert found.pooled == pytest.approx(whole[found.metric])
        if found.metric != MEDIAN:
            assert found.rows == pytest.approx([whole[found.metric] - own[found.metric] for own in without])


def test_the_influences_on_a_median_give_its_known_variance():
    # The median of n errors that are uniform from 0 to 1 has a variance of 1/(4n).
    errors = np.linspace(0, 1, 1001)
    [found] = find_influences([record(np.ones(1001), 1 + errors)], [MEDIAN], Scoring(0))
    assert found.rows @ found.rows == pytest.approx(1 / 4 / 1001, rel=0.01)


def draw_board(seed):
    """Models that guess, that are good, nearly alike, exact, exact but for rounding, and constant."""
    random = np.random.default_rng(seed)
    rows = random.choice([4, 12, 60, 400])
    actual = [random.normal(5, 1, rows), random.lognormal(size=rows), 1.0 + random.poisson(1, rows)][seed % 3]
    good = actual + (random.normal(0, 0.5, rows) if seed % 3 < 2 else random.integers(-1, 2, rows))
    answers = [random.permutation(actual), good, good + 1e-4, actual, actual * (1 + 4e-16), 0 * actual + 2]
    units = [{}, {}, {"groups": np.arange(rows) // 2}, {"times": np.arange(rows)}][seed % 4]
    return actual, answers, random.lognormal(size=rows) if seed % 2 else None, random.choice([1, 2]), units


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(24))
def test_any_board_gets_sound_intervals_and_verdicts_whatever_the_units(seed):
    actual, answers, weights, folds, units = draw_board(seed)

    def judge(unit, weight_unit):
        scaled = None if weights is None else weights * weight_unit
        return gather_folds([record(actual * unit, own * unit, scaled) for own in answers], folds, **units)

    evidence = judge(1, 1)
    others = {
        unit: judge(unit, of_weights)
        for unit, of_weights in {1e-15: 1e6, 1e-3: 1e3, 1e3: 1e-3, 1e15: 1e-6}.items()
    }
    for metric in NAMES:
        value, (least, most) = evidence.scores[metric].value, evidence.scoring.span(metric)
        ends, pairs = bound_scores(evidence, metric), compare_pairs(evidence, metric).columns
        is_sound = (least <= ends.low) & (ends.low <= value) & (value <= ends.high) & (ends.high <= most)
        assert ((is_sound & np.isfinite(ends.high - ends.low)) == ~np.isnan(value)).all(), metric
        assert ((pairs["p_value"] < 0.05) == ((pairs["low"] > 0) | (pairs["high"] < 0))).all()
        assert all(
            line.endswith(".") for line in describe_verdicts(evidence.scoring, evidence.layout, metric)
        )
        for unit, other in others.items():
            size = unit if METRICS[metric].in_target_units else 1
            scaled = compare_pairs(other, metric).columns
            assert scaled["verdict"].tolist() == pairs["verdict"].tolist(), (metric, unit)
            assert scaled["p_adjusted"] == pytest.approx(pairs["p_adjusted"], abs=1e-6), (metric, unit)
            assert bound_scores(other, metric).high / size == pytest.approx(ends.high, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("metric", ["rmse", "mae", MEDIAN, "mape"])
def test_errors_are_equivalent_within_a_hundredth_of_themselves_however_small(metric):
    random = np.random.default_rng(0)
    actual, errors = random.normal(1000, 100, 20_000), random.normal(0, 0.01, 20_000)
    models = [record(actual, actual + size * errors) for size in (1, 1.003, 1.1)]
    assert compare_pairs(gather_folds(models), metric).columns["verdict"].tolist() == [
        EQUIVALENT,
        BETTER,
        BETTER,
    ]


@pytest.mark.parametrize("metric", NAMES)
def test_models_that_are_exact_but_for_rounding_are_equivalent(metric):
    actual = np.random.default_rng(0).lognormal(10, 1, 200)
    models = [record(actual, actual * factor) for factor in (1, 1 + 1e-15)]
    assert compare_pairs(gather_folds(models, 5), metric).columns["verdict"].tolist() == [EQUIVALENT]


@pytest.mark.parametrize("metric", ["mape", MEDIAN])
def test_a_lucky_constant_is_no_winner_where_the_median_is_not_the_best_constant(metric):
    random = np.random.default_rng(0)
    actual = random.lognormal(0, 1, 2000)
    answers = (0.55 + random.normal(0, 0.01, 2000), np.median(actual), actual * 1.1)
    evidence = gather_folds([record(actual, own) for own in answers], 10)
    pairs = compare_pairs(evidence, metric).columns
    assert beats_chance(evidence, metric).tolist() == [False, False, True]
    assert pairs["p_adjusted"][0] < 0.05
    assert (pairs["verdict"][0], pairs["doubt"][0]) == (UNCLEAR, Doubt.BOTH_GUESS)


def test_the_interval_of_r2_reaches_the_pooled_score_that_tiny_folds_fall_far_below():
    random = np.random.default_rng(0)
    actual = random.normal(size=60)
    evidence = gather_folds([record(actual, actual + random.normal(0, 0.5, 60))], 30)
    spread, ends = evidence.scores["r2"], bound_scores(evidence, "r2")
    assert ends.low < spread.value < 0 < 0.75 < ends.high < 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", ["rmse", "mae", "mape", "r2"])
def test_a_model_with_huge_predictions_is_worse_and_has_an_interval(metric):
    random = np.random.default_rng(0)
    actual = random.normal(10, 1, 300)
    evidence = gather_folds(
        [record(actual, actual + size * random.normal(size=300)) for size in (0.5, 1e100)], 5
    )
    assert compare_pairs(evidence, metric).columns["verdict"].tolist() == [BETTER]
    assert np.isfinite(bound_scores(evidence, metric).low).all()


def test_the_sums_of_a_pair_are_those_of_its_differences_whatever_the_sizes_of_the_two():
    random = np.random.default_rng(0)
    actual = random.normal(size=50)
    models = [record(actual, actual + size * random.normal(size=50)) for size in (1, 3)]
    spread = gather_folds(models).differences["mae"]
    gaps = (
        np.subtract(*(next(find_influences([own], ["mae"], Scoring(0))).rows for own in models)) / spread.size
    )
    assert [*spread.squares, *spread.fourths] == pytest.approx([(gaps**2).sum(), (gaps**4).sum()])


def test_heavy_tails_raise_the_factor_of_a_score():
    random = np.random.default_rng(0)
    factors = []
    for errors in (random.normal(size=1500), random.standard_t(3, 1500)):
        evidence = gather_folds([record(np.full(1500, 10.0), 10 + errors)])
        spread = evidence.scores["rmse"]
        factors += ((estimate_error(evidence, "rmse")[0] / spread.size) ** 2 / spread.squares).tolist()
    assert factors[0] < 1.5
    assert factors[1] == pytest.approx(2.5, rel=0.01)
