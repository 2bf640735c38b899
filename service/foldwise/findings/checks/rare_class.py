from collections.abc import Iterator

import numpy as np

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import PlannedSplit
from foldwise.refusal import listing


def find(stage: PlannedSplit) -> Iterator[Notice]:
    split, rows = stage.split, stage.split.dataset.rows
    untrained = (split.train_counts == 0).any(axis=0)
    # Leave-one-out lacks classes in every test part by design.
    untested = (split.test_counts == 0).any(axis=0) & (split.rule.kind != "leave_one_out")
    codes = np.flatnonzero(untrained | untested)
    rare = {rows.classes[code]: int(rows.class_counts[code]) for code in codes}
    if not rare:
        return
    parts = "test parts" if not untrained.any() else "training parts" if not untested.any() else "parts"
    size, advice = f"{listing(rare.values())} rows in all", "Add rows"
    if rows.groups is not None:
        groups = [len(np.unique(rows.groups.codes[rows.y == code])) for code in codes]
        size, advice = f"{size}, in {listing(groups)} of the groups", "Add rows of other groups"
    if split.rule.kind == "kfold" and not untrained.any():
        advice = f"Use fewer folds, or {advice[0].lower()}{advice[1:]}"
    if len(rows.classes) > 2:
        advice += ", or merge classes with `labels`"
    yield Notice(
        "warning",
        f"Some {parts} have no row of {listing(rare)} ({size}), so scores "
        f"are {split.basis if split.basis == 'pooled' else 'averaged'} over the folds and say little about "
        f"{'it' if len(rare) == 1 else 'them'}. {advice}.",
        {"classes": rare},
    )


CHECK = Check(
    code="rare_class",
    meaning="A class is absent from some test or training part.",
    gravity=100,
    stages={PlannedSplit: find},
    tasks=("classification",),
    order=10,
)
