"""Each held-out row's influence on a score: its repeat's pooled score, less that score without the row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Codes, Floats, Records
from foldwise.catalog.metrics import METRICS, Counts

# What one misplaced row is taken to cost a ranking metric, as a share of its class's weight.
MISPLACED = {"roc_auc": 0.25, "average_precision": 0.5}
# Guessing's own standard error, as a share of the distance between the scores of its two ways.
GUESSWORK = 0.2
_NUMBERS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Scoring:
    """What scoring needs beside the records."""

    classes: int
    positive: int | None = None
    costs: Floats | None = None  # Actual × predicted.

    def span(self, metric: str) -> tuple[float, float]:
        """The least and the most that a metric can be."""
        measure = METRICS[metric]
        if measure.needs_costs and self.costs is not None:
            return 0.0, float(self.costs.max()) or 1.0
        return -np.inf if measure.low is None else measure.low, measure.high or np.inf

    def scale(self, metric: str) -> float:
        """What one wrong row weighs: 1, or in whatever unit costs are, the dearest error."""
        return self.span(metric)[1] if METRICS[metric].needs_costs else 1.0


@dataclass(frozen=True)
class Influence:
    metric: str
    pooled: float  # The mean over the repeats in which it is defined.
    rows: Floats  # Of each record of each repeat; 0 where the score is undefined without it.
    floor: float  # The least variance: that of a few rows turning out otherwise.
    paired_floor: float  # Its part in the floor of a difference.
    guesswork: float = 0.0  # The variance to add if the labels are no better than guesses.


def find_influences(
    repeats: Sequence[Records], metrics: Sequence[str], scoring: Scoring
) -> Iterator[Influence]:
    """Yield the influences on one metric at a time, so that memory does not grow with their number."""
    means = [name for name in metrics if is_mean_loss(name)]
    yield from (_influence_mean(repeats, name, scoring) for name in means)
    if counted := [name for name in metrics if METRICS[name].needs == "counts" and name not in means]:
        yield from _influence_counts(repeats, counted, scoring)
    if ranked := [name for name in metrics if METRICS[name].needs == "ranking"]:
        yield from _influence_ranks(repeats, ranked, scoring)


def is_mean_loss(metric: str) -> bool:
    return METRICS[metric].needs == "probabilities" or METRICS[metric].needs_costs


def _influence_mean(repeats: Sequence[Records], metric: str, scoring: Scoring) -> Influence:
    costs, losses = scoring.costs if METRICS[metric].needs_costs else None, []
    for part in repeats:
        actual, compute = part["actual"], METRICS[metric].compute
        losses.append(compute(actual, part["scores"]) if costs is None else costs[actual, part["predicted"]])
    means = [loss.mean() for loss in losses]
    rows = [(loss - mean) / max(len(loss) - 1, 1) for loss, mean in zip(losses, means, strict=True)]
    pooled, guesswork = _average(means), 0.0
    if costs is not None and any(np.ptp(part["predicted"]) for part in repeats):
        shares = np.bincount(repeats[0]["actual"], minlength=scoring.classes) / len(repeats[0])
        always = shares @ costs
        guesswork = _measure_guesswork(pooled, float(always @ shares), always[shares.argmax()])
    floor = 2 * (scoring.scale(metric) / len(repeats[0])) ** 2
    return Influence(metric, pooled, np.concatenate(rows), floor, floor, guesswork)


def _measure_guesswork(pooled: float, at_random: float, always_largest: float) -> float:
    """How often a model of noise names each class is set by its training rows, which no test row shows."""
    return (pooled - at_random) ** 2 + (GUESSWORK * (at_random - always_largest)) ** 2


def _influence_counts(
    repeats: Sequence[Records], metrics: Sequence[str], scoring: Scoring
) -> Iterator[Influence]:
    """Rows in one cell of the confusion matrix have one influence, so each cell is scored once."""
    size, count = scoring.classes, len(repeats)
    keys = [(np.intp(at * size) + own["actual"]) * size + own["predicted"] for at, own in enumerate(repeats)]
    cells, cell, rows = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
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
    # Each tally as it is; each cell less a row; then, for the floor, one more error and two more hits by class.
    changes: list[tuple[Codes | int, ...]] = [
        (np.arange(count + 4), 0, 0, 0),
        (repeat, actual, predicted, -1),
        (mean, present, mistaken, 1),
        (perfect, present, mistaken, 1),
        (mean, present, present, 2),
    ]
    lines = np.hstack([np.broadcast_arrays(*change) for change in changes])
    scores = _score_changed(tallies, lines, metrics, scoring)
    effects = np.nan_to_num(scores[:, lines[0]] - scores)[:, count + 4 :]
    added = effects[:, len(cells) :].reshape(len(metrics), 3, -1) ** 2
    own = np.sort(added.max(axis=1))[:, -2:].sum(axis=1)
    # Hits take the precision of a model that flags nothing from 0 to 1. Uncapped, no model could beat it.
    added[:, 2] = np.minimum(added[:, 2], 1 / 2 / support[present])
    paired = np.sort(added.max(axis=1))[:, -2:].sum(axis=1)
    varies = np.count_nonzero(tallies[2, :count], axis=1).max() > 1
    for name, score, effect, floor, paired_floor in zip(metrics, scores, effects, own, paired, strict=True):
        pooled = _average(score[:count].tolist())
        guesswork = _measure_guesswork(pooled, score[at_random], score[always_largest]) if varies else 0.0
        yield Influence(name, pooled, effect[cell], floor, paired_floor, guesswork)


def _score_changed(tallies: Floats, lines: Codes, metrics: Sequence[str], scoring: Scoring) -> Floats:
    """Metrics × lines. A line names a tally, an actual and a predicted class, and how many such rows to add."""
    scores, step = [], max(_NUMBERS_AT_ONCE // scoring.classes, 1)
    for start in range(0, lines.shape[1], step):
        tally, actual, predicted, added = lines[:, start : start + step]
        changed, line = tallies[:, tally], np.arange(len(tally))
        changed[0, line, actual] += added * (actual == predicted)
        changed[1, line, actual] += added
        changed[2, line, predicted] += added
        counts = Counts(changed[0], changed[1], changed[2], scoring.positive)
        with np.errstate(divide="ignore", invalid="ignore"):
            scores.append([METRICS[name].compute(counts) for name in metrics])
    return np.hstack(scores)


def _influence_ranks(
    repeats: Sequence[Records], metrics: Sequence[str], scoring: Scoring
) -> Iterator[Influence]:
    """Each class against the rest, then their mean; with two classes, the positive one alone."""
    pooled, weight = np.zeros((len(metrics), len(repeats))), 0.0
    rows = [np.zeros((len(metrics), len(part))) for part in repeats]
    for at, part in enumerate(repeats):
        present, support = np.unique(part["actual"], return_counts=True)
        if len(present) < 2:
            pooled[:, at] = np.nan
            continue
        ranked = present.tolist() if scoring.positive is None else [scoring.positive]
        weight += ((1 / len(ranked) / np.sort(support)[:2]) ** 2).sum() / len(repeats)
        for code in ranked:
            # Rows that are alike in score and in being of the class have one influence.
            steps, step = np.unique(-part["scores"][:, code], return_inverse=True)
            cell = step + len(steps) * (part["actual"] == code)
            others, members = np.bincount(cell, minlength=2 * len(steps)).reshape(2, -1).astype(np.float64)
            for line, name in enumerate(metrics):
                score, effects = _BY_STEP[name](others, members)
                pooled[line, at] += score / len(ranked)
                rows[at][line] += (effects / len(ranked))[cell]
    for name, scores, influences in zip(metrics, pooled.tolist(), np.hstack(rows), strict=True):
        floor = weight * MISPLACED[name] ** 2
        yield Influence(name, _average(scores), influences, floor, floor)


def _influence_roc_auc(others: Floats, members: Floats) -> tuple[float, Floats]:
    """From the rows at each score, highest first: the AUC, and the influences of the others, then the members."""
    positives, negatives = members.sum(), others.sum()
    # DeLong's placements.
    placed = (members.cumsum() - members / 2) / positives, 1 - (others.cumsum() - others / 2) / negatives
    score = members @ placed[1] / positives
    return score, ((np.array(placed) - score) / np.maximum([[negatives - 1], [positives - 1]], 1)).ravel()


def _influence_average_precision(others: Floats, members: Floats) -> tuple[float, Floats]:
    """As for ROC AUC. Leaving a row out changes the precision at its score and at all below."""
    hits, flagged = members.cumsum(), (members + others).cumsum()
    precision, positives = hits / flagged, hits[-1]
    changed, total = np.array([hits, hits - 1]) / np.maximum(flagged - 1, 1), members @ precision
    no_other, no_member = total + (members * (changed - precision))[:, ::-1].cumsum(axis=1)[:, ::-1]
    score = total / positives
    of_member = score - (no_member - changed[1]) / (positives - 1) if positives > 1 else 0 * hits
    return score, np.concatenate([score - no_other / positives, of_member])


_BY_STEP = {"roc_auc": _influence_roc_auc, "average_precision": _influence_average_precision}


def _average(scores: Sequence[float]) -> float:
    defined = [score for score in scores if not np.isnan(score)]
    return sum(defined) / len(defined) if defined else np.nan
