"""Sentences for a methods paragraph, built from the constants in use."""

from collections.abc import Iterator
from math import isfinite

from foldwise.catalog.metrics import METRICS
from foldwise.statistics import class_influence, error_influence, errors
from foldwise.statistics.comparisons import NEGLIGIBLE, SURE, find_fixed_margin, is_error_size
from foldwise.statistics.design import MOST_UNITS, HeldOutLayout
from foldwise.statistics.evidence import find_proof_of_skill
from foldwise.statistics.influence import Scoring
from foldwise.statistics.rankings import Standings, count_datasets_needed
from foldwise.statistics.significance import ALPHA

_UNITS = {"row": "rows", "group": "groups", "block": "consecutive blocks of time"}


def describe_verdicts(scoring: Scoring, layout: HeldOutLayout, metric: str) -> list[str]:
    """All that was done for the intervals and comparisons of one metric."""
    least, most = scoring.span(metric)
    shape = "Wilson's on the metric's range"
    if not isfinite(most - least):
        shape = f"symmetric on the log scale{'' if isfinite(least) else f' of {most:g} − {metric}'}"
    margin = f"{find_fixed_margin(scoring, metric):g}"
    if is_error_size(metric):
        margin = f"{NEGLIGIBLE:.0%} of the larger {metric}"
    return [
        *_describe_variance(layout, metric),
        *_describe_allowances(scoring, layout, metric),
        *_describe_chance(layout, metric),
        f"A score's {1 - ALPHA:.0%} interval is {shape}, by Student's t with Satterthwaite's degrees of freedom.",
        f"The leader's quoted interval divides the {ALPHA / 2:.1%} beyond its worse end by the number of models "
        "that it was not shown to beat, itself included.",
        "Each pair of models was compared by a two-sided t-test on the differences of their influences, with "
        f"Holm's adjustment over all pairs, at {ALPHA:g}; but a pair is equivalent if {SURE:.0%} of that "
        f"t-distribution lies within ±{margin}.",
    ]


def _describe_variance(layout: HeldOutLayout, metric: str) -> Iterator[str]:
    units = f"{layout.units:,} {'random sets of ' * (layout.units == MOST_UNITS)}{_UNITS[layout.unit]}"
    yield (
        f"Standard errors are by the jackknife: a held-out row's influence is the change in the pooled {metric} "
        "when it is left out. Influences are added up within each of m independent units, and the variance is "
        "the sum of their squares, times m/(m − 1)."
    )
    if metric == "median_absolute_error":
        yield (
            "Since a median's jackknife is inconsistent, a row's influence was that on the share of errors above "
            "the median, times the slope of the errors' quantiles over that share's 95% interval "
            "(Woodruff's method). If errors tie with the median, each half of the interval was taken to rise as "
            "far as the quantiles do on the steeper side of one twice as wide."
        )
    if layout.is_weighted:
        yield "A row's influence carries its weight, and a floor counts Kish's effective rows."
    yield f"The units were {units}."
    if layout.repeats > 1:
        overlap = f", and multiplied by their overlap, {layout.tests / layout.repeats:.3g}"
        yield f"The variance was averaged over the {layout.repeats} repeats{overlap * (layout.tests < layout.repeats)}."
    score, difference = (_describe_factor(layout, metric, paired) for paired in (False, True))
    instability = ", where u is one less the correlation of the influences between repeats"
    yield (
        f"To allow for other training rows, the variance was multiplied by {score} for a score and {difference} "
        f"for a difference{instability * ('u' in score + difference)}."
    )
    shared = "target" if METRICS[metric].task == "regression" else "class"
    together = f", times {layout.clustering**2:.3g} because a group's rows share their {shared}"
    yield (
        f"A score's variance is at least {_describe_floor(metric)}{together * (layout.clustering > 1)}; that of "
        "a difference, at least the sum of two such floors."
    )


def _describe_allowances(scoring: Scoring, layout: HeldOutLayout, metric: str) -> Iterator[str]:
    if errors.allows_for_neglect(scoring, layout, metric):
        yield (
            f"The factor was at least {errors.PER_NEGLECT:g} times the share by which a model's predictions of a "
            "class fall short of its rows, unless it names only one class; a difference took the larger share."
        )
    if errors.widens_for_leader(scoring, layout, metric):
        yield "For the worse end of the leader's quoted interval, the standard error was times 1 plus that share."
    if most := errors.MOST_FOR_TAILS.get(metric):
        yield (
            f"For heavy tails, a score's factor was at least min(1 + {errors.PER_TAILS:g}(rmse / mae − "
            f"{error_influence.NORMAL_TAILS:g} + {error_influence.TAILS_MARGIN:g} / √rows), {most:g})."
        )
    if layout.ratio is not None:
        added = "The squared distance between the mean over folds and the pooled score was added"
        yield (
            f"{added}, up to {errors.MOST_BIAS} times the variance."
            if scoring.classes
            else f"{added} to a difference's variance, and a score's interval spans those around both."
        )


def _describe_factor(layout: HeldOutLayout, metric: str, paired: bool) -> str:
    factor, least = errors.FACTORS[layout.scheme][paired], errors.find_least_factor(layout, metric, paired)
    most = errors.FACTORS["one_pass"][paired]
    if layout.scheme == "repeats" and least < most:
        return f"min({factor:g} + {errors.PER_INSTABILITY:g}u, {most:g})"
    return f"{max(factor, least):g}"


def _describe_floor(metric: str) -> str:
    if METRICS[metric].task == "regression":
        return f"2({metric if is_error_size(metric) else f'(1 − {metric})'} / the rows)²"
    if share := class_influence.MISPLACED.get(metric):
        return f"the sum, over the two rarest classes, of ({share:g} / its rows / the classes ranked)²"
    if class_influence.is_mean_loss(metric):
        return f"2({'the dearest error' if METRICS[metric].needs_costs else 1} / the rows)²"
    return (
        "the sum, over the two classes where it is largest, of the largest squared effect of one more error on "
        "these predictions, of one on perfect predictions, or of two more hits (in a difference, at most 0.5 / "
        "the class's rows)"
    )


def _describe_chance(layout: HeldOutLayout, metric: str) -> Iterator[str]:
    if proof := find_proof_of_skill(metric):
        yield (
            f"A model beats chance if the {1 - ALPHA:.0%} t-interval of its pooled {proof}, with a factor of "
            f"{errors.FACTORS[layout.scheme][2]:g}, lies above chance; of two models that do not, neither wins."
        )
    if METRICS[metric].needs == "counts":
        yield (
            "For a model that does not beat chance, and that names more than one class, the score's variance gained "
            f"(s − r)² + ({class_influence.GUESSWORK:g}(r − a))², where s is its pooled score, r that of guessing at "
            "the classes' shares, and a that of always naming the largest."
        )


def describe_rankings(standings: Standings, metric: str) -> list[str]:
    test = "exact" if standings.exact else "by Iman and Davenport's F"
    sentences = [
        f"The models, without the baseline, were ranked on each of {standings.datasets} datasets.",
        f"Two differ if Friedman's test ({test}) and their two-sided Wilcoxon signed-rank test (exact with "
        f"ties, zeros dropped, and Holm's adjustment over all pairs) both give p < {ALPHA:g}.",
    ]
    if is_error_size(metric):
        sentences.append(
            f"Wilcoxon's test took the logarithm of each {metric}, so that no target's unit matters."
        )
    if standings.datasets < (needed := count_datasets_needed(len(standings.mean_ranks))):
        sentences.append(
            f"There are too few datasets to tell: with {len(standings.mean_ranks)} models, that takes at "
            f"least {needed}."
        )
    return sentences
