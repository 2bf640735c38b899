"""Reads the column in which another system left its predictions or scores."""

from dataclasses import replace
from typing import Literal

import numpy as np

from foldwise.planning.folds import Folds, Listed, each
from foldwise.planning.job import External
from foldwise.planning.labels import spelling_among
from foldwise.planning.rows import Rows
from foldwise.planning.source import MISSING
from foldwise.refusal import Refusal, listing, quote
from foldwise.spec.metrics import Codes, Floats


def external_scores(external: External, rows: Rows) -> Floats:
    """Of the positive label, with NaN for a gap."""
    column = rows.column(external.column)
    return np.append(column.values.to_numpy().astype(np.float64), np.nan)[column.codes]


def external_predictions(external: External, rows: Rows) -> Codes:
    """The column may spell a class as the target does, or as it was renamed. Anything else is MISSING."""
    column, data = rows.column(external.column), rows.data
    code_of = {label: code for code, label in enumerate(rows.classes)}
    for renamed in (data.labels, data.test.labels if data.test else {}):
        code_of |= {old: code_of[new] for old, new in renamed.items() if new in code_of}
    spelled = spelling_among(list(code_of))
    return np.array([*(code_of.get(spelled(it) or "", MISSING) for it in column.labels), MISSING])[
        column.codes
    ]


def check_external(
    external: External, rows: Rows, needed: Codes, is_tuned: bool
) -> Literal["probability", "decision", "none"]:
    """Refuses a column that does not answer for each of the rows `needed`, and says what its scores are."""
    name, column = quote(external.column), rows.column(external.column)
    _refuse_rows(
        rows, needed[column.codes[needed] == MISSING], f"{name} is missing", "Fill it in, or remove them."
    )
    if not external.holds_scores:
        unknown = needed[external_predictions(external, rows)[needed] == MISSING]
        values = listing(column.labels[code] for code in np.unique(column.codes[unknown]))
        remedy = f"Use the classes {listing(rows.classes)}, or for scores, `score_column`."
        _refuse_rows(rows, unknown, f"{name} holds {values}, which is no class,", remedy)
        return "none"
    if rows.source.columns[external.column].type != "number":
        raise Refusal.at(
            "",
            f"{name} holds {listing(column.labels[:3])}, and not numbers. For labels, use `prediction_column`.",
        )
    if len(rows.classes) != 2:
        raise Refusal.at(
            "",
            f"A score is of the positive label, and there are {len(rows.classes)} classes. Use `prediction_column`.",
        )
    scores = external_scores(external, rows)
    used = scores if is_tuned else scores[needed]
    if np.nanmin(used) >= 0 and np.nanmax(used) <= 1:
        return "probability"
    if is_tuned:
        remedy = "Such scores have no default threshold to fall back on. Fill it in, or give a number as `threshold`."
        _refuse_rows(
            rows, np.flatnonzero(np.isnan(scores)), f"{name} is not between 0 and 1, and is missing", remedy
        )
    return "decision"


def keep_answered(folds: Folds, external: External, rows: Rows) -> Folds:
    """The inner folds without the rows that have no score, on which no threshold can be tuned."""
    is_answered = rows.column(external.column).codes != MISSING
    if is_answered.all():
        return folds
    answered = (replace(fold, test=fold.test[is_answered[fold.test]]) for fold in each(folds))
    return Listed(fold for fold in answered if len(fold.test))


def _refuse_rows(rows: Rows, wrong: Codes, fault: str, remedy: str) -> None:
    if len(wrong):
        where = " of the test file" if rows.is_of_test_file[wrong].all() else ""
        numbers = listing(np.sort(rows.numbers[wrong]).tolist())
        raise Refusal.at(
            "", f"{fault} in {len(wrong):,} of the rows{where} (from 0: row {numbers}). {remedy}"
        )
