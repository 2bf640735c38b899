"""One simulated experiment: data, folds and fits, reduced to the evidence that Foldwise judges."""

from dataclasses import dataclass

import numpy as np

from benchmarks.simulation.learners import LEARNERS
from benchmarks.simulation.scoring import list_metrics, score_parts
from foldwise.evaluation.tasks.task import make_record_type
from foldwise.statistics.design import Design
from foldwise.statistics.evidence import Evidence, HeldOutModel, gather
from foldwise.statistics.influence import Scoring

_FRESH_ROWS = 3000


@dataclass(frozen=True)
class Experiment:
    evidence: dict[int, Evidence]  # By the number of repeats that were used.
    fresh: dict[str, float]  # What one of the first twin's fits scores on new rows.


def simulate(scenario, repeats, random):
    """`repeats` lists the numbers of repeats to judge by; the fewer are the first of the more."""
    x, y, weights = scenario.draw(random, scenario.rows)
    learner, scoring = LEARNERS[scenario.learner], _make_scoring(scenario.classes)
    passes = [_divide(scenario, y, random) for _ in range(max(repeats))]
    train, test = (np.vstack(masks) for masks in zip(*passes, strict=True))
    folds, (fit, row) = len(train) // len(passes), np.nonzero(test)
    # As in Foldwise, a value is the mean over folds unless a test part lacks a class or, in a regression,
    # has under ten rows or groups.
    by_folds = (
        (test @ np.eye(scoring.classes)[y]).all()
        if scoring.classes
        else test.sum(axis=1).min() >= 10 * scenario.group
    )
    part, models, trained = fit if by_folds else fit // folds, [], train * weights
    record_type = make_record_type(y.dtype.str, scoring.classes, bool(scenario.weights))
    for own in x:
        answers, records = learner(own, y, trained, own[row], fit), np.empty(len(row), record_type)
        records["row"], records["actual"] = row, y[row]
        records["predicted"] = answers.argmax(axis=1) if scoring.classes else answers
        if scoring.classes:
            records["scores"] = answers
        if scenario.weights:
            records["weight"] = weights[row]
        ends = np.searchsorted(fit, folds * np.arange(1, len(passes)))
        models.append((score_parts(part, y[row], answers, weights[row], scoring), np.split(records, ends)))

    def gather_first(count):
        parts, order = count * (folds if by_folds else 1), np.arange(len(y))
        groups = order // scenario.group if scenario.group > 1 else None
        times = order if scenario.split == "time series" else None
        first = [
            HeldOutModel({name: line[:parts].mean() for name, line in scored.items()}, held_out[:count].copy)
            for scored, held_out in models
        ]
        design = Design(count * folds, test.sum() / train.sum(), not by_folds, groups, times)
        return gather(first, scoring, design, list_metrics(scoring.classes))

    new_x, new_y, new_weights = scenario.draw(random, _FRESH_ROWS, models=1)
    answers = learner(x[0], y, trained, new_x[0], np.full(_FRESH_ROWS, random.integers(len(train))))
    fresh = score_parts(np.zeros(_FRESH_ROWS, dtype=int), new_y, answers, new_weights, scoring)
    return Experiment(
        {count: gather_first(count) for count in repeats}, {name: fresh[name][0] for name in fresh}
    )


def _make_scoring(classes):
    """Missing the last class costs five times as much as any other error."""
    if not classes:
        return Scoring(0)
    costs = 1 - np.eye(classes)
    costs[-1] *= 5
    return Scoring(classes, 1 if classes == 2 else None, costs)


def _divide(scenario, y, random):
    """One repeat's training and test rows, each as a mask of folds × rows."""
    rows = np.arange(len(y))
    if scenario.split == "time series":
        period, tested = rows * 6 // len(y), np.arange(1, 6)[:, None]
        return period < tested, period == tested
    if scenario.split == "leave one out":
        test = np.eye(len(y), dtype=bool)
        return ~test, test
    # Rows or groups are dealt in the order of their classes, which stratifies them. Numbers are not stratified.
    first = y[:: scenario.group] * bool(scenario.classes)
    place = np.argsort(np.argsort(first + random.random(len(first))))[rows // scenario.group]
    if scenario.split.startswith("holdout"):
        test = (place * 3 % 10 < 3)[None]
    else:
        folds = int(scenario.split.removesuffix("-fold"))
        test = place % folds == np.arange(folds)[:, None]
    return ~test, test
