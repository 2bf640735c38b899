"""Resolves the spec's `require`, and checks that each earlier experiment that it names can be compared."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial

import numpy as np

from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.splits.counterparts import HeldOutRows, HeldOutSplit, find_counterpart
from foldwise.planning.datasets import DatasetPlan
from foldwise.planning.metrics import find_unsuited
from foldwise.planning.models import ModelPlan
from foldwise.planning.splits import SplitPlan
from foldwise.refusal import Fault, Refusal, collect, quote, suggest
from foldwise.spec.experiment import Spec
from foldwise.spec.requirements import Requirement, Rival

# Opens a finished experiment by its id, or raises a refusal.
OpenEarlier = Callable[[str], AbstractContextManager[Sequence[HeldOutSplit]]]


def resolve_requirements(
    spec: Spec, datasets: Sequence[DatasetPlan], models: Sequence[ModelPlan]
) -> list[Requirement]:
    """The spec's requirements, each with its metric and its rival's name. `spec` has its metrics resolved."""
    requirements = [_fill_in(requirement, spec) for requirement in spec.require]
    names = [model.name for model in models]
    faults: list[Fault] = []
    for position, requirement in enumerate(requirements):
        at, metric = f"/require/{position}", str(requirement.metric)
        faults += _find_wrong_names(at, requirement, names)
        faults += _find_bounds_out_of_range(at, requirement)
        faults += _find_bound_on_wrong_side(at, requirement)
        if unsuited := list(find_unsuited(f"{at}/metric", metric, datasets)):
            faults.append(unsuited[0])
        elif metric not in (spec.metrics or []):
            faults.append(
                Fault(f"{at}/metric", f"{metric} is not among this spec's `metrics`. Add it there.")
            )
    if faults:
        raise Refusal.of(faults)
    return requirements


def _fill_in(requirement: Requirement, spec: Spec) -> Requirement:
    rival = requirement.against
    named = rival and Rival(experiment=rival.experiment, model=rival.model or requirement.model)
    return requirement.model_copy(update={"metric": requirement.metric or spec.metric, "against": named})


def _find_wrong_names(at: str, requirement: Requirement, names: Sequence[str]) -> Iterator[Fault]:
    for field, name in requirement.own_models.items():
        if name not in names:
            yield Fault(f"{at}/{field}", f"{quote(name)} is no model of this spec. {suggest(name, names)}")
    if requirement.own_models.get("against") == requirement.model:
        yield Fault(
            f"{at}/against",
            f"{quote(requirement.model)} never differs from itself. Name another model, or an earlier `experiment`.",
        )


def _find_bounds_out_of_range(at: str, requirement: Requirement) -> Iterator[Fault]:
    """A fault for each bound that is always or never met, which is mostly a percentage."""
    measure, subject, example = METRICS[str(requirement.metric)], requirement.metric, "80% as 0.8"
    least, most = -math.inf if measure.low is None else measure.low, measure.high or math.inf
    if requirement.against:
        least, most, subject, example = least - most, most - least, f"A difference in {subject}", "2% as 0.02"
    advice = "Give it in the target's own units" if measure.in_target_units else f"Write {example}"
    span = " ".join(f"{word} {end:g}" for word, end in (("from", least), ("to", most)) if math.isfinite(end))
    for field, bound in (("min", requirement.min), ("max", requirement.max)):
        if bound is not None and not least <= bound <= most:
            yield Fault(f"{at}/{field}", f"{subject} runs {span}, so {bound:g} is no bound on it. {advice}.")


def _find_bound_on_wrong_side(at: str, requirement: Requirement) -> Iterator[Fault]:
    """A fault if a model could meet a requirement against a rival by being worse, however much."""
    direction = METRICS[str(requirement.metric)].direction
    given, needed, end = ("min", "max", "high") if direction == "lower" else ("max", "min", "low")
    if requirement.against and getattr(requirement, needed) is None:
        yield Fault(
            f"{at}/{given}",
            f"A {direction} {requirement.metric} is better, so with only a `{given}` on the difference, a far worse "
            f'model would pass. Write "on": "{end}", "{needed}": {-getattr(requirement, given):zg}.',
        )


def check_earlier_experiments(spec: Spec, splits: Sequence[SplitPlan], open_earlier: OpenEarlier) -> None:
    """Refuse a requirement against an experiment that is missing, unfinished or tested on other rows."""
    wanted: dict[str, dict[str, str]] = {}
    for position, requirement in enumerate(spec.require):
        if (rival := requirement.against) and rival.experiment:
            wanted.setdefault(rival.experiment, {})[f"/require/{position}/against"] = str(rival.model)
    collect(partial(_check_earlier, open_earlier, *earlier, splits) for earlier in wanted.items())


def _check_earlier(
    open_earlier: OpenEarlier, experiment_id: str, rivals: dict[str, str], splits: Sequence[SplitPlan]
) -> None:
    """`rivals` has the names of the models that are wanted of it, by the pointer to each `against`."""
    planned = (
        HeldOutSplit(split.dataset.name, split.name, partial(_list_held_out, split)) for split in splits
    )
    try:
        with open_earlier(experiment_id) as candidates:
            counterparts = [find_counterpart(own, candidates) for own in planned]
    except Refusal as refusal:
        raise Refusal.of(Fault(f"{at}/experiment", refusal.detail) for at in rivals) from None
    faults = [
        Fault(
            f"{at}/model",
            f"The experiment {quote(experiment_id)} has no model {quote(name)} that succeeded on {counterpart}. "
            f"{suggest(name, counterpart.models)}",
        )
        for at, name in rivals.items()
        for counterpart in counterparts
        if name not in counterpart.models
    ]
    if faults:
        raise Refusal.of(faults)


def _list_held_out(split: SplitPlan) -> HeldOutRows:
    rows, parts, places = split.dataset.rows, [], []
    for fold in split.folds:
        parts.append(fold.test[rows.numbers[fold.test].argsort()])
        places.append((fold.repeat, fold.fold))
    tested, folds = np.concatenate(parts), np.repeat(places, [len(part) for part in parts], axis=0).T
    return HeldOutRows(
        split.dataset.task, folds, rows.numbers[tested], rows.y[tested], rows.weights_at(tested)
    )
