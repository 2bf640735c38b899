"""Resolves the spec's `require`."""

import math
from collections.abc import Iterator, Sequence

from foldwise.catalog.metrics import METRICS
from foldwise.planning.datasets import DatasetPlan
from foldwise.planning.metrics import find_unsuited
from foldwise.planning.models import ModelPlan
from foldwise.refusal import Fault, Refusal, quote, suggest
from foldwise.spec.experiment import Spec
from foldwise.spec.requirements import Requirement


def resolve_requirements(
    spec: Spec, datasets: Sequence[DatasetPlan], models: Sequence[ModelPlan]
) -> list[Requirement]:
    """The spec's requirements, each with its metric. `spec` has its metrics resolved."""
    requirements = [
        requirement.model_copy(update={"metric": requirement.metric or spec.metric})
        for requirement in spec.require
    ]
    names = [model.name for model in models]
    faults = []
    for position, requirement in enumerate(requirements):
        at, metric = f"/require/{position}", str(requirement.metric)
        if requirement.model not in names:
            faults.append(
                Fault(
                    f"{at}/model",
                    f"{quote(requirement.model)} is no model of this spec. {suggest(requirement.model, names)}",
                )
            )
        faults += _find_bounds_out_of_range(at, requirement)
        if unsuited := list(find_unsuited(f"{at}/metric", metric, datasets)):
            faults.append(unsuited[0])
        elif metric not in (spec.metrics or []):
            faults.append(
                Fault(f"{at}/metric", f"{metric} is not among this spec's `metrics`. Add it there.")
            )
    if faults:
        raise Refusal.of(faults)
    return requirements


def _find_bounds_out_of_range(at: str, requirement: Requirement) -> Iterator[Fault]:
    """A fault for each bound that is always or never met, which is mostly a percentage."""
    measure = METRICS[str(requirement.metric)]
    low, high = -math.inf if measure.low is None else measure.low, measure.high or math.inf
    span = " ".join(f"{word} {end:g}" for word, end in (("from", low), ("to", high)) if math.isfinite(end))
    for field, bound in (("min", requirement.min), ("max", requirement.max)):
        if bound is not None and not low <= bound <= high:
            yield Fault(
                f"{at}/{field}",
                f"{requirement.metric} runs {span}, so {bound:g} is no bound on it. Write 80% as 0.8.",
            )
