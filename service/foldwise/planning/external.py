"""Checks the column in which another system left its predictions or scores."""

import numpy as np

from foldwise.arrays import Codes
from foldwise.catalog.learner import ScoreKind
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import MISSING
from foldwise.evaluation.external import External
from foldwise.refusal import Refusal, listing, quote


def check_external(external: External, rows: Rows, needed: Codes, is_tuned: bool) -> ScoreKind:
    """The kind of scores that the column holds. It is refused unless it answers for each of the rows `needed`."""
    name, column = quote(external.column), rows.column(external.column)
    _refuse_rows(
        rows, needed[column.codes[needed] == MISSING], f"{name} is missing", "Fill it in, or remove them."
    )
    if not rows.classes:
        wrong = (
            needed[~np.isfinite(external.read_numbers(rows)[needed])]
            if not _holds_dates(rows, external)
            else needed
        )
        _refuse_rows(
            rows, wrong, f"{name} holds no number", "In a regression it must hold the predicted values."
        )
        return "none"
    if not external.holds_scores:
        unknown = needed[external.read_labels(rows)[needed] == MISSING]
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
    scores = external.read_numbers(rows)
    used = scores if is_tuned else scores[needed]
    if np.nanmin(used) >= 0 and np.nanmax(used) <= 1:
        return "probability"
    if is_tuned:
        remedy = "Such scores have no default threshold to fall back on. Fill it in, or give a number as `threshold`."
        _refuse_rows(
            rows, np.flatnonzero(np.isnan(scores)), f"{name} is not between 0 and 1, and is missing", remedy
        )
    return "decision"


def _holds_dates(rows: Rows, external: External) -> bool:
    return rows.source.columns[external.column].type == "date"


def _refuse_rows(rows: Rows, wrong: Codes, fault: str, remedy: str) -> None:
    if len(wrong):
        where = " of the test file" if rows.is_of_test_file[wrong].all() else ""
        numbers = listing(np.sort(rows.numbers[wrong]).tolist())
        raise Refusal.at(
            "", f"{fault} in {len(wrong):,} of the rows{where} (from 0: row {numbers}). {remedy}"
        )
