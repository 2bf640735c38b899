"""Resolves the spec's metrics."""

from collections.abc import Iterator, Sequence

from foldwise.catalog.metrics import METRICS
from foldwise.planning.datasets import DatasetPlan
from foldwise.refusal import Fault, Refusal
from foldwise.spec.experiment import Spec


def resolve_metrics(spec: Spec, datasets: Sequence[DatasetPlan]) -> list[str]:
    """The metrics to report. `metric` must suit every dataset, and each of `metrics` at least one."""
    metric = str(spec.metric)
    faults = list(find_unsuited("/metric", metric, datasets))[:1]
    for position, name in enumerate(spec.metrics or []):
        unsuited = list(find_unsuited(f"/metrics/{position}", name, datasets))
        faults += unsuited[:1] if len(unsuited) == len(datasets) else []
    if faults:
        raise Refusal.of(faults)
    wanted = METRICS if spec.metrics is None else {metric, *spec.metrics}
    return [name for name in METRICS if name in wanted and any(suits(name, dataset) for dataset in datasets)]


def suits(metric: str, dataset: DatasetPlan) -> bool:
    return not any(find_unsuited("", metric, [dataset]))


def find_unsuited(pointer: str, name: str, datasets: Sequence[DatasetPlan]) -> Iterator[Fault]:
    for dataset in datasets:
        if detail := dataset.task.why_unsuited(name, dataset.name):
            yield Fault(pointer, detail)
