"""Reads an uploaded table of predictions, and holds it against the folds that it should cover."""

import re
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Codes, Floats, Targets
from foldwise.catalog.learner import ScoreKind
from foldwise.evaluation.data.labels import make_label_matcher
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import MISSING, Source
from foldwise.evaluation.splits.folds import Fold, Folds
from foldwise.evaluation.tasks.task import Prediction
from foldwise.refusal import Refusal, listing, quote

_SCORE_PREFIX = "score_"
_PLACE = ("repeat", "fold", "row")
_PLACE_TYPE = np.dtype([(name, ">i8") for name in _PLACE])
# Probabilities that were saved with two decimals miss a sum of 1 by less than this × the root of their number.
_ROUNDING = 0.015
_MOST_SHOWN = 3


@dataclass(frozen=True)
class PredictionTable:
    """The lines of one dataset under one split, sorted by their place."""

    places: np.ndarray  # Of `_pack_places`.
    predicted: Targets
    scores: Floats
    score_kind: ScoreKind

    def predict(self, rows: Rows, fold: Fold) -> Prediction:
        lines = self.places.searchsorted(_list_places(rows, fold))
        return Prediction(self.predicted[lines], self.scores[lines])

    def check_covers(self, rows: Rows, folds: Folds) -> None:
        """Refuse the table unless it has one line for each held-out row of each fold, and no other."""
        wanted = np.sort(np.concatenate([_list_places(rows, fold) for fold in folds]))
        if np.array_equal(wanted, self.places):
            return
        differences = {
            "It lacks": np.setdiff1d(wanted, self.places),
            "No fold holds out": np.setdiff1d(self.places, wanted),
            "It repeats": np.unique(self.places[1:][self.places[1:] == self.places[:-1]]),
        }
        faults = [
            f"{fault} {_describe_places(places)}." for fault, places in differences.items() if len(places)
        ]
        raise Refusal.at(
            "",
            f"The table does not cover exactly the held-out rows. {' '.join(faults)} "
            "Take the folds of this very spec from POST /v1/plans/folds.csv; all three numbers count from 0.",
        )


def has_scores(source: Source) -> bool:
    return any(name.startswith(_SCORE_PREFIX) for name in source.columns)


def read_prediction_table(source: Source, chosen: dict[str, str], rows: Rows) -> PredictionTable:
    """The lines whose columns have the `chosen` values, such as a split's name."""
    if lacking := [name for name in (*_PLACE, "predicted") if name not in source.columns]:
        raise Refusal.at(
            "",
            f"The table has no column {listing(lacking)}. It needs repeat, fold, row and predicted; "
            f"it has {listing(source.columns)}.",
        )
    lines = _choose_lines(source, chosen)
    places = _pack_places(*(_read_counts(source, name, lines) for name in _PLACE))
    order = np.argsort(places, kind="stable")
    lines = lines[order]
    return PredictionTable(
        places[order], _read_predicted(source, lines, rows), *_read_scores(source, lines, rows)
    )


def _choose_lines(source: Source, chosen: dict[str, str]) -> Codes:
    is_chosen = np.ones(source.description.rows, dtype=bool)
    for name, value in chosen.items():
        column = source.coded(name)
        if (label := make_label_matcher(column.labels)(value)) is None:
            raise Refusal.at(
                "",
                f"No line of the table has the {name} {quote(value)}; it has {listing(column.labels)}. Add them.",
            )
        is_chosen &= column.codes == column.labels.index(label)
    return np.flatnonzero(is_chosen)


def _read_counts(source: Source, name: str, lines: Codes) -> Codes:
    values = _read_numbers(source, name, lines)
    _refuse_lines(
        name, lines[(values % 1 != 0) | (values < 0) | (values >= 2**62)], "is no whole number from 0"
    )
    return values.astype(np.int64)


def _read_numbers(source: Source, name: str, lines: Codes) -> Floats:
    values = source.coded(name).numbers()[lines]
    is_date = source.columns[name].type == "date"
    _refuse_lines(name, lines[~np.isfinite(values) | is_date], "holds no number")
    return values


def _read_predicted(source: Source, lines: Codes, rows: Rows) -> Targets:
    if not rows.classes:
        return _read_numbers(source, "predicted", lines)
    codes = source.coded("predicted").match({label: code for code, label in enumerate(rows.classes)})[lines]
    _refuse_lines("predicted", lines[codes == MISSING], f"is none of the classes {listing(rows.classes)}")
    return codes


def _read_scores(source: Source, lines: Codes, rows: Rows) -> tuple[Floats, ScoreKind]:
    """A column for each class. Of two classes one is enough, since it gives the other."""
    match_label = make_label_matcher(rows.classes)
    names = {
        match_label(name.removeprefix(_SCORE_PREFIX)): name
        for name in source.columns
        # Another dataset's classes have no value on these lines.
        if name.startswith(_SCORE_PREFIX) and (source.coded(name).codes[lines] != MISSING).any()
    }
    if not (names and rows.classes):
        _refuse_misnamed_scores(source, rows)
        return np.full((len(lines), len(rows.classes)), np.nan), "none"
    lacking = [label for label in rows.classes if label not in names]
    if None in names or len(lacking) > (len(rows.classes) == 2):
        fault = f"{quote(names[None])} names no class" if None in names else "A class has no column of scores"
        wanted = listing(_SCORE_PREFIX + label for label in rows.classes)
        raise Refusal.at("", f"{fault}. Give the table the columns {wanted}, or none of them.")
    scores = np.column_stack(
        [_read_numbers(source, names[label], lines) for label in rows.classes if label in names]
    )
    are_shares = bool(((scores >= 0) & (scores <= 1)).all())
    if lacking:
        other = 1 - scores if are_shares else -scores
        scores = np.hstack((other, scores) if lacking[0] == rows.classes[0] else (scores, other))
    tolerance = _ROUNDING * len(rows.classes) ** 0.5
    is_distribution = are_shares and np.allclose(scores.sum(axis=1), 1, rtol=0, atol=tolerance)
    return scores, "probability" if is_distribution else "decision"


def _refuse_misnamed_scores(source: Source, rows: Rows) -> None:
    """Refuse a column such as "Score yes" or "scores_yes", which would otherwise be ignored."""
    labels = {label.casefold(): label for label in rows.classes}
    for name in source.columns:
        found = re.fullmatch(r"scores?[ _.](.+)", name.casefold())
        if found and found[1] in labels and not name.startswith(_SCORE_PREFIX):
            wanted = _SCORE_PREFIX + labels[found[1]]
            raise Refusal.at(
                "", f"{quote(name)} seems to hold scores. Name it {quote(wanted)}, or remove it."
            )


def _refuse_lines(column: str, wrong: Codes, fault: str) -> None:
    if len(wrong):
        raise Refusal.at(
            "",
            f"{quote(column)} {fault} in {len(wrong):,} of the table's lines (from 0: line "
            f"{listing(np.sort(wrong).tolist())}). Correct them.",
        )


def _list_places(rows: Rows, fold: Fold) -> np.ndarray:
    return _pack_places(fold.repeat, fold.fold, rows.numbers[fold.test])


def _pack_places(repeat: Codes | int, fold: Codes | int, row: Codes) -> np.ndarray:
    """Each repeat, fold and row as one string of bytes, which sort in the order of the numbers."""
    places = np.empty(len(row), _PLACE_TYPE)
    places["repeat"], places["fold"], places["row"] = repeat, fold, row
    return places.view(f"S{_PLACE_TYPE.itemsize}")


def _describe_places(places: np.ndarray) -> str:
    first = places[:_MOST_SHOWN].copy().view(_PLACE_TYPE).tolist()
    shown = "; ".join(f"repeat {repeat}, fold {fold}, row {row}" for repeat, fold, row in first)
    return f"{len(places):,} line{'s' * (len(places) != 1)} ({'first ' * (len(places) > _MOST_SHOWN)}{shown})"
