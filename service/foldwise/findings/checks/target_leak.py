from collections.abc import Iterator

import numpy as np

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import (
    DatasetFeatures,
)
from foldwise.refusal import quote

# A threshold that is right for 96% of rows has about this skill.
_ALL_BUT_GIVES = 0.85
_RESTATES = 0.97
_MOST_LEAKS = 10


def find(stage: DatasetFeatures) -> Iterator[Notice]:
    rows, columns, skills = stage.survey.rows, stage.survey.columns, stage.survey.skills
    if skills is None:
        return
    # A column that spells the classes anew is a leak however well the others do.
    restating = (skills >= _RESTATES) & [column.distinct <= 2 * len(rows.classes) for column in columns]
    leaks = np.flatnonzero(restating).tolist()
    others = np.flatnonzero(~restating)
    others = others[np.argsort(-skills[others], kind="stable")]
    if len(others) > 1 and _is_far_ahead(*skills[others[:2]]):
        leaks.append(int(others[0]))
        others = others[1:]
    next_best = max(float(skills[others[0]]), 0.0) if len(others) else None
    for position in leaks[:_MOST_LEAKS]:
        name = columns[position].name
        how = "restates" if restating[position] else "alone all but gives"
        yield Notice(
            "critical",
            f"{quote(name)} {how} the target {quote(rows.data.target)}, so the scores may show a leak and "
            "not skill. Unless its value is known before the outcome is, add it to `exclude`.",
            {"column": name, "skill": min(float(skills[position]), 1.0), "next_best": next_best},
        )


def _is_far_ahead(best: float, second: float) -> bool:
    return best >= _ALL_BUT_GIVES and 1 - second >= max(3 * (1 - best), 1 - best + 0.08)


CHECK = Check(
    code="target_leak",
    meaning="One column alone all but gives the target.",
    gravity=240,
    stages={DatasetFeatures: find},
    order=10,
)
