"""Sums the scenarios' rates up, and holds them against the targets."""

from dataclasses import dataclass

import numpy as np

from benchmarks.simulation.rates import Rate
from benchmarks.simulation.scenarios import CORE
from foldwise.statistics.design import choose_repeats

_POWER_METRICS = ("accuracy", "f1_macro", "roc_auc", "rmse", "mae", "r2")
_METRICS_OF_A_TASK = 3
# Those on which a model must be shown to beat chance: one of each kind of proof.
_SKILL_METRICS = ("accuracy", "roc_auc", "mape")


@dataclass(frozen=True)
class Figure:
    name: str
    rate: Rate
    least: float = -np.inf
    most: float = np.inf
    where: str = ""
    is_share: bool = True

    @property
    def excess(self):
        """How far it lies beyond its target; below 0 within."""
        return max(self.least - self.rate.mean, self.rate.mean - self.most)

    def spell(self, number):
        return f"{100 * number:.1f}%" if self.is_share else f"{number:.2f}"


def sum_up(cells):
    """By heading, the figures of the default split and of every design."""
    ten_fold = [cell for cell in cells if cell.scenario.split == "10-fold"]
    default = [cell for cell in ten_fold if cell.repeats == choose_repeats(cell.scenario.rows)]
    noise = [cell for cell in cells if not cell.scenario.signal and cell.metric in _SKILL_METRICS]
    return {
        "10-fold with the default repeats": [
            _find_worst("Most false winners", default, "false_winners", most=0.06),
            _find_worst("Lowest coverage", default, "coverage", least=0.91),
            Figure("Median coverage", _take_median([cell.coverage.mean for cell in default]), 0.95, 0.975),
            _find_worst("Lowest coverage of the leader", default, "leader", least=0.9),
            Figure(
                "Median width ÷ the ideal",
                _take_median([cell.width for cell in default]),
                most=1.2,
                is_share=False,
            ),
            Figure("Mean power", average_power(default), least=0.32),
        ],
        "every design": [
            _find_worst("Most false winners", cells, "false_winners", most=0.07),
            _find_worst("Lowest coverage", cells, "coverage", least=0.9),
            _find_worst("Lowest coverage of the leader", cells, "leader"),
            _find_worst("Noise most often said to beat chance", noise, "skill", most=0.05),
            Figure(
                "Mean power of one 10-fold",
                average_power([cell for cell in ten_fold if cell.repeats == 1]),
                0.25,
            ),
        ],
    }


def _find_worst(name, cells, field, **target):
    worst = (max if "most" in target else min)(cells, key=lambda cell: getattr(cell, field).mean)
    where = f"{worst.scenario}; {worst.metric}; repeats: {worst.repeats}"
    return Figure(name, getattr(worst, field), where=where, **target)


def _take_median(numbers):
    """Its error is that of a median of so many numbers, by the bootstrap."""
    drawn = np.random.default_rng(0).choice(numbers, (1000, len(numbers)))
    return Rate(np.median(numbers), np.median(drawn, axis=1).std())


def average_power(cells):
    """Over the core scenarios. The metrics of one scenario are taken to err together."""
    rates = [cell.power for cell in cells if cell.scenario in CORE and cell.metric in _POWER_METRICS]
    error = np.sqrt(_METRICS_OF_A_TASK * sum(rate.error**2 for rate in rates)) / len(rates)
    return Rate(np.mean([rate.mean for rate in rates]), error)
