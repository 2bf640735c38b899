import pytest

from benchmarks.simulation.experiments import simulate
from benchmarks.simulation.rates import rates_of
from benchmarks.simulation.scenarios import Scenario


@pytest.mark.parametrize("split", ["holdout", "5-fold", "leave one out"])
def test_the_simulation_finds_real_gaps_and_few_false_ones(split):
    scenario = Scenario(split, 300, "three", "fair", "linear")
    for rates in rates_of(scenario, [simulate(scenario, seed) for seed in range(20)]).values():
        assert rates["false_winners"] <= 0.1
        assert rates["coverage"] >= 0.9
        assert rates["power"] >= 0.7
