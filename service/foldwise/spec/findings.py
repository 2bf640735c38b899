"""What a user should know before trusting the scores."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field

Severity = Literal["info", "warning", "critical"]

# Among findings of one severity, the earlier is the graver.
FINDINGS: dict[str, str] = {
    "target_leak": "One column alone all but gives the target.",
    "suspect_column": "A column in use was corrected at upload, or may be misread.",
    "test_file_differs": "A column's values or range in the test file differ from those in training.",
    "no_better_than_baseline": "A model is not shown to beat the baseline.",
    "possible_groups": "Rows seem to come in groups, and the spec names none.",
    "time_order_ignored": "The dataset has a time order, and a split shuffles it.",
    "duplicate_rows": "Test rows also stand in the training part.",
    "external_model": "It cannot be known what an external model was trained on.",
    "weak_segment": "A model is clearly worse for one value of a segment column.",
    "chosen_on_test": "The best of a sweep was picked by its test score.",
    "small_test_set": "There are too few test rows, overall or in a class, to tell models apart.",
    "split_changes_winner": "The best model, or a score, moves with the split or between repeats.",
    "accuracy_misleads": "Accuracy looks good only because of the largest class.",
    "class_never_predicted": "A model ignores a class.",
    "rare_class": "A class is absent from some test or training part.",
    "rows_dropped": "Rows were left out, because they have no target or `missing` is drop_rows.",
    "not_converged": "A learner stopped before it converged.",
    "unscaled_distances": "A distance-based model meets columns of very different scale.",
    "many_dimensions": "A distance-based model meets very many columns.",
    "overfit": "A model scores far better on its training rows than on test rows.",
    "class_imbalance": "One class is much rarer than another.",
    "best_at_grid_edge": "The chosen value is at an end of a range that could be extended.",
    "unequal_tuning": "Tuned and untuned models are compared.",
    "identifier_column": "A column was left out, because it is an identifier or holds dates.",
}


class Finding(BaseModel):
    dataset: str
    split: str | None = None
    model: str | None = None
    code: str = Field(description="Stable; /v1/catalog lists them.", examples=["identifier_column"])
    severity: Severity
    message: str
    evidence: dict[str, Any]


def gravest_first(severity: Severity) -> int:
    return -get_args(Severity).index(severity)


def gravity(finding: Finding) -> tuple[int, int]:
    """Sorts the gravest first."""
    return gravest_first(finding.severity), list(FINDINGS).index(finding.code)


def percent(share: float) -> str:
    """Never 0% of something, nor 100% of less than all."""
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def blocking_codes(findings: Iterable[Mapping[str, Any]], spec: Mapping[str, Any]) -> list[str]:
    """The codes of the critical findings that keep a spec with `require` from passing."""
    # A spec stored by 0.1.0 has no `accept`, and no finding decided whether it passed.
    if not spec["require"] or "accept" not in spec:
        return []
    critical = (finding["code"] for finding in findings if finding["severity"] == "critical")
    return [code for code in dict.fromkeys(critical) if code not in spec["accept"]]
