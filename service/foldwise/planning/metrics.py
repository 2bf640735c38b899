"""Resolves the spec's metrics, and the requirements on them."""

import math
from collections.abc import Iterator, Sequence

from foldwise.catalog.metrics import METRICS
from foldwise.planning.datasets import DatasetPlan
from foldwise.planning.models import ModelPlan
from foldwise.refusal import Fault, Refusal, quote, suggest
from foldwise.spec.experiment import Requirement, Spec


def resolve_metric(spec: Spec, datasets: Sequence[DatasetPlan]) -> str:
    defaults = {dataset.task.default_metric for dataset in datasets}
    return spec.metric or next(
        name for name in METRICS if name in defaults and all(suits(name, dataset) for dataset in datasets)
    )


def resolve_metrics(spec: Spec, datasets: Sequence[DatasetPlan]) -> list[str]:
    """`metric` must suit every dataset. Each of `metrics` is given for the datasets that it suits."""
    metric = resolve_metric(spec, datasets)
    faults = list(_unsuited("/metric", metric, datasets))[:1]
    for position, name in enumerate(spec.metrics or []):
        unsuited = list(_unsuited(f"/metrics/{position}", name, datasets))
        faults += unsuited[:1] if len(unsuited) == len(datasets) else []
    if faults:
        raise Refusal.of(faults)
    wanted = METRICS if spec.metrics is None else {metric, *spec.metrics}
    return [name for name in METRICS if name in wanted and any(suits(name, it) for it in datasets)]


def suits(metric: str, dataset: DatasetPlan) -> bool:
    return not any(_unsuited("", metric, [dataset]))


def _unsuited(pointer: str, name: str, datasets: Sequence[DatasetPlan]) -> Iterator[Fault]:
    for dataset in datasets:
        if detail := dataset.task.why_unsuited(name, dataset.name):
            yield Fault(pointer, detail)


def resolve_requirements(
    spec: Spec, datasets: Sequence[DatasetPlan], models: Sequence[ModelPlan]
) -> list[Requirement]:
    """`spec` has its metrics resolved."""
    lines = [line.model_copy(update={"metric": line.metric or spec.metric}) for line in spec.require]
    names = [model.name for model in models]
    faults = []
    for position, line in enumerate(lines):
        at, metric = f"/require/{position}", str(line.metric)
        if line.model not in names:
            faults.append(
                Fault(
                    f"{at}/model",
                    f"{quote(line.model)} is no model of this spec. {suggest(line.model, names)}",
                )
            )
        faults += _past_the_range(at, line)
        if unsuited := list(_unsuited(f"{at}/metric", metric, datasets)):
            faults.append(unsuited[0])
        elif metric not in (spec.metrics or []):
            faults.append(
                Fault(f"{at}/metric", f"{metric} is not among this spec's `metrics`. Add it there.")
            )
    if faults:
        raise Refusal.of(faults)
    return lines


def _past_the_range(at: str, line: Requirement) -> Iterator[Fault]:
    """Such a bound is always or never met, and is mostly a percentage."""
    measure = METRICS[str(line.metric)]
    span = f"from {measure.low:g}" + ("" if measure.high is None else f" to {measure.high:g}")
    for field, bound in (("min", line.min), ("max", line.max)):
        if bound is not None and not measure.low <= bound <= (measure.high or math.inf):
            yield Fault(
                f"{at}/{field}",
                f"{line.metric} runs {span}, so {bound:g} is no bound on it. Write 80% as 0.8.",
            )
