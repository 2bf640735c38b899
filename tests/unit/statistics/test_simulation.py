import numpy as np
import pytest

from benchmarks.simulation.experiments import simulate
from benchmarks.simulation.rates import measure_rates
from benchmarks.simulation.scenarios import Scenario
from benchmarks.simulation.scoring import score_parts
from foldwise.evaluation.tasks import Regression
from foldwise.statistics.influence import Scoring


@pytest.mark.parametrize(
    ("scenario", "lead"),
    [
        *(
            (Scenario(split, 300, "centre", 1.5, classes=3), 40)
            for split in ("holdout", "5-fold", "leave one out", "time series")
        ),
        *(
            (Scenario("5-fold", 600, "ridge", 0.5, classes=0, noise="normal", weights=weights), 60)
            for weights in ("", "lognormal")
        ),
    ],
    ids=str,
)
def test_the_simulation_finds_real_gaps_and_few_false_ones(monkeypatch, scenario, lead):
    monkeypatch.setattr("benchmarks.simulation.scenarios.LEAD", lead)
    random = np.random.default_rng(0)
    experiments = [simulate(scenario, (1,), random) for _ in range(20)]
    for metric in ("accuracy", "f1_macro", "roc_auc") if scenario.classes else ("rmse", "mae", "r2"):
        rates = measure_rates(scenario, experiments, 1, metric)
        assert rates.false_winners.mean <= 0.1
        assert rates.coverage.mean >= 0.9
        assert rates.power.mean >= 0.7


@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_simulation_scores_folds_as_the_worker_does(bench_of, classes, spread):
    bench, part = bench_of(np.arange(120) % (classes or 2)), np.arange(120) // 30
    weights = bench.random.lognormal(0, spread, 120)
    if classes:
        scorer, scoring, actual = bench.scorer, bench.scoring, bench.y
        answers = scores = bench.predict(1)["scores"].round(1)
        predicted = scores.argmax(axis=1)
    else:
        scorer, scoring, scores = Regression().scorer(Regression.metric_names), Scoring(0), np.empty((120, 0))
        actual, answers = bench.random.lognormal(size=(2, 120))
        predicted = answers
    folds = [
        scorer.score(*(column[part == at] for column in (actual, predicted, scores, weights)))
        for at in range(4)
    ]
    for metric, found in score_parts(part, actual, answers, weights, scoring).items():
        assert found == pytest.approx([fold.values[metric] for fold in folds]), metric
