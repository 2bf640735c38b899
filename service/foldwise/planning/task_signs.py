"""Finds what a spec names that only one task has: a metric, a kind, a parameter or a field."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from foldwise.catalog.learners import DEFAULT_KINDS, LEARNERS, learners_by_task
from foldwise.catalog.limits import PREPROCESS_PREFIX
from foldwise.catalog.metrics import METRICS
from foldwise.catalog.steps import PREPROCESSORS
from foldwise.catalog.task_kinds import TaskKind
from foldwise.refusal import listing, pointer_to, quote
from foldwise.spec.experiment import Spec
from foldwise.spec.models import AnyModel, ExternalModel, Model

_STEPS = {step.name: step for step in PREPROCESSORS}


@dataclass(frozen=True)
class Sign:
    """Something in a spec that only one task has."""

    pointer: str
    what: str
    task: TaskKind
    remedy: str = "Leave it out"


def find_signs(spec: Spec) -> Iterator[Sign]:
    for position, dataset in enumerate(spec.datasets):
        at = f"/datasets/{position}"
        for field in ("positive_label", "labels", "costs"):
            if getattr(dataset, field) not in (None, {}):
                yield Sign(f"{at}/{field}", f"`{field}`", "classification")
        if dataset.test and dataset.test.labels:
            yield Sign(f"{at}/test/labels", "`labels`", "classification")
    metrics = {
        "/metric": spec.metric,
        **{f"/metrics/{position}": name for position, name in enumerate(spec.metrics or [])},
        **{f"/require/{position}/metric": line.metric for position, line in enumerate(spec.require)},
    }
    for pointer, name in metrics.items():
        if name is not None:
            task = METRICS[name].task
            yield Sign(
                pointer, name, task, f"Use one such as {'f1_macro' if task == 'regression' else 'rmse'}"
            )
    for name, value in spec.preprocess.items():
        yield from _find_step_signs(f"/preprocess/{name}", name, [value])
    if "models" in spec.model_fields_set:
        for position, model in enumerate(spec.models):
            yield from _find_model_signs(f"/models/{position}", model)


def _find_step_signs(pointer: str, name: str, values: list[Any]) -> Iterator[Sign]:
    step = _STEPS[name]
    if len(step.tasks) == 1 and step.parameter and any(value != step.parameter.default for value in values):
        yield Sign(pointer, f"`{name}`", step.tasks[0])


def _find_model_signs(at: str, model: AnyModel) -> Iterator[Sign]:
    if model.threshold is not None:
        yield Sign(f"{at}/threshold", "A threshold", "classification")
    if isinstance(model, ExternalModel) and model.score_column is not None:
        yield Sign(f"{at}/score_column", "`score_column`", "classification", "Use `prediction_column`")
    if not isinstance(model, Model):
        return
    if model.calibrate:
        yield Sign(f"{at}/calibrate", "Calibration", "classification")
    tasks = list(learners_by_task(model.kind))
    if len(tasks) == 1:
        others = next(kinds for task, kinds in DEFAULT_KINDS.items() if task not in tasks)
        yield Sign(f"{at}/kind", model.kind, tasks[0], f"Use one such as {listing(others)}")
    for pointer, name, values in _list_settings(at, model):
        if name.startswith(PREPROCESS_PREFIX):
            yield from _find_step_signs(pointer, name.removeprefix(PREPROCESS_PREFIX), values)
        elif len(tasks) > 1:
            yield from _find_parameter_signs(pointer, model.kind, name, values)


def _list_settings(at: str, model: Model) -> Iterator[tuple[str, str, list[Any]]]:
    """Each setting that a model names, with its pointer and its values. A range has none listed."""
    for name, value in model.params.items():
        yield at + pointer_to("params", name), name, [value]
    for name, value in model.preprocess.items():
        yield at + pointer_to("preprocess", name), PREPROCESS_PREFIX + name, [value]
    for field, grid in (("tune", model.grid), ("sweep", model.sweep)):
        for name, axis in grid.items():
            yield at + pointer_to(field, name), name, axis if isinstance(axis, list) else []


def _find_parameter_signs(pointer: str, kind: str, name: str, values: list[Any]) -> Iterator[Sign]:
    parameters = {
        task: learner.params[name]
        for task, learner in learners_by_task(kind).items()
        if name in learner.params
    }
    if len(parameters) == 1:
        yield Sign(pointer, f"The parameter {name}", next(iter(parameters)))
    elif len({parameter.values.rule for parameter in parameters.values()}) > 1:
        for value in values:
            if len(tasks := [task for task in parameters if _is_allowed(task, kind, name, value)]) == 1:
                rule = next(
                    parameter.values.rule for task, parameter in parameters.items() if task not in tasks
                )
                yield Sign(pointer, f"The {name} {quote(value)}", tasks[0], f"Use {rule}")


def _is_allowed(task: TaskKind, kind: str, name: str, value: Any) -> bool:
    try:
        _adapter(task, kind, name).validate_python(value, strict=True)
    except ValidationError:
        return False
    return True


@cache
def _adapter(task: TaskKind, kind: str, name: str) -> TypeAdapter[Any]:
    return TypeAdapter(LEARNERS[task][kind].params[name].values.annotation)
