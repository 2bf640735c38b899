"""Turns the spread of influences into a standard error. benchmarks/simulation measures these constants."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from foldwise.arrays import Floats
from foldwise.catalog.metrics import METRICS, is_share_of_rows, ratio
from foldwise.statistics.design import HeldOutLayout
from foldwise.statistics.error_influence import RANK_COVARIANCE
from foldwise.statistics.evidence import OVERALL_SKILL, Evidence, Spread, find_proof_of_skill
from foldwise.statistics.influence import Scoring
from foldwise.statistics.significance import ALPHA

# Influences show what other test rows would change. These factors allow for other training rows too.
# Each is for a score, for a difference, and for showing that a model beats chance.
FACTORS = {
    "one_part": (1.2, 1.2, 1.0),
    "one_pass": (1.6, 1.85, 2.0),
    "repeats": (1.1, 1.2, 2.0),
    "leave_one_out": (3.0, 5.0, 2.0),
}
# Repeats show how far refitting moves the predictions. Their factor rises by this much of it, up to one pass's.
PER_INSTABILITY = 5
# The least factors, unless there is one test part.
RARE_FACTOR = 2.0  # For a metric of labels, if a class has under RARE of its share in an even split.
RARE = 0.3
GROUP_FACTOR = 2.5  # For a difference, under groups.
ONE_SIDED_FACTOR = 2.5  # For these scores, which a fit's threshold moves most.
ONE_SIDED = ("recall", "specificity", "f1", "f2")
# For a metric of labels but accuracy, times a model's neglect of one of two classes. Its threshold then lies in that
# class's tail, where a slightly different fit finds many more or fewer of its rows.
PER_NEGLECT = 4.0
# The least factor for the score of a regression's error, in any design, is 1 plus this many times its tails. Most
# samples of such errors lack the largest, and so understate both the score and its variance.
PER_TAILS = 15
MOST_FOR_TAILS = {"rmse": 2.5, "mae": 2.0, "median_absolute_error": 2.0, "mape": 2.0}
# A mean over small folds is biased, by about its distance from the pooled score. Beyond this many variances,
# the distance is rather due to fits that differ, which harms the pooled score and not the mean. A regression
# has no such limit, since R² over small folds is biased without one.
MOST_BIAS = 2
# The least degrees of freedom. In a regression one wild row often carries the variance; with two, it would hide even
# a lead of eight standard errors.
LEAST_FREEDOM = 2
LEAST_FREEDOM_OF_REGRESSION = 5  # With MANY_UNITS or more.
MANY_UNITS = 100


def estimate_error(evidence: Evidence, metric: str, paired: bool = False) -> tuple[Floats, Floats]:
    """Give each score's or difference's standard error and degrees of freedom; NaN with under two units."""
    layout, spread = evidence.layout, (evidence.differences if paired else evidence.scores)[metric]
    factor = np.maximum(_choose_factor(spread, layout, paired), find_least_factor(layout, metric, paired))
    if allows_for_neglect(evidence.scoring, layout, metric):
        factor = np.maximum(factor, PER_NEGLECT * spread.neglect)
    if metric in MOST_FOR_TAILS and not paired:
        factor = np.maximum(factor, np.minimum(1 + PER_TAILS * spread.tails, MOST_FOR_TAILS[metric]))
    variance, freedom = _estimate_variance(spread, layout, factor)
    if not evidence.scoring.classes and layout.units >= MANY_UNITS:
        freedom = np.maximum(freedom, LEAST_FREEDOM_OF_REGRESSION)
    bias = ((spread.value - spread.pooled) / spread.size) ** 2
    if evidence.scoring.classes:
        variance += np.minimum(bias, MOST_BIAS * variance)
    elif paired:
        # A regression's score has no need of it, since its interval reaches around both.
        variance += bias
    if not paired:
        variance += np.where(beats_chance(evidence, metric), 0, np.nan_to_num(spread.guesswork))
    return np.sqrt(variance) * spread.size, freedom


def _choose_factor(spread: Spread, layout: HeldOutLayout, paired: bool) -> Floats | float:
    factor, most = FACTORS[layout.scheme][paired], FACTORS["one_pass"][paired]
    if layout.scheme != "repeats" or layout.tests == 1:
        return most if layout.scheme == "repeats" else factor
    # One less the correlation of a unit's influences in two repeats.
    alike = ratio(spread.shared, spread.squares * layout.tests / layout.repeats, 1.0)
    instability = np.maximum(1 - alike, 0) * layout.tests / (layout.tests - 1)
    return np.minimum(factor + PER_INSTABILITY * instability, most)


def find_least_factor(layout: HeldOutLayout, metric: str, paired: bool) -> float:
    if layout.scheme == "one_part":
        return 0.0
    rare = METRICS[metric].needs == "counts" and layout.rarest < RARE
    other = GROUP_FACTOR * (layout.unit == "group") if paired else ONE_SIDED_FACTOR * (metric in ONE_SIDED)
    return max(RARE_FACTOR * rare, other)


def allows_for_neglect(scoring: Scoring, layout: HeldOutLayout, metric: str) -> bool:
    is_moved_by_threshold = METRICS[metric].needs == "counts" and not is_share_of_rows(metric)
    return is_moved_by_threshold and scoring.classes == 2 and layout.scheme != "one_part"


def widens_for_leader(scoring: Scoring, layout: HeldOutLayout, metric: str) -> bool:
    """Whether the worse end of the leader's interval moves out with the leader's neglect of a class."""
    return metric in ONE_SIDED and allows_for_neglect(scoring, layout, metric)


def _estimate_variance(
    spread: Spread, layout: HeldOutLayout, factor: Floats | float
) -> tuple[Floats, Floats]:
    """Give the variance, in the spread's size, and Satterthwaite's degrees of freedom: few if few units carry it."""
    units = layout.units if layout.units > 1 else np.nan
    factor = factor * layout.tests / layout.repeats * units / (units - 1)
    variance = np.maximum(factor * spread.squares, spread.floor * layout.clustering**2)
    unevenness = np.maximum(spread.fourths - spread.squares**2 / units, 0)
    freedom = ratio(2 * (variance / factor) ** 2, unevenness, np.inf)
    return variance, np.minimum(np.maximum(freedom, LEAST_FREEDOM), units - 1)


def beats_chance(evidence: Evidence, metric: str) -> NDArray[np.bool_]:
    """Whether each model is shown to do better than guessing, if the metric asks for proof of that."""
    layout, proof = evidence.layout, find_proof_of_skill(metric)
    if proof is None or (evidence.scoring.classes and layout.classes < 2):
        return np.ones(evidence.scores[metric].value.shape, dtype=bool)
    spread, chance = (
        evidence.scores[proof],
        {"roc_auc": 0.5, RANK_COVARIANCE: 0.0}.get(proof, 1 / layout.classes),
    )
    variance, freedom = _estimate_variance(spread, layout, FACTORS[layout.scheme][2])
    return (spread.pooled - chance) / spread.size > np.sqrt(variance) * special.stdtrit(
        freedom, 1 - ALPHA / 2
    )


def has_overall_skill(evidence: Evidence) -> NDArray[np.bool_]:
    """Whether each model's labels agree with three or more classes beyond chance, allowing for the number of models."""
    layout, spread = evidence.layout, evidence.scores[OVERALL_SKILL]
    if evidence.scoring.classes <= 2:
        return np.zeros(spread.value.shape, dtype=bool)
    variance, freedom = _estimate_variance(spread, layout, FACTORS[layout.scheme][2])
    return spread.pooled > np.sqrt(variance) * special.stdtrit(freedom, 1 - ALPHA / 2 / len(spread.value))
