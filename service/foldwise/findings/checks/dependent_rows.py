from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from foldwise.findings.check import Check, Notice
from foldwise.findings.patches import Patch
from foldwise.findings.remedies import set_group, split_in_time
from foldwise.findings.stages import RelatedRows
from foldwise.refusal import quote

if TYPE_CHECKING:
    from foldwise.dependence.dependence import Dependence


def find(stage: RelatedRows) -> Iterator[Notice]:
    for dependence in stage.relations.dependences:
        if dependence is stage.chosen:
            yield _explain_choice(dependence)
            continue
        for split, load_folds in stage.folds_by_split.items():
            if dependence.is_exposed_by(load_folds()):
                yield _warn(stage, dependence, split)


def _explain_choice(dependence: "Dependence") -> Notice:
    effect = (
        "each model is tested on later rows" if dependence.order_by else "they stay on one side of each fold"
    )
    return Notice(
        "info",
        f"{_name_rows(dependence)} recognise each other, so Foldwise set {_write_field(dependence)}, and {effect}. "
        f"{_describe_loss(dependence)} To split the rows at random all the same, name `splits`.",
        _gather_evidence(dependence) | {"chosen": True},
    )


def _warn(stage: RelatedRows, dependence: "Dependence", split: str) -> Notice:
    dataset = stage.spec.named("datasets", stage.dataset)
    is_placed, field = bool(dataset["group"] or dataset["order_by"]), _write_field(dependence)
    is_critical = dependence.is_certain and not is_placed
    has_test_file = stage.spec.named("splits", split)["kind"] == "test_set"
    if is_placed:
        advice = f"The dataset's `{'group' if dataset['group'] else 'order_by'}` does not keep them apart."
    elif stage.refusal and dependence is stage.relations.dependences[0]:
        advice = f"Foldwise would have set {field}, but that is refused: {stage.refusal}"
    elif has_test_file:
        advice = "Unless real use meets such rows too, take them out of the test file."
    else:
        how = " and use time_series" if dependence.order_by else ""
        advice = f"Unless real use meets such rows too, set {field}{how}."
    verb = "are" if is_critical else "may be"
    return Notice(
        "critical" if is_critical else "warning",
        f"{_name_rows(dependence)} recognise each other, and {quote(split)} puts them on both sides of a fold, "
        f"so its scores {verb} too good. {_describe_loss(dependence)} {advice}",
        _gather_evidence(dependence) | {"chosen": False},
        split=split,
        fix=None if is_placed or has_test_file else _write_fix(stage, dependence, split),
    )


def _write_fix(stage: RelatedRows, dependence: "Dependence", split: str) -> Patch:
    dataset = stage.spec.named("datasets", stage.dataset)
    if dependence.group:
        return set_group(stage.spec, stage.dataset, dependence.group.model_dump(exclude_none=True))
    return dataset.set(order_by=dependence.order_by) + split_in_time(stage.spec, stage.dataset, split)


def _name_rows(dependence: "Dependence") -> str:
    group = dependence.group
    if group is None:
        return f"Rows that are close in {quote(dependence.order_by)}"
    if group.text is not None:
        return f"Rows with the same text in {quote(group.text)}"
    if group.copies:
        return "Exact copies of a row"
    return f"Rows with the same {'start of ' if group.before_last else ''}{quote(group.column)}"


def _write_field(dependence: "Dependence") -> str:
    group = dependence.group
    if group is None:
        return f'"order_by": {quote(dependence.order_by)}'
    is_plain = group.column is not None and group.before_last is None
    return f'"group": {quote(group.column if is_plain else group.model_dump(exclude_none=True))}'


def _describe_loss(dependence: "Dependence") -> str:
    skill = dependence.skill
    return (
        f"The skill of a nearest neighbour, where 0 is chance and 1 is perfect, is {skill.shuffled:.2f} with "
        f"such rows and {skill.apart:z.2f} without them."
    )


def _gather_evidence(dependence: "Dependence") -> dict[str, Any]:
    return {
        "group": dependence.group and dependence.group.model_dump(exclude_none=True),
        "order_by": dependence.order_by,
        "recognised": dependence.recognised,
        "skill": dependence.skill.shuffled,
        "skill_apart": dependence.skill.apart,
    }


CHECK = Check(
    code="dependent_rows",
    meaning="Related rows, such as those of one patient or one week, flatter a random split.",
    gravity=235,
    stages={RelatedRows: find},
    order=10,
)
