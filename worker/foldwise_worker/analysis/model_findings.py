"""The findings that need a board's results. Each is one function, listed at the end."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.catalog.learners import LEARNERS
from foldwise.catalog.metrics import METRICS, recall
from foldwise.refusal import quote
from foldwise.spec.findings import Finding, Severity, percent
from foldwise_worker.analysis.board import Board, Entry, is_share_of_rows
from foldwise_worker.analysis.chance import beats_chance
from foldwise_worker.analysis.grid_edges import edges_of
from foldwise_worker.analysis.judging import Judged
from foldwise_worker.analysis.wording import figure, named

_LARGE_GAP = 0.1
_GOOD_ACCURACY = 0.7
_FLATTERY = 0.15
# With fewer test rows than this, never predicting a class may be chance.
_FEWEST_TO_IGNORE = 3


def _about(
    board: Board, entry: Entry, code: str, severity: Severity, message: str, **evidence: Any
) -> Finding:
    return Finding(
        dataset=board.dataset,
        split=board.split,
        model=entry.name,
        code=code,
        severity=severity,
        message=message,
        evidence=evidence,
    )


def no_better_than_baseline(judged: Judged, place: int) -> Iterator[Finding]:
    board, entry = judged.board, judged.board.entries[place]
    if board.baseline is None or (verdict := judged.verdict(place, board.baseline)) == "better":
        return
    score, floor = board.scores[place], board.scores[board.baseline]
    leads = board.sign * (score - floor) > 0 and verdict == "unclear"
    none_does = place == board.ranked[0] and all(
        judged.verdict(it, board.baseline) != "better" for it in board.ranked
    )
    severity: Severity = "critical" if none_does else "warning"
    if not leads:
        advice = "Try other features, models or parameters before you use it."
    elif not beats_chance(board, entry, board.measure.needs):
        advice = "Guessing at random could give such a lead. Test on more rows, or try other features."
    elif judged.stands_clear(place, board.baseline):
        severity = "info"
        advice = "Their intervals lie apart, so the lead is likely real. To test it, use more folds or fewer models."
    else:
        advice = (
            "Its lead may be real, but these rows cannot show it. Test on more rows, or compare fewer models."
        )
    yield _about(
        board,
        entry,
        "no_better_than_baseline",
        severity,
        f"{quote(entry.name)} is not shown to beat the baseline, with {board.metric} {figure(score)} against "
        f"{figure(floor)}. {advice}",
        metric=board.metric,
        value=score,
        baseline=floor,
        verdict=verdict,
    )


def accuracy_misleads(judged: Judged, place: int) -> Iterator[Finding]:
    board, entry = judged.board, judged.board.entries[place]
    counts = entry.counts
    accuracy, balanced = (float(METRICS[it].compute(counts)[0]) for it in ("accuracy", "balanced_accuracy"))
    largest = int(counts.actual[0].argmax())
    share = float(counts.actual[0, largest] / counts.rows[0])
    # Guessing the largest class must explain most of the accuracy.
    if accuracy < _GOOD_ACCURACY or accuracy - balanced < _FLATTERY or share < _GOOD_ACCURACY * accuracy:
        return
    weakest = int(recall(counts, np.inf)[0].argmin())
    labels = board.task.classes
    yield _about(
        board,
        entry,
        "accuracy_misleads",
        "warning" if is_share_of_rows(board.metric) else "info",
        f"The accuracy of {quote(entry.name)}, {figure(accuracy)}, leans on {quote(labels[largest])}, which is "
        f"{percent(share)} of the test rows; it finds {percent(recall(counts)[0, weakest])} of "
        f"{quote(labels[weakest])}. Quote its balanced_accuracy, {figure(balanced)}, or f1_macro.",
        accuracy=accuracy,
        balanced_accuracy=balanced,
        largest_class=labels[largest],
        share=share,
    )


def class_never_predicted(judged: Judged, place: int) -> Iterator[Finding]:
    board, entry = judged.board, judged.board.entries[place]
    tested = board.design.tested.round()
    never = np.flatnonzero((entry.counts.predicted[0] == 0) & (tested > 0))
    if not len(never):
        return
    ignored = {board.task.classes[code]: int(tested[code]) for code in never}
    weighs = "class_weight" in LEARNERS[entry.config.kind].params and not entry.config.settings.get(
        "class_weight"
    )
    remedy = 'Set class_weight to "balanced"' if weighs else "Try another model"
    yield _about(
        board,
        entry,
        "class_never_predicted",
        "warning" if sum(ignored.values()) >= _FEWEST_TO_IGNORE else "info",
        f"{quote(entry.name)} never predicts {named(list(ignored))} ({sum(ignored.values()):,} of the test rows). "
        f"{remedy}, add such rows, or merge classes with `labels`.",
        classes=ignored,
    )


def overfit(judged: Judged, place: int) -> Iterator[Finding]:
    board, entry = judged.board, judged.board.entries[place]
    train, test = entry.train and entry.train[board.metric]["value"], board.scores[place]
    if not isinstance(train, float):
        return
    # A loss with no upper end has no scale but its own.
    gap, scale = board.sign * (train - test), 1.0 if board.measure.high else max(test, 1.0)
    if gap < _LARGE_GAP * scale:
        return
    by_construction = _recalls_its_rows(entry)
    advice = (
        "Each training row is its own nearest neighbour and outvotes the rest, so that training score means "
        "nothing. Go by the test score."
        if by_construction
        else "Go by the test score. A simpler model, stronger regularisation or more rows may raise it."
    )
    yield _about(
        board,
        entry,
        "overfit",
        # The test score stands either way, so the gap is an alarm only in the model that would be chosen.
        "warning" if place == board.ranked[0] and not by_construction else "info",
        f"The {board.metric} of {quote(entry.name)} is {figure(train)} on its training rows and {figure(test)} on "
        f"test rows. {advice}",
        metric=board.metric,
        train=train,
        test=test,
        gap=gap,
        perfect_by_construction=by_construction,
    )


def _recalls_its_rows(entry: Entry) -> bool:
    fitted = [entry.config.settings | dict(params) for params in entry.chosen or [{}]]
    learner = entry.config.learner
    return learner is not None and all(map(learner.recalls_rows, fitted))


def not_converged(judged: Judged, place: int) -> Iterator[Finding]:
    board, entry = judged.board, judged.board.entries[place]
    if not entry.unconverged:
        return
    unscaled = entry.config.settings.get("preprocess.scale") == "none"
    yield _about(
        board,
        entry,
        "not_converged",
        "warning",
        f"{quote(entry.name)} stopped before it converged in {entry.unconverged:,} of {board.design.folds:,} fits, "
        f"so its score may be too low. Raise max_iter{', or scale the columns' if unscaled else ''}.",
        fits=entry.unconverged,
        of=board.design.folds,
    )


def best_at_grid_edge(judged: Judged, place: int) -> Iterator[Finding]:
    board, entry = judged.board, judged.board.entries[place]
    for edge in edges_of(board, place):
        folds = f" in {edge.times:,} of {len(entry.chosen):,} folds" if len(entry.chosen) > 1 else ""
        choice = (
            f"{quote(entry.name)} chose" if edge.tuned else f"The best of the sweep {quote(entry.sweep)} has"
        )
        yield _about(
            board,
            entry,
            "best_at_grid_edge",
            "info",
            f"{choice} {edge.parameter} = {quote(edge.value)}{folds if edge.tuned else ''}, the {edge.end} value "
            "that was tried. A better one may lie beyond it, so extend the range.",
            parameter=edge.parameter,
            value=edge.value,
            end=edge.end,
        )


def chosen_on_test(judged: Judged, place: int) -> Iterator[Finding]:
    board, entry = judged.board, judged.board.entries[place]
    sweep = board.sweeps.get(entry.sweep or "", [])
    if len(sweep) < 2 or sweep[0] != place:
        return
    yield _about(
        board,
        entry,
        "chosen_on_test",
        "warning" if place == board.ranked[0] else "info",
        f"{quote(entry.name)} is the best of {len(sweep):,} swept models by their test scores, so its "
        f"{figure(board.scores[place])} is optimistic. To choose a value and score it fairly, write `tune` in "
        "place of `sweep`.",
        sweep=entry.sweep,
        models=len(sweep),
    )


def model_findings(judged: Judged) -> Iterator[Finding]:
    board = judged.board
    # A dummy is meant to ignore the features, and most classes.
    learners = [it for it in sorted(board.ranked) if board.entries[it].learns]
    for place in sorted(board.ranked):
        yield from no_better_than_baseline(judged, place)
    for check in (
        accuracy_misleads,
        class_never_predicted,
        overfit,
        not_converged,
        chosen_on_test,
        best_at_grid_edge,
    ):
        for place in learners:
            yield from check(judged, place)
