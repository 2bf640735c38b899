"""One simulated experiment: Foldwise's own folds and scoring, around the cheap learners."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from benchmarks.simulation import learners
from benchmarks.simulation.scenarios import BLOCK, CLASSES, SPLITS
from foldwise.evaluation.scores import combine
from foldwise.evaluation.splits.folds import choose_basis, make_folds
from foldwise.evaluation.tasks import Classification
from foldwise.spec.splits import KFold, LeaveOneOut

METRICS = ["accuracy", "f1_macro", "roc_auc"]
_FRESH_ROWS = 1000


@dataclass(frozen=True)
class Fitted:
    repeats: list  # Of held-out records.
    test: dict
    by_fold: dict


@dataclass(frozen=True)
class Experiment:
    y: np.ndarray
    groups: np.ndarray | None
    basis: str
    folds: int
    trained: int
    # The twins "a" and "b", then "better", which has the best block, or "baseline" where there is no signal.
    models: dict
    fresh: dict  # What "a" scores on new rows, when fitted on one of the training parts.


class _Rows(SimpleNamespace):
    """What making folds reads of a table."""

    def __len__(self):
        return len(self.y)


def scoring_of(scenario):
    classes = [str(code) for code in range(len(CLASSES[scenario.classes]))]
    return Classification(classes=classes, positive=1 if len(classes) == 2 else None)


def simulate(scenario, seed):
    random = np.random.default_rng(seed)
    x, y, groups = scenario.draw(random)
    scoring = scoring_of(scenario)
    scorer, members = scoring.scorer(METRICS), np.eye(len(scoring.classes))[y]
    rule, folds, basis = _divide(scenario, y, groups, scoring, random)
    trained = np.zeros((len(folds), len(y)))
    for line, fold in zip(trained, folds, strict=True):
        line[fold.train] = 1
    asked = np.concatenate([fold.test for fold in folds])
    fold_of = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    learner = learners.LEARNERS[scenario.learner]

    def fit(learn, block, mask=trained):
        own = x[:, block * BLOCK : (block + 1) * BLOCK]
        records = _records(scoring, asked, y[asked], learn(own, members, mask, own[asked], fold_of))
        return _score(scorer, records, folds, fold_of, basis)

    models = {"a": fit(learner, 0), "b": fit(learner, 1)}
    if scenario.signal != "none":
        models["better"] = fit(learner, 2)
    else:
        on_all_rows = basis == "pooled" and isinstance(rule, KFold | LeaveOneOut)
        models["baseline"] = fit(learners.baseline, 0, np.ones_like(trained) if on_all_rows else trained)
    new_x, new_y, _ = scenario.draw(random, _FRESH_ROWS)
    one_part = trained[[random.integers(len(folds))]]
    scores = learner(x[:, :BLOCK], members, one_part, new_x[:, :BLOCK], np.zeros(_FRESH_ROWS, dtype=int))
    fresh = scorer.score(new_y, scores.argmax(axis=1), scores).values
    return Experiment(y, groups, basis, len(folds), int(trained.sum()), models, fresh)


def _divide(scenario, y, groups, scoring, random):
    rule = SPLITS[scenario.split]
    if hasattr(rule, "seed"):
        rule = rule.model_copy(update={"seed": int(random.integers(2**31))})
    coded = None if groups is None else SimpleNamespace(codes=groups)
    time = np.arange(len(y))
    rows = _Rows(y=y, strata=y, groups=coded, classes=scoring.classes, time=time, moments=time)
    folds = make_folds(rule, rows)
    return rule, list(folds), choose_basis(folds.count_strata(rows)[1])


def _records(scoring, rows, actual, scores):
    records = np.empty(len(rows), scoring.record_type)
    records["row"], records["actual"] = rows, actual
    records["predicted"], records["scores"] = scores.argmax(axis=1), scores
    return records


def _score(scorer, records, folds, fold_of, basis):
    repeat_of = np.array([fold.repeat for fold in folds])[fold_of]
    repeats = [records[repeat_of == repeat] for repeat in range(folds[-1].repeat + 1)]
    if basis == "pooled":
        by_fold, pooled = [], [scorer.score_records(it) for it in repeats]
    else:
        parts = (records[fold_of == position] for position in range(len(folds)))
        by_fold = scorer.finish([scorer.tally(it["actual"], it["predicted"], it["scores"]) for it in parts])
        pooled = []
    return Fitted(
        repeats,
        {name: combine(name, by_fold, pooled, basis) for name in METRICS},
        {name: np.array([it.values[name] for it in by_fold]) for name in METRICS},
    )
