"""The scores of a model fitted on growing shares of a training part."""

from dataclasses import replace
from typing import Any

from foldwise.planning.folds import Fold
from foldwise.spec.diagnostics import LEARNING_SHARES
from foldwise_worker.diagnostics.subject import Piece, Subject
from foldwise_worker.engine.fitting import cause_of


def learning_curve(subject: Subject) -> Piece:
    fold, points = subject.fold, []
    for share in LEARNING_SHARES:
        train = subject.training_subset(fold.train, max(1, int(share * len(fold.train))))
        try:
            points.append(_point(subject, replace(fold, train=train)))
        except ValueError as error:
            if share == LEARNING_SHARES[-1]:
                raise
            # Such as fewer rows than neighbours, or one class.
            points.append({"rows": len(train), "test": None, "train": None, "error": cause_of(error)})
            subject.notes.append("Sizes that were too small to fit a model on are left out.")
    if subject.cell.job.tuning:
        subject.notes.append("A tuned model keeps, at every size, what it chose on the whole training part.")
    return Piece({"points": points})


def _point(subject: Subject, fold: Fold) -> dict[str, Any]:
    part, y = subject.prepare(subject.recipe.preparation, fold), subject.rows.y
    predict = subject.fit(part.x_fit, part.y_fit)
    test, train = predict(part.x["test"]), predict(part.x["train"])
    return {
        "rows": len(fold.train),
        "test": subject.score(y[fold.test], test.predicted, test.scores),
        "train": subject.score(y[fold.train], train.predicted, train.scores),
    }
