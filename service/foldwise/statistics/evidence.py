"""Reduces the models' held-out records to the few sums that intervals and verdicts need."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Codes, Floats, Records
from foldwise.catalog.metrics import METRICS
from foldwise.statistics.class_influence import find_class_influences, measure_neglect
from foldwise.statistics.design import Design, HeldOutLayout, lay_out
from foldwise.statistics.error_influence import RANK_COVARIANCE, find_error_influences, measure_tails
from foldwise.statistics.influence import Influence, Scoring

# It counts rows and not classes, so a tiny class cannot hide the skill on the others.
OVERALL_SKILL = "mcc"
# Scores that are closer than this, or than this share of the target's size, differ by rounding alone.
_ROUNDING = 1e-13


@dataclass(frozen=True)
class HeldOutModel:
    """A model's test scores and predictions. All models were tested on the same rows in the same order."""

    values: Mapping[str, float | None]  # Each of these metrics gets an interval around its value.
    # Gives each repeat's records. A call, so that only one model's are in memory at a time.
    held_out: Callable[[], Sequence[Records]]


@dataclass(frozen=True)
class Spread:
    """The sums behind each model's score, or each pair's difference. NaN where the score is undefined."""

    value: Floats
    pooled: Floats
    size: Floats  # The unit of the floor, the guesswork and the sums below.
    floor: Floats
    guesswork: Floats
    squares: Floats  # The sum of the units' squared influences; the mean over repeats.
    fourths: Floats  # The same of their fourth powers.
    shared: Floats  # The sum of the squares of each unit's mean influence over the repeats.
    # Signs that the training rows matter more than usual. A pair has the larger of its models'.
    neglect: Floats  # Of two classes.
    tails: Floats  # Of a regression's errors.


@dataclass(frozen=True)
class Evidence:
    scoring: Scoring
    layout: HeldOutLayout
    scores: dict[str, Spread]  # By metric, with the proofs of skill.
    differences: dict[str, Spread]  # By compared metric.
    pairs: Codes  # The two models of each difference, as 2 × pairs.

    def rounding(self, metric: str) -> float:
        """The largest difference between two scores that rounding alone can make."""
        return _ROUNDING * (self.layout.target_size if METRICS[metric].in_target_units else 1.0)


def find_proof_of_skill(metric: str) -> str | None:
    """Name the score that tells whether a model does better than guessing.

    A metric needs none if no guess can beat the baseline on it.
    """
    if metric in ("mape", "median_absolute_error"):
        return RANK_COVARIANCE
    return {"counts": "balanced_accuracy", "ranking": "roc_auc"}.get(METRICS[metric].needs)


def find_influences(
    repeats: Sequence[Records], metrics: Sequence[str], scoring: Scoring
) -> Iterator[Influence]:
    if scoring.classes:
        return find_class_influences(repeats, metrics, scoring)
    return find_error_influences(repeats, metrics)


def gather(
    models: Sequence[HeldOutModel],
    scoring: Scoring,
    design: Design,
    compared: Sequence[str],
    pairs: Codes | None = None,
) -> Evidence:
    """Reads each model's records once. `compared` names the metrics on which `pairs`, by default all, are compared."""
    pairs = np.array(np.triu_indices(len(models), 1)) if pairs is None else pairs
    repeats = models[0].held_out()
    layout, places = lay_out(design, repeats)
    shape = layout.repeats, layout.units
    names = {*compared, OVERALL_SKILL}.union(*(model.values for model in models))
    names |= {find_proof_of_skill(name) or name for name in names}
    sums = {name: np.full((10, len(models)), np.nan) for name in sorted(names)}
    kept = {name: np.zeros((len(models), *shape)) for name in compared}
    floors = {name: np.zeros(len(models)) for name in compared}
    for at, model in enumerate(models):
        values = {name: value for name, value in model.values.items() if value is not None}
        proofs = [find_proof_of_skill(name) or name for name in values]
        proofs += [OVERALL_SKILL] if scoring.classes > 2 else []
        repeats = model.held_out() if at else repeats
        neglect = measure_neglect(repeats[0]) if scoring.classes == 2 else 0.0
        tails = 0.0 if scoring.classes else measure_tails(repeats[0])
        for found in find_influences(repeats, sorted({*values, *proofs}), scoring):
            units = np.bincount(places, found.rows, layout.repeats * layout.units) / found.size
            squares, mean = units * units, units.reshape(shape).sum(axis=0) / layout.repeats
            powers = squares.sum() / layout.repeats, squares @ squares / layout.repeats, mean @ mean
            value = values.get(found.metric, np.nan)
            sums[found.metric][:, at] = (
                value,
                found.pooled,
                found.size,
                found.floor,
                found.guesswork,
                *powers,
                neglect,
                tails,
            )
            if found.metric in kept:
                kept[found.metric][at], floors[found.metric][at] = units.reshape(shape), found.paired_floor
    scores = {name: Spread(*table) for name, table in sums.items()}
    differences = {name: _subtract(scores[name], kept[name], floors[name], pairs) for name in compared}
    return Evidence(scoring, layout, scores, differences, pairs)


def _subtract(scores: Spread, units: Floats, floors: Floats, pairs: Codes) -> Spread:
    """Expands the powers of each pair's difference, so that all pairs take a few matrix products."""
    first, second = pairs

    size = np.maximum(scores.size[first], scores.size[second])
    # What brings each model's influences from its own size to the pair's.
    own, other = scores.size[first] / size, scores.size[second] / size

    def sum_squares(gram: Floats) -> Floats:
        apart = own**2 * gram[first, first] + other**2 * gram[second, second]
        return np.maximum(apart - 2 * own * other * gram[first, second], 0)

    (gram, even, odd), repeats, means = (
        np.zeros((3, len(units), len(units))),
        units.shape[1],
        units.mean(axis=1),
    )
    # A repeat at a time, so that the powers take little memory.
    for lines in units.swapaxes(0, 1):
        squares = lines * lines
        gram += lines @ lines.T
        even += squares @ squares.T
        odd += (squares * lines) @ lines.T
    fourths = (
        own**4 * even[first, first]
        + other**4 * even[second, second]
        + 6 * (own * other) ** 2 * even[first, second]
        - 4 * own * other * (own**2 * odd[first, second] + other**2 * odd[second, first])
    )
    return Spread(
        scores.value[first] - scores.value[second],
        scores.pooled[first] - scores.pooled[second],
        size,
        own**2 * floors[first] + other**2 * floors[second],
        np.zeros(len(first)),
        sum_squares(gram) / repeats,
        fourths / repeats,
        sum_squares(means @ means.T),
        np.maximum(scores.neglect[first], scores.neglect[second]),
        np.maximum(scores.tails[first], scores.tails[second]),
    )
