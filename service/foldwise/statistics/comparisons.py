"""Compares each pair of models on a metric, and gives the verdicts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from foldwise.arrays import Floats, Records
from foldwise.catalog.metrics import METRICS, ratio
from foldwise.spec.comparisons import BETTER, EQUIVALENT, PAIR, UNCLEAR, WORSE, Doubt
from foldwise.statistics.errors import beats_chance, estimate_error
from foldwise.statistics.evidence import Evidence
from foldwise.statistics.influence import Scoring
from foldwise.statistics.significance import ALPHA, holm

# A difference smaller than this is of no practical interest. For a regression's error, it is a share of the error.
NEGLIGIBLE = 0.01
SURE = 0.95


@dataclass(frozen=True)
class Comparisons:
    method: str
    # The fields of spec.comparisons.PAIR. NaN is null.
    columns: dict[str, NDArray[Any]]

    def pack(self) -> Records:
        pairs = np.zeros(len(self.columns["model"]), PAIR)
        for name, column in self.columns.items():
            pairs[name] = column
        return pairs

    def count_contenders(self, leader: int, baseline: int | None = None) -> int:
        """Count the leader and the other models that it is not shown to beat."""
        model, other, verdict = (self.columns[name] for name in ("model", "other", "verdict"))
        close = (model == leader) & (verdict != BETTER) | (other == leader) & (verdict != WORSE)
        return 1 + int(np.count_nonzero(close & (model != baseline) & (other != baseline)))


def compare_pairs(evidence: Evidence, metric: str, by_fold: Floats | None = None) -> Comparisons:
    """Compare the pairs of models that have a value. `by_fold` is models × folds, with NaN for null."""
    sign, (least, most) = METRICS[metric].sign, evidence.scoring.span(metric)
    model, other = evidence.pairs
    values, rounding = evidence.scores[metric].value, evidence.rounding(metric)
    difference = _drop_noise(evidence.differences[metric].value, rounding)
    (error, freedom), skilled = estimate_error(evidence, metric, paired=True), beats_chance(evidence, metric)
    statistic, margin = ratio(difference, error), error * special.stdtrit(freedom, 1 - ALPHA / 2)
    p_value = 2 * special.stdtr(freedom, -abs(statistic))
    negligible = find_negligible(evidence, metric, np.maximum(values[model], values[other]))
    better = special.stdtr(freedom, ratio(sign * difference - negligible, error, -np.inf))
    worse = special.stdtr(freedom, ratio(-sign * difference - negligible, error, -np.inf))
    p_adjusted, p_equivalent = holm(p_value), np.maximum(1 - better - worse, 0)
    significant, equivalent = p_adjusted < ALPHA, p_equivalent >= SURE
    wins, leads = significant & (skilled[model] | skilled[other]), sign * difference > 0
    doubts = [np.isnan(p_value), significant & equivalent, significant & ~wins]
    columns = {
        "model": model,
        "other": other,
        "difference": difference,
        "low": np.maximum(difference - margin, least - most),
        "high": np.minimum(difference + margin, most - least),
        "statistic": statistic,
        "p_value": p_value,
        "p_adjusted": p_adjusted,
        "p_better": better,
        "p_equivalent": p_equivalent,
        "p_worse": worse,
        "verdict": np.select([equivalent, wins & leads, wins], [EQUIVALENT, BETTER, WORSE], UNCLEAR),
        "doubt": np.select(doubts, [Doubt.UNTESTABLE, Doubt.TOO_SMALL, Doubt.BOTH_GUESS]),
    }
    columns["folds_won"], columns["corrected_t_p"] = np.full((2, len(model)), np.nan)
    if by_fold is not None and by_fold.shape[1] > 1 and len(model):
        # A model at a time, since pairs × folds could fill the memory.
        gaps = (
            _drop_noise(sign * (by_fold[at] - by_fold[other[model == at]]), rounding)
            for at in np.unique(model)
        )
        by_model = [(_count_wins(gap), corrected_t_p(gap, evidence.layout.ratio, rounding)) for gap in gaps]
        columns["folds_won"], columns["corrected_t_p"] = np.hstack(by_model)
    scored = {name: line[~np.isnan(difference)] for name, line in columns.items()}
    return Comparisons(f"paired_{evidence.layout.unit}_jackknife", scored)


def _count_wins(leads: Floats) -> Floats:
    """Count the leads in each line of folds. It is NaN where no fold has both scores, as no single row has an AUC."""
    return np.where(np.isnan(leads).all(axis=1), np.nan, (leads > 0).sum(axis=1))


def find_negligible(evidence: Evidence, metric: str, scores: Floats) -> Floats:
    """Give the largest difference of no interest beside each of some scores."""
    if is_error_size(metric):
        return np.maximum(NEGLIGIBLE * scores, evidence.rounding(metric))
    return np.full(len(scores), find_fixed_margin(evidence.scoring, metric))


def find_fixed_margin(scoring: Scoring, metric: str) -> float:
    """Give the same for a metric that is no error's size. It is less for costs that are all below 1."""
    return NEGLIGIBLE * min(scoring.scale(metric), 1.0)


def is_error_size(metric: str) -> bool:
    """Tell whether a metric is the size of a regression's errors, of which only ratios have a meaning everywhere."""
    return METRICS[metric].needs == "errors" and METRICS[metric].direction == "lower"


def corrected_t_p(differences: Floats, test_to_train: float | None, rounding: float = 0.0) -> Floats:
    """Nadeau and Bengio's two-sided p-value for each line of folds, leaving out NaN."""
    if test_to_train is None:
        return np.full(len(differences), np.nan)
    folds = (~np.isnan(differences)).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        mean = _drop_noise(np.nansum(differences, axis=1) / folds, rounding)
        variance = np.nansum((differences - mean[:, None]) ** 2, axis=1) / (folds - 1)
        t = np.where(mean == 0, 0.0, mean / np.sqrt(variance * (1 / folds + test_to_train)))
    return 2 * special.stdtr(folds - 1, -np.abs(t))


def _drop_noise(differences: Floats, rounding: float) -> Floats:
    return np.where(np.abs(differences) < rounding, 0.0, differences)
