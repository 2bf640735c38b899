"""Chooses an experiment's task, and refuses what the spec names that has no meaning in it."""

from contextlib import suppress
from dataclasses import dataclass

from foldwise.catalog.learners import DEFAULT_KINDS
from foldwise.catalog.task_kinds import TaskKind
from foldwise.evaluation.data.missing_values import with_gaps
from foldwise.planning.columns import find_target
from foldwise.planning.datasets import Finder, list_missing_values
from foldwise.planning.target_type import Guess, guess_task
from foldwise.planning.task_signs import Sign, find_signs
from foldwise.refusal import Fault, Refusal
from foldwise.settings import Limits
from foldwise.spec.experiment import Spec

_TARGETS = {"classification": "classes", "regression": "a number"}


@dataclass(frozen=True)
class TaskChoice:
    kind: TaskKind
    guesses: dict[int, Guess]  # By the position of each dataset, if no dataset names the task.
    sign: Sign | None = None  # The first thing in the spec that needs this task.


def choose_task(spec: Spec, find: Finder, limits: Limits) -> TaskChoice:
    """The task that a dataset names; else the one that the rest of the spec needs; else that of the targets."""
    signs = list(find_signs(spec))
    named = {position: dataset.task for position, dataset in enumerate(spec.datasets) if dataset.task}
    if named:
        _require_one_task({position: (task, "names it") for position, task in named.items()})
        choice = TaskChoice(next(iter(named.values())), {})
    else:
        choice = _infer_task(_guess_each(spec, find, limits), signs)
    faults = [
        Fault(
            sign.pointer,
            f"{sign.what} is for predicting {_TARGETS[sign.task]}, and this is a {choice.kind}"
            f"{_say_why(choice)}. {sign.remedy}, or set the dataset's `task`.",
        )
        for sign in signs
        if sign.task != choice.kind
    ]
    if faults:
        raise Refusal.of(faults)
    return choice


def with_task(spec: Spec, task: TaskKind) -> Spec:
    """The spec with its task written into each dataset, and with that task's default models if it names none."""
    fields = dict(spec) | {
        "datasets": [dataset.model_copy(update={"task": task}) for dataset in spec.datasets]
    }
    if "models" not in spec.model_fields_set:
        fields["models"] = Spec.model_validate(
            {"datasets": ["any"], "models": list(DEFAULT_KINDS[task])}
        ).models
    return Spec.model_construct(spec.model_fields_set, **fields)


def _guess_each(spec: Spec, find: Finder, limits: Limits) -> dict[int, Guess]:
    guesses = {}
    for position, dataset in enumerate(spec.datasets):
        # Planning the dataset refuses it again, together with the spec's other faults.
        with suppress(Refusal):
            source = with_gaps(find(dataset.id, ""), list_missing_values(dataset))
            if (target := find_target(dataset, source, "")) in source.columns:
                guesses[position] = guess_task(source, target, limits.max_classes)
    return guesses


def _infer_task(guesses: dict[int, Guess], signs: list[Sign]) -> TaskChoice:
    holds_text = any(guess.is_text for guess in guesses.values())
    if len({sign.task for sign in signs}) == 1:
        task = signs[0].task
        is_possible = (
            not holds_text
            if task == "regression"
            else all(guess.can_be_classes for guess in guesses.values())
        )
        if is_possible:
            return TaskChoice(task, guesses, signs[0])
    certain = {position: guess for position, guess in guesses.items() if guess.is_certain} or guesses
    _require_one_task(
        {position: (guess.task, f"has a target that {guess.reason}") for position, guess in certain.items()}
    )
    return TaskChoice(next((guess.task for guess in certain.values()), "classification"), guesses)


def _say_why(choice: TaskChoice) -> str:
    reason = next((guess.reason for guess in choice.guesses.values() if guess.task == choice.kind), None)
    return f", since the target {reason}" if reason else ""


def _require_one_task(tasks: dict[int, tuple[TaskKind, str]]) -> None:
    """Refuse datasets of different tasks. Each comes with the reason for its own."""
    first = next(iter(tasks), 0)
    for position, (task, reason) in tasks.items():
        if task != tasks[first][0]:
            raise Refusal.at(
                f"/datasets/{position}/task",
                f"This dataset is a {task}, since it {reason}, and /datasets/{first} is a {tasks[first][0]}. "
                "An experiment has one task. Give all datasets the same `task`, or run two experiments.",
            )
