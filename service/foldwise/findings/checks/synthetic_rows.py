from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import RelatedRows
from foldwise.findings.wording import join_names, percent

_NOTABLE_SHARE = 0.25
_TIMES_OTHERS = 8


def find(stage: RelatedRows) -> Iterator[Notice]:
    """Compare classes with each other, since the rows of a smooth series line up in every class."""
    shares, labels = stage.relations.interpolated, stage.relations.rows.classes
    lowest = min(shares.values(), default=0.0)
    least = max(_NOTABLE_SHARE, _TIMES_OTHERS * lowest)
    if made := {labels[code]: share for code, share in sorted(shares.items()) if share >= least}:
        yield Notice(
            "critical",
            f"Rows of {join_names(list(made))} seem to have been made from other rows, as SMOTE does, so models "
            f"are tested on blends of their training rows. Up to {percent(max(made.values()))} of them lie on a "
            f"line between two others, against {percent(lowest)} in another class. Upload the rows as they were "
            'before oversampling, and set `resample` to "smote", which takes the training part alone.',
            {"classes": made, "lowest": lowest},
        )


CHECK = Check(
    code="synthetic_rows",
    meaning="Rows were interpolated from others before the upload.",
    gravity=237,
    stages={RelatedRows: find},
    tasks=("classification",),
)
