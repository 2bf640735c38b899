"""The scores of a model fitted on growing shares of a training part."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from foldwise.arrays import Codes
from foldwise.catalog.diagnostics import LEARNING_SHARES
from foldwise_worker.diagnostics.subject import Piece, Subject
from foldwise_worker.engine.fitting import describe_error


def learning_curve(subject: Subject) -> Piece:
    folds, points = subject.each_fold(), []
    for share in LEARNING_SHARES:
        trains = [it.training_subset(it.fold.train, max(1, int(share * len(it.fold.train)))) for it in folds]
        point: dict[str, Any] = {"rows": round(fmean(map(len, trains))), "test": None, "train": None}
        try:
            point |= _scores(folds, trains)
        except (ValueError, IndexError) as error:
            if share == LEARNING_SHARES[-1]:
                raise
            # Such as fewer rows than neighbours, or one class.
            point["error"] = describe_error(error)
            subject.notes.append("Sizes that were too small to fit a model on are left out.")
        points.append(point)
    if subject.cell.job.search:
        subject.notes.append("A tuned model keeps, at every size, what it chose on the whole training part.")
    return Piece({"points": points})


def _scores(folds: Sequence[Subject], trains: Sequence[Codes]) -> dict[str, float | None]:
    """As in the summary, held-out predictions are pooled and training scores are averaged."""
    y, held_out, in_training = folds[0].rows.y, [], []
    for subject, train in zip(folds, trains, strict=True):
        part = subject.prepare(subject.pipeline.steps, replace(subject.fold, train=train))
        predict = subject.fit(part.x_fit, part.y_fit)
        held_out.append(predict(part.x["test"]))
        if (score := subject.score([y[train]], [predict(part.x["train"])])) is not None:
            in_training.append(score)
    return {
        "test": folds[0].score([y[it.fold.test] for it in folds], held_out),
        "train": fmean(in_training) if in_training else None,
    }
