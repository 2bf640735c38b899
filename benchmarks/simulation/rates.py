"""Judges simulated experiments with Foldwise's analysis, and counts how often it is wrong."""

from collections import defaultdict
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from benchmarks.simulation.experiments import METRICS, scoring_of
from benchmarks.simulation.scenarios import CLASSES
from foldwise.analysis.bootstrap import bootstrap
from foldwise.analysis.comparisons import compare
from foldwise.analysis.design import MethodInput, design_of
from foldwise.analysis.intervals import intervals_of
from foldwise.catalog.metrics import Counts
from foldwise.evaluation.job import ModelConfig
from foldwise.spec.comparisons import BETTER, WORSE


def rates_of(scenario, experiments):
    """By metric. The true score is what the learner is expected to reach on new rows."""
    truth = {name: np.mean([it.fresh[name] for it in experiments]) for name in METRICS}
    seen = {name: defaultdict(list) for name in METRICS}
    for seed, experiment in enumerate(experiments):
        board = _board(scenario, experiment, seed)
        draws = None if board.design.kind == "folds" else bootstrap(board)
        twins = intervals_of(board, draws)[:2]
        for name in METRICS:
            if board.entries[0].value(name) is None:
                continue
            for low, high, _ in (it[name] for it in twins):
                seen[name]["coverage"].append(low <= truth[name] <= high)
                seen[name]["width"].append(high - low)
            seen[name]["false_winners"].append(_verdict(experiment, board, draws, name, 1) in (BETTER, WORSE))
            third = _verdict(experiment, board, draws, name, 2)
            if "better" in experiment.models:
                seen[name]["power"].append(third == WORSE)
                seen[name]["gap"].append(board.entries[2].value(name) - board.entries[0].value(name))
            elif _equals_baseline(scenario, name):
                seen[name]["false_against_baseline"].append(third in (BETTER, WORSE))
    return {name: {rate: float(np.mean(it)) for rate, it in own.items()} for name, own in seen.items()}


def _equals_baseline(scenario, metric):
    """On noise every model expects an AUC of one half, and the same accuracy if the classes are balanced."""
    return metric == "roc_auc" or (metric == "accuracy" and len(set(CLASSES[scenario.classes])) == 1)


def _board(scenario, experiment, seed):
    scoring, y = scoring_of(scenario), experiment.y
    entries = [_entry(name, fitted, scoring) for name, fitted in experiment.models.items()]
    support, positions = entries[0].counts.actual[0], np.arange(len(y))
    design = design_of(
        experiment.basis, experiment.folds, experiment.trained, support, y, positions, experiment.groups
    )
    return MethodInput(design, scoring, METRICS, METRICS[0], seed, entries, METRICS)


def _entry(name, fitted, scoring):
    size, records = len(scoring.classes), np.concatenate(fitted.repeats)
    confusion = np.bincount(records["actual"] * size + records["predicted"], minlength=size**2)
    counts = Counts.of(confusion.reshape(size, size).astype(float), scoring.positive)
    setup = ModelConfig(kind="dummy" if name == "baseline" else "simulated", settings={}, seed=0)
    return SimpleNamespace(
        name=name,
        config=setup,
        test=fitted.test,
        counts=counts,
        held_out=lambda: fitted.repeats,
        value=lambda metric: fitted.test[metric]["value"] if metric in fitted.test else None,
    )


def _verdict(experiment, board, draws, metric, other):
    """Of "a" against one other model alone, so that no adjustment for more pairs helps."""
    entries = [
        SimpleNamespace(**vars(it), by_fold=experiment.models[it.name].by_fold[metric])
        for it in (board.entries[0], board.entries[other])
    ]
    pair = draws and replace(draws, draws=[draws.draws[0], draws.draws[other]])
    return compare(replace(board, metric=metric, entries=entries), pair).pairs["verdict"][0]
