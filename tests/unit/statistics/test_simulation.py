import numpy as np
import pytest

from benchmarks.simulation.experiments import simulate
from benchmarks.simulation.rates import measure_rates
from benchmarks.simulation.scenarios import Scenario
from benchmarks.simulation.scoring import score_parts


@pytest.mark.parametrize("split", ["holdout", "5-fold", "leave one out", "time series"])
def test_the_simulation_finds_real_gaps_and_few_false_ones(monkeypatch, split):
    monkeypatch.setattr("benchmarks.simulation.scenarios.LEAD", 40)
    scenario, random = Scenario(split, 300, "centre", 1.5, classes=3), np.random.default_rng(0)
    experiments = [simulate(scenario, (1,), random) for _ in range(20)]
    for metric in ("accuracy", "f1_macro", "roc_auc"):
        rates = measure_rates(scenario, experiments, 1, metric)
        assert rates.false_winners.mean <= 0.1
        assert rates.coverage.mean >= 0.9
        assert rates.power.mean >= 0.7


@pytest.mark.parametrize("classes", [2, 3])
def test_the_simulation_scores_folds_as_the_worker_does(bench_of, classes):
    bench, part = bench_of(np.arange(120) % classes), np.arange(120) // 30
    records = bench.record(bench.predict(1)["scores"].round(1))
    for metric, scores in score_parts(part, bench.y, records["scores"], np.ones(120), bench.scoring).items():
        assert scores == pytest.approx([bench.score(fold)[metric] for fold in np.split(records, 4)]), metric
