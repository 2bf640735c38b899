"""How often Foldwise was right in one scenario's experiments."""

from dataclasses import dataclass, fields, replace

import numpy as np

from benchmarks.simulation.scenarios import TWINS, Scenario
from foldwise.catalog.metrics import METRICS
from foldwise.spec.comparisons import BETTER, WORSE
from foldwise.statistics.comparisons import compare_pairs
from foldwise.statistics.errors import beats_chance
from foldwise.statistics.evidence import Spread
from foldwise.statistics.intervals import bound_scores

_TWIN_PAIRS = np.triu_indices(TWINS + 1, 1)[1] < TWINS


@dataclass(frozen=True)
class Rate:
    """A mean over experiments, and its Monte Carlo standard error."""

    mean: float
    error: float


@dataclass(frozen=True)
class Rates:
    scenario: Scenario
    repeats: int
    metric: str
    false_winners: Rate  # Some verdict among the twins names a winner.
    coverage: Rate  # Of a twin's interval, for the recipe's mean score on new rows.
    leader: Rate  # The same of the quoted interval of whichever twin leads.
    power: Rate  # The better model is called better than a twin.
    skill: Rate  # A twin is said to beat chance.
    width: float  # Over that of an interval that knew the spread of the score.


def measure_rates(scenario, experiments, repeats, metric):
    truth = np.mean([experiment.fresh[metric] for experiment in experiments])
    evidence = [experiment.evidence[repeats] for experiment in experiments]
    *shares, widths = np.array([_judge(own, metric, truth) for own in evidence]).T
    ideal = 2 * 1.96 * np.std([own.scores[metric].value[:TWINS] for own in evidence])
    rates = (Rate(share.mean(), share.std() / np.sqrt(len(share))) for share in shares)
    return Rates(scenario, repeats, metric, *rates, widths.mean() / ideal)


def _judge(evidence, metric, truth):
    # The twins are judged on a board of their own, since a better model would add pairs for Holm to divide by.
    twins = replace(
        evidence,
        scores={name: _select(spread, slice(TWINS)) for name, spread in evidence.scores.items()},
        differences={metric: _select(evidence.differences[metric], _TWIN_PAIRS)},
        pairs=evidence.pairs[:, _TWIN_PAIRS],
    )
    comparisons, intervals = compare_pairs(twins, metric), bound_scores(twins, metric)
    leader = METRICS[metric].merit(twins.scores[metric].value).argmax()
    quoted = bound_scores(twins, metric, comparisons.count_contenders(leader))
    return (
        np.isin(comparisons.columns["verdict"], (BETTER, WORSE)).any(),
        ((intervals.low <= truth) & (truth <= intervals.high)).mean(),
        quoted.low[leader] <= truth <= quoted.high[leader],
        (compare_pairs(evidence, metric).columns["verdict"][~_TWIN_PAIRS] == WORSE).mean(),
        beats_chance(twins, metric).mean(),
        (intervals.high - intervals.low).mean(),
    )


def _select(spread, chosen):
    return Spread(*(getattr(spread, field.name)[chosen] for field in fields(spread)))
