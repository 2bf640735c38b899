"""The scores of a model fitted on growing shares of a training part."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from foldwise.arrays import Codes
from foldwise.catalog.diagnostics import LEARNING_SHARES
from foldwise_worker.diagnostics.context import DiagnosticContext, Piece
from foldwise_worker.engine.fitting import describe_error


def learning_curve(context: DiagnosticContext) -> Piece:
    folds, points = context.split_by_fold(), []
    for share in LEARNING_SHARES:
        trains = [_take_share(fold_context, share) for fold_context in folds]
        point: dict[str, Any] = {"rows": round(fmean(map(len, trains))), "test": None, "train": None}
        try:
            point |= _score_size(folds, trains)
        except (ValueError, IndexError) as error:
            if share == LEARNING_SHARES[-1]:
                raise
            # Such as fewer rows than neighbours, or one class.
            point["error"] = describe_error(error)
            context.notes.append("Sizes that were too small to fit a model on are left out.")
        points.append(point)
    if context.cell.job.search:
        context.notes.append("A tuned model keeps, at every size, what it chose on the whole training part.")
    return Piece({"points": points})


def _take_share(context: DiagnosticContext, share: float) -> Codes:
    return context.training_subset(context.fold.train, max(1, int(share * len(context.fold.train))))


def _score_size(folds: Sequence[DiagnosticContext], trains: Sequence[Codes]) -> dict[str, float | None]:
    """The test and training scores at one size. As in the summary, the first is pooled and the second averaged."""
    held_out, in_training = [], []
    for context, train in zip(folds, trains, strict=True):
        encoded, predict = context.fit_fold(replace(context.fold, train=train))
        held_out.append(predict(encoded.test))
        if (score := context.score([train], [predict(encoded.train)])) is not None:
            in_training.append(score)
    return {
        "test": folds[0].score([context.fold.test for context in folds], held_out),
        "train": fmean(in_training) if in_training else None,
    }
