from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.own_features import is_used
from foldwise.findings.stages import (
    DatasetFeatures,
    PlannedDataset,
)
from foldwise.refusal import listing, quote

_MOST_COLUMNS = 10


def find_spellings(stage: PlannedDataset) -> Iterator[Notice]:
    test = stage.dataset.rows.data.test
    for name, spellings in test.spellings.items() if test else ():
        if name in stage.dataset.used:
            yield Notice(
                "info",
                f"The test file spells {quote(name)} in another letter case, so {listing(spellings, 3)} "
                f"were read as {listing(spellings.values(), 3)}.",
                {"column": name, "kind": "letter_case"},
            )


def find_drift(stage: DatasetFeatures) -> Iterator[Notice]:
    target = stage.survey.rows.data.target
    drifts = [
        pair for pair in stage.survey.drifts.items() if pair[0] == target or is_used(stage.spec, pair[0])
    ]
    for name, drift in sorted(drifts, key=lambda pair: -pair[1].share)[:_MOST_COLUMNS]:
        yield Notice(
            "warning",
            f"{quote(name)} differs in the test file: {drift.words}. If it is spelled, coded or "
            "measured another way there, correct the file; if the data has changed, expect lower scores.",
            {"column": name, "kind": drift.kind, "share": drift.share},
        )


CHECK = Check(
    code="test_file_differs",
    meaning="A column's values or range in the test file differ from those in training.",
    gravity=220,
    stages={PlannedDataset: find_spellings, DatasetFeatures: find_drift},
    order=20,
)
