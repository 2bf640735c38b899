"""The influences of rows on the metrics of a classification."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats, Records
from foldwise.catalog.metrics import METRICS, Counts, ratio
from foldwise.statistics.influence import (
    Influence,
    Scoring,
    average_defined,
    count_effective_rows,
    jackknife_mean,
    read_weights,
)

# What one misplaced row is taken to cost a ranking metric, as a share of its class's weight.
MISPLACED = {"roc_auc": 0.25, "average_precision": 0.5}
# Guessing's own standard error, as a share of the distance between the scores of its two ways.
GUESSWORK = 0.2
_NUMBERS_AT_ONCE = 2**20


def find_class_influences(
    repeats: Sequence[Records], metrics: Sequence[str], scoring: Scoring
) -> Iterator[Influence]:
    """Yield the influences on one metric at a time, so that memory does not grow with their number."""
    means = [name for name in metrics if is_mean_loss(name)]
    yield from (_influence_mean(repeats, name, scoring) for name in means)
    if counted := [name for name in metrics if METRICS[name].needs == "counts" and name not in means]:
        yield from _influence_counts(repeats, counted, scoring)
    if ranked := [name for name in metrics if METRICS[name].needs == "ranking"]:
        yield from _influence_ranks(repeats, ranked, scoring)


def measure_neglect(records: Records) -> float:
    """Give the share by which the predictions of one of two classes fall short of its rows. A constant has none."""
    weights = read_weights(records)
    actual, predicted = (
        np.bincount(records[side], weights, 2).astype(np.float64) for side in ("actual", "predicted")
    )
    return float(1 - ratio(predicted, actual, 1.0).min()) if predicted.all() else 0.0


def is_mean_loss(metric: str) -> bool:
    return METRICS[metric].needs == "probabilities" or METRICS[metric].needs_costs


def _influence_mean(repeats: Sequence[Records], metric: str, scoring: Scoring) -> Influence:
    costs, losses = scoring.costs if METRICS[metric].needs_costs else None, []
    for part in repeats:
        actual, compute = part["actual"], METRICS[metric].compute
        losses.append(compute(actual, part["scores"]) if costs is None else costs[actual, part["predicted"]])
    weights = [read_weights(part) for part in repeats]
    means, rows = zip(*map(jackknife_mean, losses, weights), strict=True)
    pooled, guesswork = average_defined(means), 0.0
    if costs is not None and any(np.ptp(part["predicted"]) for part in repeats):
        shares = np.bincount(repeats[0]["actual"], weights[0], scoring.classes) / len(repeats[0])
        always = shares @ costs
        guesswork = _measure_guesswork(pooled, float(always @ shares), always[shares.argmax()])
    floor = 2 * (scoring.scale(metric) / count_effective_rows(weights[0])) ** 2
    return Influence(metric, pooled, np.concatenate(rows), floor, floor, guesswork)


def _measure_guesswork(pooled: float, at_random: float, always_largest: float) -> float:
    """How often a model of noise names each class is set by its training rows, which no test row shows."""
    return (pooled - at_random) ** 2 + (GUESSWORK * (at_random - always_largest)) ** 2


def _influence_counts(
    repeats: Sequence[Records], metrics: Sequence[str], scoring: Scoring
) -> Iterator[Influence]:
    """Each cell of the confusion matrix is scored once, without a typical row.

    That row's influence is scaled to the weight of each other row of the cell.
    """
    size, count = scoring.classes, len(repeats)
    keys = [(np.intp(at * size) + own["actual"]) * size + own["predicted"] for at, own in enumerate(repeats)]
    cells, cell = np.unique(np.concatenate(keys), return_inverse=True)
    weights = np.concatenate([read_weights(part) for part in repeats])
    rows, squares = np.bincount(cell, weights), np.bincount(cell, weights**2)
    repeat, actual, predicted = np.unravel_index(cells, (count, size, size))
    # Hits, actual and predicted rows by class: of each repeat, and then of these four.
    mean, perfect, at_random, always_largest = range(count, count + 4)
    tallies = np.zeros((3, count + 4, size))
    np.add.at(tallies[0], (repeat, actual), rows * (actual == predicted))
    np.add.at(tallies[1], (repeat, actual), rows)
    np.add.at(tallies[2], (repeat, predicted), rows)
    tallies[:, mean] = tallies[:, :count].mean(axis=1)
    tallies[:, perfect] = tallies[1:, at_random] = tallies[1, always_largest] = support = tallies[1, mean]
    present, (second, largest) = np.flatnonzero(support), np.argsort(support)[-2:]
    tallies[0, at_random] = support**2 / support.sum()
    tallies[::2, always_largest, largest] = support[largest], support.sum()
    mistaken = np.where(present == largest, second, largest)
    # A typical row is drawn by weight: from a cell, or from a class.
    of_cell, of_class = (
        squares / rows,
        np.bincount(actual, squares)[present] / np.bincount(actual, rows)[present],
    )
    # Each tally as it is; each cell less a row; then, for the floor, one more error and two more hits by class.
    changes: list[tuple[Codes | Floats | int, ...]] = [
        (np.arange(count + 4), 0, 0, 0),
        (repeat, actual, predicted, -of_cell),
        (mean, present, mistaken, of_class),
        (perfect, present, mistaken, of_class),
        (mean, present, present, 2 * of_class),
    ]
    table = np.hstack([np.broadcast_arrays(*change) for change in changes])
    lines = table[:3].astype(np.intp)
    scores = _score_changed(tallies, lines, table[3], metrics, scoring)
    effects = np.nan_to_num(scores[:, lines[0]] - scores)[:, count + 4 :]
    added = effects[:, len(cells) :].reshape(len(metrics), 3, -1) ** 2
    own = np.sort(added.max(axis=1))[:, -2:].sum(axis=1)
    # Hits take the precision of a model that flags nothing from 0 to 1. Uncapped, no model could beat it.
    added[:, 2] = np.minimum(added[:, 2], of_class / 2 / support[present])
    paired = np.sort(added.max(axis=1))[:, -2:].sum(axis=1)
    varies = np.count_nonzero(tallies[2, :count], axis=1).max() > 1
    for name, score, effect, floor, paired_floor in zip(metrics, scores, effects, own, paired, strict=True):
        pooled = average_defined(score[:count].tolist())
        guesswork = _measure_guesswork(pooled, score[at_random], score[always_largest]) if varies else 0.0
        yield Influence(
            name, pooled, (effect[: len(cells)] / of_cell)[cell] * weights, floor, paired_floor, guesswork
        )


def _score_changed(
    tallies: Floats, lines: Codes, amounts: Floats, metrics: Sequence[str], scoring: Scoring
) -> Floats:
    """Metrics × lines. A line names a tally, an actual and a predicted class. Its amount of such rows is added."""
    scores, step = [], max(_NUMBERS_AT_ONCE // scoring.classes, 1)
    for start in range(0, lines.shape[1], step):
        (tally, actual, predicted), added = lines[:, start : start + step], amounts[start : start + step]
        changed, line = tallies[:, tally], np.arange(len(tally))
        changed[0, line, actual] += added * (actual == predicted)
        changed[1, line, actual] += added
        changed[2, line, predicted] += added
        # Taking away the last weight of a class must leave none, and no error of rounding.
        changed[changed < 1e-12 * tallies[:, tally]] = 0
        counts = Counts(changed[0], changed[1], changed[2], scoring.positive)
        with np.errstate(divide="ignore", invalid="ignore"):
            scores.append([METRICS[name].compute(counts) for name in metrics])
    return np.hstack(scores)


def _influence_ranks(
    repeats: Sequence[Records], metrics: Sequence[str], scoring: Scoring
) -> Iterator[Influence]:
    """Each class against the rest, then their mean; with two classes, the positive one alone."""
    pooled, rarity = np.zeros((len(metrics), len(repeats))), 0.0
    rows = [np.zeros((len(metrics), len(part))) for part in repeats]
    for at, part in enumerate(repeats):
        weights = read_weights(part)
        support, squares = np.bincount(part["actual"], weights), np.bincount(part["actual"], weights**2)
        if len(present := np.flatnonzero(support)) < 2:
            pooled[:, at] = np.nan
            continue
        ranked = present.tolist() if scoring.positive is None else [scoring.positive]
        effective_rows = support[present] ** 2 / squares[present]
        rarity += ((1 / len(ranked) / np.sort(effective_rows)[:2]) ** 2).sum() / len(repeats)
        for code in ranked:
            steps = _Steps(part["scores"][:, code], part["actual"] == code, weights)
            for line, name in enumerate(metrics):
                score, influences = _BY_STEP[name](steps)
                pooled[line, at] += score / len(ranked)
                rows[at][line] += influences / len(ranked)
    for name, scores, influences in zip(metrics, pooled.tolist(), np.hstack(rows), strict=True):
        floor = rarity * MISPLACED[name] ** 2
        yield Influence(name, average_defined(scores), influences, floor, floor)


class _Steps:
    """The weight of a class's members, and of the other rows, at each distinct score. The highest comes first."""

    def __init__(self, scores: Floats, is_member: NDArray[np.bool_], weights: Floats) -> None:
        distinct, self.step = np.unique(-scores, return_inverse=True)
        self.is_member, self.weights = is_member, weights
        self.cell = self.step + len(distinct) * is_member
        self.others, self.members = np.bincount(self.cell, weights, 2 * len(distinct)).reshape(2, -1)


def _influence_roc_auc(steps: _Steps) -> tuple[float, Floats]:
    others, members = steps.others, steps.members
    positives, negatives = members.sum(), others.sum()
    # DeLong's placements.
    placed = (members.cumsum() - members / 2) / positives, 1 - (others.cumsum() - others / 2) / negatives
    score = members @ placed[1] / positives
    left = np.where(steps.is_member, positives, negatives) - steps.weights
    return score, (np.concatenate(placed) - score)[steps.cell] * ratio(steps.weights, left)


def _influence_average_precision(steps: _Steps) -> tuple[float, Floats]:
    """Leaving a row out changes the precision at its score and at all below.

    In the denominators of those precisions, it is taken to have the mean weight of the rows that are flagged.
    """
    members = steps.members
    hits, flagged = members.cumsum(), (members + steps.others).cumsum()
    precision, positives = hits / flagged, hits[-1]
    score = members @ precision / positives
    # How far each step's precision moves without one unit of weight: up for another row, down for a member.
    moves = np.array([precision, 1 - precision])
    moves *= ratio(np.ones(len(hits)), flagged - flagged / np.bincount(steps.step).cumsum())
    rise, fall = (members * moves)[:, ::-1].cumsum(axis=1)[:, ::-1]
    own_precision = precision[steps.step] - steps.weights * moves[1, steps.step]
    effects = np.where(steps.is_member, own_precision + fall[steps.step] - score, -rise[steps.step])
    return score, effects * ratio(steps.weights, positives - steps.weights * steps.is_member)


_BY_STEP = {"roc_auc": _influence_roc_auc, "average_precision": _influence_average_precision}
