from collections.abc import Iterator

import numpy as np

from foldwise.findings.check import Check, Notice
from foldwise.findings.checks import rare_class
from foldwise.findings.remedies import replace_split
from foldwise.findings.stages import PlannedSplit
from foldwise.findings.weights import count_effective_rows
from foldwise.refusal import listing, quote

_FEWEST_TEST_ROWS = 50
_FEWEST_TEST_ROWS_OF_A_CLASS = 10


def find(stage: PlannedSplit) -> Iterator[Notice]:
    split, rows = stage.split, stage.split.dataset.rows
    # A row that is tested again in a repeat is no new evidence.
    tested = np.bincount(rows.strata[split.tested], minlength=len(rows.classes))
    total = int(tested.sum())
    weights = rows.weights_at(split.tested)
    effective = total if weights is None else round(count_effective_rows(weights))
    few = {
        rows.classes[code]: int(tested[code])
        for code in np.flatnonzero(tested[: len(rows.classes)] < _FEWEST_TEST_ROWS_OF_A_CLASS)
    }
    if total < _FEWEST_TEST_ROWS:
        fact = f"only {total} of the rows, too few to tell models apart"
    elif effective < _FEWEST_TEST_ROWS:
        fact = f"{total:,} rows, but their weights are so uneven that they count as only {effective}"
    elif few:
        fact = f"too few rows of {listing(few)} ({listing(few.values())}) for a steady score by class"
    else:
        return
    # Any other split that leaves rows untested was chosen for what it tests.
    would_kfold_do = (
        split.rule.kind == "holdout"
        and (len(rows) if rows.weights is None else count_effective_rows(rows.weights)) >= _FEWEST_TEST_ROWS
        and bool((rows.class_counts >= _FEWEST_TEST_ROWS_OF_A_CLASS).all())
    )
    could_test_more = split.rule.kind == "holdout" and total < 0.7 * len(rows)
    remedy = (
        "Use kfold, which tests every row, or add rows." if would_kfold_do or could_test_more else "Add rows."
    )
    yield Notice(
        # Where a class is absent from test parts, rare_class is the alarm.
        "warning" if effective < _FEWEST_TEST_ROWS or not any(rare_class.find(stage)) else "info",
        f"The split {quote(split.name)} tests {fact}. {remedy}",
        {"rows": total, "effective_rows": effective, "classes": few},
        fix=replace_split(stage.spec, split.name, "kfold") if would_kfold_do else None,
    )


CHECK = Check(
    code="small_test_set",
    meaning="There are too few test rows, overall or in a class, to tell models apart.",
    gravity=140,
    stages={PlannedSplit: find},
    order=20,
)
