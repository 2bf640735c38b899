from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.patches import Patch
from foldwise.findings.stages import ChosenTask
from foldwise.refusal import quote

# Their resolved values belong to one task, so a change of task takes them back to what the user wrote.
_FIELDS_OF_A_TASK = ("splits", "models", "metric", "metrics", "require")


def find(stage: ChosenTask) -> Iterator[Notice]:
    guess, sign, task = stage.guess, stage.choice.sign, stage.choice.kind
    other = "regression" if task == "classification" else "classification"
    target = stage.dataset.rows.data.target
    as_what = f"{len(stage.dataset.rows.classes):,} classes" if task == "classification" else "a number"
    otherwise = "it is an amount" if task == "classification" else "its values name classes"
    evidence = {"task": task, "values": stage.dataset.rows.source.columns[target].distinct}
    if guess.task != task and sign:
        yield Notice(
            "warning" if guess.is_certain else "info",
            f"{quote(target)} is predicted as {as_what}, because the spec has a setting at {sign.pointer} "
            f"that only {task} takes. But it {guess.reason}. "
            f"If {otherwise}, change that and set `task` to {quote(other)}.",
            evidence,
        )
    elif not guess.is_certain and not sign:
        reason = f"it {guess.reason}" if guess.task == task else "the other datasets need that"
        yield Notice(
            "info",
            f"{quote(target)} is predicted as {as_what}, because {reason}. "
            f"If {otherwise}, set `task` to {quote(other)}.",
            evidence,
            fix=_switch_task(stage, other),
        )


def _switch_task(stage: ChosenTask, task: str) -> Patch:
    patch = [
        step
        for dataset in stage.spec.each("datasets")
        for step in dataset.set(task=task, positive_label=None)
    ]
    for field in _FIELDS_OF_A_TASK:
        part = stage.spec.at(field)
        patch += part.replace(stage.written[field]) if field in stage.written else part.remove()
    return patch


CHECK = Check(
    code="task_assumed",
    meaning="The target could be classes or an amount, and Foldwise chose one.",
    gravity=95,
    stages={ChosenTask: find},
    order=10,
)
