import numpy as np
import pytest

from foldwise.statistics.comparisons import compare_pairs
from foldwise.statistics.design import Design
from foldwise.statistics.evidence import find_influences
from foldwise.statistics.intervals import bound_scores

TEN_FOLD = Design(10, 1 / 9)


def weigh(bench, records, weights):
    weighted = np.zeros(len(records), bench.task.model_copy(update={"is_weighted": True}).record_type)
    for field in records.dtype.names:
        weighted[field] = records[field]
    weighted["weight"] = weights
    return weighted


@pytest.mark.parametrize("classes", [2, 4])
def test_influences_follow_a_brute_force_jackknife_of_the_weighted_scores(bench_of, classes):
    bench = bench_of(np.arange(120) % classes)
    records = weigh(bench, bench.predict(1.5), bench.random.lognormal(0, 0.7, 120))
    whole, without = bench.score(records), [bench.score(np.delete(records, row)) for row in range(120)]
    for found in find_influences([records], bench.metrics, bench.scoring):
        expected = np.array([whole[found.metric] - own[found.metric] for own in without])
        assert found.pooled == pytest.approx(whole[found.metric])
        # Where a metric is not linear in a row's weight, a typical weight stands for it.
        tolerance = (
            1e-9 if found.metric in ("log_loss", "brier", "cost", "roc_auc") and classes == 2 else 0.15
        )
        assert np.linalg.norm(found.rows - expected) <= tolerance * np.linalg.norm(expected), found.metric


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
def test_neither_the_unit_of_the_weights_nor_equal_weights_change_a_number(bench_of, seed):
    bench = bench_of(np.minimum(np.arange([9, 150][seed % 2]) % 7, 1 + seed % 3), seed)
    models = [*(bench.predict(signal) for signal in (0, 1, 3, 50)), bench.record(0 * bench.y)]
    uneven = bench.random.lognormal(size=len(bench.y))

    def judge(weights):
        weighted = models if weights is None else [weigh(bench, model, weights) for model in models]
        return bench.gather(weighted, TEN_FOLD)

    for first, second in ((judge(None), judge(0.1)), (judge(uneven), judge(uneven * 1e-9))):
        for metric in bench.metrics:
            ends, pairs = bound_scores(first, metric), compare_pairs(first, metric).columns
            assert (ends.low < ends.high).all(), metric
            assert bound_scores(second, metric).low == pytest.approx(ends.low, abs=1e-7), metric
            assert compare_pairs(second, metric).columns["high"] == pytest.approx(pairs["high"], abs=1e-7), (
                metric
            )
            assert compare_pairs(second, metric).columns["verdict"].tolist() == pairs["verdict"].tolist()


def test_rows_of_next_to_no_weight_make_no_score_surer(bench_of):
    bench, few = bench_of(np.arange(1000) % 2), bench_of(np.arange(100) % 2)
    records = bench.predict(1.5)
    weighted = bench.gather([weigh(bench, records, np.where(np.arange(1000) < 100, 1, 1e-9))])
    for metric in ("accuracy", "f1_macro", "cost", "roc_auc", "log_loss"):
        expected = bound_scores(few.gather([records[:100]]), metric)
        ends = bound_scores(weighted, metric)
        assert ends.high - ends.low == pytest.approx(expected.high - expected.low, rel=0.03), metric
