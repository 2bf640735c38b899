"""The findings that need no fit but read the features.

A dry run makes them at once. An experiment makes them with its analysis, so that no fit waits for them.
"""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from foldwise.arrays import Codes, Floats
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.splits.folds import FoldAssignment, Folds
from foldwise.planning.drift import test_file_differs
from foldwise.planning.survey import Survey, survey_of
from foldwise.refusal import quote
from foldwise.spec.findings import Finding, percent

# A threshold that is right for 96% of rows has about this skill.
_ALL_BUT_GIVES = 0.85
_RESTATES = 0.97
_MOST_LEAKS = 10
_NOTABLE_SHARE = 0.02
_GRAVE_SHARE = 0.05


def feature_findings(
    dataset: str, rows: Rows, splits: Iterable[tuple[str, Folds]], loaded: Mapping[str, Floats] | None = None
) -> Iterator[Finding]:
    """`splits` gives each split's name and folds, and is read only if some rows are equal."""
    survey = survey_of(rows, loaded or {})
    yield from target_leak(dataset, rows, survey)
    yield from test_file_differs(dataset, rows, survey.columns)
    distinct, twins = np.unique(survey.fingerprints, return_inverse=True)
    if survey.columns and len(distinct) < len(rows):
        for split, folds in splits:
            yield from duplicate_rows(dataset, split, survey, twins, folds)


def target_leak(dataset: str, rows: Rows, survey: Survey) -> Iterator[Finding]:
    skills = survey.skills
    if skills is None:
        return
    # A column that spells the classes anew is a leak however well the others do.
    restating = (skills >= _RESTATES) & [it.distinct <= 2 * len(rows.classes) for it in survey.columns]
    leaks = np.flatnonzero(restating).tolist()
    others = np.flatnonzero(~restating)
    others = others[np.argsort(-skills[others], kind="stable")]
    if len(others) > 1 and _is_far_ahead(*skills[others[:2]]):
        leaks.append(int(others[0]))
        others = others[1:]
    next_best = max(float(skills[others[0]]), 0.0) if len(others) else None
    for position in leaks[:_MOST_LEAKS]:
        name = survey.columns[position].name
        how = "restates" if restating[position] else "alone all but gives"
        yield Finding(
            dataset=dataset,
            code="target_leak",
            severity="critical",
            message=f"{quote(name)} {how} the target {quote(rows.data.target)}, so the scores may show a leak and "
            "not skill. Unless its value is known before the outcome is, add it to `exclude`.",
            evidence={"column": name, "skill": min(float(skills[position]), 1.0), "next_best": next_best},
        )


def _is_far_ahead(best: float, second: float) -> bool:
    return best >= _ALL_BUT_GIVES and 1 - second >= max(3 * (1 - best), 1 - best + 0.08)


def duplicate_rows(dataset: str, split: str, survey: Survey, twins: Codes, folds: Folds) -> Iterator[Finding]:
    seen, tested = _test_rows_with_a_twin(twins, folds)
    share = seen / tested
    if share < _NOTABLE_SHARE:
        return
    # Where columns have few values between them, different cases are bound to look alike.
    by_chance = sum(math.log(max(it.distinct, 1)) for it in survey.columns) < 2 * math.log(len(twins))
    advice = (
        "The features allow so few combinations that different cases may look alike. If these are copies, remove them."
        if by_chance
        else "A model can score by recalling them. Remove the copies, or keep them together with `group`."
    )
    yield Finding(
        dataset=dataset,
        split=split,
        code="duplicate_rows",
        severity="warning" if share >= _GRAVE_SHARE and not by_chance else "info",
        message=f"{percent(share)} of the test rows also stand in the training part, with the same features and "
        f"class. {advice}",
        evidence={"share": share, "rows": seen, "of": tested},
    )


def _test_rows_with_a_twin(twins: Codes, folds: Folds) -> tuple[int, int]:
    """And all test rows, over all repeats."""
    if not isinstance(folds, FoldAssignment):
        found = (np.isin(twins[fold.test], twins[fold.train], kind="table") for fold in folds)
        return sum(int(it.sum()) for it in found), sum(len(fold.test) for fold in folds)
    # Fold by fold, leave-one-out would take n² steps.
    seen, twins = 0, twins[folds.among]
    for assigned in folds.assigned:
        some_fold = np.empty(twins.max() + 1, dtype=assigned.dtype)
        some_fold[twins] = assigned
        straddles = np.bincount(twins[some_fold[twins] != assigned], minlength=len(some_fold)) > 0
        seen += int((straddles[twins] & (assigned >= 0)).sum())
    return seen, int((folds.assigned >= 0).sum())
