"""The kind `external`: a column in which another system left its predictions or scores."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.arrays import Codes, Floats
from foldwise.evaluation.candidate import Candidate
from foldwise.evaluation.data.labels import make_label_matcher
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import MISSING, Coded
from foldwise.evaluation.job import ModelConfig
from foldwise.evaluation.splits.folds import FoldList, Folds
from foldwise.evaluation.tasks import AnyTask
from foldwise.evaluation.tasks.regression import predict_numbers
from foldwise.evaluation.tasks.task import Prediction
from foldwise.python_source import Bracketed, Raw, call, column_expression
from foldwise.refusal import quote


@dataclass(frozen=True)
class External(Candidate):
    field: str  # score_column or prediction_column.
    column: str
    are_probabilities: bool

    @classmethod
    def from_config(cls, model: ModelConfig) -> "External":
        [(field, column)] = model.settings.items()
        return cls(field, column, model.scores == "probability")

    @property
    def holds_scores(self) -> bool:
        return self.field == "score_column"

    @property
    def params(self) -> dict[str, Any]:
        return {self.field: self.column}

    def read_numbers(self, rows: Rows) -> Floats:
        """Each row's number, which in a classification is its score of the positive label. NaN stands for a gap."""
        return rows.column(self.column).numbers()

    def read_labels(self, rows: Rows) -> Codes:
        column = rows.column(self.column)
        labels = column.match(_list_spellings(column, rows, in_test_file=False))
        if not rows.is_of_test_file.any():
            return labels
        return np.where(
            rows.is_of_test_file, column.match(_list_spellings(column, rows, in_test_file=True)), labels
        )

    def read_answers(self, rows: Rows, task: AnyTask) -> Prediction:
        """The prediction for every row. Where there are scores, a threshold makes the labels later."""
        if not task.classes:
            return predict_numbers(self.read_numbers(rows))
        scores = np.full((len(rows), len(task.classes)), np.nan)
        if not self.holds_scores or task.positive is None:
            return Prediction(self.read_labels(rows), scores)
        given = scores[:, task.positive] = self.read_numbers(rows)
        scores[:, 1 - task.positive] = 1 - given if self.are_probabilities else -given
        return Prediction(scores.argmax(axis=1), scores)

    def keep_answered(self, folds: Folds, rows: Rows) -> Folds:
        """The inner folds without the rows that have no score, on which no threshold can be tuned."""
        is_answered = rows.column(self.column).codes != MISSING
        if is_answered.all():
            return folds
        # Nothing is fitted, and the training parts of leave-one-out would take n² numbers.
        no_rows = np.empty(0, dtype=np.intp)
        answered = (replace(fold, train=no_rows, test=fold.test[is_answered[fold.test]]) for fold in folds)
        return FoldList(fold for fold in answered if len(fold.test))

    def source(self, rows: Rows) -> Bracketed:
        column = column_expression(self.column)
        if not rows.classes:
            return call("given_numbers", call("to_floats", column))
        if self.holds_scores:
            return call("given_scores", call("to_floats", column), are_probabilities=self.are_probabilities)
        coded, labels = rows.column(self.column), self.read_labels(rows)
        of_training, of_test = (
            Coded(coded.codes[is_in_file], coded.values).recoding(labels[is_in_file].tolist())
            for is_in_file in (~rows.is_of_test_file, rows.is_of_test_file)
        )
        if of_training | of_test == of_test | of_training:
            return call("given_classes", call("recode", column, of_training | of_test))
        by_file = (call("recode", column, classes) for classes in (of_training, of_test))
        return call("given_classes", call("np.where", Raw(f"rows < {rows.source.first_test_row}"), *by_file))

    def describe(self, varied: Collection[str] = ()) -> str:
        return f"the column {quote(self.column)}, made by another system"


def _list_spellings(column: Coded, rows: Rows, in_test_file: bool) -> dict[str, int]:
    """The class of each spelling in one file: as its target has them, or as `labels` renames them."""
    data, codes_by_label = rows.data, {label: code for code, label in enumerate(rows.classes)}
    in_file = np.unique(column.codes[rows.is_of_test_file == in_test_file])
    own = [column.labels[code] for code in in_file if code != MISSING]
    of_test = data.test.labels if data.test else {}
    for renamed, written, is_file_renamed in (
        (data.labels, rows.column(data.target).labels, True),
        (of_test, of_test, in_test_file),
    ):
        only_old, only_new = renamed.keys() - {*rows.classes}, {*renamed.values()} - {*written}
        if _is_spelled_as_before([own, column.labels], only_old, only_new, otherwise=is_file_renamed):
            codes_by_label |= {
                old: codes_by_label[new] for old, new in renamed.items() if new in codes_by_label
            }
    return codes_by_label


def _is_spelled_as_before(
    samples: list[list[str]], only_old: set[str], only_new: set[str], otherwise: bool
) -> bool:
    """Whether a column has the names from before a renaming, by the first sample of its labels that shows it.

    {"1": "0", "2": "1"} gives "1" two meanings. A "0" or a "2" beside it says which it has.
    """
    for holds in map(make_label_matcher, samples):
        if any(map(holds, only_old)):
            return True
        if any(map(holds, only_new)):
            return False
    return otherwise
