from collections.abc import Iterator

import numpy as np

from foldwise.findings.check import Check, Notice
from foldwise.findings.own_features import list_users, take_from_models
from foldwise.findings.stages import DatasetFeatures
from foldwise.findings.wording import join_names
from foldwise.refusal import quote

# A threshold that is right for 96% of rows has about this skill, as has a correlation of 0.99.
_ALL_BUT_GIVES = 0.85
# Two honest measurements of one thing can reach that, but seldom this, a correlation of 0.995.
_BEYOND_MEASURING = 0.9
_CLEAR_LEAD = 0.08
_MOST_LEAKS = 10


def find(stage: DatasetFeatures) -> Iterator[Notice]:
    rows, columns = stage.survey.rows, stage.survey.columns
    if stage.survey.skills is None:
        return
    skills, restating = stage.survey.skills
    leaks = np.flatnonzero(restating).tolist()
    others = np.flatnonzero(~restating)
    others = others[np.argsort(-skills[others], kind="stable")]
    # Twins, such as p and 1 - p, are one leak, and so no rivals of each other.
    strong = others[skills[others] >= _ALL_BUT_GIVES - _CLEAR_LEAD][:_MOST_LEAKS]
    twins = stage.survey.find_twins(strong.tolist())
    rest = others[~np.isin(others, twins)]
    if twins and len(rest) and _is_far_ahead(skills[twins[0]], skills[rest[0]]):
        leaks += twins
        others = rest
    next_best = max(float(skills[others[0]]), 0.0) if len(others) else None
    for position in leaks[:_MOST_LEAKS]:
        name = columns[position].name
        if (users := list_users(stage.spec, name)) == []:
            continue
        how = "restates" if restating[position] else "alone all but gives"
        alike = [columns[twin].name for twin in twins] if position in twins else [name]
        also = (
            f", with {join_names([twin for twin in alike if twin != name])}, which says the same"
            if len(alike) > 1
            else ""
        )
        is_plain = rows.classes or restating[position] or skills[position] >= _BEYOND_MEASURING
        words = stage.survey.telling_words.get(name, [])
        scores = f"the scores of {join_names(users)}" if users else "the scores"
        exclusion = stage.spec.named("datasets", stage.dataset).at("exclude").append(*alike)
        yield Notice(
            "critical" if is_plain else "warning",
            f"{quote(name)} {how} the target {quote(rows.data.target)}{_name_clues(words)}, so {scores} may show a "
            f"leak and not skill. Unless its value is known before the outcome is, add it to `exclude`{also}.",
            {"column": name, "skill": min(float(skills[position]), 1.0), "next_best": next_best}
            | ({"words": words} if words else {}),
            fix=exclusion + take_from_models(stage.spec, alike),
        )


def _name_clues(words: list[str]) -> str:
    if words and words[0]:
        return f" by words such as {join_names([word for word in words if word])}"
    return " by whether it is filled in" if words else ""


def _is_far_ahead(best: float, second: float) -> bool:
    return best >= _ALL_BUT_GIVES and 1 - second >= max(3 * (1 - best), 1 - best + _CLEAR_LEAD)


CHECK = Check(
    code="target_leak",
    meaning="One column alone all but gives the target.",
    gravity=240,
    stages={DatasetFeatures: find},
    order=10,
)
